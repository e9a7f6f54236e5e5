"""Checking the records that a job returned, before the bot puts its signature on them."""

from dataclasses import replace
from pathlib import Path

from pawlbot.bot.history.terms import first_parent_line
from pawlbot.bot.history.watch import runner_key
from pawlbot.bot.record import Run
from pawlbot.bot.runs.artifact import Collected, read_answer
from pawlbot.errors import PawlError
from pawlbot.history.records import commits_in, fault_in, files_of
from pawlbot.results.common import ErrorResult
from pawlbot.results.history import HistoryRecord, HistoryResult, HistoryState
from pawlbot.results.runs import RUN_WORKFLOW

_EVENTS = ("started", "checked", "unaffected", "replaced", "bisected")  # the bot makes the others itself
_MOST_RECORDS_EACH = 20
_MOST_BYTES = 16 << 20


def collect_records(mirror: Path, state: HistoryState, archive: bytes, run: Run, _repository_url: str) -> Collected:
    """One bad record rejects them all. The job's sequence numbers give only their order."""
    result = read_answer(archive, run.request)
    if isinstance(result, ErrorResult):
        return Collected(result.verdict, result.error, "", has_ledger=False)
    if not isinstance(result, HistoryResult):
        raise PawlError(f"It holds a `{result.kind}` result. Upgrade the Pawl that `{RUN_WORKFLOW}` uses.")
    if result.head != run.request.head:
        raise PawlError("Its result is for another commit than the one that Pawl asked for.")
    if len(result.records) > _MOST_RECORDS_EACH * len(run.request.names):
        raise PawlError(f"It has over {_MOST_RECORDS_EACH} records for each benchmark.")
    line = first_parent_line(mirror, run.request.head)
    for record in result.records:
        if fault := fault_in(record) or _fault(record, run, line, state):
            raise PawlError(f"One of its records is not valid. {fault}")
    if sum(map(len, files_of(result.records).values())) > _MOST_BYTES:
        raise PawlError(f"Its records are over the limit of {_MOST_BYTES >> 20} MB.")
    ordered = sorted(result.records, key=lambda record: record.sequence)
    records = tuple(replace(each, time=int(run.asked_at), by="", pull_request=None, ratios={}) for each in ordered)
    return Collected(result.verdict, "", "", has_ledger=False, history=replace(result, records=records))


def _fault(record: HistoryRecord, run: Run, line: set[str], state: HistoryState) -> str | None:
    if record.benchmark not in run.request.names or record.runner != runner_key(run.limits.runner):
        return "It is for a benchmark or a runner that Pawl did not ask for."
    if record.event not in _EVENTS:
        return f"A job can't write one of the kind `{record.event}`."
    # After a force push, a record still tells of the mark that it replaces, and of regressions that were open.
    series = state.find(record.key)
    earlier = [series.mark.commit] if series else []
    for each in series.regressions if series else ():
        earlier += [each.base, each.head, *each.culprits]
    measured = record.event == "bisected" or record.head in line
    if not (measured and commits_in(record) <= line.union(earlier)):
        return "It names a commit that is not on the default branch's first-parent line."
    return None
