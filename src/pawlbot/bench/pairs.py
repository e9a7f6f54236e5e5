"""Taking pairs of runs: one seed for both sides, a balanced order, and another try when the GPU was disturbed.

What a run is, and when to stop, are the caller's. Everything that compares two launches takes its pairs here.
"""

import random
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Generic, NamedTuple, Protocol, TypeVar

from pawlbot.bench.sample import SEED_LIMIT
from pawlbot.results.common import SideName
from pawlbot.results.failure import Failure
from pawlbot.runner.failures import RunFailed

MOST_REPEATS = 3  # of disturbed pairs, in one comparison

Order = tuple[SideName, SideName]
_ORDERS: tuple[Order, ...] = (("base", "head"), ("head", "base"))


class Disturbable(Protocol):
    @property
    def disturbance(self) -> str | None:
        """How the GPU was disturbed during the run, if it was."""


T = TypeVar("T")
R = TypeVar("R", bound=Disturbable)


class RunPair(NamedTuple, Generic[T]):
    base: T
    head: T


def new_seed(rng: random.Random) -> int:
    return rng.randrange(SEED_LIMIT)


def balanced_orders(rng: random.Random) -> Iterator[Order]:
    """Each side goes first once in every two pairs, so an advantage in going second can't pass for a change."""
    while True:
        yield from rng.sample(_ORDERS, 2)


class PairSampler:
    """The pairs of one comparison."""

    def __init__(self, rng: random.Random, *, base_first: bool = False) -> None:
        self.disturbances: list[str] = []
        self._rng = rng
        self._orders = chain(_ORDERS if base_first else (), balanced_orders(rng))
        self._order_to_repeat: Order | None = None

    def take(
        self, run: Callable[[SideName, int], R], doubts_base: Callable[[Failure], bool], seed: int | None = None
    ) -> RunPair[R] | None:
        """Call `run` with each side and the seed. None means that the pair was disturbed, and has to be taken again.

        `run` raises `RunFailed`. If the head fails first and `doubts_base` holds for that failure, the base is run all
        the same, and its own failure comes first: the head is to blame only once the base is known to work.
        """
        seed = new_seed(self._rng) if seed is None else seed
        order, self._order_to_repeat = self._order_to_repeat or next(self._orders), None
        runs: dict[SideName, R] = {}
        for side in order:
            try:
                runs[side] = run(side, seed)
            except RunFailed as error:
                if side == "head" and not runs and doubts_base(error.failure):
                    run("base", seed)
                raise
        pair = RunPair(runs["base"], runs["head"])
        if disturbance := pair.base.disturbance or pair.head.disturbance:
            self.disturbances.append(disturbance)
            if len(self.disturbances) <= MOST_REPEATS:
                self._order_to_repeat = order
                return None
        return pair
