"""Which part of a benchmark a metric is about, and how much work one run of that part did."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import fmean

from pawlbot.bench.sample import Reading
from pawlbot.config.bench import USAGE_METRICS, WALL_TIME, Benchmark
from pawlbot.config.matrix import cells_of
from pawlbot.profiles.sampling.records import PACKAGES, STDLIB, SampledStack
from pawlbot.results.bench import MetricResult

# Numbers in a result that count its work, the best first.
_WORK = ("iterations", "total_output_tokens", "completed")
# These harnesses choose how often to repeat, so a slower side does less. Each is given with the code that repeats.
_TIMING_LOOPS = {
    "pytest-benchmark": f"{PACKAGES}pytest_benchmark/fixture.py",
    "pyperf": f"{PACKAGES}pyperf/_worker.py",
    "asv": f"{PACKAGES}asv_runner/benchmarks/",
}
_LEAST_BESIDE_IMPORTS = 20_000  # microseconds

StackTimes = Mapping[SampledStack, float]


@dataclass(frozen=True)
class ProfileFocus:
    benchmark: Benchmark  # with one cell of its matrix
    client: str  # the prefix of its metrics' names
    metric: str

    def timed(self, stacks: StackTimes, first_run: StackTimes) -> StackTimes:
        """The stacks that the metric can have timed. The first run decides for all whether imports are among them."""
        if loop := self.timing_loop:
            looping = {stack: time for stack, time in stacks.items() if any(f.path.startswith(loop) for f in stack)}
            return self._under_the_metrics_function(looping) or looping or stacks
        if self.metric.removeprefix(self.client) in (WALL_TIME, *USAGE_METRICS):
            return stacks
        does_more_than_import = sum(_without_imports(first_run).values()) >= _LEAST_BESIDE_IMPORTS
        return (does_more_than_import and _without_imports(stacks)) or stacks

    def work(self, readings: Mapping[str, Reading], timed: StackTimes) -> float | None:
        """The units of work in a run, if its result tells."""
        own = {name.removeprefix(self.client): each for name, each in readings.items() if name.startswith(self.client)}
        if self.timing_loop:
            return self._repeats(own, timed)
        counts = (own[name].value * self.benchmark.runs_a_sample for name in _WORK if name in own)
        return next((count for count in counts if count > 0), None)

    def _repeats(self, own: Mapping[str, Reading], timed: StackTimes) -> float | None:
        """The time in the harness's loop, over the time that it reports for one repeat."""
        name = self.metric.removeprefix(self.client)
        cases = [own[name]] if name in own and self._under_the_metrics_function(timed) else own.values()
        seconds = [case.value for case in cases if case.unit == "s" and not case.usage and case.value > 0]
        return sum(timed.values()) / 1e6 / fmean(seconds) if seconds and timed else None

    @property
    def timing_loop(self) -> str | None:
        return _TIMING_LOOPS.get(self.benchmark.clients[self.client].format or "")

    def _under_the_metrics_function(self, stacks: StackTimes) -> StackTimes:
        """As `test_parse` is that of `tests/test_io.py::test_parse[large]`."""
        name = re.split(r"[.:/]", re.split(r"[\[(]", self.metric)[0])[-1]
        return {
            stack: time
            for stack, time in stacks.items()
            if any(function.name.rpartition(".")[2] == name for function in stack)
        }


def focus_on(benchmark: Benchmark, metric: MetricResult | None) -> ProfileFocus:
    """Without a metric, or for one that covers the whole sample, it is the first cell and workload."""
    cell = (metric and metric.cell) or cells_of(benchmark.matrix)[0]
    narrowed = replace(benchmark, matrix={axis: (cell[axis],) for axis in benchmark.matrix})
    name, clients = metric.name if metric else "", list(narrowed.clients)
    return ProfileFocus(narrowed, max(filter(name.startswith, clients), key=len, default=clients[0]), name)


def _without_imports(stacks: StackTimes) -> StackTimes:
    return {stack: time for stack, time in stacks.items() if not _is_a_scripts_import(stack)}


def _is_a_scripts_import(stack: SampledStack) -> bool:
    """Whether it is an `import` at the top of the program. One inside a function may well be timed."""
    outer = list(takewhile(lambda function: not function.path.startswith(f"{STDLIB}importlib/_bootstrap"), stack))
    return len(outer) < len(stack) and all(f.name == "<module>" or f.path == f"{STDLIB}runpy.py" for f in outer)
