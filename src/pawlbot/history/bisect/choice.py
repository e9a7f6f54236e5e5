"""The next two commits to compare: those that would tell most about the answer, for what they cost."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pawlbot.history.bisect.belief import Belief
from pawlbot.history.bisect.fitting import Floats

_CANDIDATES_IN_A_GAP = 15
# A build pays for itself over several pairs, so each probe is valued at the best of these numbers of them.
_PAIRS_AHEAD = np.array([1, 2, 4, 8, 16, 32])[:, None, None]
# Commits that don't build come in stretches: the chance that one builds, by how many of its nearest tried ones don't.
_CHANCE_TO_BUILD = (1.0, 0.6, 0.2)


class Workshop(NamedTuple):
    """What it takes to measure each position."""

    ready: Collection[int]  # built, and still on the disk
    broken: Collection[int]  # can't be measured
    build_cost: float  # of a checkout, its setup and its warm-up, in pairs


def choose_probe(belief: Belief, workshop: Workshop) -> tuple[int, int]:
    places = np.array(sorted(_candidates(belief.points, workshop.broken)))
    spread = _spread_between_stories(belief, places)
    # A probe mostly answers yes or no, which limits what any number of its pairs can tell.
    yes = (0.5 - np.sqrt(0.25 - spread.clip(0, 0.25))).clip(1e-12)
    most = -yes * np.log(yes) - (1 - yes) * np.log1p(-yes)
    told = most * -np.expm1(-_PAIRS_AHEAD * spread / (2 * belief.noise) / most)
    builds = np.array([_builds_for(place, belief.points, workshop) for place in places.tolist()])
    worth = (told / (_PAIRS_AHEAD + workshop.build_cost * (builds[:, None] + builds))).max(axis=0)
    # A new position is compared with a measured one, so that all can be set on one scale.
    measured = np.isin(places, belief.points)
    allowed = np.triu(measured[:, None] | measured, 1)
    earlier, later = np.unravel_index(np.where(allowed, worth, -1).argmax(), worth.shape)
    return int(places[earlier]), int(places[later])


def _candidates(points: list[int], broken: Collection[int]) -> Iterator[int]:
    yield from (point for point in points if point not in broken)
    for start, end in pairwise(points):
        inside = [place for place in range(start + 1, end) if place not in broken]
        stride = len(inside) // (_CANDIDATES_IN_A_GAP + 1) + 1
        yield from inside[stride - 1 :: stride]


def _spread_between_stories(belief: Belief, places: Floats) -> Floats:
    """For each two places, the variance of their difference that comes from not knowing the answer."""
    points = np.array(belief.points)
    passed = ((places[:, None] - points[:-1]) / np.diff(points)).clip(0, 1)  # of each gap, at each place
    chances = np.array([each.chance for each in belief.explanations])
    stories = {story: index for index, story in enumerate(belief.stories())}
    members = np.eye(len(stories))[[stories[each.story] for each in belief.explanations]].T * chances
    weights = members.sum(axis=1)
    levels = members @ np.array([each.rises for each in belief.explanations]) / weights[:, None] @ passed.T
    levels -= weights @ levels / weights.sum()
    covariance = (levels.T * weights) @ levels
    variance = covariance.diagonal()
    # A step may be anywhere in its gap, so it lies between two places with the chance of the share that they span.
    squares = chances @ np.array([each.steps for each in belief.explanations]) ** 2
    spanned = np.abs(passed[:, None] - passed)
    spread: Floats = variance[:, None] + variance - 2 * covariance + (spanned * (1 - spanned)) @ squares
    return spread.clip(0)


def _builds_for(place: int, points: list[int], workshop: Workshop) -> float:
    """The builds that it should take to get a measurement at or near this place."""
    if place in workshop.ready:
        return 0
    if place in points or not workshop.broken:
        return 1
    tried = [*points, *workshop.broken]
    neighbours = max(each for each in tried if each < place), min(each for each in tried if each > place)
    nearness = max((1 / abs(each - place) for each in neighbours if each in workshop.broken), default=0)
    return (1 + nearness) / _CHANCE_TO_BUILD[sum(each in workshop.broken for each in neighbours)]
