"""PyTorch's profiler, whose Kineto library writes Chrome's trace format."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from pawlbot.profiles.events import Category, Trace

KEY = "traceEvents"
_RANK = re.compile(r'"distributedInfo"\s*:\s*\{[^{}]{0,2000}?"rank"\s*:\s*(\d{1,9})')
# The capitalised ones are from before PyTorch 1.13. Annotations that are mirrored on the GPU's timeline are not work.
_CATEGORIES: dict[str | None, Category] = {
    "kernel": "kernel",
    "Kernel": "kernel",
    "gpu_memcpy": "copy",
    "gpu_memset": "copy",
    "Memcpy": "copy",
    "Memset": "copy",
    "cuda_runtime": "call",
    "cuda_driver": "call",
    "Runtime": "call",
    "cpu_op": "range",
    "user_annotation": "range",
    "Operator": "range",
    "python_function": "python",
}


class KinetoArguments(Struct, gc=False):
    correlation: Any = 0
    device: int | str | None = None


class KinetoEvent(Struct, gc=False):
    ph: str = ""
    cat: str | None = None
    name: str | None = None
    pid: int | str | None = None
    tid: int | str | None = None
    ts: float | None = None
    dur: float | None = None
    args: KinetoArguments | None = None


def rank_in(text: str) -> int | None:
    found = _RANK.search(text)
    return int(found[1]) if found else None


def read_events(events: Iterable[KinetoEvent]) -> Trace:
    trace, absent = Trace(seconds=1e-6), KinetoArguments()
    for event in events:
        category = _CATEGORIES.get(event.cat)
        if not category or event.ph != "X" or event.ts is None or event.dur is None:
            continue
        arguments = event.args or absent
        launch = arguments.correlation if isinstance(arguments.correlation, int) else 0
        lane: object = event.pid, event.tid
        if category in ("kernel", "copy"):
            lane = event.pid if arguments.device is None else arguments.device
        trace.add(category, event.name or "", lane, event.ts, event.dur, launch)
    return trace
