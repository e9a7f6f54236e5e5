"""When the default branch is measured, and what a run's end leaves to do. No I/O."""

from collections.abc import Sequence
from dataclasses import replace

from pawlbot.bot.history.briefings import names_that_fit
from pawlbot.bot.history.terms import WatchTerms
from pawlbot.bot.history.watch import VERB, Lapse, RunnerBook
from pawlbot.bot.record import Grant, Run, digest
from pawlbot.bot.runs import lifecycle
from pawlbot.bot.wording.runs import state_of
from pawlbot.history.state import fold
from pawlbot.results.history import HistoryRecord, HistoryResult, HistoryState, Series
from pawlbot.results.runs import DEFAULT_BRANCH_NUMBER, RunRequest

MOST_ROUNDS = 3  # at one commit, and also the number of setbacks in a row that is worth an issue
_LONGEST_REASON = 300
_CALLED_OFF = ("cancelled", "superseded")


def under_terms(books: Sequence[RunnerBook], terms: WatchTerms, now: float) -> list[RunnerBook]:
    """A book for each runner, with a new round where one is due. Another runner's stays until its run is cancelled."""
    known = {book.runner: book for book in books}
    kept = []
    for runner in dict.fromkeys([*known, *terms.names]):
        book, names = known.get(runner, RunnerBook(runner=runner)), terms.names.get(runner, ())
        if book.active_runs and not names:
            book = replace(lifecycle.end(book, VERB, "cancelled", now), runs={})
        if names or book.abandoned:
            kept.append(_with_round(_only(book, names), names, terms, now))
    return kept


def _only(book: RunnerBook, names: tuple[str, ...]) -> RunnerBook:
    return replace(
        book,
        owed=tuple(name for name in book.owed if name in names),
        unfinished=tuple(name for name in book.unfinished if name in names),
        setbacks={name: each for name, each in book.setbacks.items() if name in names},
    )


def _with_round(book: RunnerBook, names: tuple[str, ...], terms: WatchTerms, now: float) -> RunnerBook:
    if book.owed or book.active_runs or now - book.started_at < terms.every:
        return book
    if terms.tip != book.head:
        return replace(book, head=terms.tip, started_at=now, rounds=1, owed=names)
    if book.unfinished and book.rounds < MOST_ROUNDS:
        return replace(book, started_at=now, rounds=book.rounds + 1, owed=book.unfinished)
    return book


def again(book: RunnerBook, terms: WatchTerms | None, now: float) -> RunnerBook:
    """Start a round at once. One that is under way may be for an older commit, so the next need not wait."""
    if not terms or book.owed:
        return replace(book, started_at=0)
    return replace(book, head=terms.tip, started_at=now, rounds=1, owed=terms.names.get(book.runner, ()))


def with_request(book: RunnerBook, terms: WatchTerms, branch: str, now: float) -> RunnerBook:
    """Queue a run for what the round still owes. `renewed` fills it in when its turn comes."""
    if not book.owed:
        return book if book.run and book.run.dispatched else replace(book, runs={})
    if book.run:
        return book
    request = _request(digest(book.runner, book.owed, terms.tip, now), terms.tip, ())
    grant = Grant(by="", at=now, commit=terms.tip, origin="label", id=0)  # the configuration approves it
    limits = replace(terms.limits, runner=book.runner)
    return book.with_run(Run(request=request, grant=grant, limits=limits, base_branch=branch, asked_at=now, since=now))


def renewed(book: RunnerBook, terms: WatchTerms, state: HistoryState, now: float, run: Run) -> Run:
    """A run that has waited measures the present tip. One that may have been dispatched keeps its commit."""
    run = replace(run, limits=replace(terms.limits, runner=book.runner))
    if run.dispatched:
        return replace(run, request=_request(run.nonce, run.request.head, run.request.names))
    names = names_that_fit(state, book.runner, book.owed)
    return replace(run, request=_request(run.nonce, terms.tip, names), asked_at=now)


def _request(nonce: str, head: str, names: tuple[str, ...]) -> RunRequest:
    number = DEFAULT_BRANCH_NUMBER
    return RunRequest(verb=VERB, nonce=nonce, pull_request=number, base=head, head=head, policy=head, names=names)


def after_claim(book: RunnerBook, terms: WatchTerms) -> RunnerBook:
    """The branch may have moved while the run waited. If it checks everything, no further round is due for that."""
    run = book.runs[VERB]
    if run.request.head != book.head and set(run.request.names) >= set(terms.names[book.runner]):
        return replace(book, head=run.request.head, rounds=1)
    return book


def after_run(book: RunnerBook, state: HistoryState, result: HistoryResult | None) -> RunnerBook:
    """Take in a run that has ended, and forget it. `state` includes the records of its `result`."""
    run = book.latest(VERB)
    if run is None or run.active:
        return book
    book = replace(book, runs={}, results={}, scorecards=())
    if run.ending in _CALLED_OFF:
        return book
    names, setbacks = run.request.names, dict(book.setbacks)
    answered = _answered_at(run.request.head, book.runner, state)
    for name in names:
        before = setbacks.pop(name, None)
        if name not in answered:
            count = before.count + 1 if before else 1
            setbacks[name] = Lapse(count=count, reason=_reason(name, run, result), run_id=run.run_id)
    owed = tuple(name for name in book.owed if name not in names)
    return replace(book, owed=owed, setbacks=setbacks)


def _answered_at(head: str, runner: tuple[str, ...], state: HistoryState) -> set[str]:
    there = [each for each in state.series if (each.runner, each.head) == (runner, head)]
    return {each.benchmark for each in there if each.is_answered}


def _reason(name: str, run: Run, result: HistoryResult | None) -> str:
    if result is None:
        return run.detail if run.verdict else f"{state_of(run).capitalize()}. {run.detail}".strip()
    notes = [record.note for record in result.records if record.benchmark == name][-1:]
    notes += [f"It did not run: {each.reason.rstrip('.')}." for each in result.skipped if each.name == name]
    return next(filter(None, notes), "It was inconclusive. Raise its `budget`, or its `margin`.")[:_LONGEST_REASON]


def retired(state: HistoryState, terms: WatchTerms, now: float) -> list[HistoryRecord]:
    """The records for benchmarks that were removed, or taken off a runner. Turning the history off ends none."""
    records = []
    for series in state.series if terms.names else ():
        if not series.removed and series.benchmark not in terms.names.get(series.runner, ()):
            records.append(state.next_record(series.key, "removed", terms.tip, int(now)))
            state = fold(records[-1:], state)
    return records


def with_unfinished(book: RunnerBook, state: HistoryState) -> RunnerBook:
    left = [each.benchmark for each in state.series if each.runner == book.runner and _is_unfinished(each)]
    return replace(book, unfinished=tuple(sorted({*book.setbacks, *left})))


def _is_unfinished(series: Series) -> bool:
    bisecting = any(each.cause == "pending" for each in series.regressions)
    return not series.removed and (bisecting or not series.is_answered)
