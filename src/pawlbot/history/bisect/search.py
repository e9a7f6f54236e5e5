"""When a bisection has its answer, and what to measure until then. It runs nothing."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from pawlbot.history.bisect.belief import TIMINGS, Belief, PairDifference, Story, believe, least_step
from pawlbot.history.bisect.choice import Workshop, choose_probe
from pawlbot.history.bisect.fitting import NoiseShape

FIRST_PAIRS = 4  # of the two ends, which give the size of the slowdown and of the noise
# A commit is named only once it has been compared with the one before it, so that no single wild run can blame it.
DIRECT_PAIRS = 2
PAIRS_FOR_NO_DIFFERENCE = 10  # fewer can agree by luck on a noisy machine
SURE = 0.992  # of each commit that is named, and that there is none to name
FAIRLY_SURE = 0.8  # that no smaller step is left out
# A step may be just on the edge of being worth naming. After this many pairs, it no longer holds up a sure one.
_PAIRS_FOR_FURTHER_STEPS = 150
_DOUBT_OF_CREEP = 0.02
MOST_CHECKOUTS = 8  # on the disk at once


class SearchTerms(NamedTuple):
    last: int  # the bad position
    margin: float
    shape: NoiseShape = TIMINGS


class Move(NamedTuple):
    """Either two positions to take a pair of, or the answer."""

    probe: tuple[int, int] | None = None
    answer: Story | None = None
    belief: Belief | None = None


def next_move(terms: SearchTerms, pairs: Sequence[PairDifference], workshop: Workshop) -> Move:
    taken = Counter((pair.earlier, pair.later) for pair in pairs)
    if taken[0, terms.last] < FIRST_PAIRS:
        return Move(probe=(0, terms.last))
    belief = believe(terms.last, pairs, terms.margin, terms.shape)
    best = _sure_story(belief, len(pairs), workshop)
    if best is None:
        return Move(probe=choose_probe(belief, workshop), belief=belief)
    if best.kind == "no-difference":
        agree = _ends_agree(terms, pairs, belief)
        return Move(answer=best, belief=belief) if agree else Move(probe=(0, terms.last), belief=belief)
    for probe in _last_checks(terms, belief, pairs, workshop):
        if taken[probe] < DIRECT_PAIRS and not any(place in workshop.broken for place in probe):
            return Move(probe=probe, belief=belief)
    return Move(answer=best, belief=belief)


def _sure_story(belief: Belief, pairs: int, workshop: Workshop) -> Story | None:
    stories = belief.stories()
    best = max(stories, key=stories.__getitem__)
    if _is_sure(belief, best, workshop):
        return best
    pinned = tuple(gap for gap in best.gaps if _is_pinned(belief, gap, workshop))
    return Story("found", pinned) if pinned and not best.gains and pairs >= _PAIRS_FOR_FURTHER_STEPS else None


def _is_sure(belief: Belief, story: Story, workshop: Workshop) -> bool:
    chance = belief.stories()[story]
    if story.kind == "no-difference":
        return chance >= SURE
    if story.kind == "gradual":
        return chance >= FAIRLY_SURE and belief.chance_of_few_causes() <= _DOUBT_OF_CREEP
    return chance >= FAIRLY_SURE and all(_is_pinned(belief, gap, workshop) for gap in story.sought)


def to_discard(move: Move, ready: Collection[int]) -> list[int]:
    """The checkouts that make room for a probe: those furthest from it, but not the ends, which any probe may need."""
    probe = move.probe or ()
    spare = sorted(
        set(ready) - {*probe, 0, max(ready, default=0)}, key=lambda place: -min(abs(place - each) for each in probe)
    )
    return spare[: max(len({*ready, *probe}) - MOST_CHECKOUTS, 0)]


def _ends_agree(terms: SearchTerms, pairs: Sequence[PairDifference], belief: Belief) -> bool:
    """The ends' own pairs must rule out a slowdown as large as the margin."""
    ends = [pair.amount for pair in pairs if (pair.earlier, pair.later) == (0, terms.last)]
    return len(ends) >= PAIRS_FOR_NO_DIFFERENCE and median(ends) + 3 * belief.error_of(len(ends)) < terms.margin


def _last_checks(
    terms: SearchTerms, belief: Belief, pairs: Sequence[PairDifference], workshop: Workshop
) -> Iterator[tuple[int, int]]:
    """A few steps can line up like creep. So a gap that could hide one is halved, and one that rises is measured."""
    least, rising = least_step(belief.rise(slice(None)).centre, terms.margin), []
    for gap, (start, end) in enumerate(pairwise(belief.points)):
        inside = [place for place in range(start + 1, end) if place not in workshop.broken]
        rise = belief.rise(slice(gap, gap + 1)).centre
        # The belief evens creep out, so a gap's own pairs count too.
        is_steep = rise > least / 2 and _evident_rise(belief, pairs, start, end) > least
        if inside and (rise > least or is_steep):
            yield start, inside[len(inside) // 2]
        elif rise > least / 2:
            rising.append((start, end))
    yield from rising


def _evident_rise(belief: Belief, pairs: Sequence[PairDifference], start: int, end: int) -> float:
    """What the pairs of these two positions show, if that stands out from the noise."""
    own = [pair.amount for pair in pairs if (pair.earlier, pair.later) == (start, end)]
    return median(own) if own and median(own) > 2 * belief.error_of(len(own)) else 0


def _is_pinned(belief: Belief, gap: int, workshop: Workshop) -> bool:
    inside = range(belief.points[gap] + 1, belief.points[gap + 1])
    return all(place in workshop.broken for place in inside) and belief.chance_of_step(gap) >= SURE
