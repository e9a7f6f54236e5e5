"""`[gate]`."""

import re
from dataclasses import field, fields
from typing import Annotated, ClassVar, Literal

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
    """The paths through a function, closure or method. For Python this is radon's score, and `except*` counts like
    `except`."""
    cognitive_complexity: Limit = 30
    """How hard a Python function is to follow, by complexipy's score. A closure counts towards the function around
    it."""
    function_lines: Limit = 100
    """A function's lines, without blank lines, comments and docstrings."""
    nested_blocks: Limit = 5
    """The depth of `if`, `for`, `while`, `try`, `with` and `match`. An `elif` is not deeper."""
    arguments: Limit = 8
    """Named parameters that can be passed by position, without `self` and `cls`. Kernels and the functions that launch
    them are not counted."""
    module_lines: Limit = 1000
    """All the lines of a file. Crossing the limit blocks, and `module-growth` decides on further growth."""
    maintainability_index: Annotated[Limit, Loosens.LOWERED] = False
    """radon's index for a module, rounded down. This limit is the lowest value that passes."""
    duplicate_code: Limit = 9
    """The significant lines of a new copy. Copies of fewer than 10 are never found."""


class LimitOverrides(Section):
    """The limits that differ for some code."""

    described_like: ClassVar[type] = Limits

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

    paths: Annotated[tuple[Pattern, ...] | None, Loosens.OVERRIDES] = None
    """The files that it applies to. By default, every file."""
    languages: Annotated[tuple[LanguageKey, ...], Loosens.OVERRIDES] = ()
    """The languages that it applies to. By default, every language."""
    decorators: Annotated[tuple[Decorator, ...], Loosens.OVERRIDES] = ()
    """It applies to a unit with any of these, on itself or on one around it. `jit` also matches `triton.jit`, and
    `__global__` and `__device__` count as decorators."""
    limits: LimitOverrides = field(default_factory=LimitOverrides)
    """The limits that differ for this code."""
    rules: Annotated[dict[RuleName, Level], Loosens.OVERRIDES] = field(default_factory=dict)
    """The levels that differ for this code. It takes the gate's rules, except `policy`."""

    def __post_init__(self) -> None:
        if self.paths is None and not self.languages and not self.decorators:
            raise ValueError("needs `paths`, `languages` or `decorators`")
        if refused := [rule for rule in self.rules if rule in ("policy", *REVIEW_RULES)]:
            raise ValueError(f"cannot set `{refused[0]}`, which judges a whole change. Set it under `[rules]`")


class GateConfig(Section):
    """What the gate measures, and against which limits. Patterns are written as in `.gitignore`."""

    languages: Annotated[tuple[LanguageKey, ...], Loosens.REMOVED] = ("python",)
    """The languages whose findings block; those of any other are notes. `"cpp"` is C, C++, CUDA and HIP."""
    exclude: Annotated[tuple[Pattern, ...], Loosens.WIDENED] = ()
    """Files that are not judged. References in them still count as uses."""
    tests: Annotated[tuple[Pattern, ...], Loosens.WIDENED] = ()
    """Test code beyond the usual names: `tests/`, `test/`, `test_*.py`, `*_test.py`, `tests.py` and `conftest.py`."""
    judge_tests: Annotated[bool, Loosens.DISABLED] = False
    """Judge tests for size, complexity and duplication too."""
    source_roots: Annotated[tuple[str, ...], Loosens.REMOVED] = ()
    """More folders that imports start from. Pawl already knows the top folder, `src` folders and each package's
    parent."""
    ruff: Annotated[tuple[Selector, ...], Loosens.SELECTORS] = ()
    """The ruff rules or prefixes to run, such as `"F"` or `"B006"`. Their findings are matched one by one against the
    base's."""
    module_growth: Annotated[Literal["note", "block"], Loosens.LOWERED] = "note"
    """What happens when a module that is already over `module-lines` grows."""
    growth: Annotated[Percentage, Loosens.INCREASED] = 0.1
    """How far a unit may exceed its entry in the baseline with only a note, rounded up. The entry is not raised, so
    small growths add up and then block; `"0%"` allows none."""
    limits: Limits = field(default_factory=Limits)
    """The highest value of each metric that passes. `false` turns a limit off."""
    overrides: Annotated[tuple[Override, ...], Loosens.OVERRIDES] = ()
    """Other limits and rules for the code that matches all of an override's `paths`, `languages` and `decorators`. Each
    needs at least one of those, and of several that match, the last wins."""


def limits_by_metric(limits: Limits | LimitOverrides) -> dict[str, int]:
    """The limits that are set, by their names in the file. One that is off is zero."""
    values = {key_of(limit.name): getattr(limits, limit.name) for limit in fields(limits)}
    return {metric: int(value) for metric, value in values.items() if value is not None}
