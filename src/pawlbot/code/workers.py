"""Spreading work over the machine's cores."""

import gc
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
V = TypeVar("V")

_MOST_WORKERS = 4
_MOST_PENDING = 16  # items that were handed out, and whose results were not yet taken


def map_on_cores(function: Callable[[T], V], items: Iterable[T]) -> Iterator[V]:
    """`map`, in worker processes where that is possible. Workers start no workers themselves."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    rest = iter(items)
    first = list(islice(rest, min(cores, _MOST_WORKERS)))
    if len(first) < 2 or multiprocessing.parent_process():
        yield from map(function, chain(first, rest))
        return
    # Forking is quickest, and safe only with one thread. Only Linux also lists those of native libraries.
    can_fork = len(list(Path("/proc/self/task").glob("*"))) == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    with ProcessPoolExecutor(len(first), context, initializer=_pause_collection) as pool:
        futures = (pool.submit(_work, function, item) for item in chain(first, rest))
        pending = deque(islice(futures, _MOST_PENDING))
        while pending:
            yield pending.popleft().result()
            pending.extend(islice(futures, 1))


def _pause_collection() -> None:
    gc.disable()
    gc.freeze()  # or collecting would touch, and so copy, the pages that a fork shares


def _work(function: Callable[[T], V], item: T) -> V:
    gc.collect()  # what the last item left
    return function(item)
