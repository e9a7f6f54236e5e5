"""The kinds of value that several sections take: durations, percentages, commands, variables and path patterns."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Annotated, TypeGuard

from pawlbot.config.section import Parsed

VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d) ?"


def is_number(value: object) -> TypeGuard[int | float]:
    """Booleans are not numbers here."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def parse_duration(value: object) -> float:
    """Seconds, from "90s", "10m", "1h30m" or a number of seconds."""
    seconds = 0.0
    if is_number(value):
        seconds = float(value)
    elif isinstance(value, str) and re.fullmatch(f"(?:{_DURATION_PART})+", value.strip()):
        seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_DURATION_PART, value))
    if not 0 < seconds < float("inf"):
        raise ValueError('should be a positive duration, such as "90s", "10m" or "1h30m"')
    return seconds


def parse_percentage(value: object) -> float:
    """A fraction, from "3%". A bare number is refused: 0.5 could mean half or half a percent."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?|\.\d+) ?%", value.strip()) if isinstance(value, str) else None
    if not found:
        raise ValueError('should be a percentage in quotes, such as "3%"')
    return float(found[1]) / 100


def written_percentage(fraction: float) -> str:
    """A fraction as the configuration would have it."""
    return f"{fraction * 100:g}%"


def _parse_command(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("should be a shell command, in quotes")
    return value.replace("\r\n", "\n")


def _parse_variable(value: object) -> str:
    if not isinstance(value, str) or not VARIABLE_NAME.fullmatch(value):
        raise ValueError("should be the name of an environment variable")
    return value


def _parse_pattern(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError('should be a pattern as in .gitignore, such as "vendor/**"')
    pattern = value.removeprefix(".") if value.startswith("./") else value  # which git would never match
    matcher((pattern,))  # a bad pattern is a ValueError
    return pattern


@cache
def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Whether a path matches these `.gitignore` patterns, which must be a tuple."""
    if not patterns:
        return lambda _: False

    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


def matching_paths(patterns: Collection[str], paths: Collection[str]) -> list[str]:
    """The paths that `patterns`, written as in .gitignore, select."""
    return list(filter(matcher(tuple(patterns)), paths))


_PATTERN_SCHEMA = {"type": "string", "format": "path-pattern", "examples": ["vendor/**"]}

Duration = Annotated[float, Parsed(parse_duration, {"type": ["string", "number"], "format": "time-span"})]
Percentage = Annotated[float, Parsed(parse_percentage, {"type": "string", "pattern": "%$", "format": "percentage"})]
ShellCommand = Annotated[str, Parsed(_parse_command, {"type": "string", "minLength": 1})]
Variable = Annotated[str, Parsed(_parse_variable, {"type": "string"})]
Pattern = Annotated[str, Parsed(_parse_pattern, _PATTERN_SCHEMA)]
