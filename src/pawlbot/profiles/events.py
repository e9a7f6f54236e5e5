"""One process's timed events, in columns of 24 bytes an event. Every GPU trace is read into this."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pawlbot.errors import PawlError
from pawlbot.profiles import names
from pawlbot.profiles.model import Frame

MAX_EVENTS = 50_000_000
MAX_FRAMES = 200_000

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.integer]
Category = Literal["kernel", "copy", "call", "range", "python"]

_FRAME_OF: dict[Category, Callable[[str], Frame]] = {
    "kernel": names.kernel_frame,
    "copy": names.copy_frame,
    "call": names.call_frame,
    "range": names.range_frame,
    "python": names.traced_function_frame,
}
# The ranges that mark a step, the most trusted first: PyTorch's, vLLM's, then SGLang's and a program's own.
STEP_MARKS = {
    Frame("operator", "ProfilerStep"): re.compile(r"ProfilerStep#\d+"),
    Frame("operator", "execute"): re.compile(r"execute_(\d+_)?context_\d"),
    Frame("operator", "step"): re.compile(r"(step|iter|iteration)([ _#:=-]*\d+|\[.*\])?$", re.IGNORECASE),
}


class Columns(NamedTuple):
    start: Floats
    end: Floats
    label: Integers  # an index into the trace's frames
    correlation: Integers  # what a launch shares with its kernels, or 0


class Lane:
    """The events of one thread, or of all of a GPU's streams."""

    def __init__(self) -> None:
        self.start, self.end, self.label, self.correlation = array("d"), array("d"), array("i"), array("I")

    def columns(self) -> Columns:
        return Columns(*map(np.asarray, (self.start, self.end, self.label, self.correlation)))


class Trace:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds  # in one unit of its times
        self.rank: int | None = None
        self.notes: list[str] = []
        self.threads: defaultdict[Hashable, Lane] = defaultdict(Lane)
        self.devices: defaultdict[Hashable, Lane] = defaultdict(Lane)
        self.labels: dict[Frame, int] = {}
        self._label = lru_cache(maxsize=2**15)(self._new_label)
        self._hide_secrets = names.secret_hider()
        self._origin: float | None = None
        self._events = 0

    def add(self, category: Category, name: str, lane: Hashable, start: float, length: float, launch: int = 0) -> None:
        """`lane` names the GPU of a kernel or copy, and otherwise the thread. Events that never ended are left out."""
        if not (0 <= length < 1e18 and -1e20 < start < 1e20):
            return
        if self._origin is None:
            self._origin = start
        self._events += 1
        if self._events > MAX_EVENTS:
            raise PawlError(f"it has more than {MAX_EVENTS:,} events. Trace fewer steps")
        start -= self._origin  # before adding the length, which a time since 1970 would round
        events = (self.devices if category in ("kernel", "copy") else self.threads)[lane]
        events.start.append(start)
        events.end.append(start + length)
        events.label.append(self._label(category, name))
        events.correlation.append(launch & 0xFFFFFFFF)

    def _new_label(self, category: Category, name: str) -> int:
        steps = (frame for frame, mark in STEP_MARKS.items() if category == "range" and mark.match(name))
        frame = next(steps, None) or _FRAME_OF[category](self._hide_secrets(name) or "(unnamed)")
        if len(self.labels) > MAX_FRAMES:
            raise PawlError(f"it has more than {MAX_FRAMES:,} distinct names")
        return self.labels.setdefault(frame, len(self.labels))
