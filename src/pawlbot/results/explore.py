"""The result of an explore round, and the rows of its ledger."""

from dataclasses import field
from typing import Literal, NamedTuple

from pawlbot.results.common import Better, Commits, Data, Result, SideName, Skipped
from pawlbot.results.failure import Failure

Outcome = Literal["keep", "revert", "inconclusive", "failed", "skipped"]
Source = Literal["list", "grid", "combination", "lever", "proposer", "seed", "bundle", "round"]
Stage = Literal["propose", "screen", "trial", "limit", "confirm", "holdout", "undo", "attribute", "compare", "end"]
# Why an outcome is what it is, for programs. `reason` says it for people.
Cause = Literal[
    "gain",
    "small-gain",
    "no-gain",
    "worse",
    "guard",
    "trade-off",  # another primary metric got worse
    "limit",  # it is within the limits, which the starting launch breaks
    "crash",
    "noise",
    "budget",
    "restates",
    "twin",
    "unmet-need",
    "ledger",
    "outside-space",
    "too-large",
    "cost-unknown",
    "proposer",
    "pair",
    "finished",
]


class Gain(Data):
    """A fraction of the reference. Positive is better, whichever way the objective points."""

    value: float
    interval: tuple[float, float] | None = None
    constant: bool = False  # neither side varied, so the interval only allows for a coarse timer


class Edit(Data):
    """What a variant does to the launch that it meets."""

    args: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    unset: tuple[str, ...] = ()


class LaunchRecord(Data):
    args: tuple[str, ...] = ()
    env: dict[str, str | None] = field(default_factory=dict)  # None unsets the variable


class Provenance(Data):
    commit: str
    code: str  # a hash of the commit's files, without Pawl's configuration
    device: str
    driver: str
    benchmark: str  # a hash of the benchmark's definition and the objective
    holdout: str  # likewise, or empty
    threshold: float  # min-gain
    pawl: str


class LedgerRow(Data):
    """One line of a ledger. Every row has every field."""

    version: Literal[1] = 1
    id: int  # counts from 1
    time: str
    round: str
    side: SideName
    stage: Stage
    name: str
    source: Source
    outcome: Outcome | None  # None for a row that judges no variant
    cause: Cause
    reason: str
    edit: Edit
    launch: LaunchRecord
    fingerprint: str
    stack: str  # the fingerprint of the launch that this one was measured against
    objective: str
    better: Better
    gain: Gain | None
    samples: tuple[dict[str, float], ...]  # the objective, the other primary metrics and the guards, of each run
    stack_samples: tuple[dict[str, float], ...]
    failure: Failure | None
    cost: float | None  # what a proposer reported
    provenance: Provenance


class VariantStanding(NamedTuple):
    outcome: Outcome
    cause: Cause


class VariantResult(Data):
    name: str
    outcome: Outcome
    reason: str
    cause: Cause
    source: Source
    edit: Edit
    gain: Gain | None = None  # over the stack at its turn
    failure: Failure | None = None
    # For a variant that the ledger answered: the outcome and cause that it holds.
    remembered: tuple[Outcome, Cause] | None = None

    @property
    def judged(self) -> VariantStanding:
        """What the variant was found to be, in this round or an earlier one."""
        return VariantStanding(*self.remembered or (self.outcome, self.cause))


class LeverGain(Data):
    """What a lever is worth against the starting launch. Levers that can only move together share one gain."""

    name: str
    levers: tuple[str, ...]
    method: Literal["added", "left-out"]
    gain: Gain | None
    reason: str = ""  # why there is no gain


class MetricMeans(Data):
    """One number's mean in the confirmation's runs."""

    name: str
    start: float
    winner: float


class RoundResult(Data):
    """One side's round."""

    kept: tuple[str, ...] = ()  # after confirmation
    variants: tuple[VariantResult, ...] = ()
    not_reached: tuple[str, ...] = ()
    launch: LaunchRecord = field(default_factory=LaunchRecord)  # the winning launch
    gain: Gain | None = None  # of the winning launch over the starting one, on fresh runs
    metrics: tuple[MetricMeans, ...] = ()  # the objective, the other primary metrics and the guards
    holdout_gain: Gain | None = None
    levers: tuple[LeverGain, ...] = ()
    combinations: int = 0  # of the grid's values, each run once. Those that led are among the variants
    combinations_left: bool = False
    cut_short: str | None = None  # why


class Difference(Data):
    """What the change did to one variant."""

    name: str
    status: Literal["broken", "fixed", "flipped", "moved", "new", "gone"]
    base: VariantResult | None
    head: VariantResult | None


class LedgerChange(Data):
    """What the change did to the ledger."""

    scope: Literal["leaders", "full"]
    base: RoundResult
    differences: tuple[Difference, ...]
    best: Literal["better", "worse", "same", "inconclusive"]  # the head's best stack against the base's
    best_gain: Gain | None
    best_reason: str
    failure: Failure | None = None  # of the head's launch, where the base's works


class ExploreResult(RoundResult, Result):
    """The head's round, and with a base, what the change did to it."""

    kind: Literal["explore"] = "explore"
    name: str
    commits: Commits
    labels: tuple[str, ...] = ()  # the waivers that were in force
    skipped: tuple[Skipped, ...] = ()
    command: str = ""  # the benchmark's or its server's, with the winning launch's arguments in place
    objective: str = ""
    better: Better = "higher"
    min_gain: float = 0.0
    device: str = ""
    runs: int = 0  # commands executed, on both sides, warm-ups and confirmation included
    seconds: float = 0.0
    cost: float = 0.0
    ledger: str = ""
    diff: LedgerChange | None = None
    harness_edits: tuple[str, ...] = ()  # files of its benchmarks' harness that the change edits


class PlannedVariant(Data):
    name: str
    source: Source
    edit: Edit


class ExplorePlan(Result):
    """What `pawl explore --plan` would run."""

    kind: Literal["explore-plan"] = "explore-plan"
    name: str
    bench: str
    objective: str
    launch: LaunchRecord
    command: str  # with the launch's flags in place
    variants: tuple[PlannedVariant, ...]
    proposals: int
    combinations: int = 0  # at most
    least_runs: int
    most_runs: int
    reserved_runs: int
    screens: bool  # the budget is so short that each variant is screened once
    ledger: str


class LedgerView(Result):
    """A ledger's latest word on each variant."""

    kind: Literal["ledger-view"] = "ledger-view"
    path: str
    rows: int
    winners: tuple[LedgerRow, ...]
    losers: tuple[LedgerRow, ...]
    undecided: tuple[LedgerRow, ...] = ()
    rejected: tuple[LedgerRow, ...]
    confirmed: tuple[LedgerRow, ...]  # the last confirmed stack of each round and side
