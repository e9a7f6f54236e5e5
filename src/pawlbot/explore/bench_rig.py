"""A benchmark's own sampler and guards, as a round uses them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pawlbot.bench.decision import Rule
from pawlbot.bench.metrics import selects
from pawlbot.bench.sample import Launch, Reading
from pawlbot.bench.sampler import Sampler
from pawlbot.errors import PawlError, did_you_mean
from pawlbot.explore.definition import Target
from pawlbot.explore.protection import Protection
from pawlbot.explore.sampling import Guards, MeasuredRun, OutOfBudgetError, Sample
from pawlbot.results.bench import GuardResult
from pawlbot.results.common import Better
from pawlbot.results.explore import LaunchRecord
from pawlbot.results.failure import Failure, Stage
from pawlbot.runner.cancelling import OutOfTime
from pawlbot.runner.checkout import Checkout
from pawlbot.runner.session import Session


@dataclass
class BenchRig:
    runner: Session
    sampler: Sampler
    target: Target
    side: str
    commit: str
    better: Better  # replaced by the direction that a result file states

    @cached_property
    def _protection(self) -> Protection:
        return Protection(self.target.benchmark, self.objective)

    @property
    def objective(self) -> str:
        return self.target.objective

    @property
    def warmup(self) -> int:
        return self.sampler.warmups

    @property
    def checkout(self) -> Checkout:
        return self.sampler.prepare(self.side, self.commit)

    def prepare(self, seconds: float) -> None:
        try:
            with self.runner.within(seconds):
                self.sampler.prepare(self.side, self.commit)
        except OutOfTime as error:
            raise OutOfBudgetError from error

    def run(self, launch: LaunchRecord, seed: int, seconds: float, *, warmup: bool) -> MeasuredRun | Failure:
        try:
            with self.runner.within(seconds):
                taken = self.sampler.take(Launch(self.side, self.commit, launch.args, launch.env), seed, warmup=warmup)
        except OutOfTime:
            return self._failure("run", "timeout", "It was still running when the time budget ended.")
        if taken.failure:
            return taken.failure
        sample = self._sample_of(taken.readings)
        return sample if isinstance(sample, Failure) else MeasuredRun(sample, taken.disturbance)

    def guards(self, base: Sequence[Sample], head: Sequence[Sample], kind: Guards, rule: Rule) -> list[GuardResult]:
        return self._protection.check(base, head, kind, rule)

    def _sample_of(self, readings: Mapping[str, Reading]) -> Sample | Failure:
        selected = [name for name, reading in readings.items() if selects(self.objective, name) and not reading.usage]
        names = [self.objective] if self.objective in readings else selected
        if not names:
            hint = did_you_mean(self.objective, readings)
            return self._failure(
                "result", "bad-result", f"The objective `{self.objective}` is not in the result.{hint}"
            )
        if len(names) > 1:
            raise PawlError(f"The objective `{self.objective}` fits both `{names[0]}` and `{names[1]}`. Name one.")
        objective = readings[names[0]]
        if objective.better is None:
            raise self.target.no_direction()
        self.better = objective.better
        return self._protection.sample_of(readings, names[0])

    def _failure(self, stage: Stage, error: str, message: str) -> Failure:
        last_log = max(self.runner.logs.glob("*.log"), key=lambda log: log.stat().st_mtime_ns, default="")
        return replace(self.checkout.failure(stage, error, message).failure, log=str(last_log))
