"""Which functions to record: those that changed or use a changed constant, and their callers."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from pawlbot.code.change import Change
from pawlbot.code.conventions import ConventionsByPath
from pawlbot.code.facts import Signature
from pawlbot.code.matching import Located, locate
from pawlbot.code.python.source import is_python
from pawlbot.difftest.calls.constants import changed_constants
from pawlbot.results.common import SideName

MOST_CALLERS = 100

# These read a function's bytecode or run it elsewhere, so an edit would break it.
_COMPILED = re.compile(r"jit|compile|vectorize|script|kernel|cfunc|numba|\.func$|overload", re.IGNORECASE)
# What these see depends on the garbage collector, or is an object's machinery and not its behaviour.
_MACHINERY = ("__del__", "__hash__", "__getattribute__")


@dataclass(frozen=True)
class WatchedFunction:
    """A function that both sides have."""

    base: Located
    head: Located
    is_changed: bool
    is_public: bool

    @property
    def is_recordable(self) -> bool:
        sides = (self.base.unit, self.head.unit)
        is_compiled = any(_COMPILED.search(name) for unit in sides for name in unit.decorators)
        return not is_compiled and self.head.unit.short_name not in _MACHINERY

    @cached_property
    def base_names(self) -> dict[str, str] | None:
        """Each parameter of the base, to its name at the head. None if the two sides are called in different ways."""
        old, new = self.base.unit.parameters, self.head.unit.parameters
        alone = {parameter.name for parameter in (*old, *new)} - self.shared_parameters
        is_renamed = len(old) == len(new) and alone
        if not is_renamed and alone <= {*self.own_defaults["base"], *self.own_defaults["head"]}:
            return {parameter.name: parameter.name for parameter in old}
        return _renamed_parameters(old, new)

    @cached_property
    def shared_parameters(self) -> set[str]:
        return {it.name for it in self.base.unit.parameters} & {it.name for it in self.head.unit.parameters}

    @cached_property
    def own_defaults(self) -> dict[SideName, dict[str, object]]:
        """The literal defaults that only one side has."""
        old, new = self.base.unit.parameters, self.head.unit.parameters
        if len(old) == len(new):  # a name that one side lacks was changed, and the parameter is still there
            old, new = ([it for it in side if it.name in self.shared_parameters] for side in (old, new))
        before, after = ({(it.name, it.default) for it in side} for side in (old, new))
        return {"base": dict(_plain_defaults(before - after)), "head": dict(_plain_defaults(after - before))}

    @property
    def is_comparable(self) -> bool:
        return self.is_recordable and self.base_names is not None

    @property
    def needs_callers(self) -> bool:
        """Whether its own calls can't show all that users would see of a difference."""
        return not (self.is_public and self.is_comparable) or any(self.own_defaults.values())


def _renamed_parameters(old: Signature, new: Signature) -> dict[str, str] | None:
    if [parameter.kind for parameter in old] != [parameter.kind for parameter in new]:
        return None
    renamed = {before.name: after.name for before, after in zip(old, new, strict=True)}
    return renamed if all(before == after or after not in renamed for before, after in renamed.items()) else None


def _plain_defaults(defaults: Iterable[tuple[str, str | None]]) -> Iterator[tuple[str, object]]:
    for name, source in defaults:
        with suppress(ValueError, SyntaxError, TypeError):
            value = ast.literal_eval(source or "")
            yield name, list(value) if isinstance(value, tuple) else value


def words_in(located: Located) -> set[str]:
    return {*located.unit.calls, *" ".join(located.identifiers).split()}


def name_to_call(located: Located) -> str:
    owner, _, name = located.unit.name.rpartition(".")
    return owner.rpartition(".")[2] if name in ("__init__", "__new__", "__post_init__") else name


@dataclass
class WatchList:
    functions: list[WatchedFunction] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)  # of functions and classes, by their short names
    omits_callers: bool = False


def watch_list(change: Change) -> WatchList:
    pairs = _pairs(change)
    finder = _Finder(change, {head.place: base for base, head in pairs})
    changed = [finder.watched(head, is_changed=True) for base, head in pairs if _differs(base, head)]
    callers = finder.callers_of(changed)
    names = ((base.unit.short_name, head.unit.short_name) for base, head in pairs)
    renames = {old: new for old, new in names if old != new}
    return WatchList([*changed, *callers[:MOST_CALLERS]], renames, len(callers) > MOST_CALLERS)


class _Finder:
    def __init__(self, change: Change, bases: dict[tuple[str, str], Located]) -> None:
        self._change = change
        self._bases = bases  # of the units in changed files, by their places at the head
        self._conventions = ConventionsByPath(change)

    def watched(self, head: Located, *, is_changed: bool) -> WatchedFunction:
        base = self._bases.get(head.place, head)
        return WatchedFunction(
            base, head, is_changed, not base.unit.local and self._conventions[base.path].is_public(base)
        )

    def callers_of(self, changed: Sequence[WatchedFunction]) -> list[WatchedFunction]:
        """The nearest first. A new function can be compared only in its callers."""
        frontier = [*_needing_callers(changed), *self._added()]
        seen = {located.place for located in frontier}.union(function.head.place for function in changed)
        names = {*map(name_to_call, frontier), *changed_constants(self._change)}
        callers: list[WatchedFunction] = []
        while names and len(callers) <= MOST_CALLERS:
            level = [self.watched(it, is_changed=False) for it in _users(self._change, names, seen)]
            seen.update(caller.head.place for caller in level)
            callers += [caller for caller in level if caller.is_recordable]
            names = set(map(name_to_call, _needing_callers(level)))
        return callers

    def _added(self) -> Iterator[Located]:
        for located in filter(_is_function, locate(self._change.facts.head)):
            if located.place not in self._bases and _is_python_product(self._change, located.path):
                yield located


def _needing_callers(functions: Sequence[WatchedFunction]) -> list[Located]:
    return [function.head for function in functions if function.needs_callers]


def _pairs(change: Change) -> list[tuple[Located, Located]]:
    """Callers go by name, so a name that is still there is the same function, wherever its old body went."""
    heads = {located.place: located for located in locate(change.facts.head)}
    pairs, moved = [], []
    for base, head, _ in change.pairs:
        if base and (namesake := heads.pop((change.path_at_head(base.path), base.unit.label), None)):
            pairs.append((base, namesake))
        elif base and head:
            moved.append((base, head))
    pairs += [(base, head) for base, head in moved if head.place in heads]
    return [(base, head) for base, head in pairs if _is_python_product(change, head.path)]


def _is_python_product(change: Change, path: str) -> bool:
    return is_python(path) and change.is_production(path)


def _is_function(located: Located) -> bool:
    return located.unit.kind in ("function", "method")


def _differs(base: Located, head: Located) -> bool:
    old, new = base.unit, head.unit
    same_code = (old.fingerprint, list(old.parameters)) == (new.fingerprint, list(new.parameters))
    is_same = same_code and list(old.decorators) == list(new.decorators) and base.place == head.place
    return _is_function(base) and _is_function(head) and not is_same


def _users(change: Change, names: set[str], seen: set[tuple[str, str]]) -> list[Located]:
    """The head's functions that name one of these, and were not seen yet."""
    holders = {path for paths in change.head.mentioning(names).values() for path in paths}
    facts = change.head.facts(sorted(path for path in holders if _is_python_product(change, path)))
    return [
        it for it in filter(_is_function, locate(facts)) if it.place not in seen and not names.isdisjoint(words_in(it))
    ]
