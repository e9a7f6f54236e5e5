"""Spreading work over the machine's cores."""

import gc
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
V = TypeVar("V")

_MOST_WORKERS = 4
_MOST_PENDING = 16  # items that were handed out, and whose results were not yet taken


def map_on_cores(function: Callable[[T], V], items: Iterable[T]) -> Iterator[V]:
    """`map`, in worker processes where that is possible. Workers start no workers themselves."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    rest = iter(items)
    first = list(islice(rest, min(_usable_cores(), _MOST_WORKERS)))
    if len(first) < 2:
        yield from map(function, chain(first, rest))
        return
    context = multiprocessing.get_context("fork" if _can_fork() else "spawn")
    with ProcessPoolExecutor(len(first), context, initializer=_pause_collection) as pool:
        futures = (pool.submit(_work, function, item) for item in chain(first, rest))
        pending = deque(islice(futures, _MOST_PENDING))
        while pending:
            yield pending.popleft().result()
            pending.extend(islice(futures, 1))


@contextmanager
def begun_on_another_core(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Gives a stand-in for `work`, which waits for a forked process that does it meanwhile.

    If that process fails in any way, the stand-in does the work itself, so errors are raised as they would have been.
    """
    import multiprocessing

    if _usable_cores() < 2 or not _can_fork():
        yield work
        return
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_send, args=(work, sender, receiver))

    def outcome() -> T:
        with suppress(EOFError, OSError):
            value: T = receiver.recv()
            return value
        return work()

    with sender:
        process.start()
    try:
        yield outcome
    finally:
        receiver.close()
        process.join()


def _send(work: Callable[[], object], sender: "Connection", receiver: "Connection") -> None:
    _pause_collection()
    receiver.close()  # or sending would never end, once the parent has stopped listening
    with suppress(BaseException):
        sender.send(work())


def _usable_cores() -> int:
    import multiprocessing

    if multiprocessing.parent_process():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _can_fork() -> bool:
    """Forking is quickest, and safe only with one thread. Only Linux also lists those of native libraries."""
    return len(list(Path("/proc/self/task").glob("*"))) == 1


def _pause_collection() -> None:
    gc.disable()
    gc.freeze()  # or collecting would touch, and so copy, the pages that a fork shares


def _work(function: Callable[[T], V], item: T) -> V:
    gc.collect()  # what the last item left
    return function(item)
