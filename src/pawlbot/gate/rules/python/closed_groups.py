"""Functions in several files that call each other, and that nothing else in the repository names."""

import re

from pawlbot.code.facts import Facts, Unit, Unused
from pawlbot.code.python.source import is_python
from pawlbot.gate.rules.python.usage import Suspect, Usage

_MOST_FILES = 4  # that mention one name. With more it is taken to be in use, which spares parsing them
_MOST_MEMBERS = 8


def closed_group(usage: Usage, name: str) -> list[Suspect]:
    """The function, first, and all that lead to it, if it leads back to itself. Otherwise nothing."""
    names, members, is_on_cycle = [name], [], False
    for wanted in names:
        found = _definition_and_callers(usage, wanted)
        if not found or len(names) > _MOST_MEMBERS:
            return []
        definition, *callers = found
        members.append(definition)
        is_on_cycle |= any(caller.item.name == name for caller in callers)
        names += sorted({caller.item.name for caller in callers}.difference(names))
    return members if is_on_cycle else []


def _definition_and_callers(usage: Usage, name: str) -> list[Suspect]:
    """Nothing, unless each mention is an import, or is in a function that its own file does not use."""
    usage.look_up([name])
    paths = usage.mentions[name]
    if not _may_be_member(usage, name, paths):
        return []
    holders: list[Suspect] = []
    for path in usage.cheapest_first(paths):
        if not (found := _holders(usage, path, name)):
            return []
        holders += found
    definitions = [one for one in holders if one.item.name == name]
    return [*definitions, *(one for one in holders if one.item.name != name)] if len(definitions) == 1 else []


def _may_be_member(usage: Usage, name: str, paths: list[str]) -> bool:
    """As far as that is known without reading or parsing any more files."""
    if len(paths) > _MOST_FILES or not all(_may_hold_a_member(usage, path) for path in paths):
        return False
    return all(_callers_in(usage, path, name) for path in paths if usage.is_at_hand(path))


def _may_hold_a_member(usage: Usage, path: str) -> bool:
    return is_python(path) and usage.change.is_production(path) and not path.endswith("__init__.py")


def _holders(usage: Usage, path: str, name: str) -> list[Suspect]:
    """The unused functions that hold all of a file's mentions of a name, if they do."""
    facts = usage.revision.facts([path])[path]
    holders = _callers_in(usage, path, name)
    if not holders or _is_named_outside(usage.revision.sources([path])[path], facts, name, [it for _, it in holders]):
        return []
    return [Suspect(path, item, facts) for item, _ in holders]


def _callers_in(usage: Usage, path: str, name: str) -> list[tuple[Unused, Unit]]:
    """A file's unused functions that have the name, or call it."""
    facts = usage.revision.facts([path])[path]
    spare = [(item, facts.unit_at(item.line)) for item in facts.unused if item.kind == "function"]
    return [(item, unit) for item, unit in spare if item.name == name or name in unit.calls]


def _is_named_outside(source: str, facts: Facts, name: str, units: list[Unit]) -> bool:
    explained = {row.line for row in facts.imports if row.name == name and not row.alias}
    explained.update(line for unit in units for line in range(unit.line, unit.last_line + 1))
    word = re.compile(rf"\b{re.escape(name)}\b")
    return any(word.search(text) for line, text in enumerate(source.split("\n"), 1) if line not in explained)
