"""What the readers of every format share: their types, and one unit for each quantity."""

import re
from collections.abc import Callable, Iterator

from pydantic import BaseModel

from pawlbot.bench.sample import Reading
from pawlbot.errors import PawlError

Readings = Iterator[tuple[str, Reading]]
Reader = Callable[[str], Readings]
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
_FLOATING_POINT_OPERATIONS = {1: "flop", 1e6: "mflop", 1e9: "gflop", 1e12: "tflop", 1e15: "pflop"}
_KNOWN = {
    spelling: (unit, factor)
    for unit, table in (("s", _SECONDS), ("B", _BYTES), ("FLOP", _FLOATING_POINT_OPERATIONS), ("%", {1: "% percent"}))
    for factor, spellings in table.items()
    for spelling in spellings.split()
}


class ResultError(PawlError):
    """A run left no usable result."""


class ResultRecord(BaseModel, defer_build=True, allow_inf_nan=False):
    """The part of a tool's output that Pawl reads. Other fields are dropped."""


def convert(value: float, unit: str) -> tuple[float, str]:
    """The same amount in seconds, bytes or a ratio of them. An unknown unit stays as it is."""
    top, *bottom = re.split(r"/| per ", unit, maxsplit=1)
    converted, factor = _look_up(top)
    if not bottom:
        return value * factor, converted
    per_unit, per_factor = _look_up(bottom[0])
    return value * factor / per_factor, f"{converted}/{per_unit}"


def _look_up(unit: str) -> tuple[str, float]:
    unit = unit.strip()
    # Case tells a megabit from a megabyte, so only spelled-out words are folded.
    word = unit.lower().removesuffix("s") if len(unit) > 3 else unit
    return _KNOWN.get(unit) or _KNOWN.get(word) or (unit, 1)
