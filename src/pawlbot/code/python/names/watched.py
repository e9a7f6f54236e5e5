"""The names that a change took away or made harder to call, and the files that may depend on them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from pawlbot.code.python.modules import short_name_of
from pawlbot.code.python.names.bindings import Binding, outline_of
from pawlbot.code.python.names.record_fields import class_source, constructor, is_record, own_fields
from pawlbot.code.python.names.signature import accepts_all_calls_of
from pawlbot.code.python.source import is_python
from pawlbot.code.revision import Revision
from pawlbot.git.comparison import FileChange

_FEW_FILES = 20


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


Users = Mapping[str, Sequence[Watched]]  # the names that each file may use


def watched_names(before: Revision, after: Revision, files: Sequence[FileChange]) -> list[Watched]:
    paths = [file.base_path for file in files if file.base and is_python(file.base_path)]
    old, new = before.facts(paths), after.facts(paths)
    watched = []
    for path, facts in old.items():
        names = outline_of(facts).names
        if path not in new:
            own = {name: binding for name, binding in names.items() if binding.kind != "import"}
            watched += [Watched(path, "", "removed"), *_narrowed(path, own, {})]
        elif not new[path].problem:
            kept = outline_of(new[path]).names
            watched += (*_narrowed(path, names, kept), *_reshaped_records(path, before, after, names, kept))
    return watched


def _reshaped_records(
    path: str, before: Revision, after: Revision, old: dict[str, Binding], new: dict[str, Binding]
) -> Iterator[Watched]:
    """The dataclasses and named tuples whose constructors no longer accept every call that they did."""
    records = [name for name in new if is_record(new[name]) and name in old and old[name].kind == "class"]
    if not records:
        return
    old_source, new_source = (side.sources([path]).get(path, "") for side in (before, after))
    reshaped: set[str] = set()
    for name in records:
        inherits_it = any(base.parts[-1] in reshaped for base in new[name].targets)
        if inherits_it or _breaks_calls(old_source, old[name], new_source, new[name]):
            reshaped.add(name)
            yield Watched(path, name, "signature")


def _breaks_calls(old_source: str, old: Binding, new_source: str, new: Binding) -> bool:
    if class_source(old_source, old) == class_source(new_source, new):
        return False
    old_fields, new_fields = own_fields(old_source, old) or [], own_fields(new_source, new) or []
    return not accepts_all_calls_of(constructor(new_fields), constructor(old_fields))


def _narrowed(path: str, old: dict[str, Binding], new: dict[str, Binding]) -> Iterator[Watched]:
    for name, binding in old.items():
        owner, _, short_name = name.rpartition(".")
        if short_name.startswith("test_") or (owner and owner not in new):
            continue  # nothing refers to a test case, and the members of a removed class need no entries of their own
        if name not in new:
            yield Watched(path, name, "removed import" if binding.kind == "import" else "removed")
        elif binding.kind == "function" and not accepts_all_calls_of(new[name].signature, binding.signature):
            yield Watched(path, name, "signature")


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
    spelled = [word for word in entry.words if word != "__init__"]
    paths = set.intersection(*(holders.get(word, set()) for word in spelled or [entry.module]))
    # For a common name, a file must also mention the module, unless an `__init__.py` may re-export the name.
    naming_module = paths & holders.get(entry.module, set())
    is_passed_on = entry.path.endswith("__init__.py") or any(path.endswith("__init__.py") for path in naming_module)
    if entry.kind == "removed import":
        return paths if entry.path.endswith("__init__.py") else naming_module | (paths & {entry.path})
    return paths if len(paths) <= _FEW_FILES or is_passed_on else naming_module | (paths & {entry.path})


def _may_use(entry: Watched, path: str, source: str) -> bool:
    word, module = re.escape(entry.words[0]), re.escape(entry.module)
    if entry.kind == "signature":
        return bool(re.search(rf"{word}(?:[(.)]| as )", source))
    if entry.kind == "removed import" and path != entry.path:
        through_module = rf"{module}(?:\.|, [\"']){word}\b|{module} as "
        statements = re.findall(rf"(?:{module}|\.) import (?:\([^)]*+|[^\n]*+)", source)
        return bool(re.search(through_module, source) or re.search(rf"\b{word}\b", " ".join(statements)))
    return True
