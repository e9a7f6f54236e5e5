"""What the pairs so far say about where a benchmark got worse. docs/accuracy.md gives the method.

Commits are positions on a line, from 0, the good one, to the bad one. The measured positions cut it into gaps. An
explanation is a few causes, each a step somewhere in a gap or creep over a stretch, and a larger difference is worse.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import exp, factorial, log, sqrt
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from pawlbot.history.bisect.fitting import Evidence, Fits, Floats, Integers, NoiseShape, fit

TIMINGS = NoiseShape(tails=4, guess=0.15)
# A crash is never an outlier, and one run that passes proves little of a crash that comes and goes.
CRASHES = NoiseShape(tails=50, guess=0.7)
# The chance of no cause, of one, of two and so on, before any pair.
_CHANCE_OF_CAUSES = (0.25, 0.6, 0.11, 0.03, 0.007, 0.002, 0.001)
_CHANCE_OF_CREEP = 0.15
# A step with a smaller share of the slowdown is not worth naming.
_LEAST_SHARE = 0.18
# A step of this many margins matters in itself, so it needs a smaller share, however much creep surrounds it.
_MARGINS_OF_A_LARGE_STEP = 3
_LEAST_SHARE_OF_A_LARGE_STEP = 0.1
# What a revert seems to leave of a step is mostly the error of two large figures.
_LEAST_SHARE_AFTER_REVERT = 0.5
_LEAST_COMMITS_OF_CREEP = 6
_EXTENDED = 10  # the best explanations of each length, to which a further cause is added
_NEGLIGIBLE = 1e-5


class PairDifference(NamedTuple):
    """One pair: how much worse the later position was than the earlier."""

    earlier: int
    later: int
    amount: float


class Story(NamedTuple):
    """What an explanation would have the report say."""

    kind: Literal["found", "gradual", "no-difference"]
    gaps: tuple[int, ...] = ()  # those with a step worth naming. Gap `n` follows the measured position `n`
    # Gaps with a gain that takes back much of such a step. Until it is placed, it may hide a revert and another cause.
    gains: tuple[int, ...] = ()

    @property
    def sought(self) -> tuple[int, ...]:
        return *self.gaps, *self.gains


class Hypothesis(NamedTuple):
    chance: float
    story: Story
    rises: Floats  # by gap
    steps: Floats  # by gap: the part of the rise that is a step to be placed
    noise: float
    shares: Floats  # of each cause in each gap
    covariance: Floats  # of the causes' sizes


class Amount(NamedTuple):
    centre: float
    error: float


@dataclass(frozen=True)
class Belief:
    points: list[int]  # the measured positions, in order
    unit: float  # about the whole slowdown. The explanations are in these units
    explanations: list[Hypothesis]

    @property
    def noise(self) -> float:
        return sum(each.chance * each.noise for each in self.explanations)

    def error_of(self, pairs: int) -> float:
        return self.unit * sqrt(self.noise / pairs)

    def ends_of(self, gap: int) -> tuple[int, int]:
        return self.points[gap], self.points[gap + 1]

    def stories(self) -> dict[Story, float]:
        chances: dict[Story, float] = defaultdict(float)
        for each in self.explanations:
            chances[each.story] += each.chance
        return chances

    def chance_of_step(self, gap: int) -> float:
        return sum(each.chance for each in self.explanations if gap in each.story.sought)

    def chance_of_few_causes(self) -> float:
        """That one or two steps are most of the slowdown."""
        return sum(
            each.chance for each in self.explanations if np.sort(each.steps)[-2:].sum() > 0.75 * each.rises.sum() > 0
        )

    def rise(self, gaps: slice) -> Amount:
        """How much worse it gets over these gaps."""
        chances = np.array([each.chance for each in self.explanations])
        rises = np.array([each.rises[gaps].sum() for each in self.explanations])
        covered = [each.shares[:, gaps].sum(axis=1) for each in self.explanations]
        doubts = [part @ each.covariance @ part for part, each in zip(covered, self.explanations, strict=True)]
        centre = chances @ rises
        return Amount(float(centre * self.unit), float((chances @ ((rises - centre) ** 2 + doubts)) ** 0.5 * self.unit))


def believe(last: int, pairs: Sequence[PairDifference], margin: float, shape: NoiseShape) -> Belief:
    """`last` is the bad position, which some of the pairs compare with 0. Under half the `margin` is no difference."""
    points = sorted({position for pair in pairs for position in (pair.earlier, pair.later)})
    probes = sorted({(pair.earlier, pair.later) for pair in pairs})
    whole = [pair.amount for pair in pairs if (pair.earlier, pair.later) == (0, last)]
    unit = max(abs(median(whole)), 2 * margin)
    shares, odds = _causes(points)
    levels = np.pad(shares.cumsum(axis=1), ((0, 0), (1, 0)))
    earlier, later = np.searchsorted(points, np.array(probes).T)
    searched = list(_search(levels[:, later] - levels[:, earlier], odds, _evidence(pairs, probes, unit, shape)))
    total = np.logaddexp.reduce(np.concatenate([fits.support for _, fits in searched]))
    explanations = [
        _explanation(subsets[row].tolist(), Fits(*(each[row] for each in fits)), shares, total, margin / unit)
        for subsets, fits in searched
        for row in np.flatnonzero(fits.support > total + log(_NEGLIGIBLE))
    ]
    return Belief(points, unit, explanations)


def _explanation(causes: list[int], fitted: Fits, shares: Floats, total: float, margin: float) -> Hypothesis:
    own, gaps = shares[causes], shares.shape[1]
    steps = {cause: size for cause, size in zip(causes, fitted.sizes.tolist(), strict=True) if cause < gaps}
    story = _read(steps, float(fitted.sizes.sum()), margin)
    sought = np.array([steps[gap] if gap in story.sought else 0.0 for gap in range(gaps)])
    chance, noise = exp(float(fitted.support) - total), float(fitted.noise)
    return Hypothesis(chance, story, fitted.sizes @ own, sought, noise, own, fitted.covariance)


def _evidence(
    pairs: Sequence[PairDifference], probes: list[tuple[int, int]], unit: float, shape: NoiseShape
) -> Evidence:
    values = np.array([pair.amount for pair in pairs]) / unit
    probe = np.array([probes.index((pair.earlier, pair.later)) for pair in pairs])
    # Anything from no slowdown to all of it is plausible, and so is whatever a probe shows again and again.
    repeats = [values[probe == index].tolist() for index in range(len(probes))]
    typical = np.array([median(each) if len(each) > 2 else 0 for each in repeats])[probe]
    return Evidence(values, probe, values - values.clip(np.minimum(typical, 0), np.maximum(typical, 1)), shape)


def _causes(points: list[int]) -> tuple[Floats, Floats]:
    """Each possible cause's share in each gap, and the logarithm of its chance. The steps come first, gap by gap."""
    last, widths = points[-1], np.diff(points)
    shares, chances = list(np.eye(len(widths))), list((1 - _CHANCE_OF_CREEP) * widths / last)
    # Creep over the whole line is likeliest. Shorter stretches overlap by half, and add up to any other.
    for parts, chance in ((1, 0.7), (2, 0.15), (4, 0.1), (8, 0.05)):
        if (length := last / parts) >= _LEAST_COMMITS_OF_CREEP:
            for start in np.linspace(0, last - length, 2 * parts - 1):
                shares.append(np.diff(((np.array(points) - start) / length).clip(0, 1)))
                chances.append(_CHANCE_OF_CREEP * chance / (2 * parts - 1))
    return np.array(shares), np.log(chances)


def _search(between: Floats, odds: Floats, evidence: Evidence) -> Iterator[tuple[Integers, Fits]]:
    """Explanations of each length in turn, for as long as a further cause may be needed. Support includes the prior."""
    subsets, best = np.zeros((1, 0), dtype=np.intp), -np.inf
    for length, chance in enumerate(_CHANCE_OF_CAUSES[: len(odds) + 1]):
        fits = fit(between[subsets].transpose(0, 2, 1), evidence)
        support = fits.support + log(chance * factorial(length)) + odds[subsets].sum(axis=1)
        yield subsets, fits._replace(support=support)
        together = np.logaddexp.reduce(support)
        if length > 2 and together < best - 3:
            return
        best = max(best, together)
        leading = subsets[np.argsort(-support)[:_EXTENDED]].tolist()
        longer = {tuple(sorted([*each, cause])) for each in leading for cause in range(len(odds)) if cause not in each}
        subsets = np.array(sorted(longer), dtype=np.intp)


def least_step(total: float, margin: float) -> float:
    """The smallest that is worth naming, in a slowdown of this size."""
    return min(_LEAST_SHARE * total, max(_MARGINS_OF_A_LARGE_STEP * margin, _LEAST_SHARE_OF_A_LARGE_STEP * total))


def _after_gains(steps: dict[int, float]) -> tuple[dict[int, float], dict[int, int]]:
    """What is left of each slowdown, and which of them each gain undoes."""
    left: dict[int, float] = {}
    undone: dict[int, int] = {}
    for gap, size in steps.items():
        if size > 0:
            left[gap] = size
        elif left:  # a gain is taken to undo the slowdown nearest to it in size, as a revert does
            _, undone[gap] = min((abs(earlier + size), place) for place, earlier in left.items())
            left[undone[gap]] += size
    return left, undone


def _read(steps: dict[int, float], total: float, margin: float) -> Story:
    if total < margin / 2:
        return Story("no-difference")
    left, undone = _after_gains(steps)
    least, after_revert = least_step(total, margin), _LEAST_SHARE_AFTER_REVERT * total
    named = {gap: size for gap, size in left.items() if size >= (least if size > steps[gap] / 2 else after_revert)}
    if sum(named.values()) < min(total / 4, _MARGINS_OF_A_LARGE_STEP * margin):
        return Story("gradual")
    gains = (gap for gap, place in undone.items() if left[place] >= least and -steps[gap] > total / 3)
    return Story("found", tuple(named), tuple(gains))
