"""`[gate]`."""

import re
from dataclasses import field, fields
from typing import Annotated, Literal

from pawlbot.config.rules import REVIEW_RULES, RUFF_SELECTOR, Level, RuleName
from pawlbot.config.section import Loosens, Parsed, Section, key_of
from pawlbot.config.values import Pattern, Percentage


def _parse_limit(value: object) -> object:
    if value is not False and (type(value) is not int or value < 1):
        raise ValueError("should be a whole number from 1 up, or false to turn the limit off")
    return value


def _parse_selector(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(RUFF_SELECTOR, value):
        raise ValueError('should be a ruff rule or prefix, such as "F401" or "B"')
    return value


def _parse_decorator(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(_DECORATOR, value):
        raise ValueError('should be the name of a decorator, without arguments, such as "triton.jit"')
    return value.removeprefix("@")


_DECORATOR = r"@?\w+(\.\w+)*"
LanguageKey = Literal["python", "cpp"]
_LIMIT = Parsed(_parse_limit, {"anyOf": [{"type": "integer", "minimum": 1}, {"const": False}]})
Limit = Annotated[int | Literal[False], _LIMIT, Loosens.RAISED]
LimitOverride = Annotated[int | Literal[False] | None, _LIMIT, Loosens.RAISED]
Selector = Annotated[str, Parsed(_parse_selector, {"type": "string", "pattern": f"^{RUFF_SELECTOR}$"})]
Decorator = Annotated[str, Parsed(_parse_decorator, {"type": "string", "pattern": f"^{_DECORATOR}$"})]


class Limits(Section):
    """The highest value that passes (for the maintainability index, the lowest). `false` turns a limit off."""

    cyclomatic_complexity: Limit = 20
    cognitive_complexity: Limit = 30
    function_lines: Limit = 100
    nested_blocks: Limit = 5
    arguments: Limit = 8
    module_lines: Limit = 1000
    maintainability_index: Annotated[Limit, Loosens.LOWERED] = False
    duplicate_code: Limit = 9  # significant lines in one copy. Copies of fewer than 10 are never found


class LimitOverrides(Section):
    """The limits that differ for some code."""

    cyclomatic_complexity: LimitOverride = None
    cognitive_complexity: LimitOverride = None
    function_lines: LimitOverride = None
    nested_blocks: LimitOverride = None
    arguments: LimitOverride = None
    module_lines: LimitOverride = None
    maintainability_index: Annotated[LimitOverride, Loosens.LOWERED] = None
    duplicate_code: LimitOverride = None


class Override(Section):
    """Limits and rules for the code that matches all of `paths`, `languages` and `decorators`. The last wins."""

    paths: Annotated[tuple[Pattern, ...] | None, Loosens.OVERRIDES] = None  # left out, it is every file
    languages: Annotated[tuple[LanguageKey, ...], Loosens.OVERRIDES] = ()  # left out, it is every language
    # Any of these, on the unit or one around it. `jit` also matches `triton.jit`. Also `__global__` and `__device__`.
    decorators: Annotated[tuple[Decorator, ...], Loosens.OVERRIDES] = ()
    limits: LimitOverrides = field(default_factory=LimitOverrides)
    rules: Annotated[dict[RuleName, Level], Loosens.OVERRIDES] = field(default_factory=dict)  # the gate's, but `policy`

    def __post_init__(self) -> None:
        if self.paths is None and not self.languages and not self.decorators:
            raise ValueError("needs `paths`, `languages` or `decorators`")
        if refused := [rule for rule in self.rules if rule in ("policy", *REVIEW_RULES)]:
            raise ValueError(f"cannot set `{refused[0]}`, which judges a whole change. Set it under `[rules]`")


class GateConfig(Section):
    """What the gate measures, and against which limits. Patterns are written as in `.gitignore`."""

    # The languages whose findings block. Those of any other are notes. "cpp" is C, C++, CUDA and HIP.
    languages: Annotated[tuple[LanguageKey, ...], Loosens.REMOVED] = ("python",)
    exclude: Annotated[tuple[Pattern, ...], Loosens.WIDENED] = ()
    tests: Annotated[tuple[Pattern, ...], Loosens.WIDENED] = ()  # test code beyond the usual names
    judge_tests: Annotated[bool, Loosens.DISABLED] = False  # for size, complexity and duplication too
    # Folders that imports start from, beyond those that Pawl infers.
    source_roots: Annotated[tuple[str, ...], Loosens.REMOVED] = ()
    ruff: Annotated[tuple[Selector, ...], Loosens.SELECTORS] = ()
    # Of a module that is already over `module-lines`.
    module_growth: Annotated[Literal["note", "block"], Loosens.LOWERED] = "note"
    # How far a unit that is already over a limit may exceed its entry in the baseline, with only a note.
    growth: Annotated[Percentage, Loosens.INCREASED] = 0.1
    limits: Limits = field(default_factory=Limits)
    overrides: Annotated[tuple[Override, ...], Loosens.OVERRIDES] = ()


def limits_by_metric(limits: Limits | LimitOverrides) -> dict[str, int]:
    """The limits that are set, by their names in the file. One that is off is zero."""
    values = {key_of(limit.name): getattr(limits, limit.name) for limit in fields(limits)}
    return {metric: int(value) for metric, value in values.items() if value is not None}
