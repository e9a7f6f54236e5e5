"""Spending the budget on runs: warm-ups, single runs and pairs."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal, NamedTuple, Protocol

from pawlbot.bench.decision import Rule
from pawlbot.bench.overrun import HUNG_FACTOR
from pawlbot.bench.pairs import PairSampler, new_seed
from pawlbot.explore.budget import UNLIMITED, Budget
from pawlbot.results.bench import GuardResult
from pawlbot.results.common import Better
from pawlbot.results.explore import LaunchRecord
from pawlbot.results.failure import Failure
from pawlbot.runner.failures import RunFailed

Sample = dict[str, float]  # the objective, the other primary metrics and the guards
# Work and the other primary metrics are compared within pairs, which share a seed. Accuracy has a tolerance, and is
# compared with the start. Work and accuracy include their limits, and "limits" is those alone.
Guards = Literal["work", "primary", "accuracy", "limits"]


def mean_of(samples: Sequence[Sample]) -> Sample:
    names = dict.fromkeys(name for sample in samples for name in sample)
    return {name: fmean(sample[name] for sample in samples if name in sample) for name in names}


class MeasuredRun(NamedTuple):
    sample: Sample
    disturbance: str | None = None  # the GPU was throttled or shared


class Rig(Protocol):
    """One benchmark on one side, ready to run. A simulation stands in for it here, and for nothing else."""

    @property
    def objective(self) -> str: ...

    @property
    def better(self) -> Better: ...

    @property
    def warmup(self) -> int: ...

    def prepare(self, seconds: float) -> None:
        """Check out and set up, once, so that no run's time includes it. Raises RunFailed or OutOfBudgetError."""

    def run(self, launch: LaunchRecord, seed: int, seconds: float, *, warmup: bool) -> MeasuredRun | Failure:
        """One run, which is ended after `seconds`."""

    def guards(self, base: Sequence[Sample], head: Sequence[Sample], kind: Guards, rule: Rule) -> list[GuardResult]:
        """Whether `head` did as much and as good work as `base`, and kept within its limits."""


class Contender(NamedTuple):
    rig: Rig
    launch: LaunchRecord
    fingerprint: str

    @property
    def key(self) -> tuple[int, str]:
        return id(self.rig), self.fingerprint


@dataclass
class Pairs:
    base: list[Sample] = field(default_factory=list)
    head: list[Sample] = field(default_factory=list)
    sampler: PairSampler | None = None  # from the first pair that this command takes

    def __len__(self) -> int:
        return len(self.head)

    def values(self, metric: str) -> tuple[list[float], list[float]]:
        return [sample[metric] for sample in self.base], [sample[metric] for sample in self.head]


class OutOfBudgetError(Exception):
    """The next run would break a ceiling, or eat into the reserve."""


class CrashedError(RunFailed):
    """A failed run, with the launch that failed."""

    def __init__(self, subject: Contender, failure: Failure) -> None:
        super().__init__(failure)
        self.subject = subject


@dataclass
class BudgetedSampler:
    budget: Budget
    random: random.Random
    show: Callable[[str, float | None], None] = lambda text, seconds_left: None
    doing: str = "starting"
    reserved: int = 0  # runs that must stay affordable
    _warm: set[tuple[int, str]] = field(default_factory=set)
    _working: set[tuple[int, str]] = field(default_factory=set)

    def spare_runs(self) -> int:
        return self.budget.runs_left() - self.reserved

    def spare_seconds(self) -> float:
        return self.budget.seconds_left(self.reserved)

    def warmups(self, *subjects: Contender) -> int:
        return sum(each.rig.warmup for each in subjects if each.key not in self._warm)

    def require(self, runs: int, *subjects: Contender) -> None:
        if self.spare_runs() < runs + self.warmups(*subjects):
            raise OutOfBudgetError

    def new_seed(self) -> int:
        return new_seed(self.random)

    def warm(self, subject: Contender) -> None:
        subject.rig.prepare(self.budget.seconds_left())
        for _ in range(self.warmups(subject)):
            self._execute(subject, self.new_seed(), warmup=True)
        self._warm.add(subject.key)

    def run(self, subject: Contender, seed: int) -> Sample:
        self.require(1, subject)
        self.warm(subject)
        return self._execute(subject, seed).sample

    def add_pair(self, pairs: Pairs, base: Contender, head: Contender) -> None:
        self.require(2, base, head)
        self.warm(base)
        self.warm(head)
        pairs.sampler = pairs.sampler or PairSampler(self.random)
        taken = pairs.sampler.take(
            lambda side, seed: self._execute(base if side == "base" else head, seed),
            doubts_base=lambda _: base.key not in self._working,
        )
        if taken:
            pairs.base.append(taken.base.sample)
            pairs.head.append(taken.head.sample)

    def _execute(self, subject: Contender, seed: int, *, warmup: bool = False) -> MeasuredRun:
        self.require(1)
        meter = self.budget.meter
        allowed, started = self.spare_seconds(), meter.seconds
        meter.runs += 1
        left = self.budget.runs_left()
        seconds_left = (left + 1) * meter.run_seconds if meter.run_seconds and left < UNLIMITED else None
        self.show(f"{self.doing}: run {meter.runs}", seconds_left)
        outcome = subject.rig.run(subject.launch, seed, allowed, warmup=warmup)
        took = meter.seconds - started
        if isinstance(outcome, MeasuredRun):
            meter.time_run(took)
            self._working.add(subject.key)
            return outcome
        if took >= allowed and not 0 < HUNG_FACTOR * meter.run_seconds < took:
            raise OutOfBudgetError
        raise CrashedError(subject, outcome)
