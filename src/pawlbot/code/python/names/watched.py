"""The names that a change took away or made harder to call, and the files that may depend on them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from posixpath import dirname
from typing import Literal, NamedTuple

from pawlbot.code.facts import Facts, Unit
from pawlbot.code.python.modules import short_name_of
from pawlbot.code.python.names.signature import accepts_all_calls_of
from pawlbot.code.python.source import is_python
from pawlbot.code.revision import Revision
from pawlbot.git.comparison import FileChange

_CALLED_THROUGH_CLASS = ("__init__", "__call__", "forward")
_FEW_FILES = 20
_RECORD = re.compile(r"data_?class|^dc$|define|frozen|mutable|NamedTuple")


class Watched(NamedTuple):
    path: str  # at the base
    name: str  # qualified; empty for the module itself
    kind: Literal["removed", "removed import", "signature"]

    @property
    def module(self) -> str:
        return short_name_of(self.path)

    @property
    def words(self) -> list[str]:
        return self.name.split(".") if self.name else [self.module]

    @property
    def spellings(self) -> set[str]:
        """The words of which a use spells one. A method's user need not name its class."""
        *_, last = self.words
        return set(self.words) if last in _CALLED_THROUGH_CLASS else {last}


Users = Mapping[str, Sequence[Watched]]  # the names that each file may use


def watched_names(before: Revision, after: Revision, files: Sequence[FileChange]) -> list[Watched]:
    paths = [file.base_path for file in files if file.base and is_python(file.base_path)]
    old, new = before.facts([*paths, *_shadowed(files)]), after.facts(paths)
    watched = []
    for path, facts in old.items():
        if path not in new:
            removed = (entry for entry in _removed(path, facts, Facts()) if entry.kind == "removed")
            watched += [Watched(path, "", "removed"), *removed]
        elif not new[path].problem:
            watched += (*_removed(path, facts, new[path]), *_reshaped(path, facts, new[path]))
    return watched


def _shadowed(files: Sequence[FileChange]) -> list[str]:
    """The modules that a new package of the same name would hide."""
    added = (file.head_path for file in files if file.head and not (file.base and file.base_path == file.head_path))
    return [f"{dirname(path)}.py" for path in added if path.endswith("/__init__.py")]


def _units(facts: Facts) -> dict[str, Unit]:
    """Those that other files can name. Nothing refers to a test case."""
    return {unit.name: unit for unit in facts.units if not unit.local and not unit.short_name.startswith("test_")}


def _removed(path: str, old: Facts, new: Facts) -> Iterator[Watched]:
    kept = {*new.names, *_units(new)}
    imported = {row.bound for row in old.imports if row.top_level}
    for name in dict.fromkeys((*old.names, *_units(old))):
        owner = name.rpartition(".")[0]
        # The members of a removed class need no entries of their own.
        if name not in kept and (not owner or owner in kept) and not name.startswith("test_"):
            yield Watched(path, name, "removed import" if name in imported else "removed")
    unlisted = set(old.exports or ()).difference(new.exports) if new.exports else ()
    yield from (Watched(path, name, "removed import") for name in sorted(kept.intersection(unlisted)))


def _reshaped(path: str, old: Facts, new: Facts) -> Iterator[Watched]:
    """The functions and classes that may no longer accept every call that they did."""
    before, after = _units(old), _units(new)
    heirs: set[str] = set()  # the classes whose constructors changed
    for name, unit in after.items():
        inherits = not heirs.isdisjoint(unit.bases)
        if inherits or (name in before and _may_narrow(before[name], unit, old, new)):
            yield Watched(path, name, "signature")
            heirs.add(name)
        if unit.kind == "class" and _narrows_constructor(before.get(f"{name}.__init__"), after.get(f"{name}.__init__")):
            heirs.add(name)
            yield Watched(path, name, "signature")
    moved = (row.bound for row in new.imports if row.top_level and row.bound in before and row.bound not in after)
    yield from (Watched(path, name, "signature") for name in moved)


def _narrows_constructor(old: Unit | None, new: Unit | None) -> bool:
    return old is not new if old is None or new is None else not accepts_all_calls_of(new.parameters, old.parameters)


def _may_narrow(old: Unit, new: Unit, old_facts: Facts, new_facts: Facts) -> bool:
    if (old.kind, old.decorators, old.bases) != (new.kind, new.decorators, new.bases):
        return True
    if new.kind != "class" and not accepts_all_calls_of(new.parameters, old.parameters):
        return True
    is_record = new.kind == "class" and any(_RECORD.search(name) for name in (*new.decorators, *new.bases))
    is_tuned = any(name.endswith(("autotune", "heuristics")) for name in new.decorators)
    return (is_record or is_tuned) and _declarations(old, old_facts) != _declarations(new, new_facts)


def _declarations(unit: Unit, facts: Facts) -> list[int]:
    """The hashes of its header and, for a class, of the statements that are not in its methods."""
    span = range(unit.start - 1, unit.stop if unit.kind == "class" else unit.start)
    return [facts.statements[index] for index in span if facts.unit_at(facts.statement_lines[index]) == unit]


def edited_lines(old: Facts | None, new: Facts) -> set[int]:
    """The lines of the functions that differ, and of the other statements that are new."""
    if old is None or old.problem:
        return set(range(1, new.module.last_line + 1))
    before = {unit.label: unit for unit in old.units}
    lines: set[int] = set()
    for unit in new.units:
        earlier = before.get(unit.label)
        is_same = earlier and (earlier.fingerprint, earlier.parameters) == (unit.fingerprint, unit.parameters)
        if not earlier or earlier.bases != unit.bases or (unit.kind != "class" and not is_same):
            lines.update(range(unit.first_line, unit.last_line + 1))
    known, starts = set(old.statements), [*new.statement_lines, new.module.last_line + 1]
    for index, statement in enumerate(new.statements):
        if statement not in known:
            lines.update(range(starts[index], max(starts[index + 1], starts[index] + 1)))
    return lines


def new_imports(old: Facts | None, new: Facts) -> set[str]:
    """The words of the imports that are new. Each use of what they bind may now mean something else."""
    known = {(*row[:4], row.optional) for row in old.imports} if old else set()
    rows = [row for row in new.imports if (*row[:4], row.optional) not in known]
    return {word for row in rows for word in (row.bound, row.name, row.module.rpartition(".")[2]) if word}


def likely_users(revision: Revision, watched: Sequence[Watched]) -> dict[str, list[Watched]]:
    """The files whose text suggests that they use a watched name. Nothing is parsed to find them."""
    mentions = revision.mentioning({word for entry in watched for word in (*entry.words, entry.module)})
    holders = {word: set(paths) for word, paths in mentions.items()}
    suspects = sorted((path, entry) for entry in watched for path in _suspects(entry, holders))
    sources = revision.sources(path for path, _ in suspects if is_python(path))
    users: dict[str, list[Watched]] = {}
    for path, entry in suspects:
        if path not in sources or _may_use(entry, path, sources[path]):
            users.setdefault(path, []).append(entry)
    return users


def _suspects(entry: Watched, holders: dict[str, set[str]]) -> Iterable[str]:
    spelled = [word for word in entry.words if word not in _CALLED_THROUGH_CLASS]
    if len(spelled) > 1 and len(holders[spelled[-1]]) <= _FEW_FILES:  # an heir need not name the method's class
        return holders[spelled[-1]]
    return _narrowed(entry, set.intersection(*(holders[word] for word in spelled or [entry.module])), holders)


def _narrowed(entry: Watched, paths: set[str], holders: dict[str, set[str]]) -> set[str]:
    # For a common name, a file must also mention the module, unless an `__init__.py` may re-export the name.
    naming_module = paths & holders.get(entry.module, set())
    is_passed_on = entry.path.endswith("__init__.py") or any(path.endswith("__init__.py") for path in naming_module)
    if entry.kind == "removed import":
        return paths if entry.path.endswith("__init__.py") else naming_module | (paths & {entry.path})
    return paths if len(paths) <= _FEW_FILES or is_passed_on else naming_module | (paths & {entry.path})


def _may_use(entry: Watched, path: str, source: str) -> bool:
    word, module = re.escape(entry.words[0]), re.escape(entry.module)
    if entry.kind == "signature":
        return bool(re.search(rf"(?:{word}|{re.escape(entry.words[-1])})(?:[(.)\[,]| as )", source))
    if entry.kind == "removed import" and path != entry.path:
        through_module = rf"{module}(?:\.|, [\"']){word}\b|{module} as "
        statements = re.findall(rf"(?:{module}|\.) import (?:\([^)]*+|[^\n]*+)", source)
        return bool(re.search(through_module, source) or re.search(rf"\b{word}\b", " ".join(statements)))
    return True
