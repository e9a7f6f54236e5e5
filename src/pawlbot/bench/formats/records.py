"""What the readers of every format share."""

from collections.abc import Callable, Iterator

from pydantic import BaseModel

from pawlbot.bench.reading import Reading
from pawlbot.errors import PawlError

Readings = Iterator[tuple[str, Reading]]
Reader = Callable[[str], Readings]


class ResultError(PawlError):
    """A run left no usable result."""


class ResultRecord(BaseModel, defer_build=True, allow_inf_nan=False):
    """The part of a tool's output that Pawl reads. Other fields are dropped."""
