"""Sharing work among a few processes."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

_MOST_WORKERS = 4


def map_on_cores(function: Callable[[Item], Value], items: Sequence[Item], chunk: int = 1) -> Iterator[Value]:
    """`map`, in worker processes where that is possible. Workers collect no cycles, and start no workers themselves."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(items), _MOST_WORKERS)
    if workers < 2 or multiprocessing.parent_process():
        yield from map(function, items)
        return
    # Forking is quickest, and safe only with one thread. Only Linux also lists those of native libraries.
    can_fork = len(list(Path("/proc/self/task").glob("*"))) == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    with ProcessPoolExecutor(workers, context, initializer=gc.disable) as pool:
        yield from pool.map(function, items, chunksize=chunk)
