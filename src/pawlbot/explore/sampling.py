"""Spending the budget on runs: warm-ups, single runs and pairs."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from pawlbot.bench.reading import Better
from pawlbot.explore.budget import Budget
from pawlbot.results.explore import Crash, Launch

Sample = dict[str, float]
# A run that the time budget ends has hung if it took this many times as long as the others.
HUNG_FACTOR = 5


class Rig(Protocol):
    """One benchmark on one side, ready to run. A simulation stands in for it here, and for nothing else."""

    @property
    def objective(self) -> str: ...

    @property
    def better(self) -> Better: ...

    @property
    def warmup(self) -> int: ...

    def run(self, launch: Launch, seed: int, seconds: float) -> Sample | Crash:
        """The objective and the guards of one run, which is ended after `seconds`."""

    def broken_guard(self, base: Sequence[Sample], head: Sequence[Sample], *, paired: bool) -> str | None:
        """Says how `head` did less or worse work than `base`. Only paired runs share seeds, and so their workload."""


class Subject(NamedTuple):
    rig: Rig
    launch: Launch
    fingerprint: str


@dataclass
class Pairs:
    base: list[Sample] = field(default_factory=list)
    head: list[Sample] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.head)

    def values(self, metric: str) -> tuple[list[float], list[float]]:
        return [sample[metric] for sample in self.base], [sample[metric] for sample in self.head]


class OutOfBudgetError(Exception):
    """The next run would break a ceiling, or eat into the reserve."""


class CrashedError(Exception):
    def __init__(self, subject: Subject, crash: Crash) -> None:
        super().__init__(crash.error_class)
        self.subject = subject
        self.crash = crash


@dataclass
class Sampler:
    budget: Budget
    random: random.Random
    reserved: int = 0  # runs that must stay affordable
    _warm: set[tuple[int, str]] = field(default_factory=set)
    _head_first: bool = False

    def spare_runs(self) -> int:
        return self.budget.runs_left() - self.reserved

    def warmups(self, *subjects: Subject) -> int:
        return sum(each.rig.warmup for each in subjects if (id(each.rig), each.fingerprint) not in self._warm)

    def require(self, runs: int, *subjects: Subject) -> None:
        if self.spare_runs() < runs + self.warmups(*subjects):
            raise OutOfBudgetError

    def new_seed(self) -> int:
        return self.random.randrange(2**31)

    def warm(self, subject: Subject) -> None:
        for _ in range(self.warmups(subject)):
            self._execute(subject, self.new_seed())
        self._warm.add((id(subject.rig), subject.fingerprint))

    def run(self, subject: Subject, seed: int) -> Sample:
        self.require(1, subject)
        self.warm(subject)
        return self._execute(subject, seed)

    def add_pair(self, pairs: Pairs, base: Subject, head: Subject) -> None:
        self.require(2, base, head)
        self.warm(base)
        self.warm(head)
        self._head_first = not self._head_first if len(pairs) % 2 else self.random.random() < 0.5
        seed = self.new_seed()
        if self._head_first:
            after, before = self._execute(head, seed), self._execute(base, seed)
        else:
            before, after = self._execute(base, seed), self._execute(head, seed)
        pairs.base.append(before)
        pairs.head.append(after)

    def _execute(self, subject: Subject, seed: int) -> Sample:
        self.require(1)
        meter = self.budget.meter
        allowed, started = self.budget.seconds_left(self.reserved), meter.seconds
        meter.runs += 1
        outcome = subject.rig.run(subject.launch, seed, allowed)
        took = meter.seconds - started
        if not isinstance(outcome, Crash):
            meter.time_run(took)
            return outcome
        if took >= allowed and not 0 < HUNG_FACTOR * meter.run_seconds < took:
            raise OutOfBudgetError
        raise CrashedError(subject, outcome)
