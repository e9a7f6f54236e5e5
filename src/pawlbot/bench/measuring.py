"""One benchmark on both sides: pairs in random order, until the answer is known or the budget is spent."""

import random
import time
from dataclasses import replace
from functools import partial

from pawlbot.bench.decision import LEAST_PAIRS_FOR_A_CHANGE
from pawlbot.bench.judging import SamplePair, definition_fault, is_settled
from pawlbot.bench.pairs import MOST_REPEATS, PairSampler, RunPair, new_seed
from pawlbot.bench.sample import Launch, Sample
from pawlbot.bench.sampler import Sampler
from pawlbot.definitions.benchmarks import BenchmarkDefinition
from pawlbot.git.comparison import Comparison
from pawlbot.results.bench import SampleRecord
from pawlbot.results.common import SideName
from pawlbot.results.failure import Failure
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.session import Session


class PairedMeasurement:
    """Measures one benchmark on both sides. Its attributes hold what was measured, however `run` ends."""

    def __init__(self, session: Session, comparison: Comparison, definition: BenchmarkDefinition) -> None:
        self.pairs: list[SamplePair] = []
        self.records: list[SampleRecord] = []
        self.notes: list[str] = []
        self.head_only = False
        self._session = session
        self._definition = definition
        self._launches = {"base": Launch("base", comparison.base), "head": Launch("head", comparison.head)}
        self._rng = random.Random()
        self._pair_sampler = PairSampler(self._rng)
        self._pair_seconds: list[float] = []

    def run(self, sampler: Sampler, fair_seconds: float) -> None:
        """Raises `RunFailed`, `Cancelled` and `OutOfTime`. `fair_seconds` is this benchmark's share of the limit."""
        fair_end = time.monotonic() + fair_seconds
        try:
            self._compare(sampler, fair_end)
        except RunFailed as error:
            failure = error.failure
            if not (self._definition.new and failure.side == "base" and failure.cause == "harness" and not self.pairs):
                raise
            self.notes.append(f"The base can't run it, so there is nothing to compare with. {failure.message}")
            self._measure_head_alone(sampler)
        finally:
            self._note_disturbances()
        sampler.close()

    def _compare(self, sampler: Sampler, fair_end: float) -> None:
        benchmark = self._definition.benchmark
        for launch in self._launches.values():
            sampler.prepare(launch.side, launch.commit)
        budget_end = time.monotonic() + (benchmark.budget.time or float("inf"))
        self._warm_up(sampler, "base", "head")
        while True:
            taken = self._pair_sampler.take(partial(self._take, sampler), self._doubts_base)
            if taken is None:
                continue
            self._pair_seconds.append(taken.base.seconds + taken.head.seconds)
            self._add(RunPair(taken.base.readings, taken.head.readings))
            if is_settled(benchmark, self.pairs) or len(self.pairs) >= benchmark.budget.pairs:
                return
            # A share of the time that is too small for any verdict would only be wasted.
            end = min(budget_end, fair_end) if len(self.pairs) >= LEAST_PAIRS_FOR_A_CHANGE else budget_end
            if self._mean_pair_seconds() > min(end - time.monotonic(), self._session.seconds_left):
                self.notes.append("Its time ran out.")
                return

    def _measure_head_alone(self, sampler: Sampler) -> None:
        self.head_only = True
        self._warm_up(sampler, "head")
        self._add(RunPair({}, self._take(sampler, "head", new_seed(self._rng)).readings))

    def _warm_up(self, sampler: Sampler, *sides: SideName) -> None:
        for _ in range(sampler.warmups):
            seed = new_seed(self._rng)
            self._pair_seconds.append(sum(self._take(sampler, side, seed, warmup=True).seconds for side in sides))

    def _doubts_base(self, failure: Failure) -> bool:
        return failure.cause == "change" and not any(record.side == "base" for record in self.records)

    def _add(self, pair: SamplePair) -> None:
        established = not (self._definition.new or self._definition.redefined)
        if not self.pairs and (fault := definition_fault(self._definition.benchmark, pair, established=established)):
            raise RunFailed(Failure(side="", stage="result", error="no-metric", cause="harness", message=fault))
        self.pairs.append(pair)
        latest = slice(-1 if self.head_only else -2, None)
        self.records[latest] = [replace(record, role="measured", values={}) for record in self.records[latest]]

    def _take(self, sampler: Sampler, side: SideName, seed: int, *, warmup: bool = False) -> Sample:
        most = self._definition.benchmark.budget.pairs
        left = min((most - len(self.pairs)) * self._mean_pair_seconds(), self._session.seconds_left)
        step = "warm-up" if warmup else f"pair {len(self.pairs) + 1} of at most {most}"
        self._session.progress.show(f"{self._definition.name}: {step}, {side}", left)
        sample = sampler.take(self._launches[side], seed, warmup=warmup)
        if sample.failure:
            raise RunFailed(sample.failure)
        # A sample counts only once its pair is complete.
        self.records.append(
            SampleRecord(
                side=side,
                role="warmup" if warmup else "discarded",
                seed=seed,
                seconds=round(sample.seconds, 4),
                gpu=sample.gpu,
                values={} if warmup else {name: reading.value for name, reading in sample.readings.items()},
            )
        )
        return sample

    def _mean_pair_seconds(self) -> float:
        recent = self._pair_seconds[-len(self.pairs) :]  # warm-ups count only until there is a pair
        return sum(recent) / max(len(recent), 1)

    def _note_disturbances(self) -> None:
        if count := len(self._pair_sampler.disturbances):
            how = " or ".join(sorted(set(self._pair_sampler.disturbances)))
            kept = f", and {count - MOST_REPEATS} kept, so the result may be off" if count > MOST_REPEATS else ""
            self.notes.append(f"Pairs in which the GPU was {how}: {min(count, MOST_REPEATS)} repeated{kept}.")
