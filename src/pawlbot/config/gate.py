"""`[gate]`."""

import re
from dataclasses import field, fields
from typing import Annotated, Literal

from pawlbot.config.rules import RUFF_SELECTOR
from pawlbot.config.section import Loosens, Parsed, Section, key_of
from pawlbot.config.values import Pattern


def _parse_limit(value: object) -> object:
    if value is not False and (type(value) is not int or value < 1):
        raise ValueError("should be a whole number from 1 up, or false to turn the limit off")
    return value


def _parse_selector(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(RUFF_SELECTOR, value):
        raise ValueError('should be a ruff rule or prefix, such as "F401" or "B"')
    return value


_LIMIT = Parsed(_parse_limit, {"anyOf": [{"type": "integer", "minimum": 1}, {"const": False}]})
Limit = Annotated[int | Literal[False], _LIMIT, Loosens.RAISED]
LimitOverride = Annotated[int | Literal[False] | None, _LIMIT, Loosens.RAISED]
Selector = Annotated[str, Parsed(_parse_selector, {"type": "string", "pattern": f"^{RUFF_SELECTOR}$"})]


class Limits(Section):
    """The highest value that passes (for the maintainability index, the lowest). `false` turns a limit off."""

    cyclomatic_complexity: Limit = 20
    cognitive_complexity: Limit = 30
    function_lines: Limit = 100
    nested_blocks: Limit = 5
    arguments: Limit = 8
    module_lines: Limit = 1000
    maintainability_index: Annotated[Limit, Loosens.LOWERED] = False


class LimitOverrides(Section):
    """The limits that differ for some paths."""

    cyclomatic_complexity: LimitOverride = None
    cognitive_complexity: LimitOverride = None
    function_lines: LimitOverride = None
    nested_blocks: LimitOverride = None
    arguments: LimitOverride = None
    module_lines: LimitOverride = None
    maintainability_index: Annotated[LimitOverride, Loosens.LOWERED] = None


class Override(Section):
    """Limits for the files that match `paths`. Of several that match, the last wins."""

    paths: Annotated[tuple[Pattern, ...], Loosens.OVERRIDES]
    limits: LimitOverrides


class GateConfig(Section):
    """What the gate measures, and against which limits. Patterns are written as in `.gitignore`."""

    exclude: Annotated[tuple[Pattern, ...], Loosens.WIDENED] = ()
    tests: Annotated[tuple[Pattern, ...], Loosens.WIDENED] = ()  # test code beyond the usual names
    judge_tests: Annotated[bool, Loosens.DISABLED] = False  # for size, complexity and duplication too
    # Folders that imports start from, beyond those that Pawl infers.
    source_roots: Annotated[tuple[str, ...], Loosens.REMOVED] = ()
    ruff: Annotated[tuple[Selector, ...], Loosens.SELECTORS] = ()
    # Of a module that is already over `module-lines`.
    module_growth: Annotated[Literal["note", "block"], Loosens.LOWERED] = "note"
    limits: Limits = field(default_factory=Limits)
    overrides: Annotated[tuple[Override, ...], Loosens.OVERRIDES] = ()


def limits_by_metric(limits: Limits | LimitOverrides) -> dict[str, int]:
    """The limits that are set, by their names in the file. One that is off is zero."""
    values = {key_of(limit.name): getattr(limits, limit.name) for limit in fields(limits)}
    return {metric: int(value) for metric, value in values.items() if value is not None}
