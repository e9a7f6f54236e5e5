"""Dividing elapsed time among the threads of all of a command's processes.

Adding every thread's time up would blame the bystanders: when a worker takes longer, so does each thread that waits.
So each moment is counted once. It goes to the threads that are running. When none is, it goes to one that waits: a
sleep or a blocking call before a wait for another thread, process or socket, then any thread before a daemon, then the
latest to begin. A daemon's endless loop, such as a heartbeat, sleeps for as long as the program takes, so its sleep
counts only in place of a thread of that process that waits on a queue or a future. Time spent queueing for a CPU is the
machine's doing, and goes to no one.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pawlbot.profiles.sampling.records import STDLIB, SampledStack, ThreadState, Tick

# A server is left alone for this long before its load. Where it then spends the second half is where it idles.
QUIET_MICROSECONDS = 100_000
_LEAST_LOAD = 0.1
# Whoever starts a thread or a process may be seen waiting for it only a little later, and is not the latest for that.
_HEAD_START = 30_000
_QUEUES = (f"{STDLIB}queue.py", f"{STDLIB}concurrent/")
_HANDING_OVER = _QUEUES + tuple(
    STDLIB + module
    for module in ("threading.py", "selectors.py", "socket.py", "ssl.py", "subprocess.py", "multiprocessing/")
)


class LoadWindow(NamedTuple):
    """When a server's client ran, in microseconds."""

    start: int
    end: int


@dataclass
class Spent:
    microseconds: defaultdict[SampledStack, float] = field(default_factory=lambda: defaultdict(float))
    samples: int = 0  # how many moments it was divided in


class _Wait(NamedTuple):
    """The greatest is the one that holds the program up."""

    of_its_own_accord: bool
    in_the_foreground: bool
    since: int


def _hands_over(thread: str, stack: SampledStack) -> bool:
    if thread.startswith("task"):
        return (stack[-1].name, stack[-1].path) != ("sleep", f"{STDLIB}asyncio/tasks.py")
    return stack[-1].path.startswith(_HANDING_OVER)


class _Threads:
    """What each thread is doing at one moment."""

    def __init__(self, *, serving: bool) -> None:
        self._serving = serving
        self._states: dict[str, ThreadState] = {}
        self._running: dict[str, ThreadState] = {}
        self._waits: dict[str, _Wait] = {}
        self._births: dict[str, int] = {}
        self._first_waits: dict[tuple[str, SampledStack], int] = {}
        self._idle_places: set[tuple[SampledStack, int]] = set()

    def update(self, tick: Tick) -> None:
        for thread, state in tick.changes.items():
            for known in (self._states, self._running, self._waits):
                known.pop(thread, None)
            if state is None or not state.stack:
                continue
            self._states[thread] = state
            born = self._births.setdefault(thread, tick.time)
            hands_over = _hands_over(thread, state.stack)
            if self._is_idle(state, hands_over=hands_over):
                continue
            if state.load >= _LEAST_LOAD and not hands_over:
                self._running[thread] = state
            else:
                # A thread that wakes only to look and sleep again is still in the same wait.
                since = self._first_waits.setdefault((thread, state.stack), max(tick.time, born + _HEAD_START))
                self._waits[thread] = _Wait(not hands_over, not thread.startswith("daemon"), since)

    def note_as_idle(self) -> None:
        self._idle_places.update((state.stack, state.position) for state in self._states.values())
        self._running.clear()
        self._waits.clear()

    def shares(self) -> list[tuple[SampledStack, float]]:
        if self._running:
            running = self._running.values()
            scale = min(sum(state.presence for state in running), 1) / sum(state.load for state in running)
            return [(state.stack, state.load * scale) for state in running]
        waiting = self._holding_up()
        return [(waiting.stack, waiting.presence)] if waiting else []

    def _holding_up(self) -> ThreadState | None:
        ranked = sorted(self._waits, key=self._waits.__getitem__, reverse=True)
        first = next((thread for thread in ranked if not self._states[thread].endless), None)
        if first and any(function.path.startswith(_QUEUES) for function in self._states[first].stack[-2:]):
            # It may be waiting for such a loop, as training does for the thread that loads its batches.
            siblings = (thread for thread in ranked if thread.partition(" ")[2] == first.partition(" ")[2])
            first = next((thread for thread in siblings if self._waits[thread].of_its_own_accord), first)
        return self._states[first] if first else None

    def _is_idle(self, state: ThreadState, *, hands_over: bool) -> bool:
        if not self._serving:
            return False
        awaits_request = hands_over and not any(function.is_the_projects for function in state.stack)
        return awaits_request or (state.stack, state.position) in self._idle_places


def divide_time(ticks: Iterable[Tick], windows: Sequence[LoadWindow] | None = None) -> Spent:
    """`ticks` are in order of time. A server has `windows`, and only its work inside them counts."""
    spent, threads, previous = Spent(), _Threads(serving=windows is not None), 0
    for tick in ticks:
        if windows and _overlap(previous, tick.time, map(_quiet_before, windows)):
            threads.note_as_idle()
        elapsed = tick.time - previous if windows is None else _overlap(previous, tick.time, windows)
        if elapsed and (shares := threads.shares()):
            spent.samples += 1
            for stack, share in shares:
                spent.microseconds[stack] += share * elapsed
        threads.update(tick)
        previous = tick.time
    return spent


def _quiet_before(window: LoadWindow) -> tuple[int, int]:
    return window.start - QUIET_MICROSECONDS // 2, window.start - QUIET_MICROSECONDS // 10


def _overlap(start: int, end: int, spans: Iterable[tuple[int, int]]) -> int:
    return sum(max(min(end, last) - max(start, first), 0) for first, last in spans)
