"""Trends as inline SVG. Positions across are percentages, so a plot takes any width and its text keeps its size."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from math import ceil, floor, log10
from typing import NamedTuple

from pawlbot.report.history.course import CourseStop
from pawlbot.report.history.wording import day
from pawlbot.report.page import html_text
from pawlbot.results.debt import BaselineVersion

_HEIGHT = 150
_SPARK_HEIGHT = 28
_INSET = 6
_LEAST_REACH = 0.04  # so that a steady benchmark looks steady
_LARGEST_CHANGE = 1e6
_DENSE = 60  # records, past which their dots are drawn smaller


class Hint(NamedTuple):
    """What a place on a plot shows on hover, and where it leads."""

    text: str
    url: str | None


class _Axis(NamedTuple):
    lowest: float
    highest: float
    height: int

    def y(self, value: float) -> float:
        share = (min(max(value, self.lowest), self.highest) - self.lowest) / (self.highest - self.lowest)
        return round(self.height - _INSET - share * (self.height - 2 * _INSET), 1)

    def grid(self, label: Callable[[float], str], least_step: float) -> Iterator[str]:
        rough = (self.highest - self.lowest) / 4
        power = 10 ** floor(log10(rough))
        step = max(next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough), least_step)
        for value in (index * step for index in range(ceil(self.lowest / step), floor(self.highest / step) + 1)):
            y = self.y(value)
            yield f'<line class="grid" x2="100%" y1="{y}" y2="{y}"/><text x="-8" y="{y + 4:.0f}">{label(value)}</text>'


def course_svg(
    stops: Sequence[CourseStop], hints: Sequence[Hint], flags: Sequence[tuple[int, Hint]], label: str
) -> str:
    """Each record with its interval, about the line of the mark. `flags` are causes, by the index of their record."""
    axis, places = _axis_for(stops, _HEIGHT), _evenly(len(stops))
    breaks = "".join(f"M{x} 0V{_HEIGHT}" for x, stop in zip(places, stops, strict=True) if stop.is_break)
    shapes = [f'<path class="break" d="{breaks}"/>', _mark_line(stops, places, axis), *_dots(stops, places, axis)]
    moves = (
        f'<text class="moved" x="{x}%" y="{axis.y(stop.held_after) + 4:.0f}">◆</text>'
        for x, stop in zip(places, stops, strict=True)
        if stop.point.mark
    )
    parts = [
        *axis.grid(lambda value: f"{value:+,.0%}".replace("-", "−") if value else "0", 0.01),
        _stretched(shapes, _HEIGHT),
        *moves,
        *_targets(places, hints),
        *(_linked(f'<text class="cause" x="{places[index]}%" y="-1">▼</text>', hint) for index, hint in flags),
        *_days(stops[0].point.time, stops[-1].point.time),
    ]
    return _plot(parts, label, "dense" if len(stops) > _DENSE else "")


def course_spark(stops: Sequence[CourseStop]) -> str:
    axis, places = _axis_for(stops, _SPARK_HEIGHT), _evenly(len(stops))
    line = " ".join(
        f"{x},{axis.y(stop.level)}" for x, stop in zip(places, stops, strict=True) if stop.level is not None
    )
    return _spark([_mark_line(stops, places, axis), f'<polyline class="trend" points="{line}"/>'])


def debt_svg(versions: Sequence[BaselineVersion], hints: Sequence[Hint]) -> str:
    entries, places = [each.entries for each in versions], places_in_time(versions)
    axis = _Axis(0, max(*entries, 1) * 1.05, _HEIGHT)
    formats = zip(places[1:], pairwise(each.format for each in versions), strict=True)
    breaks = "".join(f"M{x} 0V{_HEIGHT}" for x, (before, after) in formats if after > before)
    parts = [
        *axis.grid(lambda value: f"{value:,.0f}", 1),
        _stretched([*_stairs(entries, places, axis), f'<path class="break" d="{breaks}"/>'], _HEIGHT),
        *_targets(places, hints),
        *_days(versions[0].time, versions[-1].time),
    ]
    return _plot(parts, "Entries in the baseline over time", "")


def debt_spark(entries: Sequence[int], places: Sequence[float]) -> str:
    return _spark(_stairs(entries, places, _Axis(0, max(*entries, 1), _SPARK_HEIGHT + _INSET)))


def places_in_time(versions: Sequence[BaselineVersion]) -> list[float]:
    """A commit's date may be before its parent's. The last version gets some room, so that it shows."""
    times = list(accumulate((each.time for each in versions), max))
    if times[0] == times[-1]:
        return [round(100 * index / len(times), 1) for index in range(len(times))]
    return [round(98 * (time - times[0]) / (times[-1] - times[0]), 1) for time in times]


def _axis_for(stops: Sequence[CourseStop], height: int) -> _Axis:
    """One hopeless interval must not flatten the rest, so intervals widen the axis only so far."""
    values = [value for stop in stops for value in (stop.level, stop.held_after) if value is not None]
    values = [min(max(value, -_LARGEST_CHANGE), _LARGEST_CHANGE) for value in values]
    room = max(max(values) - min(values), 2 * _LEAST_REACH) / 2
    ends = [end for stop in stops for end in stop.interval or ()]
    lowest = min([*values, *(max(end, min(values) - room) for end in ends)])
    highest = max([*values, *(min(end, max(values) + room) for end in ends)])
    spare = max(_LEAST_REACH - (highest - lowest) / 2, 0)
    return _Axis(lowest - spare, highest + spare, height)


def _evenly(count: int) -> list[float]:
    return [round(100 * (index + 0.5) / count, 2) for index in range(count)]


def _mark_line(stops: Sequence[CourseStop], places: Sequence[float], axis: _Axis) -> str:
    levels = [*(stop.held for stop in stops[1:]), stops[-1].held_after]
    return f'<path class="held" d="{_steps(levels, places, axis)}"/>'


def _steps(levels: Sequence[float], places: Sequence[float], axis: _Axis) -> str:
    heights = [axis.y(level) for level in levels]
    turns = (
        f"H{x}V{after}" for x, (before, after) in zip(places[1:], pairwise(heights), strict=True) if after != before
    )
    return f"M{places[0]} {heights[0]}{''.join(turns)}H100"


def _stairs(entries: Sequence[int], places: Sequence[float], axis: _Axis) -> list[str]:
    line = _steps(entries, places, axis)
    return [f'<path class="area" d="{line}V{axis.y(0)}H{places[0]}Z"/><path class="trend" d="{line}"/>']


def _dots(stops: Sequence[CourseStop], places: Sequence[float], axis: _Axis) -> Iterator[str]:
    """A dot is a line of no length with round ends, which stays round however the plot is stretched."""
    bars: dict[str, str] = defaultdict(str)
    dots: dict[str, str] = defaultdict(str)
    for x, stop in zip(places, stops, strict=True):
        if stop.metric and stop.level is not None and stop.interval:
            low, high = map(axis.y, stop.interval)
            bars[stop.metric.verdict] += f"M{x} {low}V{high}"
            dots[stop.metric.verdict] += f"M{x} {axis.y(stop.level)}h0"
        elif stop.point.event == "checked" and stop.point.outcome not in ("same", "better"):
            bars["unmeasured"] += f"M{x} {axis.height - 10}V{axis.height}"
    for kind, path in bars.items():
        yield f'<g class="{kind}"><path class="whisker" d="{path}"/><path class="dot" d="{dots[kind]}"/></g>'


def _targets(places: Sequence[float], hints: Sequence[Hint]) -> Iterator[str]:
    edges = [0, *((left + right) / 2 for left, right in pairwise(places)), 100]
    for (left, right), hint in zip(pairwise(edges), hints, strict=True):
        yield _linked(f'<rect x="{left:.1f}%" width="{right - left:.2f}%" height="100%"/>', hint)


def _linked(shape: str, hint: Hint) -> str:
    address = f' href="{html_text(hint.url)}" tabindex="-1"' if hint.url else ""
    return f"<a{address}><title>{html_text(hint.text)}</title>{shape}</a>"


def _days(first: int, last: int) -> Iterator[str]:
    yield f'<text class="first" y="{_HEIGHT + 14}">{day(first)}</text>'
    if day(last) != day(first):
        yield f'<text x="100%" y="{_HEIGHT + 14}">{day(last)}</text>'


def _stretched(shapes: Sequence[str], height: int) -> str:
    return f'<svg viewBox="0 0 100 {height}" preserveAspectRatio="none">{"".join(shapes)}</svg>'


def _plot(parts: Sequence[str], label: str, style: str) -> str:
    size = f'width="100%" height="{_HEIGHT}"'
    return (
        f'<div class="plot {style}"><svg {size} role="img" aria-label="{html_text(label)}">{"".join(parts)}</svg></div>'
    )


def _spark(shapes: Sequence[str]) -> str:
    box = f'viewBox="0 0 100 {_SPARK_HEIGHT}" preserveAspectRatio="none"'
    return f'<svg class="spark" {box} aria-hidden="true">{"".join(shapes)}</svg>'
