"""What the bot remembers about a pull request."""

import hashlib
from collections.abc import Sequence
from dataclasses import field, replace
from typing import Literal, Self

from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.definitions.scores import Loss, Score
from pawlbot.results.common import Data, Verdict, to_json
from pawlbot.results.review import Memory
from pawlbot.results.runs import RunRequest, Verb

EVERY_NAME = ""
WAITING = "waiting"  # for `Record.settled`: the last look ended well, but left an ask for a later one
GATE = "gate"  # the kind of the check `Pawl`

State = Literal["queued", "in_progress", "success", "failure", "action_required", "cancelled", "neutral"]
Ending = Literal[
    "closed",
    "superseded",
    "cancelled",
    "not-dispatched",
    "unstartable",
    "unapproved",
    "not-admitted",
    "never-started",
    "timed-out",
    "interrupted",
    "died",
    "no-upload",
    "rejected",
    "lost",
]


class Grant(Data):
    """What someone with write access allowed, and for which commit."""

    by: str
    at: float
    commit: str
    origin: Literal["comment", "review", "line", "label"]  # a "line" is a review's comment on one
    id: int  # of that comment, review or label event


class Waiver(Data):
    grant: Grant
    reason: str = ""
    base: str = ""  # what that commit was compared with, for `baseline-raise`
    size: int | None = None  # of the change at that commit, for `size-exception`
    results: tuple[str, ...] = ()  # the nonces of the results that it accepts, for a key such as `bench:NAME`
    losses: dict[str, Loss] = field(default_factory=dict)  # the worst of those results, by metric


class RunLimits(Data):
    """The policy that a run was accepted under."""

    runner: tuple[str, ...]
    concurrent_runs: int
    timeout: float
    start_timeout: float


class Visit(Data):
    """A run of a tour that has its result."""

    request: RunRequest
    run_id: int | None
    runner: tuple[str, ...]
    verdict: Verdict
    title: str


class Tour(Data):
    """A request for names that have runners of their own. Each of its runs has the names for one runner."""

    asked: tuple[str, ...]
    stops: int
    visits: tuple[Visit, ...] = ()


class Run(Data):
    """`claimed` is written before dispatching, so after a crash it means that the dispatch may have happened."""

    request: RunRequest
    grant: Grant
    limits: RunLimits
    base_branch: str
    asked_at: float
    state: Literal["waiting", "claimed", "queued", "running", "ended"] = "waiting"
    since: float
    dispatches: int = 0
    run_id: int | None = None
    ending: Ending | None = None
    detail: str = ""  # of the ending
    verdict: Verdict | None = None
    stale: bool = False
    askers: tuple[str, ...] = ()  # whom to tell of its end
    took: float | None = None  # seconds on the runner, by GitHub's clock, once it has a result
    tour: Tour | None = None

    @property
    def asked(self) -> tuple[str, ...]:
        return self.tour.asked if self.tour else self.request.names

    @property
    def visits(self) -> tuple[Visit, ...]:
        return self.tour.visits if self.tour else ()

    @property
    def has_more_stops(self) -> bool:
        return self.tour is not None and len(self.visits) + 1 < self.tour.stops

    @property
    def verb(self) -> Verb:
        return self.request.verb

    @property
    def nonce(self) -> str:
        return self.request.nonce

    @property
    def active(self) -> bool:
        return self.state != "ended"

    @property
    def dispatched(self) -> bool:
        return self.state not in ("waiting", "ended")


class Scorecard(Data):
    """What one run measured. It outlives the run's report, so that results add up and a failure stands."""

    verb: Verb
    nonce: str
    commit: str
    base: str
    base_branch: str = ""  # none if it was found elsewhere, and then only `base` tells what it was compared with
    pull_request: int
    run_id: int | None
    at: float  # when the bot first showed it here
    scores: dict[str, Score]  # by name, or one under EVERY_NAME
    runner: tuple[str, ...] = ()  # none if only its artifact was found
    unmatched: bool = False  # its code has yet to be looked for among the failures of other pull requests

    @classmethod
    def of(cls, request: RunRequest, run_id: int | None, at: float, whole: Score, scores: dict[str, Score]) -> Self:
        """`whole` is for a result that is not broken down by name."""
        return cls(
            verb=request.verb,
            nonce=request.nonce,
            commit=request.head,
            base=request.base,
            pull_request=request.pull_request,
            run_id=run_id,
            at=at,
            scores=scores or dict.fromkeys(request.names or [EVERY_NAME], whole),
        )

    @property
    def failures(self) -> dict[str, Score]:
        return {name: score for name, score in self.scores.items() if score.verdict == "fail"}


class ShownKeys(Data):
    """Findings that the report showed for one commit."""

    commit: str
    since: float
    keys: tuple[str, ...]


class Judged(Data):
    """The gate and review that the comment shows."""

    inputs: str  # a digest of all that they depend on, apart from the base's tip
    head: str
    base_branch: str
    base_tip: str
    verdict: Verdict
    title: str = ""
    series: str = ""  # of its check
    keys: tuple[str, ...] = ()  # of the findings that can be waived
    since: float = 0  # the report has been about this head from then on, at the earliest
    debts: dict[str, int] = field(default_factory=dict)  # growth that was let through, for the baseline file


class SeenLabel(Data):
    id: int
    commit: str | None = None


class RemarksRead(Data):
    """Which reviews and comments on lines the bot has read."""

    until: float = 0  # all that were submitted by then
    later: tuple[str, ...] = ()  # and these, each by the name of its reply
    answered_until: float = 0  # and, from before a lost record, those by then that have the bot's reaction or reply
    held: tuple[str, ...] = ()  # but not these, which got their reaction and then had to wait


class PostedCheck(Data):
    id: int
    commit: str
    number: int  # the pull request, or 0
    kind: str
    series: str
    content: str  # a digest
    pending: bool
    is_status: bool = False  # a commit status, which can't be edited, and not a check run


class Headline(Data):
    state: State
    title: str


class OwnChecks(Data):
    """What a pull request's checks say of it alone. Others with the same head read this, and show the worst."""

    commit: str
    base_branch: str
    by_kind: dict[str, Headline]


class OpenChecks(Data):
    """The checks that the bot posted last. Listings lag, so they can't be relied on to show the newest."""

    commits: tuple[str, ...] = ()  # where some may be pending
    pending: tuple[PostedCheck, ...] = ()
    finished: tuple[PostedCheck, ...] = ()  # on the head. Only these are reused
    hidden: tuple[int, ...] = ()  # pending ones that another pull request may have posted a newer one over
    unsure_until: float = 0  # after a crash, one may exist that is neither known nor listed yet

    def after(self, posted: Sequence[PostedCheck]) -> Self:
        pending = tuple(check for check in posted if check.pending)
        return replace(self, pending=pending, finished=tuple(check for check in posted if not check.pending))

    def posted_over(self) -> Self:
        """So that none is reused."""
        return replace(self, finished=(), hidden=tuple(check.id for check in self.pending))

    def for_certain(self) -> Self:
        """Once no check can be pending but those that are known."""
        return replace(self, commits=tuple(sorted({check.commit for check in self.pending})), unsure_until=0)


class RunBook(Data):
    """The runs of one subject. Nothing in it depends on that subject being a pull request."""

    runs: dict[Verb, Run] = field(default_factory=dict)  # the latest of each kind, until it has a result
    results: dict[Verb, Run] = field(default_factory=dict)
    abandoned: tuple[Run, ...] = ()  # still to be cancelled on GitHub
    ledgers: tuple[int, ...] = ()  # workflow runs that may hold a ledger, newest first
    scorecards: tuple[Scorecard, ...] = ()  # oldest first

    def latest(self, verb: Verb) -> Run | None:
        return self.runs.get(verb) or self.results.get(verb)

    @property
    def active_runs(self) -> list[Run]:
        return [run for run in self.runs.values() if run.active]

    @property
    def ended_runs(self) -> list[Run]:
        """The latest run of each kind, where it is over."""
        return [run for run in (self.results | self.runs).values() if not run.active]

    def with_run(self, run: Run) -> Self:
        return replace(self, runs=self.runs | {run.verb: run})


class Record(RunBook):
    settled: str = ""  # a digest of the pull request as of the last look that finished
    caught_up_at: str = ""  # the head at the last look that left no label or command unread
    caught_up_since: float = 0  # the pull request's `updated_at` when that head was first caught up with
    waiting_since: float = 0  # for a late webhook or listing
    retargeted_at: float = 0  # the base has been the same since then
    last_comment: int = 0
    carried_out: int = 0  # commands up to this comment came before the record, so only their waivers are taken up
    remarks: RemarksRead = RemarksRead()
    outsiders_heeded: tuple[float, ...] = ()  # when those without write access lately got an answer
    labels: dict[str, SeenLabel] = field(default_factory=dict)
    waivers: dict[str, Waiver] = field(default_factory=dict)  # by label or finding key
    open_checks: OpenChecks = OpenChecks()
    own_checks: OwnChecks | None = None
    twins: dict[int, str] = field(default_factory=dict)  # other open pull requests with this head, each as a digest
    judged: Judged | None = None
    former_keys: tuple[ShownKeys, ...] = ()  # newest first. The report can move on before a waiver is read
    memory: Memory | None = None

    @property
    def review_evidence(self) -> Run | None:
        """The result that the review holds the description to, unless a push has made it stale."""
        return next(
            (run for run in self.results.values() if RUN_KINDS[run.verb].informs_review and not run.stale), None
        )

    @property
    def shown_keys(self) -> tuple[ShownKeys, ...]:
        present = (ShownKeys(commit=last.head, since=last.since, keys=last.keys),) if (last := self.judged) else ()
        return present + self.former_keys

    @property
    def commits(self) -> set[str]:
        """Those that were measured, or that something was waived for."""
        return {card.commit for card in self.scorecards} | {waiver.grant.commit for waiver in self.waivers.values()}

    @property
    def carried_to_queue(self) -> str:
        """A digest of what a merge queue's checks take from here."""
        return digest(sorted(self.waivers.items()), self.scorecards)

    @property
    def latest_ask(self) -> float:
        return max((run.asked_at for run in (*self.runs.values(), *self.results.values())), default=0)

    def part_for(self, verb: Verb) -> "Record":
        """What a run's own comment keeps a copy of, in case this record's comment is deleted."""
        runs, results = ({verb: each[verb]} if verb in each else {} for each in (self.runs, self.results))
        ledgers = self.ledgers if RUN_KINDS[verb].keeps_ledger else ()
        cards = tuple(card for card in self.scorecards if card.verb == verb)
        read = Record(last_comment=self.last_comment, remarks=RemarksRead(until=self.latest_ask))
        return replace(read, runs=runs, results=results, ledgers=ledgers, scorecards=cards)

    def with_part(self, part: "Record") -> "Record":
        return Record(
            last_comment=max(self.last_comment, part.last_comment),
            remarks=RemarksRead(until=max(self.remarks.until, part.remarks.until)),
            runs=self.runs | part.runs,
            results=self.results | part.results,
            ledgers=self.ledgers + part.ledgers,
            scorecards=self.scorecards + part.scorecards,
        )

    @property
    def busy(self) -> bool:
        return bool(self.abandoned or self.open_checks.commits or self.active_runs or self.twins)


def digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts).encode()).hexdigest()[:16]


def scorecard_of(result: Run, scores: dict[str, Score]) -> Scorecard:
    card = Scorecard.of(result.request, result.run_id, result.since, Score(verdict=result.verdict or "error"), scores)
    return replace(card, base_branch=result.base_branch, runner=result.limits.runner)
