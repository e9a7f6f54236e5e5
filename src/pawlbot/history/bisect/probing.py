"""Building commits of the line and taking pairs of them."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import fmean

from pawlbot.bench.pairs import PairSampler, RunPair, new_seed
from pawlbot.bench.sample import Launch, Sample
from pawlbot.bench.sampler import Sampler
from pawlbot.results.common import SideName
from pawlbot.results.failure import Failure
from pawlbot.runner.failures import RunFailed

# Even a quick build takes disk and a warm-up, and the first ones are too few to time.
_LEAST_BUILD_COST = 2.0


class CommitFailed(Exception):
    """One commit could not be built or run, through no fault of the machine's."""

    def __init__(self, position: int, failure: Failure) -> None:
        self.position, self.failure = position, failure


class Prober:
    """Holds the checkouts. A fault of the machine's raises `RunFailed`."""

    def __init__(self, sampler: Sampler, commit_at: Callable[[int], str]) -> None:
        self.ready: dict[int, Launch] = {}
        self.builds = 0
        self.samples = 0  # a failed build counts as one, so that a budget ends any search
        self._sampler = sampler
        self._commit_at = commit_at
        self._rng = random.Random()
        self._pair_samplers: dict[tuple[int, int], PairSampler] = defaultdict(lambda: PairSampler(self._rng))
        self._build_seconds: list[float] = []
        self._run_seconds: list[float] = []

    @property
    def build_cost(self) -> float:
        """In pairs."""
        if not self._run_seconds:
            return _LEAST_BUILD_COST
        return max(fmean(self._build_seconds) / (2 * fmean(self._run_seconds)), _LEAST_BUILD_COST)

    def take(self, earlier: int, later: int, *, counts: Callable[[Failure], bool]) -> RunPair[Sample] | None:
        """None if the pair was disturbed. A failure that `counts` is a measurement. Any other raises `CommitFailed`."""
        positions: dict[SideName, int] = {"base": earlier, "head": later}
        for position in positions.values():
            if position not in self.ready:
                self._build(position, counts)

        def run(side: SideName, seed: int) -> Sample:
            sample = self._run(positions[side], seed, counts)
            self._run_seconds.append(sample.seconds)
            return sample

        return self._pair_samplers[earlier, later].take(run, doubts_base=lambda _: False)

    def renumber(self, moved: Mapping[int, int]) -> None:
        self.ready = {moved[position]: launch for position, launch in self.ready.items()}
        self._pair_samplers.clear()

    def discard(self, position: int) -> None:
        if launch := self.ready.pop(position, None):
            self._sampler.release(launch.side, launch.commit)

    def _build(self, position: int, counts: Callable[[Failure], bool]) -> None:
        started = time.monotonic()
        launch = self.ready[position] = Launch("head" if position else "base", self._commit_at(position))
        self.builds += 1
        try:
            try:
                self._sampler.prepare(launch.side, launch.commit)
            except RunFailed as error:
                self.samples += 1
                _require_measurement(position, error.failure, counts)
            for _ in range(self._sampler.warmups):
                self._run(position, new_seed(self._rng), counts, warmup=True)
        finally:
            self._build_seconds.append(time.monotonic() - started)

    def _run(self, position: int, seed: int, counts: Callable[[Failure], bool], *, warmup: bool = False) -> Sample:
        self.samples += 1
        sample = self._sampler.take(self.ready[position], seed, warmup=warmup)
        if sample.failure:
            _require_measurement(position, sample.failure, counts)
        return sample


def _require_measurement(position: int, failure: Failure, counts: Callable[[Failure], bool]) -> None:
    if failure.cause == "environment":
        raise RunFailed(replace(failure, side=""))
    if not counts(failure):
        raise CommitFailed(position, failure)
