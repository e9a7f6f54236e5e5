"""Both sides' stacks as one tree, cut down to the boxes that a flame graph has room for."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from pawlbot.profiles.model import OVERLAP, Frame, Stack, Timings
from pawlbot.profiles.names import shown
from pawlbot.results.profile import MAX_FLAME_BOXES, MAX_FLAME_DEPTH, FlameBox

_NARROWEST = 0.002  # of the whole


class _Sample(NamedTuple):
    stack: Stack
    base: float
    head: float


def flame_boxes(base: Timings, head: Timings) -> tuple[FlameBox, ...]:
    samples = [
        _Sample(_shortened(stack), base.own.get(stack, 0), head.own.get(stack, 0))
        for stack in sorted(base.own.keys() | head.own.keys())
        if stack != (OVERLAP,)
    ]
    least = _NARROWEST * sum(sample.base + sample.head for sample in samples)
    boxes: dict[Stack, FlameBox] = {}
    widest: list[tuple[float, Stack, list[_Sample]]] = [(0, (), samples)]
    while widest and len(boxes) < MAX_FLAME_BOXES:
        _, path, inside = heappop(widest)
        if path:
            boxes[path] = _box(path, inside)
        for frame, below in _callees(inside, len(path)):
            if (width := sum(sample.base + sample.head for sample in below)) > least:
                heappush(widest, (-width, (*path, frame), below))
    return tuple(boxes[path] for path in sorted(boxes))


def _box(path: Stack, inside: list[_Sample]) -> FlameBox:
    base, head = sum(sample.base for sample in inside), sum(sample.head for sample in inside)
    return FlameBox(name=shown(path[-1].name), depth=len(path) - 1, base=base, head=head)


def _shortened(stack: Stack) -> Stack:
    """Without direct recursion, and if still too deep, without what lies just above the innermost frame."""
    kept = tuple(frame for frame, caller in zip(stack, (None, *stack), strict=False) if frame != caller)
    return kept if len(kept) <= MAX_FLAME_DEPTH else (*kept[: MAX_FLAME_DEPTH - 1], kept[-1])


def _callees(samples: list[_Sample], depth: int) -> Iterator[tuple[Frame, list[_Sample]]]:
    groups = defaultdict(list)
    for sample in samples:
        if len(sample.stack) > depth:
            groups[sample.stack[depth]].append(sample)
    return iter(groups.items())
