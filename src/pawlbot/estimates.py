"""How large a change is and how well it is known, from samples. The verdict is `decision`'s job."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from math import log, sqrt
from statistics import median
from typing import NamedTuple

TRIMMED_SHARE = 0.2
# Two runs of identical code tie or differ by a timer tick at random. Five pairs agree by chance once in 500 times.
PAIRS_TO_TRUST_A_CONSTANT = 5
# Past this, the pairs have enough degrees of freedom of their own to show a change.
MOST_PAIRS_TO_POOL_SIDES = 6
# Remembered noise is used once it is known this well, and while the new pairs' variance is within this factor of it.
LEAST_REMEMBERED_FREEDOM = 4
NOISIER_THAN_REMEMBERED = 4
WILD_DEVIATIONS = 9  # median distances from the median, which is six standard deviations of normal noise


class Estimate(NamedTuple):
    """A difference between two sides on their `Scale`, with its standard error."""

    centre: float
    error: float
    freedom: int
    base: float = 0.0  # where the base stands on that scale, in the pairs that count

    def half_width(self, level: float) -> float:
        """Half the interval that misses the truth with probability `level`."""
        return critical_value(self.freedom, level) * self.error


class Spread(NamedTuple):
    variance: float  # of one pair's difference
    freedom: int


class Scale(NamedTuple):
    """Where differences are taken: between logarithms, unless a value is zero or the signs are mixed."""

    logarithmic: bool
    base: float  # the base's mean

    def apply(self, values: Sequence[float]) -> list[float]:
        if self.logarithmic:
            return list(map(log, map(abs, values)))
        return [value / (self.base or 1) for value in values]


def scale_for(base: Sequence[float], head: Sequence[float]) -> Scale:
    values = [*base, *head]
    return Scale(min(values) > 0 or max(values) < 0, sum(base) / len(base))


@lru_cache(maxsize=4096)
def critical_value(freedom: int, level: float) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, level / 2))


def squares(values: Sequence[float]) -> float:
    """The sum of squared distances from the mean."""
    mean = sum(values) / len(values)
    return sum([(value - mean) * (value - mean) for value in values])


def spread_of(base: Sequence[float], head: Sequence[float]) -> Spread:
    """The noise in two or more pairs."""
    scale = scale_for(base, head)
    return Spread(squares(differences_of(scale.apply(base), scale.apply(head))) / (len(base) - 1), len(base) - 1)


def combined(spreads: Sequence[Spread]) -> Spread:
    freedom = sum(spread.freedom for spread in spreads)
    return Spread(sum(spread.variance * spread.freedom for spread in spreads) / max(freedom, 1), freedom)


def differences_of(base: Sequence[float], head: Sequence[float]) -> list[float]:
    return [after - before for before, after in zip(base, head, strict=True)]


def mean_estimate(base: Sequence[float], head: Sequence[float]) -> Estimate:
    """The mean of two or more pairs. Pairing cancels drift, and whatever else the two runs of a pair share."""
    pairs, differences = len(base), differences_of(base, head)
    variance = max(squares(differences) / (pairs - 1), rounding_variance(base, head))
    return Estimate(sum(differences) / pairs, sqrt(variance / pairs), pairs - 1, sum(base) / pairs)


def paired_estimates(base: Sequence[float], head: Sequence[float]) -> list[Estimate]:
    """Estimates of `head - base` from two or more pairs, each of which is sharpest under another kind of noise."""
    other = steady_estimate if len(base) <= MOST_PAIRS_TO_POOL_SIDES else _trimmed_estimate
    return [mean_estimate(base, head), other(base, head)]


def steady_estimate(base: Sequence[float], head: Sequence[float]) -> Estimate:
    """An estimate from each side's own spread, with twice the degrees of freedom. It suits a steady machine.

    The samples need not be pairs.
    """
    freedom, before = len(base) + len(head) - 2, sum(base) / len(base)
    variance = max((squares(base) + squares(head)) / freedom, rounding_variance(base, head) / 2)
    error = sqrt(variance / len(base) + variance / len(head))
    return Estimate(sum(head) / len(head) - before, error, freedom, before)


def remembered_estimate(base: Sequence[float], head: Sequence[float], noise: Spread | None) -> Estimate | None:
    """An estimate from a few pairs and the noise of earlier comparisons. None if these pairs contradict that noise."""
    pairs = len(base)
    if not noise or noise.freedom < LEAST_REMEMBERED_FREEDOM or not 1 < pairs <= MOST_PAIRS_TO_POOL_SIDES:
        return None
    mean = mean_estimate(base, head)
    own = Spread(mean.error**2 * pairs, mean.freedom)
    if own.variance > NOISIER_THAN_REMEMBERED * noise.variance:
        return None
    # New pairs may raise the noise. A lucky agreement between them may not lower it.
    variance = max(noise.variance, combined([noise, own]).variance)
    return mean._replace(error=sqrt(variance / pairs), freedom=noise.freedom + own.freedom)


def wild_pairs(differences: Sequence[float], least: float) -> dict[int, float]:
    """How far each pair lies from the typical one, for those far outside the noise and further than `least`."""
    centre = median(differences)
    reach = max(least, WILD_DEVIATIONS * median(abs(difference - centre) for difference in differences))
    return {index: each - centre for index, each in enumerate(differences) if abs(each - centre) > reach}


def narrowest(estimates: Sequence[Estimate], level: float) -> Estimate:
    return min(estimates, key=lambda estimate: estimate.half_width(level))


def _trimmed_estimate(base: Sequence[float], head: Sequence[float]) -> Estimate:
    """Tukey and McLaughlin's trimmed mean, which bursts and wild runs don't move."""
    trimmed = int(len(base) * TRIMMED_SHARE)
    middle = sorted(zip(differences_of(base, head), base, head, strict=True))[trimmed:-trimmed]
    kept, kept_base, kept_head = zip(*middle, strict=True)
    winsorized = [*kept, *[kept[0], kept[-1]] * trimmed]
    variance = max(squares(winsorized) / (len(kept) - 1), rounding_variance(kept_base, kept_head))
    return Estimate(sum(kept) / len(kept), sqrt(variance / len(kept)), len(kept) - 1, sum(kept_base) / len(kept))


def rounding_variance(base: Sequence[float], head: Sequence[float]) -> float:
    """The least variance of a pair when ties betray a coarse timer, whose readings can agree by luck."""
    pairs, on_base, on_head = len(base), set(base), set(head)
    if len(on_base) == pairs and len(on_head) == len(head):
        return 0.0
    if pairs >= PAIRS_TO_TRUST_A_CONSTANT and (len(on_base) == len(on_head) == 1 or base == head):
        return 0.0
    tick = min((upper - lower for lower, upper in pairwise(sorted(on_base | on_head))), default=0.0)
    return tick * tick / 6
