"""Samples and intervals as inline SVG."""

from collections.abc import Sequence
from html import escape

from pawlbot.report.document import printable
from pawlbot.report.measurements import percent_range, quantity
from pawlbot.results.bench import MetricResult

_INTERVAL_WIDTH = 200
_SAMPLES_WIDTH = 340
_LABELS_WIDTH = 120
_HEIGHT = 64
_INSET = 8


def _opening(width: int, height: int, label: str) -> str:
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    return f'<svg {size} role="img" aria-label="{escape(label)}">'


def interval_svg(metric: MetricResult) -> str:
    if metric.change is None or metric.interval is None:
        return ""
    reach = max(2 * metric.margin, 1.1 * min(max(map(abs, metric.interval)), 3 * abs(metric.change) + 0.3)) or 1

    def x(change: float) -> float:
        return round((_INTERVAL_WIDTH + max(-1, min(1, change / reach)) * (_INTERVAL_WIDTH - _INSET)) / 2, 1)

    low, high = metric.interval
    return (
        f"{_opening(_INTERVAL_WIDTH, 28, percent_range(metric.interval))}"
        f'<path class="margin" d="M{x(-metric.margin)} 0H{x(metric.margin)}V28H{x(-metric.margin)}Z"/>'
        f'<path class="axis" d="M{x(0)} 0V28"/><g class="{metric.verdict}">'
        f'<path class="bar" d="M{x(low)} 14H{x(high)}"/><circle cx="{x(metric.change)}" cy="14" r="4.5"/></g></svg>'
    )


def samples_svg(base: Sequence[float], head: Sequence[float], unit: str) -> str:
    """Each sample as a point that shows its value on hover, between the lowest and the highest."""
    if not base and not head:
        return ""
    lowest, highest = min([*base, *head]), max([*base, *head])
    step = min((_SAMPLES_WIDTH - _LABELS_WIDTH) / max(len(base), len(head)), 28)

    def y(value: float) -> float:
        share = (value / 2 - lowest / 2) / (highest / 2 - lowest / 2) if highest > lowest else 0.5
        return round(_HEIGHT - _INSET - share * (_HEIGHT - 2 * _INSET), 1)

    def label(value: float) -> str:
        return escape(printable(quantity(value, unit, like=highest)))

    def points(side: str, values: Sequence[float], radius: float) -> str:
        circles = (
            f'<circle cx="{_LABELS_WIDTH + (index + 0.5) * step:.1f}" cy="{y(value)}" r="{radius}">'
            f"<title>{label(value)}</title></circle>"
            for index, value in enumerate(values)
        )
        return f'<g class="{side}">{"".join(circles)}</g>'

    scale = "".join(
        f'<path class="axis" d="M{_LABELS_WIDTH} {y(value)}H{_SAMPLES_WIDTH}"/>'
        f'<text x="{_LABELS_WIDTH - 6}" y="{y(value) + 4}">{label(value)}</text>'
        for value in dict.fromkeys((lowest, highest))
    )
    opening = _opening(_SAMPLES_WIDTH, _HEIGHT, "Samples")
    return f"{opening}{scale}{points('base', base, 3.5)}{points('head', head, 2.5)}</svg>"
