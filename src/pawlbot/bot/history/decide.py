"""What one look at the default branch does, from all that it has read. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pawlbot.bot.api.comments import Thread
from pawlbot.bot.history import alerts, rounds
from pawlbot.bot.history.asks import IssueAsk, find_asks, hear
from pawlbot.bot.history.terms import WatchTerms
from pawlbot.bot.history.watch import VERB, BranchWatch, RunnerBook
from pawlbot.bot.record import Run
from pawlbot.bot.runs import lifecycle
from pawlbot.bot.runs.artifact import Collected
from pawlbot.bot.runs.lifecycle import RunFacts
from pawlbot.bot.runs.queue import claim_runners, place
from pawlbot.history.state import fold
from pawlbot.results.history import HistoryRecord, HistoryResult, HistoryState


@dataclass(frozen=True, kw_only=True)
class BranchSnapshot:
    now: float
    branch: str
    terms: WatchTerms | None
    watch: BranchWatch
    state: HistoryState
    asks: Sequence[IssueAsk]
    writers: frozenset[str]
    runs: Mapping[tuple[str, ...], RunFacts]  # by runner
    on_branch: set[str]  # those heads of dispatched runs that are still on the first-parent line
    elsewhere: tuple[Run, ...]


@dataclass(frozen=True, kw_only=True)
class BranchPlan:
    """`watch` and `records` are written first. The rest is then safe to do, and to repeat."""

    watch: BranchWatch
    records: tuple[HistoryRecord, ...]
    acknowledge: tuple[int, ...]
    dispatch: tuple[tuple[str, ...], ...]  # the runners whose run is claimed
    publish: tuple[str, ...]  # the alerts that are claimed


def has_work(
    watch: BranchWatch, terms: WatchTerms | None, threads: Mapping[int, Thread], runs: Sequence[Run], now: float
) -> bool:
    """Whether a look would do anything. This much can be told without a call."""
    return (
        any(book.abandoned for book in watch.books)
        or any(run.dispatched or (terms and not place(run, runs)) for run in watch.runs)
        or any(alerts.is_due(alert, now) for alert in watch.alerts)
        or bool(find_asks(watch, threads))
        or has_new_work(watch, terms, now)
    )


def has_new_work(watch: BranchWatch, terms: WatchTerms | None, now: float) -> bool:
    if terms is None:
        return False
    books = rounds.under_terms(watch.books, terms, now)
    return books != list(watch.books) or any(book.owed and not book.run for book in books)


def decide(snapshot: BranchSnapshot) -> BranchPlan:
    """Commands come before results, so that nobody accepts what they could not have seen."""
    now, terms = snapshot.now, snapshot.terms
    heard = hear(snapshot.watch, snapshot.state, snapshot.asks, snapshot.writers, now)
    state, records, books = heard.state, list(heard.records), []
    for book in heard.watch.books:
        book, result = _tracked(snapshot, book)
        found = _numbered(result.records if result else (), state)
        state, records = fold(found, state), [*records, *found]
        book = rounds.after_run(book, state, result)
        books.append(rounds.again(book, terms, now) if heard.retry else book)
    retired = rounds.retired(state, terms, now) if terms else []
    state, records = fold(retired, state), [*records, *retired]
    books = [rounds.with_unfinished(book, state) for book in books]
    books, dispatch = _claimed(snapshot, terms, books, state) if terms else (books, ())
    wanted = alerts.with_regressions(heard.watch.alerts, snapshot.state, state, records, now)
    wanted = [alerts.with_facts(each, state, books) for each in alerts.with_setbacks(wanted, books, now)]
    claimed, publish = alerts.claimed(wanted, snapshot.watch.alerts, now)
    return BranchPlan(
        watch=replace(heard.watch, books=tuple(books), alerts=claimed),
        records=tuple(records),
        acknowledge=tuple(dict.fromkeys(heard.acknowledged)),
        dispatch=dispatch,
        publish=publish,
    )


def _tracked(snapshot: BranchSnapshot, book: RunnerBook) -> tuple[RunnerBook, HistoryResult | None]:
    """The book as GitHub shows its run, and that run's result."""
    facts, run = snapshot.runs[book.runner], book.run
    if run is None or not run.dispatched:
        return book, None
    if run.request.head not in snapshot.on_branch:
        return lifecycle.end(book, VERB, "superseded", snapshot.now), None
    upload = facts.uploads.get(run.nonce)
    return lifecycle.track(book, facts, snapshot.now), upload.history if isinstance(upload, Collected) else None


def _numbered(records: Sequence[HistoryRecord], state: HistoryState) -> list[HistoryRecord]:
    """Others may have been written since the job was told of the state."""
    return [replace(record, sequence=number) for number, record in enumerate(records, state.sequence + 1)]


def _claimed(
    snapshot: BranchSnapshot, terms: WatchTerms, books: Sequence[RunnerBook], state: HistoryState
) -> tuple[list[RunnerBook], tuple[tuple[str, ...], ...]]:
    now, placed, claimed = snapshot.now, [], []
    for book in rounds.under_terms(books, terms, now):
        book = rounds.with_request(book, terms, snapshot.branch, now)
        # Without a key anyone could have written the book, so a request is repeated only under today's policy.
        renewed = partial(rounds.renewed, book, terms, state, now)
        book, verbs = claim_runners(book, snapshot.elsewhere, now, renewed, signed=False)
        placed.append(rounds.after_claim(book, terms) if verbs else book)
        claimed += [book.runner] if verbs else []
    return placed, tuple(claimed)
