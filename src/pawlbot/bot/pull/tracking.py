"""The state machine of a dispatched run, the same for every kind. Whatever happens, a run ends."""

from dataclasses import replace

from pawlbot.bot.analysis.artifact import Collected
from pawlbot.bot.api.workflow import RunProgress
from pawlbot.bot.pull.plan import Plan
from pawlbot.bot.pull.queue import deadline
from pawlbot.bot.record import Ending, Run
from pawlbot.results.runs import Verb

LISTING_SECONDS = 600  # a run that no listing shows by then never started
_UPLOAD_SECONDS = 20  # for an artifact to be listed


def track(plan: Plan, verb: Verb, progress: RunProgress) -> None:
    now = plan.snapshot.now
    run = plan.runs[verb] = replace(plan.runs[verb], run_id=progress.run_id)
    plan.duplicates += progress.duplicates
    if progress.stage == "finished":
        _finish(plan, run, progress)
    elif progress.stage in ("queued", "running"):
        if run.state != "running":
            started = progress.stage == "running"
            run = plan.runs[verb] = (
                replace(run, state="running", since=now) if started else replace(run, state="queued")
            )
        if now > deadline(run):
            plan.end(verb, "timed-out" if run.state == "running" else "never-started", cancel=True)
    elif run.state == "running" or now - run.since > LISTING_SECONDS:
        plan.end(verb, "lost", cancel=True)


def _finish(plan: Plan, run: Run, progress: RunProgress) -> None:
    verb, now = run.request.verb, plan.snapshot.now
    upload = plan.snapshot.uploads[verb]
    if isinstance(upload, Collected):
        del plan.runs[verb]
        plan.results[verb] = replace(run, state="ended", since=now, verdict=upload.verdict, detail=upload.title[:200])
        if upload.has_ledger:
            plan.note_ledger(run)
    elif upload is not None:
        plan.runs[verb] = replace(run, state="ended", since=now, ending="rejected", detail=str(upload)[:300])
    elif progress.conclusion == "success" and progress.reached_runner and now - progress.finished_at < _UPLOAD_SECONDS:
        plan.wait_for_upload = True
    else:
        plan.runs[verb] = replace(run, state="ended", since=now, ending=_ending_without_upload(run, progress, now))


def _ending_without_upload(run: Run, progress: RunProgress, now: float) -> Ending:
    if not progress.reached_runner:
        if progress.conclusion != "cancelled":
            return "not-admitted"
        return "never-started" if now > deadline(run) else "interrupted"
    if progress.conclusion == "success":
        return "no-upload"
    if progress.conclusion == "timed_out" or progress.finished_at - progress.started_at >= run.limits.timeout:
        return "timed-out"
    return "interrupted" if progress.conclusion == "cancelled" else "died"
