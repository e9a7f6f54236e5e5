"""The numbers in a line of text."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pawlbot.difftest.probes.number_noise import is_clock
from pawlbot.jsondiff.numbers import ErrorTally, are_measures
from pawlbot.results.ledger_diff import NumberErrors

ChangedLine = tuple[int, str | None, str | None]  # its number at the base, and its text on each side that has it

_NUMBER = r"[-+]?(?:\d{1,300}(?:\.\d*)?(?:e[-+]\d{1,3})?|nan|inf(?:inity)?)"
_WHOLE_NUMBER = re.compile(_NUMBER, re.IGNORECASE | re.ASCII)
_NUMBER_IN_LINE = re.compile(rf"(?<![\w.])({_NUMBER})(?![\w.])", re.IGNORECASE | re.ASCII)
_TIME_UNIT = re.compile(r"[mµun]?s|secs?|seconds?|min|minutes?")
_NEARBY_TOKENS = 4


def number_in(token: str) -> float | None:
    if not _WHOLE_NUMBER.fullmatch(token):
        return None
    with suppress(ValueError):
        return int(token)
    return float(token)


def numbers_in(line: str) -> list[float]:
    return [number for token in _NUMBER_IN_LINE.findall(line) if (number := number_in(token)) is not None]


def without_numbers(line: str) -> str:
    return _NUMBER_IN_LINE.sub("…", line)


def reads_as_time(tokens: Sequence[str], index: int) -> bool:
    """As in `0.5 s` or `elapsed: 0.5`."""
    unit = "".join(tokens[index + 1 : index + 3]).strip()
    nearby = reversed(tokens[max(index - _NEARBY_TOKENS, 0) : index])
    label = next((token for token in nearby if token[0].isalpha()), "")
    return bool(_TIME_UNIT.fullmatch(unit)) or label == "took" or is_clock(label)


def errors_in_lines(pairs: Iterable[ChangedLine]) -> NumberErrors | None:
    """The floats that differ where the words around them don't."""
    tally = ErrorTally()
    for line, base, head in pairs:
        if base and head and without_numbers(base).split() == without_numbers(head).split():
            for before, after in zip(numbers_in(base), numbers_in(head), strict=False):
                if are_measures(before, after) and repr(float(before)) != repr(float(after)):
                    tally.add(before, after, f"line {line}")
    return tally.summary("") if tally.differing else None
