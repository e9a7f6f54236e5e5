"""When two numbers count as the same, and how far apart they are when they don't."""

from dataclasses import dataclass
from math import inf, isfinite
from sys import float_info
from typing import Any, NamedTuple

from pawlbot.results.ledger_diff import LargestError, NumberErrors


@dataclass(frozen=True)
class Closeness:
    """The head may be `atol + rtol × |base|` from the base. Two integers, such as ids or counts, must be equal."""

    rtol: float = 0.0
    atol: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.rtol or self.atol)

    def allowance(self, base: Any) -> Any:
        """For a number, or for each in an array."""
        return self.atol + self.rtol * abs(base)

    def accepts(self, base: Any, head: Any) -> bool:
        """Whether two values are finite numbers, not both integers, and close enough."""
        if not are_measures(base, head):
            return False
        return is_finite(base) and is_finite(head) and bool(abs(head - base) <= self.allowance(base))


EXACT = Closeness()


def is_number(value: Any) -> bool:
    return type(value) is float or type(value) is int


def is_finite(value: Any) -> bool:
    """Unlike `math.isfinite`, this takes any value, and an integer too large for a float."""
    return is_number(value) and abs(value) <= float_info.max


def are_measures(base: Any, head: Any) -> bool:
    return (type(base) is float and is_number(head)) or (type(head) is float and type(base) is int)


def jitter_margin(samples: int) -> float:
    """How many times the largest jitter seen is still jitter. A single sample may have been very small by chance."""
    return 4 + 96 / samples**2


class _Largest(NamedTuple):
    size: float
    place: object


class ErrorTally:
    """Adds up the numbers that differ in one field. A place is spelled, by `str`, only if it is reported."""

    def __init__(self) -> None:
        self.differing = 0
        self.not_finite = 0
        self._absolute = self._relative = _Largest(-1.0, "")

    def add(self, base: float, head: float, place: object) -> None:
        self.differing += 1
        if not (is_finite(base) and is_finite(head)):
            self.not_finite += 1
            return
        error = abs(float(head) - base)
        if error > self._absolute.size:
            self._absolute = _Largest(error, place)
        if (relative := error / abs(base) if base else -inf) > self._relative.size:
            self._relative = _Largest(relative, place)

    def summary(self, field: str) -> NumberErrors:
        return NumberErrors(
            field=field,
            differing=self.differing,
            not_finite=self.not_finite,
            absolute=largest_error(*self._absolute),
            relative=largest_error(*self._relative),
        )


def largest_error(size: float, place: object) -> LargestError | None:
    """None for a negative size, which stands for no error of this kind."""
    if size < 0:
        return None
    return LargestError(size=size if isfinite(size) else float_info.max, at=str(place))
