"""Which number a bisection follows, and what a pair of its values says."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import expm1, log1p
from typing import NamedTuple

from pawlbot.bench.judging import Findings
from pawlbot.bench.metrics import selects, setting_for
from pawlbot.bench.pairs import RunPair
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import Benchmark
from pawlbot.errors import PawlError, nearest_or_all
from pawlbot.estimates import Scale, scale_for
from pawlbot.history.bisect.belief import CRASHES, TIMINGS, PairDifference
from pawlbot.history.bisect.search import SearchTerms
from pawlbot.results.bench import GuardResult, MetricResult
from pawlbot.results.bisect import BisectTarget

# A fault that strikes one run in eight is still looked for.
_MARGIN_OF_YES_OR_NO = 0.25
CRASH = BisectTarget(symptom="failure", margin=_MARGIN_OF_YES_OR_NO)


class Taken(NamedTuple):
    """One pair, by the positions of its commits."""

    earlier: int
    later: int
    values: RunPair[float]


def choose_target(ends: Findings, wanted: str | None) -> BisectTarget | None:
    """From the pairs of the good and the bad commit. None if it takes more of them to choose."""
    metrics, guards = _candidates(ends, wanted)
    if gone := next((metric for metric in metrics if metric.verdict == "removed"), None):
        return replace(CRASH, name=gone.name)
    if broken := next((guard for guard in guards if guard.broken), None):
        return _broken_guard(ends.benchmark, broken)
    only_one = len(metrics) == 1 and not guards
    if not (only_one or _is_settled(metrics, guards) or len(ends.pairs) >= ends.benchmark.budget.pairs):
        return None
    return _likeliest(ends.benchmark, metrics, guards)


def _likeliest(benchmark: Benchmark, metrics: Sequence[MetricResult], guards: Sequence[GuardResult]) -> BisectTarget:
    worst = max(metrics, key=lambda metric: (metric.verdict == "worse", _loss(metric)), default=None)
    if worst is None:
        return _guard(benchmark, min(guards, key=lambda guard: guard.held))
    if worst.verdict in ("incomparable", "added") or not worst.better:
        reason = worst.note or ("the good commit lacks it" if worst.better else "no `better` says which way is good")
        raise PawlError(f"`{worst.name}` can't be compared between the two commits: {reason}.")
    return BisectTarget(symptom="metric", name=worst.name, better=worst.better, unit=worst.unit, margin=worst.margin)


def _candidates(ends: Findings, wanted: str | None) -> tuple[list[MetricResult], list[GuardResult]]:
    metrics, guards = ends.metrics(), ends.guards()
    if not wanted:
        return [metric for metric in metrics if metric.primary], guards
    metrics += ends.usage()
    chosen = _selected(wanted, [*(metric.name for metric in metrics), *(guard.name for guard in guards)])
    return [each for each in metrics if each.name in chosen], [each for each in guards if each.name in chosen]


def _selected(wanted: str, names: Sequence[str]) -> list[str]:
    chosen = [wanted] if wanted in names else [name for name in names if selects(wanted, name)]
    if not chosen:
        raise PawlError(f"The result has no metric or guard `{wanted}`.{nearest_or_all(wanted, names, 'names')}")
    return chosen


def _is_settled(metrics: Sequence[MetricResult], guards: Sequence[GuardResult]) -> bool:
    verdicts = {metric.verdict for metric in metrics}
    return "worse" in verdicts or ("inconclusive" not in verdicts and all(guard.held for guard in guards))


def _loss(metric: MetricResult) -> float:
    return (metric.change or 0) * (-1 if metric.better == "higher" else 1) / metric.margin


def _guard(benchmark: Benchmark, guard: GuardResult) -> BisectTarget:
    declared = setting_for(benchmark.guards, guard.name)
    better = (declared and declared.direction) or guard.better
    if better is None or better == "equal":
        better = "lower" if (guard.head or 0) > (guard.base or 0) else "higher"
    return BisectTarget(symptom="guard", name=guard.name, better=better, margin=benchmark.margin)


def _broken_guard(benchmark: Benchmark, guard: GuardResult) -> BisectTarget:
    base, head, declared = guard.base, guard.head, setting_for(benchmark.guards, guard.name)
    if base is None or head is None:
        return replace(CRASH, name=guard.name)
    target = _guard(benchmark, guard)
    if declared and declared.max is not None and base <= declared.max < head:
        return replace(target, better="lower", limit=declared.max, margin=_MARGIN_OF_YES_OR_NO)
    if declared and declared.min is not None and head < declared.min <= base:
        return replace(target, better="higher", limit=declared.min, margin=_MARGIN_OF_YES_OR_NO)
    # A guard can break by far less than any margin.
    return replace(target, margin=min(benchmark.margin, abs(head - base) / abs(base or 1) / 2 or benchmark.margin))


def value_of(target: BisectTarget, readings: Mapping[str, Reading] | None) -> float | None:
    """What a run says of the target, if anything. A run that failed has no readings."""
    reading = readings.get(target.name) if readings else None
    if target.symptom == "failure":
        return float(readings is None or (bool(target.name) and reading is None))
    return reading.value if reading and target.unit in ("", reading.unit) else None


def terms_for(target: BisectTarget, last: int) -> SearchTerms:
    return SearchTerms(last, target.margin, CRASHES if target.is_yes_or_no else TIMINGS)


class Yardstick:
    """Turns values into how much worse a commit is, and back."""

    def __init__(self, target: BisectTarget, pairs: Sequence[Taken], accepted: Mapping[int, float]) -> None:
        self._target, self._pairs, self._accepted = target, pairs, accepted
        at_good = [pair.values.base for pair in pairs if pair.earlier == 0]
        values = [value for pair in pairs for value in pair.values]
        self._scale = scale_for(at_good, values) if at_good and not target.is_yes_or_no else Scale(False, 0)
        self._sign = 1 if (target.better == "lower") == (self._scale.base >= 0) else -1

    def differences(self) -> list[PairDifference]:
        return [PairDifference(pair.earlier, pair.later, self._amount(pair)) for pair in self._pairs]

    def change(self, amount: float) -> float | None:
        """As after / before − 1, where there is such a thing."""
        if not self._scale.base:
            return None
        return expm1(min(self._sign * amount, 50)) if self._scale.logarithmic else self._sign * amount

    def _amount(self, pair: Taken) -> float:
        if (limit := self._target.limit) is not None:
            before, after = (float(self._sign * (value - limit) > 0) for value in pair.values)
            return after - before
        before, after = self._scale.apply(pair.values)
        between = (change for position, change in self._accepted.items() if pair.earlier < position <= pair.later)
        return self._sign * (after - before - (sum(map(log1p, between)) if self._scale.base else 0))
