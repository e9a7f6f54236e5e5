"""From pairs of samples to verdicts."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from pawlbot.bench.decision import Decision, Rule, decide
from pawlbot.bench.guards import check_guards, decides, is_guarded
from pawlbot.bench.metrics import asked_for, declaration_of, margin_of, setting_for, unmatched
from pawlbot.bench.pairs import RunPair
from pawlbot.bench.sample import Reading, other_load
from pawlbot.config.bench import Benchmark
from pawlbot.config.matrix import cell_of, cell_prefix, cells_of
from pawlbot.errors import did_you_mean
from pawlbot.estimates import PAIRS_TO_TRUST_A_CONSTANT, Spread, spread_of
from pawlbot.results.bench import GuardResult, MetricResult, MetricVerdict
from pawlbot.results.common import Verdict

# Unlike in `results.common.urgency`, a proven slowdown outranks an error in some other benchmark.
_WORST_FIRST: tuple[Verdict, ...] = ("fail", "error", "inconclusive", "waived", "pass")


SamplePair = RunPair[Mapping[str, Reading]]  # the base's are empty when only the head can run the benchmark


@dataclass
class Findings:
    """One benchmark's pairs so far, and what they show."""

    benchmark: Benchmark
    pairs: list[SamplePair] = field(default_factory=list)
    noise: Mapping[str, Spread] = field(default_factory=dict)  # remembered, by metric

    def is_settled(self) -> bool:
        """Whether more pairs could change nothing that decides."""
        guards = self.guards()
        if any(guard.broken for guard in guards):
            return True
        primaries = self._primaries()
        verdicts = {self._judge(name, len(primaries)).verdict for name in primaries}
        # Only further runs of the base can tell a metric that is gone from one whose name comes and goes.
        if "inconclusive" in verdicts or ("removed" in verdicts and len(self.pairs) < PAIRS_TO_TRUST_A_CONSTANT):
            return False
        return "worse" in verdicts or all(guard.held for guard in guards)

    def metrics(self) -> list[MetricResult]:
        """Every metric, the primary ones first, in the order of the matrix."""
        names, primaries = _readings(self.benchmark, self.pairs), self._primaries()
        others = [name for name, reading in names.items() if not reading.primary]
        judged = [
            *(self._judge(name, len(primaries)) for name in primaries),
            *(self._judge(name, len(names)) for name in others),
        ]
        cells = [{}, *cells_of(self.benchmark.matrix)]
        return sorted(judged, key=lambda metric: (not metric.primary, cells.index(metric.cell)))

    def usage(self) -> list[MetricResult]:
        """What Pawl measured unasked."""
        head = self.pairs[-1].head if self.pairs else {}
        unasked = [name for name in head if name not in asked_for(self.benchmark, {name: head[name]})]
        return [self._judge(name, len(unasked)) for name in unasked]

    def guards(self) -> list[GuardResult]:
        base, head = [pair.base for pair in self.pairs], [pair.head for pair in self.pairs]
        return check_guards(self.benchmark, base, head, Rule(0, self.benchmark.budget.pairs), self.noise)

    def seed_to_repeat(self, seeds: Sequence[int]) -> int | None:
        """Of the pairs' seeds, one on which the head was wild. If the seed was the cause, that will show again."""
        if len(set(seeds)) < len(seeds):  # more than one repeat would overstate how often such runs come
            return None
        primaries = self._primaries()
        decisions = (
            self._decide(name, kind, len(primaries)) for name, kind in primaries.items() if self._is_complete(name)
        )
        return next(
            (seed for decision in decisions for index, seed in enumerate(seeds) if index in decision.wild), None
        )

    def spreads(self, start: int) -> dict[str, Spread]:
        """The noise of each number that decides, in the pairs from `start` on."""
        if len(self.pairs) < start + 2:
            return {}
        names = filter(self._is_complete, deciding_names(self.benchmark, self.pairs[0].base))
        return {name: spread_of(*self._values(name, start)) for name in names}

    def _primaries(self) -> dict[str, Reading]:
        return {name: reading for name, reading in _readings(self.benchmark, self.pairs).items() if reading.primary}

    def _is_complete(self, name: str) -> bool:
        return all(name in pair.base and name in pair.head for pair in self.pairs)

    def _values(self, name: str, start: int = 0) -> RunPair[tuple[float, ...]]:
        complete = [pair for pair in self.pairs[start:] if name in pair.base and name in pair.head]
        return RunPair(
            tuple(pair.base[name].value for pair in complete), tuple(pair.head[name].value for pair in complete)
        )

    def _decide(self, name: str, kind: Reading, sharing: int) -> Decision:
        rule = Rule(margin_of(self.benchmark, name), self.benchmark.budget.pairs, sharing)
        return decide(*self._values(name), kind.better or "higher", rule, self.noise.get(name))

    def _judge(self, name: str, sharing: int) -> MetricResult:
        """The result for one metric. The error rate is divided among `sharing` metrics."""
        before = [pair.base[name] for pair in self.pairs if name in pair.base]
        after = [pair.head[name] for pair in self.pairs if name in pair.head]
        kind = (before or after)[0]
        if obstacle := _obstacle(before, after, len(self.pairs)):
            found = _shown_apart(before, after)
            found["verdict"], found["note"] = obstacle
        else:
            found = _shown(*self._values(name)) | _compared(self._decide(name, kind, sharing), kind)
        margin = margin_of(self.benchmark, name)
        found["cell"] = cell_of(self.benchmark.matrix, name)
        return MetricResult(name=name, unit=kind.unit, better=kind.better, primary=kind.primary, margin=margin, **found)


def deciding_names(benchmark: Benchmark, readings: Mapping[str, Reading]) -> set[str]:
    return {name for name, reading in readings.items() if decides(benchmark, name, reading)}


def unsteady_names(benchmark: Benchmark, first: Mapping[str, Reading], later: Mapping[str, Reading]) -> str | None:
    """Why two results of the base can't be compared, if the numbers that decide have other names."""
    if differing := sorted(deciding_names(benchmark, first) ^ deciding_names(benchmark, later)):
        return (
            f"`{differing[0]}` is in some of the base's results and not in others. Every run must use the same names."
        )
    return None


def definition_fault(benchmark: Benchmark, pair: SamplePair, *, established: bool) -> str | None:
    """Why these results can never give a verdict, if that is so. The base must satisfy an `established` definition."""
    readings = asked_for(benchmark, {**pair.base, **pair.head})
    declared = [pattern for pattern, metric in benchmark.metrics.items() if metric.primary]
    if missing := unmatched(declared, readings):
        present = f" It has: {', '.join(list(readings)[:10])}. A value that is quoted or null is no metric."
        hint = did_you_mean(missing[0], readings) or present
        return f"The result has no metric `{missing[0]}` on either side.{hint}"
    if established and (missing := unmatched(declared, asked_for(benchmark, pair.base))):
        return f"The base's result has no metric `{missing[0]}`, so there is nothing to compare the head's with."
    if gap := _gap_in_matrix(benchmark, [*declared, *benchmark.guards], pair.base if established else readings):
        return gap
    if name := _needs_direction(benchmark, readings):
        return f"Say which metric decides, and which way is better: {declaration_of(name)}."
    return None


def _gap_in_matrix(benchmark: Benchmark, patterns: Sequence[str], readings: Mapping[str, Reading]) -> str | None:
    """A name that is declared for no cell in particular must be in all, or one would pass unmeasured."""
    if benchmark.matrix and (missing := unmatched(benchmark.guards, readings)):
        return f"The guard `{missing[0]}` is missing from the result.{did_you_mean(missing[0], readings)}"
    general = [pattern for pattern in patterns if "=" not in pattern and pattern not in readings]
    for prefix in map(cell_prefix, cells_of(benchmark.matrix) if benchmark.matrix else []):
        if missing := unmatched(general, {name: None for name in readings if name.startswith(prefix)}):
            return f"The result for `{prefix[:-1]}` has no `{missing[0]}`."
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
    return worst([*found, *("fail" if guard.broken else "inconclusive" for guard in guards if not guard.held)])


def at_best_for(harness_edits: Sequence[str], *, raised: bool) -> Verdict:
    """The best verdict that a comparison can have, given the change's edits to its harness."""
    if not harness_edits:
        return "pass"
    return "waived" if raised else "inconclusive"


def worst(verdicts: Iterable[str]) -> Verdict:
    present = set(verdicts)
    return next((verdict for verdict in _WORST_FIRST if verdict in present), "pass")


def _needs_direction(benchmark: Benchmark, readings: Mapping[str, Reading]) -> str | None:
    primaries = [name for name, reading in readings.items() if reading.primary]
    if not primaries and not benchmark.guards:
        return re.split("[ /]", next(iter(readings), "NAME"))[-1]  # which selects it in every row and cell
    undirected = (name for name in primaries if readings[name].better is None)
    return next((name for name in undirected if setting_for(benchmark.metrics, name) is not None), None)


def _readings(benchmark: Benchmark, pairs: Sequence[SamplePair]) -> dict[str, Reading]:
    """One reading for each metric, the base's where it has one. Guards are reported apart."""
    readings: dict[str, Reading] = {}
    for side in (*(pair.head for pair in pairs), *(pair.base for pair in pairs)):
        readings.update(side)
    return {
        name: reading
        for name, reading in asked_for(benchmark, readings).items()
        if reading.primary or not is_guarded(benchmark, name, reading)
    }


def _compared(decision: Decision, kind: Reading) -> dict[str, Any]:
    found: dict[str, Any] = {
        "verdict": decision.verdict,
        "change": decision.change,
        "interval": decision.interval,
        "remembered_noise": decision.remembered,
    }
    if decision.base is not None and decision.change is not None:
        # Twelve digits undo the logarithms' rounding.
        found |= {
            "base": float(f"{decision.base:.12g}"),
            "head": float(f"{decision.base * (1 + decision.change):.12g}"),
        }
    if kind.better is None and decision.verdict in ("better", "worse"):
        found |= {"verdict": "incomparable", "note": "changed, but no `better` says which way is good"}
    elif decision.wild:
        found["note"] = f"far worse in {len(decision.wild)} of the head's runs"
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
    if other := other_load(before[-1], after[-1]):
        return "incomparable", other
    return None


def _shown_apart(before: Sequence[Reading], after: Sequence[Reading]) -> dict[str, Any]:
    """A row has one unit, so a head in another has no figure."""
    found = _shown(tuple(each.value for each in before), tuple(each.value for each in after))
    return found | {"head": None} if before and after and before[0].unit != after[-1].unit else found


def _shown(base: tuple[float, ...], head: tuple[float, ...]) -> dict[str, Any]:
    return {
        "base": median(base) if base else None,
        "head": median(head) if head else None,
        "base_samples": base,
        "head_samples": head,
    }
