"""The decision rule that benchmarks and explore rounds share. docs/statistics.md gives the method."""

from collections.abc import Sequence
from math import ceil, expm1, log
from typing import Literal, NamedTuple

from pawlbot.bench.estimates import (
    Estimate,
    Scale,
    critical_value,
    narrowest,
    paired_estimates,
    scale_for,
    steady_estimate,
)
from pawlbot.results.common import Better

LEAST_PAIRS = 3
# On a machine with two speeds, three pairs of identical code all look slower, or all faster, 3% of the time.
LEAST_PAIRS_FOR_A_CHANGE = 4
DEFAULT_MOST_PAIRS = 30
# The chance of calling identical code better or worse, over every look at every metric of a benchmark.
ERROR_RATE = 0.015
# As in any test of equivalence, a 90% interval: a change right on the margin is called `same` under 5% of the time.
SAME_ERROR_RATE = 0.1

Verdict = Literal["better", "worse", "same", "inconclusive"]


class Rule(NamedTuple):
    margin: float  # a fraction: a smaller change is not worth a verdict
    most_pairs: int = DEFAULT_MOST_PAIRS
    metrics: int = 1  # how many metrics share the error rate
    error_rate: float = ERROR_RATE

    @property
    def level(self) -> float:
        """The error rate of one interval at one look."""
        metrics = max(self.metrics, 1)
        return self.error_rate / metrics / self._looks(metrics)

    @property
    def same_level(self) -> float:
        """The error rate of a `same` verdict at one look. It is not divided among the metrics."""
        return SAME_ERROR_RATE / self._looks(1)

    def _looks(self, metrics: int) -> float:
        # Successive looks share most of their data, so their number counts only by its logarithm.
        # The rarer the error that each look is allowed, the less often neighbours make it together.
        span = log(max(self.most_pairs, LEAST_PAIRS) / LEAST_PAIRS)
        return 2 + span * (7 + span / 4 + 2.5 * log(metrics))


class Decision(NamedTuple):
    verdict: Verdict
    change: float | None  # head / base - 1; None without samples, or when only the base is zero
    interval: tuple[float, float] | None  # None with too few samples, or when `change` is
    stop: bool = False  # the answer is known, or the budget is spent
    more_pairs: int = 0  # for `inconclusive`: about how many further pairs an answer would take


def decide(base: Sequence[float], head: Sequence[float], better: Better, rule: Rule) -> Decision:
    """Judge one metric from its finite values so far: `base[i]` and `head[i]` are a pair. Call it after every pair."""
    pairs = len(base)
    spent = pairs >= rule.most_pairs
    if not pairs:
        return Decision("inconclusive", None, None, spent, LEAST_PAIRS)
    scale = scale_for(base, head)
    before, after = scale.apply(base), scale.apply(head)
    if pairs < LEAST_PAIRS:
        change = _as_change((sum(after) - sum(before)) / pairs, scale) if scale.base else None
        return Decision("inconclusive", change, None, spent, LEAST_PAIRS - pairs)
    estimates = paired_estimates(before, after)
    steady = narrowest([*estimates, steady_estimate(before, after)], rule.same_level)
    if (same := judge(steady, scale, better, rule.margin, rule.same_level)).verdict == "same":
        return same
    estimate = narrowest(estimates, rule.level)
    decision = judge(estimate, scale, better, rule.margin, rule.level)
    if decision.stop and (pairs >= LEAST_PAIRS_FOR_A_CHANGE or spent):
        return decision
    more_pairs = _pairs_needed(estimate, scale, pairs, rule) - pairs
    return decision._replace(verdict="inconclusive", stop=spent, more_pairs=more_pairs)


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
        rose = (change > 0) == (scale.base >= 0)
        verdict = "better" if rose == (better == "higher") else "worse"
    if not scale.base and verdict != "same":
        return Decision(verdict, None, None, verdict != "inconclusive")
    return Decision(verdict, change, (low, high), verdict != "inconclusive")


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
        longer = rule._replace(most_pairs=max(needed, rule.most_pairs))
        level = longer.level if past_margin else longer.same_level
        reach = critical_value(needed - 1, level) * estimate.error * (pairs / needed) ** 0.5
        if reach <= room or needed > 10_000:
            return needed
        needed = ceil(needed * min(max(reach / room, 1.1), 2))
