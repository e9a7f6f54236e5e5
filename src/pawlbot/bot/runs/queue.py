"""The queue for runners. It is stored nowhere, but read off the runs of all subjects. No I/O."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from pawlbot.bot.api.comments import DAY
from pawlbot.bot.record import Run, RunBook
from pawlbot.bot.runs.lifecycle import Book, deadline
from pawlbot.config.bot import same_runner
from pawlbot.results.runs import DEFAULT_BRANCH_NUMBER, Verb

LOOKBACK = 7 * DAY  # longer than a run can wait for a runner and then last
_REDISPATCH_SECONDS = 60
_MOST_DISPATCHES = 3


def queued_runs(books: Iterable[RunBook], now: float) -> tuple[Run, ...]:
    """The active runs that are not overdue, so that a subject which nobody tends any more holds no runner."""
    return tuple(run for book in books for run in book.active_runs if run.state == "waiting" or now < deadline(run))


def place(run: Run, runs: Sequence[Run]) -> int:
    """A waiting run's place in its queue, or 0 when it may start."""
    ahead = sum(other.state == "waiting" and _turn(other) < _turn(run) for other in _rivals(run, runs))
    return max(0, ahead + 1 - _free_slots(run, runs))


def runs_ahead(run: Run, runs: Sequence[Run]) -> list[Run]:
    """Those that hold a waiting run's runners, and then those that wait before it."""
    ahead = [other for other in _rivals(run, runs) if other.dispatched or _turn(other) < _turn(run)]
    return sorted(ahead, key=lambda other: (not other.dispatched, _turn(other)))


def claim_runners(
    book: Book, elsewhere: Sequence[Run], now: float, renewed: Callable[[Run], Run], *, signed: bool
) -> tuple[Book, tuple[Verb, ...]]:
    """Claim the runs whose turn has come or whose dispatch seems lost, and say which those are.

    `renewed` gives a run as the bot would request it now, under the present policy.
    """
    claimed = []
    for run in sorted(book.active_runs, key=lambda run: run.asked_at):
        if run.state == "waiting":
            present = renewed(run)
            book = book.with_run(_still_waiting(run, present))
            due = present if place(present, [*book.runs.values(), *elsewhere]) == 0 else None
        else:
            # A request must be repeated word for word, and an unsigned one is trusted only if the bot would write it.
            due = run if _dispatch_seems_lost(run, now) and (signed or _same_terms(run, renewed(run))) else None
        if due:
            book = book.with_run(replace(due, state="claimed", since=now, dispatches=due.dispatches + 1))
            claimed.append(due.verb)
    return book, tuple(claimed)


def _still_waiting(run: Run, renewed: Run) -> Run:
    """On another runner, what it measures and resumes changes too."""
    return replace(run, limits=renewed.limits) if same_runner(run.limits.runner, renewed.limits.runner) else renewed


def give_way(book: Book, claimed: Iterable[Verb], elsewhere: Sequence[Run]) -> Book:
    """Two looks can claim one runner at once. So each reads the queue again, and takes back a claim that can't hold."""
    for verb in claimed:
        run = book.runs[verb]
        if run.dispatches == 1 and not _free_slots(run, [*book.runs.values(), *elsewhere]):
            book = book.with_run(replace(run, state="waiting", dispatches=0))
    return book


def _dispatch_seems_lost(run: Run, now: float) -> bool:
    return run.state == "claimed" and run.dispatches < _MOST_DISPATCHES and now - run.since >= _REDISPATCH_SECONDS


def _same_terms(run: Run, renewed: Run) -> bool:
    return replace(renewed, request=replace(renewed.request, resume_from=run.request.resume_from)) == run


def _rivals(run: Run, runs: Iterable[Run]) -> list[Run]:
    """The other active runs that want the same runners."""
    return [
        other
        for other in runs
        if other.active and other.nonce != run.nonce and same_runner(other.limits.runner, run.limits.runner)
    ]


def _free_slots(run: Run, runs: Iterable[Run]) -> int:
    return max(0, run.limits.concurrent_runs - sum(other.dispatched for other in _rivals(run, runs)))


def _turn(run: Run) -> tuple[bool, float, int, str]:
    """Nobody is waiting for the default branch's run, so it goes last."""
    number = run.request.pull_request
    return number == DEFAULT_BRANCH_NUMBER, run.asked_at, number, run.verb
