"""From pairs of samples to verdicts."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import Any

from pawlbot.bench.decision import LEAST_PAIRS, Rule, decide
from pawlbot.bench.guards import check_guards
from pawlbot.bench.metrics import margin_of, setting_for, unmatched
from pawlbot.bench.pairs import RunPair
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import Benchmark
from pawlbot.errors import did_you_mean
from pawlbot.results.bench import GuardResult, MetricResult, MetricVerdict
from pawlbot.results.common import Verdict

# Unlike in `results.common.urgency`, a proven slowdown outranks an error in some other benchmark.
_WORST_FIRST: tuple[Verdict, ...] = ("fail", "error", "inconclusive", "waived", "pass")


SamplePair = RunPair[Mapping[str, Reading]]  # the base's are empty when only the head can run the benchmark


def is_settled(benchmark: Benchmark, pairs: Sequence[SamplePair]) -> bool:
    """Whether more pairs could change nothing that decides."""
    if len(pairs) >= LEAST_PAIRS and all(_breaks_a_guard(benchmark, pair) for pair in pairs):
        return True
    primaries = [name for name, reading in _readings(benchmark, pairs).items() if reading.primary]
    return all(_judge(benchmark, name, pairs, len(primaries)).verdict != "inconclusive" for name in primaries)


def judge_metrics(benchmark: Benchmark, pairs: Sequence[SamplePair]) -> list[MetricResult]:
    """Every metric, the primary ones first."""
    readings = _readings(benchmark, pairs)
    primaries = sum(reading.primary for reading in readings.values())
    ordered = sorted(readings, key=lambda name: not readings[name].primary)
    return [_judge(benchmark, name, pairs, primaries if readings[name].primary else len(readings)) for name in ordered]


def judge_guards(benchmark: Benchmark, pairs: Sequence[SamplePair]) -> list[GuardResult]:
    return check_guards(benchmark, [pair.base for pair in pairs], [pair.head for pair in pairs])


def definition_fault(benchmark: Benchmark, pair: SamplePair, *, established: bool) -> str | None:
    """Why these results can never give a verdict, if that is so. The base must satisfy an `established` definition."""
    readings = {**pair.base, **pair.head}
    declared = [pattern for pattern, metric in benchmark.metrics.items() if metric.primary]
    if missing := unmatched(declared, readings):
        present = f" It has: {', '.join(list(readings)[:10])}. A value that is quoted, null or nested is no metric."
        hint = did_you_mean(missing[0], readings) or present
        return f"The result has no metric `{missing[0]}` on either side.{hint}"
    if established and (missing := unmatched(declared, pair.base)):
        return f"The base's result has no metric `{missing[0]}`, so there is nothing to compare the head's with."
    if name := _needs_direction(benchmark, readings):
        return f'Say which metric decides, and which way is better: `metrics."{name}" = {{ better = "higher" }}`.'
    return None


def verdict_of(metrics: Sequence[MetricResult], guards: Sequence[GuardResult]) -> Verdict:
    if not metrics and not guards:
        return "inconclusive"
    verdicts: dict[MetricVerdict, Verdict] = {
        "worse": "fail",
        "removed": "fail",
        "inconclusive": "inconclusive",
        "incomparable": "inconclusive",
    }
    found = ["waived" if m.waived else verdicts.get(m.verdict, "pass") for m in metrics if m.primary]
    return worst([*found, "pass" if all(guard.held for guard in guards) else "fail"])


def worst(verdicts: Iterable[str]) -> Verdict:
    present = set(verdicts)
    return next((verdict for verdict in _WORST_FIRST if verdict in present), "pass")


def _needs_direction(benchmark: Benchmark, readings: Mapping[str, Reading]) -> str | None:
    primaries = [name for name, reading in readings.items() if reading.primary]
    if not primaries and not benchmark.guards:
        return next(iter(readings))
    undirected = (name for name in primaries if readings[name].better is None)
    return next((name for name in undirected if setting_for(benchmark.metrics, name) is not None), None)


def _breaks_a_guard(benchmark: Benchmark, pair: SamplePair) -> bool:
    return not all(guard.held for guard in judge_guards(benchmark, [pair]))


def _readings(benchmark: Benchmark, pairs: Sequence[SamplePair]) -> dict[str, Reading]:
    """One reading for each metric, the base's where it has one. Guards are reported apart."""
    readings: dict[str, Reading] = {}
    for side in (*(pair.head for pair in pairs), *(pair.base for pair in pairs)):
        readings.update(side)
    return {
        name: reading
        for name, reading in readings.items()
        if reading.primary or (not reading.work and setting_for(benchmark.guards, name) is None)
    }


def _judge(benchmark: Benchmark, name: str, pairs: Sequence[SamplePair], sharing: int) -> MetricResult:
    """The result for one metric. The error rate is divided among `sharing` metrics."""
    before = [pair.base[name] for pair in pairs if name in pair.base]
    after = [pair.head[name] for pair in pairs if name in pair.head]
    first = (before or after)[0]
    margin = margin_of(benchmark, name)
    if obstacle := _obstacle(before, after, len(pairs)):
        verdict, note = obstacle
        found: dict[str, Any] = {"verdict": verdict, "note": note} | _values(before, after)
    else:
        complete = [pair for pair in pairs if name in pair.base and name in pair.head]
        found = _compare(name, complete, first, Rule(margin, benchmark.budget.pairs, sharing))
    return MetricResult(name=name, unit=first.unit, better=first.better, primary=first.primary, margin=margin, **found)


def _compare(name: str, pairs: Sequence[SamplePair], kind: Reading, rule: Rule) -> dict[str, Any]:
    found = _values([pair.base[name] for pair in pairs], [pair.head[name] for pair in pairs])
    decision = decide(found["base_samples"], found["head_samples"], kind.better or "higher", rule)
    found |= {"verdict": decision.verdict, "change": decision.change, "interval": decision.interval}
    if kind.better is None and decision.verdict in ("better", "worse"):
        found |= {"verdict": "incomparable", "note": "changed, but no `better` says which way is good"}
    elif kind.primary and decision.verdict == "inconclusive":
        found["more_runs"] = 2 * decision.more_pairs
    return found


def _obstacle(before: Sequence[Reading], after: Sequence[Reading], pairs: int) -> tuple[MetricVerdict, str] | None:
    if not before:
        return "added", ""
    only_head_lacks_some = len(before) == pairs and len(after) < pairs
    if not after or only_head_lacks_some:
        return "removed", "missing from some of the head's runs" if after else ""
    units = list(dict.fromkeys(reading.unit for reading in (*before, *after)))
    if len(units) > 1:
        return "incomparable", f"its unit was {units[0] or 'none'} and is {units[-1] or 'none'}"
    return None


def _values(before: Sequence[Reading], after: Sequence[Reading]) -> dict[str, Any]:
    base, head = (tuple(reading.value for reading in side) for side in (before, after))
    return {
        "base": median(base) if base else None,
        "head": median(head) if head else None,
        "base_samples": base,
        "head_samples": head,
    }
