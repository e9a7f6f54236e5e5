"""How far a number may move at the head, given how far it and its neighbours move between runs of the base."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache
from statistics import median_low
from sys import float_info
from typing import NamedTuple

from pawlbot.jsondiff.numbers import Closeness, is_finite, jitter_margin

_CLOCK = re.compile(
    r"(?i:elapsed|duration|latency|seconds|stamp|created|updated|_(at|s|ms|us|ns|secs?)$)"
    r"|([Tt]ime|TIME|(?<![a-z])date|Date|DATE)s?(?![a-z])"
)
_ROUNDING = 1e-4  # jitter below this share of a number is taken for rounding, which can reach any float of its field
_FEW = 10  # a field with fewer samples also gets the rounding seen in the whole output
_MOST_TIMES_OWN_JITTER = 1e4
_STEADY = 1e-6
_OTHER_UNIT = 100


@lru_cache(maxsize=1024)
def is_clock(name: str) -> bool:
    """Whether a name is that of a time, which no earlier run predicts."""
    return bool(_CLOCK.search(name))


def is_other_unit(first: float, second: float, head: float) -> bool:
    """Whether a time that is too steady for a duration, as a timestamp is, has become far larger or smaller."""
    if not all(map(is_finite, (first, second, head))) or not 0 < abs(second - first) < _STEADY * abs(first):
        return False
    return not 1 / _OTHER_UNIT < head / first < _OTHER_UNIT


class _Varied(NamedTuple):
    first: float
    spread: float
    head: float


class _Pool:
    """The numbers of one field that varied."""

    def __init__(self, numbers: Sequence[_Varied] = ()) -> None:
        self.numbers = list(numbers)

    @cached_property
    def _typical(self) -> float:
        return median_low(max(abs(number.first), number.spread) for number in self.numbers)

    @cached_property
    def _rates(self) -> list[float]:
        return [number.spread / (abs(number.first) + self._typical) for number in self.numbers]

    @cached_property
    def _jitter(self) -> Closeness:
        return _widened(self._rates, self._typical)

    @cached_property
    def rounding(self) -> Closeness:
        # Beside a timestamp, a small number must not be judged on the timestamp's scale.
        return _widened([rate for rate in self._rates if rate < _ROUNDING], min(self._typical, 1))

    def covers(self, first: float, spread: float, head: float) -> bool:
        allowance = min(self._jitter.allowance(first), _MOST_TIMES_OWN_JITTER * spread) if spread else 0
        return abs(float(head) - first) <= allowance or self.rounding.accepts(first, head)


def _widened(rates: Sequence[float], typical: float) -> Closeness:
    rate = max(rates) * jitter_margin(len(rates)) if rates else 0
    return Closeness(rtol=rate, atol=rate * typical)


class NumberNoise:
    """A first pass shows it every number that varied. If it `needs_second_pass`, it then judges each of them."""

    def __init__(self, closeness: Closeness) -> None:
        self.closeness = closeness
        self.is_learning = True
        self._pools: dict[Hashable, _Pool] = defaultdict(_Pool)

    def excuses(self, field: Hashable, first: float, second: float, head: float) -> bool:
        """Whether `head` is no further from `first` than jitter or the probe's tolerance explains."""
        if not (is_finite(first) and is_finite(second) and is_finite(head)):
            return repr(head) in (repr(first), repr(second)) or self.closeness.accepts(first, head)
        number = _Varied(first, float(min(abs(second - first), float_info.max)), head)
        if not self.is_learning:
            return self._covers(self._pools.get(field), number)
        if number.spread:
            self._pools[field].numbers.append(number)
        return bool(number.spread) or self.closeness.accepts(first, head)

    def needs_second_pass(self, *, is_settled: bool) -> bool:
        """End the first pass, which excused whatever varied. `is_settled` says that it left no difference."""
        self.is_learning = False
        if not is_settled:
            return bool(self._pools or self.closeness)
        return not all(self._covers(pool, number) for pool in self._pools.values() for number in pool.numbers)

    def _covers(self, pool: _Pool | None, number: _Varied) -> bool:
        if (pool and pool.covers(*number)) or self.closeness.accepts(number.first, number.head):
            return True
        return pool is not None and len(pool.numbers) < _FEW and self._whole.rounding.accepts(number.first, number.head)

    @cached_property
    def _whole(self) -> _Pool:
        return _Pool([number for pool in self._pools.values() for number in pool.numbers])
