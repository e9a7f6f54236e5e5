"""How large a change is and how well it is known, from samples. The verdict is `decision`'s job."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from math import log, sqrt
from typing import NamedTuple

TRIMMED_SHARE = 0.2
# Two runs of identical code tie or differ by a timer tick at random. Five pairs agree by chance once in 500 times.
PAIRS_TO_TRUST_A_CONSTANT = 5
# Past this, the pairs have enough degrees of freedom of their own to show a change.
MOST_PAIRS_TO_POOL_SIDES = 6


class Estimate(NamedTuple):
    """A difference between two sides on their `Scale`, with its standard error."""

    centre: float
    error: float
    freedom: int

    def half_width(self, level: float) -> float:
        """Half the interval that misses the truth with probability `level`."""
        return critical_value(self.freedom, level) * self.error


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


def paired_estimates(base: Sequence[float], head: Sequence[float]) -> list[Estimate]:
    """Estimates of `head - base` from two or more pairs, each of which is sharpest under another kind of noise."""
    pairs = len(base)
    differences = [after - before for before, after in zip(base, head, strict=True)]
    variance = max(squares(differences) / (pairs - 1), rounding_variance(base, head))
    # Pairing cancels drift, and whatever else the two runs of a pair share.
    paired = Estimate(sum(differences) / pairs, sqrt(variance / pairs), pairs - 1)
    if pairs <= MOST_PAIRS_TO_POOL_SIDES:
        return [paired, steady_estimate(base, head)]
    return [paired, _trimmed_estimate(base, head, differences)]


def steady_estimate(base: Sequence[float], head: Sequence[float]) -> Estimate:
    """An estimate from each side's own spread, with twice the degrees of freedom. It suits a steady machine."""
    pairs = len(base)
    variance = max((squares(base) + squares(head)) / (pairs - 1), rounding_variance(base, head))
    return Estimate((sum(head) - sum(base)) / pairs, sqrt(variance / pairs), 2 * pairs - 2)


def narrowest(estimates: Sequence[Estimate], level: float) -> Estimate:
    return min(estimates, key=lambda estimate: estimate.half_width(level))


def _trimmed_estimate(base: Sequence[float], head: Sequence[float], differences: Sequence[float]) -> Estimate:
    """Tukey and McLaughlin's trimmed mean, which bursts and wild runs don't move."""
    trimmed = int(len(base) * TRIMMED_SHARE)
    middle = sorted(zip(differences, base, head, strict=True))[trimmed:-trimmed]
    kept, kept_base, kept_head = zip(*middle, strict=True)
    winsorized = [*kept, *[kept[0], kept[-1]] * trimmed]
    variance = max(squares(winsorized) / (len(kept) - 1), rounding_variance(kept_base, kept_head))
    return Estimate(sum(kept) / len(kept), sqrt(variance / len(kept)), len(kept) - 1)


def rounding_variance(base: Sequence[float], head: Sequence[float]) -> float:
    """The least variance of a pair when ties betray a coarse timer, whose readings can agree by luck."""
    pairs, on_base, on_head = len(base), set(base), set(head)
    if len(on_base) == len(on_head) == pairs:
        return 0.0
    if pairs >= PAIRS_TO_TRUST_A_CONSTANT and (len(on_base) == len(on_head) == 1 or base == head):
        return 0.0
    tick = min((upper - lower for lower, upper in pairwise(sorted(on_base | on_head))), default=0.0)
    return tick * tick / 6
