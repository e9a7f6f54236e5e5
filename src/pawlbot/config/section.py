"""The building blocks of every configuration section.

Sections are plain dataclasses that pydantic validates, so a repository with no configuration never pays its import.
The string under each key describes it in the schema and the reference. Python compiles it away, so it costs nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, dataclass_transform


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


class Loosens(Enum):
    """In `Annotated`, on every key but a plain table: which edits loosen policy, and so are `policy` findings."""

    NEVER = "nothing"
    RAISED = "raising or lifting it"
    INCREASED = "raising it"  # for a key where zero is the strictest value, and not "no limit"
    SPENDS = "raising or lifting it, which spends more"
    LOWERED = "lowering it"
    ENABLED = "turning it on"
    DISABLED = "turning it off"
    ADDED = "adding an item"
    GRANTED = "adding an item, even in a new table"
    REMOVED = "removing an item"
    CHANGED = "any edit"
    REPLACED = "any edit, once it is set"
    WIDENED = "matching more files"
    NARROWED = "matching fewer files, where an empty list matches all"
    # Each of these serves one key. `gate/rules/loosening.py` has all the comparisons.
    LEVELS = "a softer level"
    SELECTORS = "selecting fewer rules"
    OVERRIDES = "a looser limit or rule for any code"
    METRICS = "dropping a primary metric"
    GUARDS = "dropping a guard"
    DIRECTION = 'any edit, except to `"equal"`'
    CEILING = "raising or dropping it"
    FLOOR = "lowering or dropping it"
    CACHED = "matching fewer files, once it is set"
    TOLERANCE = "raising it, or changing its unit"
    ROUNDS = "dropping a round, or a new one that no old one's budget covers"
    BRANCHES = "matching more branches"
    RUNNER = "other labels"
    RUNNERS = "other runners, even in a new table"
    HARNESS = "leaving a file out of the harness"
    CELLS = "dropping an axis or a value"

    def __get_pydantic_json_schema__(self, schema: Any, describe: Any) -> dict[str, Any]:
        return {**describe(schema), "x-loosened-by": self.value}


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
