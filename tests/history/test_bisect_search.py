"""The search alone, against machines that are noisy in known ways."""

import random
from math import sin

import pytest

from pawlbot.history.bisect.belief import CRASHES, PairDifference
from pawlbot.history.bisect.choice import Workshop
from pawlbot.history.bisect.search import SearchTerms, next_move


def search(terms, measure, unbuildable=(), build_cost=5):
    """The answer, the range of positions of each step, and the positions that were built."""
    pairs, ready, broken = [], set(), set()
    for _ in range(200):
        move = next_move(terms, pairs, Workshop(ready, broken, build_cost))
        if move.answer:
            return move.answer.kind, [move.belief.ends_of(gap) for gap in move.answer.gaps], ready | broken
        earlier, later = move.probe
        if failed := {earlier, later} & set(unbuildable):
            broken |= failed
        else:
            ready |= {earlier, later}
            pairs.append(PairDifference(earlier, later, measure(later) - measure(earlier)))
    return None, [], ready


def timings(steps, noise=lambda: 0):
    return lambda place: sum(size for at, size in steps.items() if at <= place) + noise()


@pytest.mark.parametrize("seed", range(3))
def test_wild_runs_and_drift_blame_no_other_commit(seed):
    rng, clock = random.Random(seed), iter(range(10**6))
    culprit = rng.randint(1, 32)

    def noise():
        return rng.gauss(0, 0.005) + 0.2 * sin(next(clock) / 30) + (rng.random() < 0.06) * rng.uniform(0.3, 2)

    assert search(SearchTerms(32, 0.03), timings({culprit: 0.08}, noise))[:2] == ("found", [(culprit - 1, culprit)])


@pytest.mark.parametrize(
    ("steps", "culprits"),
    [
        ({1: 0.1}, [1]),
        ({16: 0.1, 48: 0.1}, [16, 48]),  # from afar these line up like creep
        ({10: 0.02, 30: 0.02, 50: 0.02}, [10, 30, 50]),
        ({20: 0.3, 40: -0.3, 41: 0.1}, [41]),
        ({5: 0.3, 32: 0.1, 50: -0.27}, [32]),  # a revert that seems to leave a little
        ({10: -0.2, 64: 0.3}, [64]),
        (dict.fromkeys(range(1, 65), 0.014) | {23: 0.18}, [23]),  # large, though a small share
        (dict.fromkeys(range(1, 65), 0.001) | {23: 0.1}, [23]),
    ],
)
def test_every_lasting_step_is_named(steps, culprits):
    kind, found, _ = search(SearchTerms(64, 0.03), timings(steps))
    assert (kind, found) == ("found", [(culprit - 1, culprit) for culprit in culprits])


def test_creep_in_part_of_the_line_is_gradual():
    assert search(SearchTerms(64, 0.03), timings(dict.fromkeys(range(40, 60), 0.003)))[0] == "gradual"


def test_a_stretch_that_does_not_build_is_stepped_around():
    kind, found, built = search(SearchTerms(64, 0.03), timings({55: 0.1}), unbuildable=range(20, 45))
    assert (kind, found) == ("found", [(54, 55)])
    assert len(built) <= 12


def test_a_long_line_takes_few_builds():
    _, found, built = search(SearchTerms(5000, 0.03), timings({3141: 0.1}))
    assert (found, len(built) <= 17) == ([(3140, 3141)], True)


@pytest.mark.parametrize("seed", range(3))
def test_a_crash_that_comes_and_goes_is_placed(seed):
    rng = random.Random(seed)
    found = search(SearchTerms(16, 0.25, CRASHES), lambda place: place >= 6 and rng.random() < 0.6)
    assert found[:2] == ("found", [(5, 6)])
