"""One unit for each quantity, from the spellings that people and tools write."""

import re

from pawlbot.results.common import Better

_SECONDS = {
    1e-12: "ps picosecond",
    1e-9: "ns nsec nanosecond",
    1e-6: "us µs μs usec microsecond",
    1e-3: "ms msec millisecond",
    1: "s sec second",
    60: "min minute",
    3600: "h hr hour",
}
_BYTES = {
    1: "B byte",
    1e3: "kB KB kilobyte",
    1e6: "MB megabyte",
    1e9: "GB gigabyte",
    1e12: "TB terabyte",
    2**10: "KiB kibibyte",
    2**20: "MiB mebibyte",
    2**30: "GiB gibibyte",
    2**40: "TiB tebibyte",
}
_QUANTITIES: dict[str, dict[float, str]] = {
    "s": _SECONDS,
    "B": _BYTES,
    "FLOP": {1: "flop", 1e6: "mflop", 1e9: "gflop", 1e12: "tflop", 1e15: "pflop"},
    "OP": {1e9: "gop", 1e12: "top"},
    "tokens": {1: "tok token"},
    "requests": {1: "r req request"},
    "queries": {1: "q query queries"},
    "frames": {1: "f frame"},
    "%": {1: "% percent"},
}
_KNOWN = {
    spelling: (unit, factor)
    for unit, table in _QUANTITIES.items()
    for factor, spellings in table.items()
    for spelling in spellings.split()
}
_PER = re.compile(r"/|[ _]per[ _]", re.IGNORECASE)
# TFLOPS, TOPS, GBps and QPS are rates, though they have no `/`.
_IMPLIED_RATE = re.compile(r"([mgtp]?flop|[gt]op)s|([kmgt]i?b|[fqrti])ps", re.IGNORECASE)


def convert(value: float, unit: str) -> tuple[float, str]:
    """The same amount in seconds, bytes or a ratio of them. An unknown unit stays as it is."""
    if rate := _IMPLIED_RATE.fullmatch(unit.strip()):
        unit = f"{rate[1] or rate[2]}/s"
    top, *bottom = _PER.split(unit, maxsplit=1)
    converted, factor = _look_up(top)
    if not bottom:
        return value * factor, converted
    per_unit, per_factor = _look_up(bottom[0])
    return value * factor / per_factor, f"{converted}/{per_unit}"


def _look_up(unit: str) -> tuple[str, float]:
    unit = unit.strip()
    word = unit.lower()  # no symbol of a size is listed in lower case, since case tells a megabit from a megabyte
    return _KNOWN.get(unit) or _KNOWN.get(word) or (len(word) > 3 and _KNOWN.get(word.removesuffix("s"))) or (unit, 1)


def in_unit(value: float, unit: str, wanted: str) -> float | None:
    """The same amount in the `wanted` unit. None if that measures something else."""
    (amount, quantity), (size, wanted_quantity) = convert(value, unit), convert(1, wanted)
    return float(f"{amount / size:.15g}") if quantity == wanted_quantity else None


def has_lost_its_multiple(unit: str) -> bool:
    """Whether `convert` gives this unit for others too, as it gives `s` for `ms`."""
    return unit.partition("/")[0] in ("s", "B", "FLOP", "OP")


def direction_of(unit: str) -> Better | None:
    """A time is better lower, and a rate better higher."""
    top, _, bottom = convert(1, unit)[1].partition("/")
    return "lower" if top == "s" else "higher" if bottom == "s" else None


def is_amount(unit: str) -> bool:
    """Whether this is a time, a size or a rate, none of which can be negative."""
    return bool(direction_of(unit)) or convert(1, unit)[1] == "B"
