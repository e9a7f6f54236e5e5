"""The decision rule that benchmarks and explore rounds share. docs/statistics.md gives the method."""

from collections.abc import Sequence
from math import ceil, copysign, exp, expm1, log, log2
from typing import Literal, NamedTuple

from pawlbot.estimates import (
    Estimate,
    Scale,
    Spread,
    critical_value,
    differences_of,
    mean_estimate,
    narrowest,
    paired_estimates,
    remembered_estimate,
    scale_for,
    steady_estimate,
    wild_pairs,
)
from pawlbot.results.common import Better

LEAST_PAIRS = 3
LEAST_PAIRS_WITH_MEMORY = 2
# On a machine with two speeds, three pairs of identical code all look slower, or all faster, 3% of the time.
LEAST_PAIRS_FOR_A_CHANGE = 4
DEFAULT_MOST_PAIRS = 30
# The chance of calling identical code better or worse, over every look at every metric of a benchmark.
ERROR_RATE = 0.015
# As in any test of equivalence, a 90% interval: a change right on the margin is called `same` under 5% of the time.
SAME_ERROR_RATE = 0.1
# All the looks past the budget, however often a comparison is resumed, add this share to each of those rates.
RESUMED_SHARE = 1 / 3
# A change that rests on remembered noise must still stand, at this error rate, had that noise tripled.
STALE_FACTOR = 3
STALE_ERROR_RATE = 0.025
LATE_STALE_ERROR_RATE = 0.003  # once the pairs could show a change by themselves, and less is to be gained
# A run is wild if, coming once in this many, it would move the mean past the margin.
RARE = 7
# A fault that strikes one run in seven shows a second time within this many pairs, 19 times in 20.
PAIRS_TO_EXCUSE_A_WILD_RUN = 20

Verdict = Literal["better", "worse", "same", "inconclusive"]


class Rule(NamedTuple):
    margin: float  # a fraction: a smaller change is not worth a verdict
    most_pairs: int = DEFAULT_MOST_PAIRS
    metrics: int = 1  # how many metrics share the error rate
    error_rate: float = ERROR_RATE

    pairs: int = 0  # taken so far. It matters only past `most_pairs`, which a resumed comparison can reach

    @property
    def level(self) -> float:
        """The error rate of one interval at one look."""
        metrics = max(self.metrics, 1)
        return self.error_rate / metrics * self._share_of_a_look(metrics)

    @property
    def same_level(self) -> float:
        """The error rate of a `same` verdict at one look. It is not divided among the metrics."""
        return SAME_ERROR_RATE * self._share_of_a_look(1)

    def _share_of_a_look(self, metrics: int) -> float:
        if self.pairs <= self.most_pairs:
            return 1 / _looks(max(self.most_pairs / LEAST_PAIRS, 1), metrics)
        # Each doubling of the pairs gets a part, and the parts 1/2, 1/6, 1/12, ... add up to one.
        doubling = ceil(log2(self.pairs / self.most_pairs))
        return RESUMED_SHARE / (doubling * (doubling + 1)) / _looks(2, metrics)


def _looks(growth: float, metrics: int) -> float:
    """What the looks count for, while the number of pairs grows by this factor."""
    # Successive looks share most of their data, so their number counts only by its logarithm.
    # The rarer the error that each look is allowed, the less often neighbours make it together.
    span = log(growth)
    return 2 + span * (7 + span / 4 + 2.5 * log(metrics))


class Decision(NamedTuple):
    verdict: Verdict
    change: float | None  # head / base - 1; None without samples, or when only the base is zero
    interval: tuple[float, float] | None  # None with too few samples, or when `change` is
    stop: bool = False  # the answer is known, or the budget is spent
    more_pairs: int = 0  # for `inconclusive`: about how many further pairs an answer would take
    base: float | None = None  # the value that `change` starts from
    remembered: bool = False  # the verdict rests on remembered noise
    wild: tuple[int, ...] = ()  # the pairs, far worse on the head, that keep it from passing


def decide(
    base: Sequence[float], head: Sequence[float], better: Better, rule: Rule, noise: Spread | None = None
) -> Decision:
    """Judge one metric from its finite values so far: `base[i]` and `head[i]` are a pair. Call it after every pair.

    `noise` is what earlier comparisons showed of this metric.
    """
    pairs = len(base)
    spent, rule = pairs >= rule.most_pairs, rule._replace(pairs=pairs)
    if not pairs:
        return Decision("inconclusive", None, None, spent, LEAST_PAIRS)
    scale = scale_for(base, head)
    before, after = scale.apply(base), scale.apply(head)
    decision = _on_its_own(before, after, scale, better, rule)
    if decision.verdict == "inconclusive" and (estimate := remembered_estimate(before, after, noise)):
        decision = _from_memory(estimate, scale, better, rule) or decision
    if decision.verdict != "worse" and (wild := _unexcused(before, after, scale, better, rule)):
        # The mean, unlike the trimmed one, shows what those runs cost.
        mean = judge(mean_estimate(before, after), scale, better, rule.margin, rule.level)
        return mean._replace(verdict="inconclusive", stop=spent, more_pairs=pairs, wild=wild)
    return decision._replace(stop=spent or decision.verdict != "inconclusive")


def _on_its_own(before: Sequence[float], after: Sequence[float], scale: Scale, better: Better, rule: Rule) -> Decision:
    pairs = len(before)
    if pairs < LEAST_PAIRS:
        change = _as_change((sum(after) - sum(before)) / pairs, scale) if scale.base else None
        start = _as_value(sum(before) / pairs, scale)
        return Decision("inconclusive", change, None, more_pairs=LEAST_PAIRS - pairs, base=start)
    estimates = paired_estimates(before, after)
    steady = narrowest([*estimates, steady_estimate(before, after)], rule.same_level)
    if (same := judge(steady, scale, better, rule.margin, rule.same_level)).verdict == "same":
        return same
    estimate = narrowest(estimates, rule.level)
    decision = judge(estimate, scale, better, rule.margin, rule.level)
    if decision.stop and pairs >= min(LEAST_PAIRS_FOR_A_CHANGE, rule.most_pairs):
        return decision
    return decision._replace(verdict="inconclusive", more_pairs=_pairs_needed(estimate, scale, pairs, rule) - pairs)


def _from_memory(estimate: Estimate, scale: Scale, better: Better, rule: Rule) -> Decision | None:
    decision = judge(estimate, scale, better, rule.margin, rule.same_level)
    if decision.verdict != "same":
        stale = estimate._replace(error=STALE_FACTOR * estimate.error)
        rate = STALE_ERROR_RATE if rule.pairs < LEAST_PAIRS_FOR_A_CHANGE else LATE_STALE_ERROR_RATE
        decision = judge(stale, scale, better, rule.margin, rate / max(rule.metrics, 1))
    return decision._replace(remembered=True) if decision.stop else None


def _unexcused(
    before: Sequence[float], after: Sequence[float], scale: Scale, better: Better, rule: Rule
) -> tuple[int, ...]:
    """The pairs that were far worse on the head, unless the base had as many, or one stayed alone for long."""
    pairs = len(before)
    wild = wild_pairs(differences_of(before, after), RARE * rule.margin) if pairs >= LEAST_PAIRS else {}
    worse = tuple(index for index, distance in wild.items() if not _is_gain(distance, scale, better))
    surplus = len(worse) - (len(wild) - len(worse))
    alone_for_long = pairs >= min(PAIRS_TO_EXCUSE_A_WILD_RUN, rule.most_pairs) and pairs - 1 not in worse
    return worse if surplus > (1 if alone_for_long else 0) else ()


def judge(estimate: Estimate, scale: Scale, better: Better, margin: float, level: float) -> Decision:
    """The verdict on an estimate, however its samples were gathered."""
    reach = estimate.half_width(level)
    change, low, high = (_as_change(estimate.centre + offset, scale) for offset in (0, -reach, reach))
    if not scale.base:
        margin = 0  # any step away from zero is an infinite ratio
    verdict: Verdict = "inconclusive"
    if -margin <= low and high <= margin:
        verdict = "same"
    elif (low > 0 or high < 0) and abs(change) > margin:
        verdict = "better" if _is_gain(change, scale, better) else "worse"
    if not scale.base and verdict != "same":
        return Decision(verdict, None, None, verdict != "inconclusive")
    return Decision(verdict, change, (low, high), verdict != "inconclusive", base=_as_value(estimate.base, scale))


def _is_gain(change: float, scale: Scale, better: Better) -> bool:
    rose = (change > 0) == (scale.base >= 0)
    return rose == (better == "higher")


def _as_value(position: float, scale: Scale) -> float:
    return copysign(exp(position), scale.base) if scale.logarithmic else scale.base


def _as_change(difference: float, scale: Scale) -> float:
    # The cap keeps a hopelessly wide interval finite, as JSON needs.
    return expm1(min(difference, 50)) if scale.logarithmic else difference


def _pairs_needed(estimate: Estimate, scale: Scale, pairs: int, rule: Rule) -> int:
    """The pairs, in all, that would settle the verdict if the estimate and the noise stayed as they are."""
    size = abs(estimate.centre)
    past_margin = not scale.base or abs(_as_change(estimate.centre, scale)) > rule.margin
    # An estimate right on the margin would need endless pairs, but it won't stay there.
    room = size if past_margin else max(rule.margin - size, rule.margin / 4)
    if not room:
        return 2 * pairs
    needed = pairs + 1
    while True:
        longer = rule._replace(pairs=needed)
        level = longer.level if past_margin else longer.same_level
        reach = critical_value(needed - 1, level) * estimate.error * (pairs / needed) ** 0.5
        if reach <= room or needed > 10_000:
            return needed
        needed = ceil(needed * min(max(reach / room, 1.1), 2))
