"""What the readers of every format share."""

from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel

from pawlbot.bench.reading import Reading
from pawlbot.errors import PawlError

Readings = Iterator[tuple[str, Reading]]
Reader = Callable[[str], Readings]


class ResultError(PawlError):
    """A run left no usable result."""


class Record(BaseModel, defer_build=True, allow_inf_nan=False):
    """The part of a tool's output that Pawl reads. Other fields are dropped."""


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
