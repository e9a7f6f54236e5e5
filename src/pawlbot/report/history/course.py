"""One metric's records on one scale, though each was measured against the mark of its day."""

from collections.abc import Sequence
from typing import NamedTuple

from pawlbot.results.history import MetricFigure, Point

_NOT_DRAWN = ("bisected", "allowed", "unaffected")


class CourseStop(NamedTuple):
    """A record. Its figures are changes from the series' first mark."""

    point: Point
    metric: MetricFigure | None
    held: float  # the mark that it was measured against, with what was accepted
    level: float | None = None
    interval: tuple[float, float] | None = None
    held_after: float = 0.0
    is_break: bool = False  # no measurement joins it to the records before


def drawn(points: Sequence[Point]) -> list[Point]:
    return [point for point in points if point.event not in _NOT_DRAWN]


def course_of(points: Sequence[Point], name: str) -> list[CourseStop]:
    """A commit that was measured and then became the mark carries the scale on."""
    ratios: dict[str | None, float] = {None: 1.0}  # of commits, to the first mark. None stands for no new mark
    held = 1.0
    stops: list[CourseStop] = []
    for point in drawn(points):
        metric = next((each for each in point.metrics if each.name == name), None)
        stop = CourseStop(point, metric, held - 1)
        if metric and metric.change is not None:
            held = ratios.setdefault(point.against, held / (metric.ratio or 1)) * metric.ratio
            ratios[point.head] = held * (1 + metric.change) if point.head != point.against else ratios[point.against]
            stop = _measured(point, metric, metric.change, held)
        if point.event == "started":
            ratios, held = dict.fromkeys((None, point.mark), 1.0), 1.0
        elif point.mark:
            held = ratios.get(point.mark, held)
        is_break = point.event == "started" or point.mark not in ratios
        stops.append(stop._replace(held_after=held - 1, is_break=is_break and bool(stops)))
    return stops


def _measured(point: Point, metric: MetricFigure, change: float, held: float) -> CourseStop:
    low, high = (held * (1 + end) - 1 for end in metric.interval or (change, change))
    return CourseStop(point, metric, held - 1, held * (1 + change) - 1, (low, high))
