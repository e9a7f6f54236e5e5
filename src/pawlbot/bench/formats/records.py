"""What the readers of every format share: their types, and how rows get their names."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from pydantic import BaseModel

from pawlbot.bench.sample import Reading
from pawlbot.errors import PawlError
from pawlbot.jsondiff.reading import as_records, parse_stream

Readings = Iterator[tuple[str, Reading]]
Declared = Collection[str]  # the names and patterns under `metrics` and `guards`
Settings = Mapping[str, object]


class ResultError(PawlError):
    """A run left no usable result."""


class ResultRecord(BaseModel, defer_build=True):
    """The part of a tool's output that Pawl reads. Other fields are dropped."""


def json_rows(text: str) -> list[Any]:
    """The rows of a JSON array or of JSON Lines. A single object is one row."""
    try:
        stream = parse_stream(text.encode(), "it")
        if stream.torn:
            raise stream.torn
    except PawlError as error:
        raise ValueError(str(error).removesuffix(".")) from error  # which the caller reports as a wrong format
    [rows] = as_records(stream)
    return rows if isinstance(rows, list) else [rows]


def median_of(repeats: Sequence[float]) -> float:
    """One process's repeats are not independent, so they make one sample. Sorting would hide a NaN among them."""
    return median(repeats) if all(map(math.isfinite, repeats)) else math.nan


def row_name(settings: Settings) -> str:
    """The start of the names of a row's metrics, such as `batch=8 dtype=bf16 `."""
    return "".join(f"{key}={value} " for key, value in settings.items() if isinstance(value, str | int | float))


def named_by_what_differs(rows: Sequence[tuple[Settings, Iterable[tuple[str, Reading]]]]) -> Readings:
    """For tools that repeat dozens of settings in each row. A name has only those that tell the rows apart.

    Each reading's `identity` has them all, so that it still finds its partner when the other side has other rows.
    """
    keys = dict.fromkeys(key for settings, _ in rows for key in settings)
    differing = [key for key in keys if len({str(settings.get(key)) for settings, _ in rows}) > 1]
    for settings, readings in rows:
        short, whole = row_name({key: settings.get(key) for key in differing}), row_name(settings)
        for name, reading in readings:
            yield short + name, reading._replace(identity=whole + name)
