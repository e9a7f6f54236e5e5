"""What a trace's threads did: its steps, each operator's own time, and who launched each kernel."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from pawlbot.profiles.events import STEP_MARKS, Columns, Floats, Integers, Trace
from pawlbot.profiles.model import Stack, Timings

BLOCK = 2**17  # events handled at once, which bounds the memory beyond the columns
_MOST_STACKS = 200_000
_DEEPEST = 200
_STUB_OF_A_STEP = 0.1


class Steps(NamedTuple):
    """How many steps the trace marks, and when the first began and the last ended."""

    number: int = 0
    start: float = -inf
    end: float = inf

    def timings(self) -> Timings:
        return Timings(per="step", count=self.number) if self.number else Timings()


class LaunchCalls(NamedTuple):
    """Sorted by correlation."""

    correlation: Integers
    time: Floats
    caller: Integers  # an index into the host's stacks


class Host:
    def __init__(self, trace: Trace) -> None:
        self.frames = list(trace.labels)
        self.seconds = trace.seconds
        threads = [lane.columns() for lane in trace.threads.values()]
        # A thread that never enters the framework is parked, and would seem to slow down with everything else.
        is_python = np.array([frame.kind == "function" for frame in self.frames])
        self.threads = [thread for thread in threads if not is_python[thread.label].all()] or threads
        self.steps = _steps(trace, self.threads)
        self.stacks: list[Stack] = [()]
        self._parents = [0]
        self._children: dict[tuple[int, int], int] = {}
        self._nodes = [self._nest(thread) for thread in self.threads]

    def timings(self) -> Timings:
        total, calls = np.zeros(len(self.stacks)), np.zeros(len(self.stacks))
        for thread, nodes in zip(self.threads, self._nodes, strict=True):
            for part in blocks(len(nodes)):
                start, end = (
                    times[part].clip(self.steps.start, self.steps.end) for times in (thread.start, thread.end)
                )
                total += np.bincount(nodes[part], end - start, len(total))
                calls += np.bincount(nodes[part], (start == thread.start[part]) & (start < self.steps.end), len(total))
        own = (total - np.bincount(self._parents, total, len(total))).clip(0) * self.seconds
        timings = self.steps.timings()
        for node in np.flatnonzero(total + calls):
            timings.own[self.stacks[node]] += float(own[node])
            timings.calls[self.stacks[node][-1]] += float(calls[node])
        return timings

    def launches(self) -> LaunchCalls:
        # The first stands for all that were made before the trace began.
        correlation: list[Integers] = [np.zeros(1, np.uint32)]
        time, caller = [np.full(1, -inf)], [np.zeros(1, np.int32)]
        parents = np.array(self._parents, np.int32)
        for thread, nodes in zip(self.threads, self._nodes, strict=True):
            chosen = thread.correlation > 0
            correlation.append(thread.correlation[chosen])
            time.append(thread.start[chosen])
            caller.append(parents[nodes[chosen]])
        order = np.concatenate(correlation).argsort(kind="stable")
        return LaunchCalls(
            np.concatenate(correlation)[order], np.concatenate(time)[order], np.concatenate(caller)[order]
        )

    def waits(self) -> Columns:
        """The calls in which a thread waited for a GPU, by their start."""
        blocking = np.array([frame.kind == "synchronisation" for frame in self.frames])
        parts = [[column[blocking[thread.label]] for column in thread] for thread in self.threads]
        if not parts:
            return Columns(np.zeros(0), np.zeros(0), np.zeros(0, int), np.zeros(0, int))
        waits = Columns(*map(np.concatenate, zip(*parts, strict=True)))
        order = waits.start.argsort()
        return Columns._make(column[order] for column in waits)

    def _nest(self, thread: Columns) -> Integers:
        """Each event's stack. An event is inside another if its middle is, since rounding blurs the ends."""
        order = np.lexsort((-thread.end, thread.start))
        nodes = np.zeros(len(order), np.int32)
        open_ends, open_nodes = [inf], [0]
        for part in blocks(len(order)):
            chosen, found = order[part], []
            for start, end, label in zip(*(column[chosen].tolist() for column in thread[:3]), strict=True):
                while open_ends[-1] <= (start + end) / 2:
                    del open_ends[-1], open_nodes[-1]
                node = self._children.get((open_nodes[-1], label)) or self._new_node(open_nodes[-1], label)
                open_ends.append(end)
                open_nodes.append(node)
                found.append(node)
            nodes[chosen] = found
        return nodes

    def _new_node(self, parent: int, label: int) -> int:
        if parent and len(self.stacks) > _MOST_STACKS:
            return parent
        self._children[parent, label] = len(self.stacks)
        self.stacks.append((*self.stacks[parent][-_DEEPEST:], self.frames[label]))
        self._parents.append(parent)
        return len(self.stacks) - 1


def blocks(length: int) -> Iterator[slice]:
    return (slice(first, first + BLOCK) for first in range(0, length, BLOCK))


def _steps(trace: Trace, threads: list[Columns]) -> Steps:
    label = next((trace.labels[mark] for mark in STEP_MARKS if mark in trace.labels), None)
    if label is None:
        return Steps()
    thread = max(threads, key=lambda thread: np.count_nonzero(thread.label == label))
    chosen = thread.label == label
    spans: list[tuple[float, float]] = []
    for start, end in sorted(zip(thread.start[chosen].tolist(), thread.end[chosen].tolist(), strict=True)):
        if not spans or (start + end) / 2 >= spans[-1][1]:
            spans.append((start, end))
    # PyTorch opens one more step after the loop's last, and closes it at once.
    lengths = [end - start for start, end in spans]
    if lengths[-1] < _STUB_OF_A_STEP * np.median(lengths):
        spans.pop()
    return Steps(len(spans), spans[0][0], spans[-1][1])
