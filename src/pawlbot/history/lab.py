"""The real runs behind a check: one benchmark, at one head, against whichever mark is asked for."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf

from pawlbot.bench.decision import LEAST_PAIRS
from pawlbot.bench.identity import device_of, machine_with
from pawlbot.bench.memory import NoiseMemory
from pawlbot.bench.metrics import setting_for
from pawlbot.bench.run import BenchmarkRun
from pawlbot.bench.sampler import open_sampler
from pawlbot.config.bench import BenchBudget, Benchmark, Guard, Tolerance
from pawlbot.definitions.benchmarks import BenchmarkDefinition
from pawlbot.definitions.harness import Harness
from pawlbot.git.comparison import compare_commits
from pawlbot.git.repository import Repository
from pawlbot.history.check import confirming_budget
from pawlbot.results.bench import BenchmarkResult, GuardResult
from pawlbot.results.failure import Failure
from pawlbot.results.history import Lesson, SeriesKey
from pawlbot.runner.session import Session


def find_device(session: Session, repository: Repository, name: str, benchmark: Benchmark) -> str:
    """The kind of device that the benchmark gets here. Raises `RunFailed` if it gets none."""
    with open_sampler(session, repository, name, benchmark) as sampler:
        return device_of(machine_with(sampler.devices))


@dataclass(kw_only=True)
class Lab:
    session: Session
    repository: Repository
    key: SeriesKey
    head: str
    benchmark: Benchmark
    lessons: Sequence[Lesson] = ()
    fair_end: float = inf  # when this benchmark's share of the time limit is up
    runs: int = field(default=0, init=False)
    lesson: Lesson | None = field(default=None, init=False)  # of the first comparison, which no suspicion picked

    def try_out(self) -> BenchmarkResult:
        """A few pairs of the head with itself, which show that it runs, and how noisy it is."""
        return self._measure(self.head, {}, replace(self.benchmark.budget, runs=2 * LEAST_PAIRS), ())

    def compare(self, base: str, allowed: Mapping[str, float], *, confirming: bool) -> BenchmarkResult:
        """A confirmation goes without remembered noise, so that a wrong memory can't mislead both comparisons."""
        budget = confirming_budget(self.benchmark.budget) if confirming else self.benchmark.budget
        lessons = () if confirming else self.lessons
        result = self._measure(base, allowed, budget, lessons)
        if eased := {each.name: guard for each in result.guards if (guard := _eased(self.benchmark, each))}:
            self.benchmark = replace(self.benchmark, guards=self.benchmark.guards | eased)
            result = self._measure(base, allowed, budget, lessons)
        return result

    def _measure(
        self, base: str, allowed: Mapping[str, float], budget: BenchBudget, lessons: Sequence[Lesson]
    ) -> BenchmarkResult:
        definition = BenchmarkDefinition(self.key.benchmark, replace(self.benchmark, budget=budget))
        comparison = compare_commits(self.repository, base, self.head, base_tip=base, policy=self.head)
        memory = NoiseMemory(None, definition, lessons)
        # Within a series both sides have the same harness, so none is edited or lent.
        run = BenchmarkRun(comparison, definition, Harness((), (), base), "", memory, None, allowed)
        result = run.measure(self.session, self.fair_end - time.monotonic())
        self.runs += result.runs
        if result.machine and (device := device_of(result.machine)) != self.key.device:
            message = f"It got {device}, and began on {self.key.device}. Make one kind of GPU visible at a time."
            return replace(
                result, failure=Failure(side="", stage="gpu", error="gpu", cause="environment", message=message)
            )
        self.lesson = self.lesson or (memory.latest and _shortened(memory.latest))
        return result


def _eased(benchmark: Benchmark, found: GuardResult) -> Guard | None:
    """A limit that the mark itself breaks has been accepted. The number must then get no worse than the mark's."""
    guard = setting_for(benchmark.guards, found.name)
    if not guard or found.held or found.base is None:
        return None
    over = guard.max is not None and found.base > guard.max
    if not over and (guard.min is None or found.base >= guard.min):
        return None
    tolerance = guard.tolerance or Tolerance(benchmark.margin, relative=True)
    return replace(guard, max=None, min=None, better="lower" if over else "higher", tolerance=tolerance)


def _shortened(lesson: Lesson) -> Lesson | None:
    noise = {name: (float(f"{variance:.3g}"), freedom) for name, (variance, freedom) in lesson.noise.items()}
    if not all(variance < inf for variance, _ in noise.values()):
        return None
    seconds, other = round(lesson.pair_seconds, 3), round(lesson.other_seconds, 3)
    return replace(lesson, noise=noise, pair_seconds=seconds, other_seconds=other)
