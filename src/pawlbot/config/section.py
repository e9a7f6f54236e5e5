"""The building blocks of every configuration section.

Sections are plain dataclasses that pydantic validates, so a repository with no configuration never pays its import.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, dataclass_transform

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d) ?"


def key_of(field_name: str) -> str:
    """How a field is spelled in the configuration file."""
    return field_name.replace("_", "-")


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Section:
    """Subclasses are frozen dataclasses. Raise ValueError in `__post_init__` for a rule that spans keys."""

    __pydantic_config__: ClassVar[Any] = {
        "strict": True,
        "extra": "forbid",
        "allow_inf_nan": False,
        "alias_generator": key_of,
    }

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class Parsed:
    """In `Annotated`: read the value with `parse`, which raises ValueError, and describe it as `json_schema`."""

    def __init__(self, parse: Callable[[Any], Any], json_schema: dict[str, Any]) -> None:
        self.parse = parse
        self.json_schema = json_schema

    def __get_pydantic_core_schema__(self, *_: object) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(self.parse)

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        return dict(self.json_schema)


def parse_duration(value: object) -> float:
    """Seconds, from "90s", "10m", "1h30m" or a number of seconds."""
    seconds = 0.0
    if isinstance(value, int | float) and not isinstance(value, bool):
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


Duration = Annotated[float, Parsed(parse_duration, {"type": ["string", "number"], "format": "time-span"})]
Percentage = Annotated[float, Parsed(parse_percentage, {"type": "string", "pattern": "%$", "format": "percentage"})]
