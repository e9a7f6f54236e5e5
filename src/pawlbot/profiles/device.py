"""Divides a GPU's time among kernels, copies, communication and waiting, so that the parts add up to the whole.

A kernel counts in full, and the time that kernels share is given back in one row. Copies and communication count only
where nothing hides them.
"""

from math import inf, isfinite

import numpy as np

from pawlbot.profiles.events import Columns, Flags, Floats, Integers
from pawlbot.profiles.host import Host, LaunchCalls, blocks
from pawlbot.profiles.model import IDLE, OVERLAP, Timings

_HIDING_ORDER = ("kernel", "copy", "communication")
_ROUNDING = 1e-3  # of the whole: less overlap than this is the clock's doing


class Gpus:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._launches = host.launches()
        self._levels = np.array([_HIDING_ORDER.index(f.kind) if f.kind in _HIDING_ORDER else -1 for f in host.frames])
        waits = host.waits()
        start, end = _disjoint(waits.start, waits.end, -inf)
        self._waits = {
            host.frames[label]: (start[waits.label == label], end[waits.label == label])
            for label in np.unique(waits.label)
        }

    def timings(self, device: Columns) -> Timings:
        steps, timings = self._host.steps, self._host.steps.timings()
        order, since = self._within_steps(device)
        if not len(order):
            return timings
        for part in blocks(len(order)):
            events = Columns._make(column[order[part]] for column in device)
            self._add_work(timings, events, since)
            busy_from, busy_until = _disjoint(events.start, events.end, since)
            self._add_gaps(timings, np.append(since, busy_until[:-1]), busy_from)
            since = busy_until[-1]
        if isfinite(steps.end) and since < steps.end:
            self._add_gaps(timings, np.array([since]), np.array([steps.end]))
        for frame, (start, _) in self._waits.items():
            timings.calls[frame] = float(np.count_nonzero((steps.start <= start) & (start < steps.end)))
        if -timings.own[(OVERLAP,)] <= _ROUNDING * sum(timings.own.values()):
            del timings.own[(OVERLAP,)]
        return timings

    def _within_steps(self, device: Columns) -> tuple[Integers, float]:
        """The events that the steps launched, in order, and when the GPU was free for them. It lags behind the host."""
        steps, order = self._host.steps, device.start.argsort(kind="stable")
        if not steps.number:
            return order, device.start[order[0]]
        early, late = np.zeros(len(order), bool), np.zeros(len(order), bool)
        for part in blocks(len(order)):
            early[part], late[part] = self._outside_steps(Columns._make(column[part] for column in device))
        return order[~(early | late)[order]], device.end.max(where=early, initial=steps.start)

    def _outside_steps(self, events: Columns) -> tuple[Flags, Flags]:
        """Launched before the steps, and after. Not every launch is recorded, but their numbers rise with time."""
        steps, launches = self._host.steps, self._launches
        index = launches.correlation.searchsorted(events.correlation, side="right") - 1
        numbered = (events.correlation > 0) & (len(launches.time) > 1)
        launched = np.where(numbered, launches.time[index], events.start)
        return launched < steps.start, launched >= steps.end

    def _add_work(self, timings: Timings, events: Columns, since: float) -> None:
        levels, time = self._levels[events.label], np.zeros(len(events.start))
        for level in range(len(_HIDING_ORDER)):
            own, above = levels == level, levels < level
            start, end = _disjoint(events.start[own], events.end[own], since)
            time[own] = end - start - _covered(*_disjoint(events.start[above], events.end[above], since), start, end)
        whole = np.where(levels == 0, events.end - events.start, time.clip(0))
        timings.own[(OVERLAP,)] -= float((whole - time).sum()) * self._host.seconds
        callers = self._launches.caller[_find(self._launches, events.correlation)].astype(np.int64)
        keys, groups, counts = np.unique(callers << 32 | events.label, return_inverse=True, return_counts=True)
        for key, total, count in zip(keys.tolist(), np.bincount(groups, whole).tolist(), counts.tolist(), strict=True):
            frame = self._host.frames[key & 0xFFFFFFFF]
            timings.own[(*self._host.stacks[key >> 32], frame)] += total * self._host.seconds
            timings.calls[frame] += count

    def _add_gaps(self, timings: Timings, start: Floats, end: Floats) -> None:
        """Waiting for a busy GPU costs nothing, so a synchronisation counts only while the GPU is idle."""
        idle = float((end - start).sum())
        for frame, waits in self._waits.items():
            waited = max(0.0, float(_covered(*waits, start, end).sum()))
            timings.own[(frame,)] += waited * self._host.seconds
            idle -= waited
        timings.own[(IDLE,)] += max(0.0, idle) * self._host.seconds


def _find(launches: LaunchCalls, correlation: Integers) -> Integers:
    """Each event's launch, or the first, which stands for none."""
    index = launches.correlation.searchsorted(correlation).clip(max=len(launches.correlation) - 1)
    return np.where(launches.correlation[index] == correlation, index, 0)


def _disjoint(start: Floats, end: Floats, since: float) -> tuple[Floats, Floats]:
    """Spans in order of their start, each cut to what no earlier one covers."""
    reach = np.maximum.accumulate(np.append(since, end))
    return np.maximum(start, reach[:-1]), reach[1:]


def _covered(cover_start: Floats, cover_end: Floats, start: Floats, end: Floats) -> Floats:
    """How much of each span lies under a cover of disjoint ones."""
    if not len(cover_start):
        return np.zeros(len(start))
    edges = np.column_stack((cover_start, cover_end)).ravel()
    so_far = np.append(0, np.cumsum(cover_end - cover_start)).repeat(2)[1:-1]
    return np.asarray(np.interp(end, edges, so_far) - np.interp(start, edges, so_far))
