"""Measured numbers, changes and intervals as text."""

from math import floor, log10

_PREFIXES: dict[str, list[tuple[float, str]]] = {
    "s": [(1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1, "s")],
    "B": [(1, "B"), (2**10, "KiB"), (2**20, "MiB"), (2**30, "GiB")],
}
_RATE_PREFIXES = ((1, ""), (1e3, "k"), (1e6, "M"), (1e9, "G"), (1e12, "T"))
_PLOT_REACH = 7  # cells on each side of zero


def number(value: float) -> str:
    """About four significant digits."""
    size = abs(value)
    if size and not 1e-4 <= size < 1e12:
        return f"{value:.3g}".replace("-", "−")
    decimals = 0 if value == int(value) else max(3 - floor(log10(size)), 0)
    return f"{value:,.{decimals}f}".replace("-", "−")


def quantity(value: float | None, unit: str, *, like: float | None = None) -> str:
    """A value in the multiple of its unit that suits `like`, so that two sides read alike."""
    if value is None:
        return "–"
    size = abs(like or value) or 1
    choices = _multiples(unit)
    factor, name = max((choice for choice in choices if choice[0] <= size), default=choices[0])
    return f"{number(value / factor)} {name}".rstrip()


def _multiples(unit: str) -> list[tuple[float, str]]:
    """Bandwidth and arithmetic go in powers of ten, as makers of hardware quote them."""
    top, slash, bottom = unit.partition("/")
    if top in ("FLOP", "OP") or unit == "B/s":
        return [(factor, prefix + unit) for factor, prefix in _RATE_PREFIXES]
    return [(factor, name + slash + bottom) for factor, name in _PREFIXES.get(top, [(1, top)])]


def percent(change: float | None) -> str:
    if change is None:
        return "–"
    if abs(change) >= 1000:
        return "> +99,999%" if change > 0 else "< −99,999%"
    text = f"{change:+,.{0 if abs(change) >= 1 else 1}%}".replace("-", "−")
    return "0.0%" if text[1:] == "0.0%" else text


def percent_range(interval: tuple[float, float] | None) -> str:
    return " to ".join(map(percent, interval)) if interval else "–"


def interval_plot(change: float, interval: tuple[float, float], reach: float) -> str:
    """The estimate and its interval on an axis from -`reach` to `reach`. An arrow marks what runs off it."""

    def cell(value: float) -> int:
        return _PLOT_REACH + round(max(-1, min(1, value / reach)) * _PLOT_REACH)

    cells = [" "] * (2 * _PLOT_REACH + 1)
    low, high = interval
    # Rounding must not carry an interval that excludes zero onto it.
    least, most = (_PLOT_REACH + 1 if low > 0 else 0), (_PLOT_REACH - 1 if high < 0 else 2 * _PLOT_REACH)
    first, point, last = (min(max(cell(value), least), most) for value in (low, change, high))
    cells[first : last + 1] = "━" * len(cells[first : last + 1])
    cells[_PLOT_REACH] = "┿" if low <= 0 <= high else "┊"
    cells[point] = "●"
    return ("◂" if low < -reach else "▕") + "".join(cells) + ("▸" if high > reach else "▏")
