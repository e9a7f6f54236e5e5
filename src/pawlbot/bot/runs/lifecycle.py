"""The state machine of a run, the same for every kind: waiting, claimed, queued, running, ended. No I/O."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from pawlbot.bot.api.workflow import RunProgress
from pawlbot.bot.record import Ending, Run, RunBook, RunLimits, scorecard_of
from pawlbot.bot.runs.artifact import Collected
from pawlbot.bot.runs.scorecards import with_scorecard
from pawlbot.bot.runs.tours import last_result_on, sequel
from pawlbot.config.bot import RunPolicy, same_runner
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.definitions.scores import PASSING
from pawlbot.errors import PawlError
from pawlbot.results.runs import Verb

_LISTING_SECONDS = 600  # a run that no listing shows by then never started
_UNSENT_SECONDS = 3600  # for a sweep to dispatch again after a crash
_OVERTIME = 900  # for the job's own start and upload
_UPLOAD_SECONDS = 20  # for an artifact to be listed
_LEDGERS_KEPT = 5
_SAME_MOMENT = 1  # GitHub's times have whole seconds, and a button's is the bot's own

Book = TypeVar("Book", bound=RunBook)
Upload = Collected | PawlError | None  # a run's result, why it was rejected, or nothing at all


@dataclass(frozen=True, kw_only=True)
class RunFacts:
    """What GitHub shows of one subject's runs. The mappings are by nonce."""

    ids: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # the first counts, and the rest are duplicates
    progress: Mapping[str, RunProgress] = field(default_factory=dict)
    uploads: Mapping[str, Upload] = field(default_factory=dict)
    elsewhere: tuple[Run, ...] = ()  # other subjects' active runs, read only when one here may have to queue
    ledger_run: int | None = None  # the newest of the book's ledgers that has not expired


class Dispatched(NamedTuple):
    """GitHub's answer to a dispatch."""

    run_id: int | None = None  # older servers don't tell
    refusal: str | None = None


def limits_of(policy: RunPolicy) -> RunLimits:
    return RunLimits(
        runner=tuple(policy.runner),
        concurrent_runs=policy.concurrent_runs,
        timeout=policy.timeout,
        start_timeout=policy.start_timeout,
    )


def deadline(run: Run) -> float:
    """When the bot gives up on a dispatched run."""
    return run.since + (run.limits.timeout + _OVERTIME if run.state == "running" else run.limits.start_timeout)


def request(book: Book, run: Run) -> Book:
    """Queue a run in place of any other of its kind, unless that one measures the same or was asked for later."""
    if (current := book.runs.get(run.verb)) and current.active:
        if (current.request.head, current.asked) == (run.request.head, run.asked):
            return book.with_run(replace(current, askers=tuple(dict.fromkeys((*current.askers, *run.askers)))))
        if current.asked_at > run.asked_at + _SAME_MOMENT:
            return book
        book = end(book, run.verb, "cancelled", run.since)
    if RUN_KINDS[run.verb].resumes_result:
        run = replace(run, request=replace(run.request, resume_from=_result_to_resume(book, run)))
    return book.with_run(run)


def _result_to_resume(book: RunBook, run: Run) -> int | None:
    """Only a run of the same commit will do: any other's code could have forged a result for this one."""
    earlier = book.latest(run.verb)
    if earlier is None or earlier.request.head != run.request.head:
        return None
    if not same_runner(earlier.limits.runner, run.limits.runner):
        return last_result_on(book, run, run.limits.runner)
    may_have_measured = earlier.run_id and earlier.ending in (None, "cancelled", "closed", "interrupted", "timed-out")
    return earlier.run_id if may_have_measured else earlier.request.resume_from


def end(book: Book, verb: Verb, ending: Ending, now: float, detail: str = "") -> Book:
    """End a run without a result. If GitHub may still be running it, it is kept among those to cancel."""
    run = replace(book.runs[verb], since=now)
    if run.dispatched:
        book = replace(book, abandoned=(*book.abandoned, run))
    if run.state == "running":
        book = _with_ledger_of(book, run)
    return book.with_run(_ended(run, ending, now, detail))


def end_waiting(book: Book, now: float, reason: str) -> Book:
    """A run that can't start must not hold up those behind it."""
    for run in book.active_runs:
        if run.state == "waiting":
            book = end(book, run.verb, "unstartable", now, reason)
    return book


def after_dispatch(book: Book, verb: Verb, answer: Dispatched, now: float) -> Book:
    run = book.runs[verb]
    if answer.refusal is None:
        return book.with_run(replace(run, state="queued", run_id=answer.run_id))
    if run.dispatches > 1:  # an earlier attempt may have got through
        return end(book, verb, "not-dispatched", now, answer.refusal)
    return book.with_run(_ended(run, "not-dispatched", now, answer.refusal))


def track(book: Book, facts: RunFacts, now: float) -> Book:
    """Bring each dispatched run up to what GitHub shows. Whatever happens, a run ends."""
    for run in book.active_runs:
        if run.dispatched:
            book = _track(book, replace(run, run_id=next(iter(facts.ids[run.nonce]), None)), facts, now)
    return book


def _track(book: Book, run: Run, facts: RunFacts, now: float) -> Book:
    progress = facts.progress[run.nonce]
    if progress.stage == "finished":
        return _finish(book, run, progress, facts.uploads.get(run.nonce), now)
    if progress.stage == "missing":
        maybe_unsent = run.state == "claimed" and run.dispatches == 1
        lost = run.state == "running" or now - run.since > (_UNSENT_SECONDS if maybe_unsent else _LISTING_SECONDS)
        return end(book.with_run(run), run.verb, "lost", now) if lost else book.with_run(run)
    if run.state != "running":
        run = replace(run, state="running", since=now) if progress.stage == "running" else replace(run, state="queued")
    if now > deadline(run):
        return end(book.with_run(run), run.verb, "timed-out" if run.state == "running" else "never-started", now)
    return book.with_run(run)


def _finish(book: Book, run: Run, progress: RunProgress, upload: Upload, now: float) -> Book:
    if isinstance(upload, Collected):
        result = replace(run, state="ended", since=now, verdict=upload.verdict, detail=upload.title[:200])
        result = replace(result, took=progress.finished_at - progress.started_at)
        others = {verb: other for verb, other in book.runs.items() if verb != run.verb}
        card = scorecard_of(result, dict(upload.scores))
        if upload.verdict in PASSING:  # it covers only the names that ran
            card = replace(card, scores=dict(upload.scores))
        cards = with_scorecard(book.scorecards, card)
        book = replace(book, runs=others, results=book.results | {run.verb: result}, scorecards=cards)
        if following := sequel(result):
            book = book.with_run(following)
        return _with_ledger_of(book, run) if upload.has_ledger else book
    if upload is not None:
        return book.with_run(_ended(run, "rejected", now, str(upload)))
    if progress.conclusion == "success" and progress.reached_runner and now - progress.finished_at < _UPLOAD_SECONDS:
        return book.with_run(run)
    return book.with_run(_ended(run, _ending_without_upload(run, progress, now), now))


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


def _ended(run: Run, ending: Ending, now: float, detail: str = "") -> Run:
    return replace(run, state="ended", since=now, ending=ending, detail=detail[:300])


def _with_ledger_of(book: Book, run: Run) -> Book:
    if RUN_KINDS[run.verb].keeps_ledger and run.run_id:
        return replace(book, ledgers=(run.run_id, *book.ledgers)[:_LEDGERS_KEPT])
    return book


def run_to_resume(book: RunBook, facts: RunFacts, run: Run) -> int | None:
    """The workflow run whose artifact this one adds to. A ledger just collected is newer than the one in `facts`."""
    verb = run.verb
    if not RUN_KINDS[verb].keeps_ledger:
        return run.request.resume_from
    result = book.results.get(verb)
    if result and result.nonce in facts.progress and book.ledgers[:1] == (result.run_id,):
        return result.run_id
    return facts.ledger_run


def runs_to_cancel(book: RunBook, facts: RunFacts) -> list[int]:
    """The workflow runs that duplicate another, and those of abandoned runs."""
    duplicates = [run_id for ids in facts.ids.values() for run_id in ids[1:]]
    abandoned = [run_id for run in book.abandoned for run_id in facts.ids.get(run.nonce, ())]
    return sorted({*duplicates, *abandoned})


def after_cancelling(book: Book, facts: RunFacts, now: float, uncancelled: Set[int] = frozenset()) -> Book:
    """An abandoned run is kept until every workflow run that it can have started is cancelled."""
    started = [(run, facts.ids.get(run.nonce, ())) for run in book.abandoned]
    left = [run for run, ids in started if len(ids) < run.dispatches or not uncancelled.isdisjoint(ids)]
    return replace(book, abandoned=tuple(run for run in left if now - run.since <= _LISTING_SECONDS))


def awaits_listing(book: RunBook, facts: RunFacts) -> bool:
    """Whether a workflow run or its artifact should be listed soon. No event tells when it is."""
    finished = {nonce for nonce, progress in facts.progress.items() if progress.stage == "finished"}
    dispatched = [run for run in book.active_runs if run.dispatched]
    return bool(book.abandoned) or any(run.run_id is None or run.nonce in finished for run in dispatched)
