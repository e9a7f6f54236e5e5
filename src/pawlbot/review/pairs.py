"""Choosing among the pairs of units that a change has: those that can be read, and those that changed."""

from collections.abc import Iterable, Mapping, Sequence

from pawlbot.code.facts import Facts, Problem
from pawlbot.code.matching import Located, UnitPair


def sides_of(pair: UnitPair) -> list[Located]:
    """The sides that have the unit, the base first."""
    return [side for side in (pair.base, pair.head) if side]


def original(pair: UnitPair) -> Located:
    """The unit at the base, or at the head if it is new."""
    return sides_of(pair)[0]


def latest(pair: UnitPair) -> Located:
    """The unit at the head, or at the base if it is gone."""
    return sides_of(pair)[-1]


def is_function(pair: UnitPair) -> bool:
    return original(pair).unit.kind != "class"


def unreadable(*sides: Mapping[str, Facts]) -> dict[str, Problem]:
    return {path: facts.problem for side in sides for path, facts in side.items() if facts.problem}


def readable(pairs: Iterable[UnitPair], *sides: Mapping[str, Facts]) -> list[UnitPair]:
    """The pairs outside files, and parts of files, that one side cannot parse. They would seem added or removed."""
    unread = unreadable(*sides)
    partial = [facts for side in sides for facts in side.values() if facts.unread]

    def is_hidden(pair: UnitPair) -> bool:
        if any(side.path in unread for side in sides_of(pair)):
            return True
        return not (pair.base and pair.head) and any(facts.may_hide(latest(pair).unit.label) for facts in partial)

    return [pair for pair in pairs if not is_hidden(pair)] if unread or partial else list(pairs)


def changed_pairs(pairs: Iterable[UnitPair]) -> list[UnitPair]:
    """A class counts only when it is added, removed, moved or renamed. An edit to it shows in its methods."""
    return [pair for pair in pairs if not (pair.base and pair.head) or pair.moved or pair.renamed or is_edited(pair)]


def outermost(pairs: Sequence[UnitPair]) -> list[UnitPair]:
    """Without the methods and inner functions of others among them."""
    names = {(latest(pair).path, latest(pair).unit.name) for pair in pairs}
    return [pair for pair in pairs if (latest(pair).path, latest(pair).unit.name.rpartition(".")[0]) not in names]


def is_edited(pair: UnitPair) -> bool:
    if not (pair.base and pair.head) or pair.base.unit.kind == "class":
        return False
    old, new = pair.base.unit, pair.head.unit
    same_header = list(old.parameters) == list(new.parameters) and list(old.decorators) == list(new.decorators)
    return not (pair.identical and same_header and old.parameter_types == new.parameter_types)
