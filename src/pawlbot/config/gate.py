"""`[gate]`."""

import re
from dataclasses import field, fields
from typing import Annotated, Literal

from pawlbot.config.section import Parsed, Section, key_of
from pawlbot.config.values import Pattern


def _parse_limit(value: object) -> object:
    if value is not False and (type(value) is not int or value < 1):
        raise ValueError("should be a whole number from 1 up, or false to turn the limit off")
    return value


def _parse_selector(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch("[A-Z]+[0-9]*", value):
        raise ValueError('should be a ruff rule or prefix, such as "F401" or "B"')
    return value


_LIMIT = Parsed(_parse_limit, {"anyOf": [{"type": "integer", "minimum": 1}, {"const": False}]})
Limit = Annotated[int | Literal[False], _LIMIT]
LimitOverride = Annotated[int | Literal[False] | None, _LIMIT]
Selector = Annotated[str, Parsed(_parse_selector, {"type": "string", "pattern": "^[A-Z]+[0-9]*$"})]


class Limits(Section):
    """The highest value that passes (for the maintainability index, the lowest). `false` turns a limit off."""

    cyclomatic_complexity: Limit = 20
    cognitive_complexity: Limit = 30
    function_lines: Limit = 100
    nested_blocks: Limit = 5
    arguments: Limit = 8
    module_lines: Limit = 1000
    maintainability_index: Limit = False


class LimitOverrides(Section):
    """The limits that differ for some paths."""

    cyclomatic_complexity: LimitOverride = None
    cognitive_complexity: LimitOverride = None
    function_lines: LimitOverride = None
    nested_blocks: LimitOverride = None
    arguments: LimitOverride = None
    module_lines: LimitOverride = None
    maintainability_index: LimitOverride = None


class Override(Section):
    """Limits for the files that match `paths`. Of several that match, the last wins."""

    paths: tuple[Pattern, ...]
    limits: LimitOverrides


class GateConfig(Section):
    """What the gate measures, and against which limits. Patterns are written as in `.gitignore`."""

    exclude: tuple[Pattern, ...] = ()
    tests: tuple[Pattern, ...] = ()  # test code beyond the usual names
    judge_tests: bool = False  # for size, complexity and duplication too
    source_roots: tuple[str, ...] = ()  # folders that imports start from, beyond those that Pawl infers
    ruff: tuple[Selector, ...] = ()
    module_growth: Literal["note", "block"] = "note"  # of a module that is already over `module-lines`
    limits: Limits = field(default_factory=Limits)
    overrides: tuple[Override, ...] = ()


def limits_by_metric(limits: Limits | LimitOverrides) -> dict[str, int]:
    """The limits that are set, by their names in the file. One that is off is zero."""
    values = {key_of(limit.name): getattr(limits, limit.name) for limit in fields(limits)}
    return {metric: int(value) for metric, value in values.items() if value is not None}
