"""The comments and the checks that show a pull request's runs and its verdict."""

from dataclasses import replace

from pawlbot.bot.analysis.judge import Judgement
from pawlbot.bot.api.checks import CONCLUSIONS, GATE, Check, State
from pawlbot.bot.api.comments import Thread
from pawlbot.bot.api.workflow import run_url
from pawlbot.bot.pull.actions import ShowComment
from pawlbot.bot.pull.snapshot import Snapshot
from pawlbot.bot.record import Record, Run, digest
from pawlbot.bot.runs.artifact import Collected
from pawlbot.bot.runs.queue import place
from pawlbot.bot.wording import STATUS_BYTES, check_title
from pawlbot.bot.wording import runs as wording
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown


def show_runs(snapshot: Snapshot, record: Record) -> tuple[list[ShowComment], tuple[Check, ...]]:
    """A comment for each kind of run that was asked for, and its check where it has one."""
    comments, checks = [], []
    for run in filter(None, map(record.latest, RUN_KINDS)):
        status = _status(snapshot, record, run)
        text = _run_text(snapshot, status, run, record.results.get(run.verb))
        comments.append(ShowComment(run.verb, text, record.part_for(run.verb)))
        if check := _run_check(snapshot, status, run, text):
            checks.append(check)
    return comments, tuple(checks)


def check_state(run: Run) -> State:
    if run.verdict:
        return CONCLUSIONS[run.verdict]
    if run.active:
        return "in_progress" if run.state == "running" else "queued"
    return "cancelled" if run.ending in ("cancelled", "superseded", "closed") else "failure"


def kept_report(thread: Thread, result: Run) -> str:
    """A result's report is kept in its comment, as its artifact expires."""
    return f"\n{thread.text_of(result.verb)}".partition(f"\n{_separator(result)}")[2]


def _separator(result: Run) -> str:
    return f"<!-- pawl:result {result.nonce} -->\n"


def _status(snapshot: Snapshot, record: Record, run: Run) -> Document | None:
    """The state of a run, unless its result says it all."""
    pull = snapshot.pull
    if run.verdict:
        return wording.stale(run, pull.head) if run.stale else None
    if run.state == "waiting":
        return wording.waiting(run, max(1, place(run, [*record.runs.values(), *snapshot.runs.elsewhere])))
    url = run_url(pull.repository_url, run.run_id)
    return wording.under_way(run, url) if run.active else wording.ended(run, pull.head, url)


def _run_text(snapshot: Snapshot, status: Document | None, latest: Run, result: Run | None) -> str:
    parts = [to_markdown(status, limit=STATUS_BYTES)] if status else []
    if result and result is not latest:
        parts.append(to_markdown(wording.earlier_result(result)))
    if result:
        parts.append(_separator(result) + (kept_report(snapshot.thread, result) or _report(snapshot, result)))
    return "\n".join(parts).strip()


def _report(snapshot: Snapshot, result: Run) -> str:
    upload = snapshot.runs.uploads.get(result.nonce)
    return upload.markdown if isinstance(upload, Collected) else to_markdown(wording.result_gone(result))


def _run_check(snapshot: Snapshot, status: Document | None, run: Run, text: str) -> Check | None:
    check = Check(
        kind=run.verb,
        commit=snapshot.pull.head,
        state=check_state(run),
        title=check_title(status) if status else run.detail,
        summary=text,
        series=run.nonce,
        url=run_url(snapshot.pull.repository_url, run.run_id),
        button=wording.RETRY_BUTTON if not run.active and run.verdict in (None, "error") else None,
    )
    if not run.stale:
        return check
    if snapshot.retargeted:
        return replace(check, state="cancelled")
    # The head gets no check, as even a neutral one would satisfy a rule that requires it.
    was_pending = run.request.head in snapshot.record.open_checks.commits
    return replace(check, commit=run.request.head) if was_pending else None


def gate_check(judgement: Judgement, commit: str) -> Check:
    return Check(
        kind=GATE,
        commit=commit,
        state=CONCLUSIONS[judgement.verdict],
        title=judgement.title,
        summary=judgement.markdown,
        series=digest(judgement.annotations),
        annotations=judgement.annotations,
    )
