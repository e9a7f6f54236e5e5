"""`pawl history` in a clone: it reads the local branch and origin's, and writes only the local one."""

import time
from dataclasses import replace

from pawlbot.config.loading import load_config
from pawlbot.definitions.configs import check_names
from pawlbot.errors import PawlError
from pawlbot.git.remote import web_address
from pawlbot.git.repository import HISTORY_BRANCH, Repository
from pawlbot.history.accepting import acceptance, new_mark
from pawlbot.history.branch import append, read_records, require_writable, tips_of
from pawlbot.history.line import FirstParents, branch_head
from pawlbot.history.options import HistoryOptions
from pawlbot.history.records import files_of
from pawlbot.history.state import fold
from pawlbot.history.view import verdict_for, view_of
from pawlbot.results.history import HistoryRecord, HistoryResult, HistoryState, HistoryView, Mark, Series


def record_head(repository: Repository, ref: str | None, options: HistoryOptions) -> HistoryResult:
    from pawlbot.bench.judging import worst
    from pawlbot.history.run import run_history

    head = branch_head(repository, ref)
    require_writable(repository)
    stored = read_records(repository, tips_of(repository))
    options = replace(options, keep=lambda record: append(repository, files_of([record])))
    result = run_history(repository, head, fold(stored.records), options)
    verdict = worst([result.verdict, "error" if stored.unreadable else "pass"])
    return replace(result, verdict=verdict, unreadable=tuple(stored.unreadable))


def show_history(repository: Repository) -> HistoryView:
    from pawlbot.history.debt import debt_history

    view = view_of(*read_records(repository, tips_of(repository)))
    try:
        head: str | None = branch_head(repository, None)
    except PawlError:  # as in a clone of one commit, which has no branches
        head = repository.find_commit("HEAD")
    return replace(view, url=web_address(repository), debt=debt_history(repository, head) if head else None)


def accept_benchmark(repository: Repository, name: str, reason: str) -> HistoryResult:
    """Accept its open regressions, on every device. If it has none, the default branch's tip becomes its mark."""
    require_writable(repository)
    stored = read_records(repository, tips_of(repository))
    state, now = fold(stored.records), int(time.time())
    if not state.series:
        raise PawlError(
            f"There is nothing to accept: `{HISTORY_BRANCH}` has no records. Fetch it, or run `pawl history record`."
        )
    check_names([name], sorted({series.benchmark for series in state.series}), "recorded benchmark", "benchmarks")
    named = _open_to_people(repository, [series for series in state.series if series.benchmark == name])
    records = [acceptance(state, series, now) for series in named if series.regressions]
    records = records or _marks_at_tip(repository, state, named, now)
    author = repository.git("config", "user.name", accept=(0, 1)).decode(errors="replace").strip()
    records = [replace(record, by=author, note=reason) for record in records]
    append(repository, files_of(records))
    return HistoryResult(
        verdict=verdict_for((), ["error"] if stored.unreadable else []),
        head=records[0].head,
        regressions=fold(records, state).regressions,
        records=tuple(records),
        unreadable=tuple(stored.unreadable),
    )


def _open_to_people(repository: Repository, named: list[Series]) -> list[Series]:
    """The bot ignores unsigned records, so while it watches, its own series can be accepted only through it."""
    local = [series for series in named if not series.runner]
    if local == named or not load_config(repository, branch_head(repository, None)).bot.history.every:
        return named
    if any(series.regressions for series in local) or (local and not any(series.regressions for series in named)):
        return local
    raise PawlError(f"The bot holds the mark of `{named[0].benchmark}`. Comment `/pawl accept REASON` on its issue.")


def _marks_at_tip(repository: Repository, state: HistoryState, named: list[Series], now: int) -> list[HistoryRecord]:
    line = FirstParents(repository, branch_head(repository, None))
    if later := next((series.head for series in named if line.is_behind(series.head)), None):
        raise PawlError(f"The history has {later[:7]}, which is ahead of the default branch here. Fetch or push first.")
    return [replace(new_mark(state, series, Mark(commit=line.head), now), head=line.head) for series in named]
