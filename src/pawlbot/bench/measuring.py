"""One benchmark on both sides: pairs in random order, until the answer is known or the budget is spent."""

import random
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import inf

from pawlbot.bench.decision import LEAST_PAIRS_FOR_A_CHANGE
from pawlbot.bench.judging import Findings, SamplePair, definition_fault, unsteady_names
from pawlbot.bench.metrics import asked_for
from pawlbot.bench.overrun import overrun
from pawlbot.bench.pairs import MOST_REPEATS, PairSampler, RunPair, new_seed
from pawlbot.bench.resuming import saved_pairs
from pawlbot.bench.sample import Launch, Reading, Sample, aligned
from pawlbot.bench.sampler import Sampler
from pawlbot.definitions.benchmarks import BenchmarkDefinition
from pawlbot.definitions.harness import Harness
from pawlbot.git.comparison import Comparison
from pawlbot.results.bench import BenchmarkResult, SampleRecord
from pawlbot.results.common import SideName
from pawlbot.results.failure import Failure
from pawlbot.results.harness import listed_files
from pawlbot.runner.cancelling import OutOfTime
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.session import Session


class PairedMeasurement:
    """Measures one benchmark on both sides. Its attributes hold what was measured, however `run` ends."""

    def __init__(
        self, session: Session, comparison: Comparison, definition: BenchmarkDefinition, harness: Harness
    ) -> None:
        self.findings = Findings(definition.benchmark)
        self.pairs = self.findings.pairs
        self.resumed = 0  # how many of the pairs an earlier command took
        self.records: list[SampleRecord] = []
        self.notes: list[str] = []
        self.head_only = False
        self.allowed: Mapping[str, float] = {}  # by metric, an accepted head / base. The base is scaled by it
        self._session = session
        self._definition = definition
        self._lent = harness.lent
        self._own_base = Launch("base", comparison.base)
        self._launches = {"base": Launch("base", harness.base), "head": Launch("head", comparison.head)}
        self._rng = random.Random()
        # With no warm-up, a head that uses up the time limit in its first run must have a base to be held against.
        base_first = session.seconds_left < inf and not definition.benchmark.warmup_samples
        self._pair_sampler = PairSampler(self._rng, base_first=base_first)
        self._warmup_seconds: list[float] = []
        self._budget_end = inf
        self._inherited = 0  # records of an earlier command, which may have had another machine's pace

    @property
    def pair_seconds(self) -> float:
        """How long a pair takes. Warm-ups count only until there is one."""
        if not self.pairs:
            return sum(self._warmup_seconds) / max(len(self._warmup_seconds), 1)
        return sum(record.seconds for record in self.records if record.role == "measured") / len(self.pairs)

    @property
    def base_commit(self) -> str:
        return self._launches["base"].commit

    @property
    def own_records(self) -> list[SampleRecord]:
        """Those of this command."""
        return self.records[self._inherited :]

    def resume(self, earlier: BenchmarkResult) -> None:
        self.pairs += saved_pairs(earlier)
        self.records += earlier.samples
        self.resumed, self._inherited = len(self.pairs), len(self.records)

    def run(self, sampler: Sampler, fair_seconds: float) -> None:
        """Raises `RunFailed`, `Cancelled` and `OutOfTime`. `fair_seconds` is this benchmark's share of the limit."""
        fair_end = time.monotonic() + fair_seconds
        try:
            self._compare_with_lent_files(sampler, fair_end)
        except OutOfTime:
            side, started = sampler.running or ("", 0)
            self._blame_overrun(time.monotonic() - started if side == "head" else 0)
            raise
        except RunFailed as error:
            failure = error.failure
            if not (self._definition.new and self._base_cannot_run(failure) and not self.pairs):
                raise
            self.notes.append(f"The base can't run it, so there is nothing to compare with. {failure.message}")
            self._measure_head_alone(sampler, fair_end)
        finally:
            self._note_disturbances()

    def _compare_with_lent_files(self, sampler: Sampler, fair_end: float) -> None:
        """New files may need the change's own code. The base of an established benchmark then does without them."""
        files = listed_files(self._lent)
        if self._lent:
            self.notes.append(f"The base was given the head's {files}.")
        try:
            self._compare(sampler, fair_end)
        except RunFailed as error:
            if self._definition.new or not self._lent or not self._base_cannot_run(error.failure):
                raise
            self.notes.append("It can't run that, so it ran its own harness instead.")
            self._launches["base"] = self._own_base
            self._compare(sampler, fair_end)

    def _base_cannot_run(self, failure: Failure) -> bool:
        return failure.side == "base" and failure.cause == "harness" and len(self.pairs) == self.resumed

    def _compare(self, sampler: Sampler, fair_end: float) -> None:
        for launch in self._launches.values():
            sampler.prepare(launch.side, launch.commit)
        self._budget_end = time.monotonic() + (self._definition.benchmark.budget.time or inf)
        self._warm_up(sampler, "base", "head")
        while True:
            taken = self._pair_sampler.take(partial(self._take, sampler), self._doubts_base, self._suspect_seed())
            if taken is None:
                continue
            base = scaled(taken.base.readings, self.allowed)
            self._add(RunPair(base, aligned(base, taken.head.readings)))
            if self._is_over(fair_end):
                return

    def _measure_head_alone(self, sampler: Sampler, fair_end: float) -> None:
        self.head_only = True
        self._warm_up(sampler, "head")
        while not self.pairs or not self._is_over(fair_end):
            self._add(RunPair({}, self._take(sampler, "head", new_seed(self._rng)).readings))

    def _is_over(self, fair_end: float) -> bool:
        if self.findings.is_settled() or len(self.pairs) >= self._most_pairs:
            return True
        # A share of the time that is too small for any verdict would only be wasted.
        end = min(self._budget_end, fair_end if len(self.pairs) >= LEAST_PAIRS_FOR_A_CHANGE else inf)
        if self.pair_seconds <= min(end - time.monotonic(), self._session.seconds_left):
            return False
        self._blame_overrun(0)
        self.notes.append("Its time ran out.")
        return True

    @property
    def _most_pairs(self) -> int:
        return self.resumed + self._definition.benchmark.budget.pairs

    def _blame_overrun(self, unfinished: float) -> None:
        if failure := overrun(self.own_records, unfinished):
            raise RunFailed(failure)

    def _suspect_seed(self) -> int | None:
        seeds = [record.seed for record in self.records if record.role == "measured" and record.side == "head"]
        return self.findings.seed_to_repeat(seeds)

    def _warm_up(self, sampler: Sampler, *sides: SideName) -> None:
        for _ in range(sampler.warmups):
            seed = new_seed(self._rng)
            self._warmup_seconds.append(sum(self._take(sampler, side, seed, warmup=True).seconds for side in sides))

    def _doubts_base(self, failure: Failure) -> bool:
        return failure.cause == "change" and not any(record.side == "base" for record in self.records)

    def _add(self, pair: SamplePair) -> None:
        established = not (self._definition.new or self._definition.redefined)
        if not self.pairs and (fault := definition_fault(self._definition.benchmark, pair, established=established)):
            raise _harness_fault("no-metric", fault)
        if self.pairs and (fault := unsteady_names(self._definition.benchmark, self.pairs[0].base, pair.base)):
            self.pairs.clear()  # or the head would be blamed for each name that it lacks
            raise _harness_fault("unsteady-names", fault)
        self.pairs.append(pair)
        latest = slice(-1 if self.head_only else -2, None)
        self.records[latest] = [replace(record, role="measured", values={}) for record in self.records[latest]]

    def _take(self, sampler: Sampler, side: SideName, seed: int, *, warmup: bool = False) -> Sample:
        most = self._most_pairs
        # No pair starts after the budget's time, but the one in hand is finished.
        in_budget = max(self._budget_end - time.monotonic(), self.pair_seconds)
        left = min((most - len(self.pairs)) * self.pair_seconds, in_budget, self._session.seconds_left)
        step = "warm-up" if warmup else f"pair {len(self.pairs) + 1} of at most {most}"
        self._session.progress.show(f"{self._definition.name}: {step}, {side}", left)
        sample = sampler.take(self._launches[side], seed, warmup=warmup)
        if sample.failure:
            raise RunFailed(sample.failure)
        # A change may start to write a result before the definition that reads it is in force.
        if sample.unread and (side == "base" or self._definition.new):
            raise _harness_fault("no-metric", sample.unread)
        readings = asked_for(self._definition.benchmark, sample.readings)
        # A sample counts only once its pair is complete.
        self.records.append(
            SampleRecord(
                side=side,
                role="warmup" if warmup else "discarded",
                seed=seed,
                seconds=round(sample.seconds, 4),
                gpu=sample.gpu,
                values={} if warmup else {name: reading.value for name, reading in readings.items()},
            )
        )
        return sample

    def _note_disturbances(self) -> None:
        if count := len(self._pair_sampler.disturbances):
            how = " or ".join(sorted(set(self._pair_sampler.disturbances)))
            kept = f", and {count - MOST_REPEATS} kept, so the result may be off" if count > MOST_REPEATS else ""
            self.notes.append(f"Pairs in which the GPU was {how}: {min(count, MOST_REPEATS)} repeated{kept}.")


def scaled(readings: Mapping[str, Reading], ratios: Mapping[str, float]) -> Mapping[str, Reading]:
    return {name: each._replace(value=each.value * ratios.get(name, 1)) for name, each in readings.items()}


def _harness_fault(error: str, message: str) -> RunFailed:
    return RunFailed(Failure(side="", stage="result", error=error, cause="harness", message=message))
