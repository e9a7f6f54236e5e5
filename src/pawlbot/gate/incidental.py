"""What a metric counts although it makes no code harder to read. Growth that is only this is a note."""

from collections.abc import Callable

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts, Unit
from pawlbot.code.matching import Located
from pawlbot.gate.readings import COGNITIVE, LimitReading
from pawlbot.results.gate import Debt


def _fallbacks(_: Facts, unit: Unit) -> int:
    return unit.fallbacks


def _optional_parameters(_: Facts, unit: Unit) -> int:
    return sum(parameter.default is not None and parameter.kind != "keyword-only" for parameter in unit.parameters)


def _inner_lines(facts: Facts, unit: Unit) -> int:
    """Of the functions and methods that a function defines, which are judged apart."""
    lines, end = 0, unit.line
    for inner in facts.units:
        if end < inner.line <= unit.last_line and inner.kind != "class":
            lines, end = lines + inner.length, inner.last_line
    return lines


# For a metric: the cause in words, and how much of a unit's value it makes.
_CAUSES: dict[str, tuple[str, Callable[[Facts, Unit], int]]] = {
    "cyclomatic-complexity": ("defaults", _fallbacks),
    COGNITIVE: ("defaults", _fallbacks),
    "arguments": ("optional parameters", _optional_parameters),
    "function-lines": ("the functions inside it", _inner_lines),
}


def is_all_incidental(debt: Debt, facts: Facts) -> bool:
    """Whether a unit would be within its limit without it, which takes no history to tell."""
    if debt.metric not in _CAUSES:
        return False
    _, amount = _CAUSES[debt.metric]
    unit = next(unit for unit in facts.definitions if unit.label == debt.unit)
    return debt.value - amount(facts, unit) <= (debt.limit or 0)


def incidental_cause(
    change: Change, base: Located | None, head: Located, then: LimitReading | None, now: LimitReading
) -> str:
    """The cause without which a unit would be within its limit, or no worse than it was. Empty if there is none."""
    if now.metric == "module-lines":  # whose limit is meant to include prose, so only new prose is spared
        gained, before = (head.unit.prose - base.unit.prose, base.unit.length) if base else (head.unit.prose, 0)
        return "docstrings or a header" if now.value - gained <= max(now.limit, before) else ""
    if now.metric not in _CAUSES:
        return ""
    cause, amount = _CAUSES[now.metric]
    before = then.value - amount(change.facts.base[base.path], base.unit) if base and then else 0
    return cause if now.value - amount(change.facts.head[head.path], head.unit) <= max(now.limit, before) else ""
