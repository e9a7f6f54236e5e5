"""The decision rule for many variants of one benchmark: they pool their noise, and hopeless ones are dropped early."""

from collections.abc import Sequence
from math import sqrt
from statistics import median
from typing import Literal, NamedTuple

from pawlbot.bench.decision import LEAST_PAIRS, Rule, decide, judge
from pawlbot.estimates import (
    Estimate,
    Scale,
    Spread,
    combined,
    narrowest,
    paired_estimates,
    rounding_variance,
    scale_for,
    spread_of,
)
from pawlbot.results.common import Better

# One wild run must never settle a variant, so a single pair settles nothing.
LEAST_POOLED_PAIRS = 2
# Two pairs do only once the noise is known this well. Before that, their interval is too wide to be of use.
LEAST_FREEDOM = 4
# The levels for dropping a variant and for noting a small gain. A mistake in either keeps nothing by itself.
DROP_LEVEL = 0.04
SMALL_GAIN_LEVEL = 0.01
# A gain under this share of the margin is not worth more runs to find out whether it is real.
WORTH_A_LOOK = 1 / 3
WORTH_NOTING = 1 / 5  # and one under this share is none
WILD_AMONG_OTHERS = 25  # times the median variance
NOISIER_THAN_POOL = 9  # times the pooled variance

Standing = Literal["gain", "small-gain", "no-gain", "worse", "noise"]


class Assessment(NamedTuple):
    standing: Standing  # "noise" until the samples say more
    gain: float | None  # positive is better; None when the reference is zero
    interval: tuple[float, float] | None


def pool(spreads: Sequence[Spread]) -> Spread:
    """The noise that variants have in common. One that met a wild run is left out."""
    if not spreads:
        return Spread(0.0, 0)
    ceiling = WILD_AMONG_OTHERS * median(spread.variance for spread in spreads)
    return combined([spread for spread in spreads if spread.variance <= ceiling])


def as_gain(
    change: float | None, interval: tuple[float, float] | None, better: Better, base: Sequence[float]
) -> tuple[float | None, tuple[float, float] | None]:
    """A change and its interval, turned so that positive is better."""
    if change is None or (better == "higher") == (sum(base) >= 0):
        return change, interval
    if interval is None:
        return 0.0 - change, None
    low, high = interval
    return 0.0 - change, (0.0 - high, 0.0 - low)


def assess(base: Sequence[float], head: Sequence[float], better: Better, rule: Rule, others: Spread) -> Assessment:
    """Where a variant stands after one or more pairs, given the noise that the `others` showed."""
    if len(base) < LEAST_POOLED_PAIRS:
        return Assessment("noise", *as_gain(decide(base, head, better, rule).change, None, better, base))
    scale = scale_for(base, head)
    before, after = scale.apply(base), scale.apply(head)
    estimates = paired_estimates(before, after)
    own = spread_of(base, head)
    if others.freedom and own.variance <= NOISIER_THAN_POOL * others.variance:
        variance, freedom = combined([own, others])
        error = sqrt(max(variance, rounding_variance(before, after)) / len(base))
        # It replaces the estimates that it improves on: the narrowest of many would be too narrow.
        estimates = [Estimate(estimates[0].centre, error, freedom), *(e for e in estimates if e.freedom < own.freedom)]
    estimate = narrowest(estimates, rule.level)
    decision = judge(estimate, scale, better, rule.margin, rule.level)
    gain, interval = as_gain(decision.change, decision.interval, better, base)
    if len(base) < LEAST_PAIRS and estimate.freedom < LEAST_FREEDOM:
        return Assessment("noise", gain, interval)
    if decision.verdict in ("better", "worse"):
        return Assessment("gain" if decision.verdict == "better" else "worse", gain, interval)
    return Assessment(_short_of_margin(estimate, scale, better, rule, len(base)), gain, interval)


def _short_of_margin(estimate: Estimate, scale: Scale, better: Better, rule: Rule, pairs: int) -> Standing:
    loose = judge(estimate, scale, better, rule.margin, DROP_LEVEL)
    gain, interval = as_gain(loose.change, loose.interval, better, [scale.base])
    if gain is None or interval is None:
        return "noise"
    spent, hopeless = pairs >= rule.most_pairs, interval[1] <= rule.margin
    looks_real = gain > WORTH_NOTING * rule.margin and abs(estimate.centre) > estimate.half_width(SMALL_GAIN_LEVEL)
    if looks_real and (hopeless or (spent and gain <= rule.margin)):
        return "small-gain"
    return "no-gain" if hopeless and (spent or gain <= WORTH_A_LOOK * rule.margin) else "noise"
