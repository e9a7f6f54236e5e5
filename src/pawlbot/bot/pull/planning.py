"""From a snapshot to a plan, with no I/O."""

from dataclasses import replace

from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.pull.answers import answer
from pawlbot.bot.pull.plan import Plan, limits_of
from pawlbot.bot.pull.queue import place
from pawlbot.bot.pull.scope import is_stale
from pawlbot.bot.pull.snapshot import Snapshot
from pawlbot.bot.pull.tracking import track
from pawlbot.bot.record import Run
from pawlbot.results.labels import BASELINE_RAISE
from pawlbot.results.runs import RUN_KINDS

REDISPATCH_SECONDS = 60
_MOST_DISPATCHES = 3


def make_plan(snapshot: Snapshot) -> Plan:
    plan = Plan(snapshot)
    for verb, progress in snapshot.progress.items():
        track(plan, verb, progress)
    for verb in snapshot.unconfirmed:
        if (run := plan.runs.get(verb)) and run.active:
            plan.end(verb, "unapproved", cancel=True)
    if snapshot.survey is None:
        for verb in [verb for verb, run in plan.runs.items() if run.active]:
            plan.end(verb, "closed", cancel=True)
        return plan
    _withdraw_waivers(plan)
    _follow_pushes(plan, snapshot.survey)
    for ask in snapshot.asks.items:
        answer(plan, ask, snapshot.survey)
    if snapshot.survey.error:
        plan.leave_queue(snapshot.survey.error)
    else:
        _repeat_on_push(plan, snapshot.survey)
        _claim_runners(plan, snapshot.survey)
    return plan


def _withdraw_waivers(plan: Plan) -> None:
    """A waiver goes with the label or the comment that gave it."""
    for name, waiver in list(plan.waivers.items()):
        by_label = waiver.grant.origin == "label"
        if not (name in plan.snapshot.pull.labels if by_label else waiver.grant.id in plan.snapshot.comment_ids):
            del plan.waivers[name]


def _follow_pushes(plan: Plan, survey: Survey) -> None:
    for runs in (plan.runs, plan.results):
        for verb, run in runs.items():
            # A broken policy can't say what matters, which is no reason to waste a run.
            stale = run.request.head != survey.sides.head if survey.error else is_stale(run, survey)
            runs[verb] = replace(run, stale=stale)
            if stale and run.active and not survey.error:
                plan.end(verb, "superseded", cancel=True)


def _repeat_on_push(plan: Plan, survey: Survey) -> None:
    pull = plan.snapshot.pull
    for verb in RUN_KINDS:
        run = plan.record.latest(verb)
        wanted = survey.config.bot.run_policy(verb).every_push and not pull.from_fork
        if wanted and run and run.stale and run.ending not in ("cancelled", "closed"):
            plan.request(verb, run.request.names, replace(run.grant, commit=pull.head), survey, None)


def _claim_runners(plan: Plan, survey: Survey) -> None:
    for verb, run in sorted(plan.runs.items(), key=lambda item: item[1].asked_at):
        if run.state == "waiting":
            run = plan.runs[verb] = replace(run, limits=limits_of(verb, survey))
            if place(run, plan.all_runs) == 0:
                _claim(plan, _under_present_policy(plan, run, survey))
        elif _dispatch_seems_lost(plan, run, survey):
            _claim(plan, run)


def _claim(plan: Plan, run: Run) -> None:
    plan.runs[run.request.verb] = replace(run, state="claimed", since=plan.snapshot.now, dispatches=run.dispatches + 1)
    plan.dispatch.append(run.request.verb)


def _under_present_policy(plan: Plan, run: Run, survey: Survey) -> Run:
    """Of a waiting request, only what was approved is kept: the commit and the names."""
    waiver = plan.waivers.get(BASELINE_RAISE)
    covered = waiver and survey.earlier.get(waiver.grant.commit)
    request = replace(
        run.request,
        head=run.grant.commit,
        base=survey.earlier[run.grant.commit].base,
        policy=survey.policy,
        labels=(BASELINE_RAISE,) if covered and not covered.changed else (),
        resume_from=_ledger_run(plan) if run.request.verb == "explore" else None,
    )
    return replace(run, request=request)


def _ledger_run(plan: Plan) -> int | None:
    just_collected = plan.results.get("explore")
    newest, newest_before = plan.ledgers[:1], plan.snapshot.record.ledgers[:1]
    if just_collected and newest == (just_collected.run_id,) and newest != newest_before:
        return just_collected.run_id
    return plan.snapshot.ledger_run


def _dispatch_seems_lost(plan: Plan, run: Run, survey: Survey) -> bool:
    snapshot = plan.snapshot
    if run.state != "claimed" or run.dispatches >= _MOST_DISPATCHES or snapshot.now - run.since < REDISPATCH_SECONDS:
        return False
    # A request must be repeated word for word, and an unsigned one is trusted only if the bot would write it now.
    present = replace(_under_present_policy(plan, run, survey), limits=limits_of(run.request.verb, survey))
    return (
        snapshot.signed
        or replace(present, request=replace(present.request, resume_from=run.request.resume_from)) == run
    )
