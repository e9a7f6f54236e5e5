"""What a run's result says of each name that it ran, in the few numbers that a check and a waiver need."""

from collections.abc import Mapping
from dataclasses import field, replace

from pawlbot.config.difftest import TESTS
from pawlbot.definitions.benchmarks import REMOVED
from pawlbot.results.bench import BenchmarkResult, BenchResult, MetricResult
from pawlbot.results.common import Data, Result, Verdict
from pawlbot.results.difftest import DifftestResult
from pawlbot.results.explore import ExploreResult
from pawlbot.results.labels import BASELINE_RAISE

PASSING = ("pass", "waived")
_DIGITS = 4


class Loss(Data):
    """How much worse one metric got, as a fraction of the base's value."""

    size: float  # the estimate or, when that is inconclusive, the same as `most`
    most: float  # the worse end of the interval


class Score(Data):
    verdict: Verdict
    losses: dict[str, Loss] = field(default_factory=dict)  # by metric; none unless they are all that is against it
    edits_harness: bool = False  # so only a waiver can make it pass
    # What merging it under a waiver allows the default branch, which outlasts the run's artifact.
    slowdowns: dict[str, float] = field(default_factory=dict)  # head / base − 1, by worse metric and broken guard
    machine: str = ""  # that showed them

    def is_within(self, accepted: Mapping[str, Loss]) -> bool:
        """Measuring the same slowdown again gives another estimate, so an accepted one includes its interval."""
        within = (name in accepted and loss.size <= accepted[name].most for name, loss in self.losses.items())
        return bool(self.losses) and all(within)


def bench_scores(result: Result) -> dict[str, Score]:
    if not isinstance(result, BenchResult):
        return {}
    removed = {each.name: Score(verdict="waived") for each in result.skipped if each.reason == REMOVED}
    return removed | {each.name: _with_slowdowns(_score(result, each), each) for each in result.benchmarks}


def explore_scores(result: Result) -> dict[str, Score]:
    if not isinstance(result, ExploreResult):
        return {}
    edits_harness = bool(result.harness_edits) and BASELINE_RAISE not in result.labels
    return {result.name: Score(verdict=result.verdict, edits_harness=edits_harness)}


def difftest_scores(result: Result) -> dict[str, Score]:
    """A pass is for what ran. Any other verdict may have a cause that they all share, such as the setup."""
    if not isinstance(result, DifftestResult) or result.verdict not in PASSING:
        return {}
    probes = [probe.name.partition("[")[0] for probe in result.probes]
    suite = [TESTS] if result.tests.head_ran else []
    return dict.fromkeys(result.names or [*probes, *suite], Score(verdict=result.verdict))


def _score(result: BenchResult, benchmark: BenchmarkResult) -> Score:
    if benchmark.harness_edits:  # its numbers say nothing of a later run's
        return Score(verdict=benchmark.verdict, edits_harness=result.awaits_waiver(benchmark))
    against = list(filter(_counts_against, benchmark.metrics))
    sized = [(metric, loss) for metric in against if (loss := _loss(metric))]
    if not against or len(sized) < len(against) or _is_unmeasurable(benchmark):
        return Score(verdict=benchmark.verdict)
    # An interval that reaches past the margin only on the good side is no reason to hold up a change.
    losses = {metric.name: loss for metric, loss in sized if metric.verdict == "worse" or loss.most > metric.margin}
    if not losses and benchmark.verdict == "inconclusive":
        return Score(verdict="pass")
    return Score(verdict=benchmark.verdict, losses=losses)


def _with_slowdowns(score: Score, benchmark: BenchmarkResult) -> Score:
    """A guard's change keeps every digit, since it may have no tolerance at all."""
    worse = [each for each in benchmark.metrics if each.primary and each.verdict == "worse"]
    slowdowns = {each.name: round(each.change, _DIGITS) for each in worse if each.change}
    slowdowns |= {
        each.name: each.head / each.base - 1 for each in benchmark.guards if each.broken and each.head and each.base
    }
    return replace(score, slowdowns=slowdowns, machine=benchmark.machine) if slowdowns else score


def _counts_against(metric: MetricResult) -> bool:
    return metric.primary and not metric.waived and metric.verdict not in ("better", "same", "added")


def _is_unmeasurable(benchmark: BenchmarkResult) -> bool:
    """Whether something other than a metric's change counts against it."""
    return benchmark.failure is not None or not all(guard.held for guard in benchmark.guards)


def _loss(metric: MetricResult) -> Loss | None:
    if metric.verdict not in ("worse", "inconclusive") or metric.change is None or metric.interval is None:
        return None
    low, high = metric.interval
    worse_ends = {"higher": -low, "lower": high}
    directed = metric.better in worse_ends and (metric.base or 0) > 0
    most = round(worse_ends[str(metric.better)] if directed else max(abs(low), abs(high)), _DIGITS)
    return Loss(size=round(abs(metric.change), _DIGITS) if metric.verdict == "worse" else most, most=most)
