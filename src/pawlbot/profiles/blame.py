"""Each row's change with its interval, and which rows stand out. `docs/accuracy.md` has the rule in words."""

from math import expm1, log1p, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pawlbot.estimates import Estimate, mean_estimate, narrowest, steady_estimate
from pawlbot.profiles.events import Flags, Floats

ERROR_RATE = 0.05
_LEAST_SHARE = 0.002  # of all time: less is never blamed, so rows below it spend none of the error rate
_LEAST_CHANGE = 0.02  # of the row
_LEAST_OF_LARGEST = 0.2  # of the largest rise. A small, steady row must not take the blame for a large, noisy one
_HEAVIEST = 0.1  # no row has more say in the machine's speed than one with this share of the time
_REAL_SHIFT = 0.01  # the chance of taking a difference in the machine's speed for the change's doing
_STANDS_OUT = 2  # times what the other rows rose by


class RowChange(NamedTuple):
    base: float
    head: float
    added: tuple[float, float] | None
    blamed: bool


class Blame:
    """`base` and `head` have a line for each run and a column for each row. `waiting` marks rows that do no work."""

    def __init__(self, base: Floats, head: Floats, waiting: Flags, tick: float) -> None:
        self._tick, self._pairs = tick, len(base)
        self.speeds, self._drift, shift = np.ones(2 * len(base)), 0.0, 0.0
        shares = np.minimum(np.median(base, axis=0), np.median(head, axis=0)).clip(0) / (base.sum(axis=1).mean() or 1)
        everywhere = (base > 0).all(axis=0) & (head > 0).all(axis=0)
        self._weights = np.where(everywhere & ~waiting, shares.clip(max=_HEAVIEST), 0)
        if self._pairs > 1 and self._weights.max() < self._weights.sum() / 2:
            self.speeds, self._drift, shift = _machine_speeds(base, head, self._weights)
        self.common_change = shift if shift > _LEAST_CHANGE else None
        self._base, self._head = np.split(np.vstack((base, head)) / self.speeds[:, None], 2)
        self.base, self.head = _typical(self._base), _typical(self._head)
        self._least = _LEAST_SHARE * self.base.sum()
        self._least_rise = max(self._least, _LEAST_OF_LARGEST * (self.head - self.base).max())
        self._counts = np.maximum(abs(self.base), abs(self.head)) >= self._least

    @property
    def tests(self) -> int:
        return int(self._counts.sum())

    def changes(self, rows: list[int], level: float) -> list[RowChange]:
        """Each interval misses the truth with probability `level`."""
        if self._pairs == 1:
            return [RowChange(float(self.base[row]), float(self.head[row]), None, False) for row in rows]
        added = {row: self._interval(row, level) for row in {*rows, *np.flatnonzero(self._counts).tolist()}}
        return [
            RowChange(float(self.base[row]), float(self.head[row]), added[row], self._stands_out(row, added))
            for row in rows
        ]

    def _interval(self, row: int, level: float) -> tuple[float, float]:
        base, head = self._base[:, row].tolist(), self._head[:, row].tolist()
        drift = self._drift * self.base[row]
        estimates = [estimate(base, head) for estimate in (mean_estimate, steady_estimate)]
        best = narrowest([each._replace(error=sqrt(each.error**2 + drift**2)) for each in estimates], level / 2)
        # A few runs can agree by luck more closely than counting samples allows.
        counting = sqrt(self._tick * abs(self.base[row] + self.head[row]) / self._pairs)
        least_half = counting * NormalDist().inv_cdf(1 - level / 2)
        half = max(best.half_width(level / 2), least_half)
        typical, low = float(self.head[row] - self.base[row]), best.centre - half
        if not any(base) and min(head) > 0:
            low = max(low, min(self._least_of_new(head, level), best.centre - least_half))
        if min(head) >= 0:
            low = max(low, float(0 - self.base[row]))
        return min(low, typical), max(best.centre + half, typical)

    def _least_of_new(self, head: list[float], level: float) -> float:
        """Noise multiplies, so a new row's slow runs are no sign that it may take no time."""
        floor = self._least or min(head)
        logs = mean_estimate([0.0] * len(head), [log1p(time / floor) for time in head])
        return float(floor * expm1(logs.centre - logs.half_width(level / 2)))

    def _stands_out(self, row: int, added: dict[int, tuple[float, float]]) -> bool:
        base, rise = self.base[row], self.head[row] - self.base[row]
        if added[row][0] <= 0 or rise < max(self._least_rise, _LEAST_CHANGE * abs(base)):
            return False
        others = [other for other in added if other != row and self._weights[other]]
        if len(others) < 2:
            return True
        sure_rises = np.array([added[other][0] / self.base[other] for other in others])
        return bool(rise > _STANDS_OUT * base * _weighted_median(sure_rises, self._weights[others]))


def _machine_speeds(base: Floats, head: Floats, weights: Floats) -> tuple[Floats, float, float]:
    """How slow the machine was in each run, by what most rows did.

    If most rows differ between the sides by more than the machine varies, that is the change's doing and stays. Then
    the second value is the error that the machine adds to every row, and the third is that difference, both as shares.
    """
    logs, weights = np.log(np.vstack((base, head))[:, weights > 0]), weights[weights > 0]
    centre = np.median(logs, axis=0)
    levels = np.array([_weighted_median(run - centre, weights) for run in logs])
    before, after = np.split(levels, 2)
    estimates: list[Estimate] = [each(before.tolist(), after.tolist()) for each in (mean_estimate, steady_estimate)]
    shift = narrowest(estimates, _REAL_SHIFT)
    if abs(shift.centre) <= shift.half_width(_REAL_SHIFT):
        return np.exp(levels - np.median(before)), 0, 0
    within_sides = np.concatenate((before - np.median(before), after - np.median(after)))
    return np.exp(within_sides), shift.error, float(np.expm1(shift.centre))


def _typical(runs: Floats) -> Floats:
    """The mean without each row's highest and lowest run, so that one stall does not decide the order."""
    return np.asarray(np.sort(runs, axis=0)[1:-1].mean(axis=0) if len(runs) > 2 else runs.mean(axis=0))


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = values.argsort()
    middles = np.cumsum(weights[order]) - weights[order] / 2
    return float(np.interp(weights.sum() / 2, middles, values[order]))
