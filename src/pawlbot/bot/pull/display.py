"""The comment and the check that show one kind of run. Both follow from the record alone."""

from dataclasses import replace

from pawlbot.bot.analysis.artifact import Collected
from pawlbot.bot.api.checks import CONCLUSIONS, Check, State
from pawlbot.bot.api.comments import Thread
from pawlbot.bot.api.site import Site
from pawlbot.bot.pull.plan import Plan
from pawlbot.bot.pull.queue import place
from pawlbot.bot.pull.snapshot import fetch_upload
from pawlbot.bot.record import Run
from pawlbot.bot.wording import runs as wording
from pawlbot.bot.wording.markup import STATUS_BYTES, check_title
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown
from pawlbot.results.runs import Verb


async def run_text(site: Site, plan: Plan, thread: Thread, verb: Verb) -> str:
    """The state of the latest run, unless its result says it all, above the last result."""
    latest, result = plan.record.latest(verb), plan.results.get(verb)
    assert latest is not None
    status = _status(plan, latest)
    parts = [to_markdown(status, limit=STATUS_BYTES)] if status else []
    if result and result is not latest:
        parts.append(to_markdown(wording.earlier_result(result)))
    if result:
        # The report is kept in the comment, as its artifact expires.
        separator = f"<!-- pawl:result {result.request.nonce} -->\n"
        kept = f"\n{thread.text_of(verb)}".partition(f"\n{separator}")[2]
        parts.append(separator + (kept or await _report(site, plan, result)))
    return "\n".join(parts).strip()


def run_check(plan: Plan, verb: Verb, text: str, *, retargeted: bool, buttons: bool) -> Check | None:
    run, pull = plan.record.latest(verb), plan.snapshot.pull
    assert run is not None
    status = _status(plan, run)
    check = Check(
        kind=verb,
        commit=pull.head,
        state=check_state(run),
        title=check_title(status) if status else run.detail,
        summary=text,
        series=run.request.nonce,
        url=pull.run_url(run.run_id),
        button=wording.RETRY_BUTTON if buttons and not run.active and run.verdict in (None, "error") else None,
    )
    if not run.stale:
        return check
    if retargeted:
        return replace(check, state="cancelled")
    # The head gets no check, as even a neutral one would satisfy a rule that requires it.
    was_pending = run.request.head in plan.snapshot.record.open_checks.commits
    return replace(check, commit=run.request.head) if was_pending else None


def check_state(run: Run) -> State:
    if run.verdict:
        return CONCLUSIONS[run.verdict]
    if run.active:
        return "in_progress" if run.state == "running" else "queued"
    return "cancelled" if run.ending in ("cancelled", "superseded", "closed") else "failure"


def _status(plan: Plan, run: Run) -> Document | None:
    pull = plan.snapshot.pull
    if run.verdict:
        return wording.stale(run, pull.head) if run.stale else None
    if run.state == "waiting":
        return wording.waiting(run, max(1, place(run, plan.all_runs)))
    url = pull.run_url(run.run_id)
    return wording.under_way(run, url) if run.active else wording.ended(run, pull.head, url)


async def _report(site: Site, plan: Plan, result: Run) -> str:
    verb = result.request.verb
    upload = plan.snapshot.uploads.get(verb) if result.request.nonce == plan.snapshot.record.nonce_of(verb) else None
    if upload is None and result.run_id:
        upload = await fetch_upload(site, plan.snapshot.pull, result, result.run_id)
    return upload.markdown if isinstance(upload, Collected) else to_markdown(wording.result_gone(result))
