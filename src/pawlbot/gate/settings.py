"""What a configuration means for one metric in one place."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from math import ceil

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts
from pawlbot.code.language import source_language
from pawlbot.config.gate import GateConfig, Limits, Override
from pawlbot.config.model import Config
from pawlbot.config.rules import Level
from pawlbot.config.values import matcher
from pawlbot.results.gate import Status

MAINTAINABILITY_INDEX = "maintainability-index"
_RUFF_FAMILIES = ("PL", "C", "T")  # prefixes that ruff accepts for several longer ones


def level_of(config: Config, metric: str, path: str | None = None, decorators: Sequence[str] = ()) -> Level:
    """With a `path`, overrides apply."""
    overrides = () if path is None else overrides_at(config.gate, path, decorators)
    return level_among([config.rules, *(override.rules for override in overrides)], metric)


def level_among(tables: Sequence[Mapping[str, Level]], metric: str) -> Level:
    """The last table that has an entry decides. For `ruff:CODE`, that is its most specific one."""
    for rules in reversed(tables):
        if entries := [rule for rule in rules if _covers(rule, metric)]:
            return rules[max(entries, key=len)]
    return "block"


def level_at_line(config: Config, metric: str, path: str, facts: Facts | None, line: int | None) -> Level:
    is_placed = config.gate.overrides and facts and not facts.problem
    decorators = facts.decorators_around(facts.unit_at(line)) if is_placed and facts and line else ()
    level = level_of(config, metric, path, decorators)
    return "note" if level == "block" and metric != "policy" and not is_listed(config.gate, path) else level


def is_listed(gate: GateConfig, path: str) -> bool:
    """Whether a source file's language is one whose findings block."""
    return source_language(path).key in gate.languages


def _covers(rule: str, metric: str) -> bool:
    if rule.startswith("ruff") and metric.startswith("ruff:"):
        return rule == "ruff" or selects(rule[5:], metric[5:])
    return rule == metric


def selects(selector: str, code: str) -> bool:
    """`F` selects `F401`, and not `FBT001`."""
    family = selector in _RUFF_FAMILIES and re.match(r"PL|[CT]\d", code) and code.startswith(selector)
    return selector == "ALL" or bool(family or re.fullmatch(rf"{selector}\d*", code))


def ruff_selectors(config: Config) -> list[str]:
    named = [*config.gate.ruff, *(rule[5:] for rule in config.rules if rule.startswith("ruff:"))]
    return sorted({selector for selector in named if level_of(config, f"ruff:{selector}") != "off"})


def limits_at(gate: GateConfig, path: str, decorators: Sequence[str] = ()) -> Limits:
    return reduce(overridden, overrides_at(gate, path, decorators), gate.limits)


def overrides_at(gate: GateConfig, path: str, decorators: Sequence[str]) -> list[Override]:
    return [override for override in gate.overrides if _applies(override, path, decorators)]


def _applies(override: Override, path: str, decorators: Sequence[str]) -> bool:
    if override.languages and source_language(path).key not in override.languages:
        return False
    worn = (f".{name}".endswith(f".{wanted}") for name in decorators for wanted in override.decorators)
    return (not override.decorators or any(worn)) and (override.paths is None or matcher(override.paths)(path))


def overridden(limits: Limits, override: Override) -> Limits:
    return replace(limits, **{name: value for name, value in vars(override.limits).items() if value is not None})


def badness(metric: str, value: int) -> int:
    """A value on a scale where higher is always worse."""
    return -value if metric == MAINTAINABILITY_INDEX else value


def is_worse(metric: str, value: int, than: int) -> bool:
    return badness(metric, value - than) > 0


def ceiling(gate: GateConfig, metric: str, mark: int) -> int:
    """The worst value that `gate.growth` allows a unit with this mark."""
    return mark + badness(metric, ceil(round(mark * gate.growth, 6)))  # in floats, 10% of 30 is over 3


def best(metric: str, *values: int) -> int:
    return min(values, key=lambda value: badness(metric, value))


def debt_status(metric: str, before: int | None, now: int, *, moved: bool) -> Status | None:
    """What happened to a value that is debt now. `before` is None if it was not debt. None means nothing did."""
    if before is None:
        return "new"
    if now == before:
        return "moved" if moved else None
    return "worse" if is_worse(metric, now, before) else "improved"


def is_checked(change: Change, path: str) -> bool:
    """Whether the gate looks at this file at all. One that it leaves out still counts as using names."""
    names = {path, change.path_at_base(path)}  # so that a rename cannot hide a file
    return any(change.kind(name) != "generated" and not change.excluded(name) for name in names)


def is_enforced(change: Change, path: str) -> bool:
    """Whether a file can fail the gate, and has entries in the baseline."""
    return is_listed(change.config.gate, path) and is_checked(change, path)


def is_sized(change: Change, path: str) -> bool:
    """Whether a file is also judged for size, complexity and duplication."""
    is_test = change.kind(path) == change.kind(change.path_at_base(path)) == "test"
    is_ours = is_checked(change, path) and path not in change.machine_written
    return is_ours and (not is_test or change.config.gate.judge_tests or change.is_shipped(path))
