"""Taking up a comparison from its saved result."""

from collections.abc import Sequence

from pawlbot.bench.judging import SamplePair
from pawlbot.bench.pairs import RunPair
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import USAGE_METRICS
from pawlbot.results.bench import BenchmarkResult


def is_final(earlier: BenchmarkResult) -> bool:
    """Whether it has its answer. Measuring that again would only be a second chance for an error."""
    return earlier.verdict in ("pass", "fail", "waived")


def saved_pairs(earlier: BenchmarkResult) -> list[SamplePair]:
    """The pairs that it was judged on, less any number that some of a side's runs lacked."""
    pairs: list[RunPair[dict[str, Reading]]] = [RunPair({}, {}) for _ in range(earlier.pairs)]
    sides = [pair.base for pair in pairs], [pair.head for pair in pairs]

    def restore(name: str, kind: Reading, *samples: Sequence[float]) -> None:
        for runs, values in zip(sides, samples, strict=True):
            if len(values) == len(runs):
                for run, value in zip(runs, values, strict=True):
                    run[name] = kind._replace(value=value)

    guarded = {guard.name: guard.work for guard in earlier.guards}
    for guard in earlier.guards:
        restore(guard.name, Reading(0, "", guard.better, False, guard.work), guard.base_samples, guard.head_samples)
    for metric in (*earlier.metrics, *earlier.usage):
        usage = metric.name in USAGE_METRICS and metric.name not in guarded
        kind = Reading(0, metric.unit, metric.better, metric.primary, guarded.get(metric.name, False), usage)
        restore(metric.name, kind, metric.base_samples, metric.head_samples)
    return [RunPair(base, head) for base, head in pairs]
