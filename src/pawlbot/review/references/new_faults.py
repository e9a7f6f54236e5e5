"""The faults that a change brings into Python code, at the head or once merged, and never those that were there."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from posixpath import dirname

from pawlbot.code.change import Change
from pawlbot.code.python.language import PYTHON
from pawlbot.code.python.modules import short_name_of
from pawlbot.code.python.names.breakage import Breakage, Focus, broken_uses
from pawlbot.code.python.names.file_faults import FileFault, file_faults
from pawlbot.code.python.names.symbols import Symbols
from pawlbot.code.python.names.uses import is_entry_point_file
from pawlbot.code.python.names.watched import Users, Watched, edited_lines, likely_users, new_imports, watched_names
from pawlbot.code.python.source import is_python
from pawlbot.code.text import DEFINES
from pawlbot.git.comparison import FileChange
from pawlbot.review.context import TrialMerge

Fault = Breakage | FileFault

# Python that is input to a test, a type checker or a generator, and is never run where it stands.
_SAMPLES = re.compile(
    r"(^|/)(test_?data|fixtures?|templates?|snapshots?|tests?/(.*/)?(data|resources|cases|typing)|typing_tests)/|\{\{"
)


class FaultFinder:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._base = Symbols(change.base)
        self._edited = [path for path, facts in change.facts_in(PYTHON).head.items() if not facts.problem]
        self.watched = watched_names(change.base, change.head, change.files)
        self.users = likely_users(change.head, self.watched) if self.watched else {}

    def at_head(self) -> list[Fault]:
        change, head = self._change, Symbols(self._change.head)
        focus = {file.head_path: Focus() for file in change.files if is_entry_point_file(file.head_path)}
        focus |= _focus_on(self.users)
        focus |= {path: self._edits_of(path, focus.get(path, Focus())) for path in self._edited}
        faults = self._faults(head, focus, self._edited)
        return self._not_at_base(faults, head) if faults else []

    def _not_at_base(self, faults: Sequence[Fault], head: Symbols) -> list[Fault]:
        change = self._change
        former = {change.path_at_base(fault.path) for fault in faults} | set(change.facts_in(PYTHON).base)
        old = self._like(faults, self._base, former)
        new = _without(faults, old, change.path_at_base)
        left = [fault for fault in old if new and self._may_have_moved(fault, head)]
        return [fault for fault in new if not any(_same(other, fault) for other in left)]

    def _may_have_moved(self, old: Fault, head: Symbols) -> bool:
        """Whether the file that had the fault now spells the name less often."""
        before, after = self._base.source(old.path), head.source(self._change.path_at_head(old.path))
        return any(after.count(word) < before.count(word) for word in _words_of(old))

    def once_merged(self, merge: TrialMerge) -> list[Fault]:
        """Either side may have begun to use what the other took away, and both may have edited one file."""
        change = self._change
        watched = [*self.watched, *self._taken_by_base(merge.theirs)]
        theirs = {change.path_at_head(file.head_path) for file in merge.theirs}.difference(merge.conflicts)
        shared = [path for path in self._edited if path in theirs]
        if not (watched or shared):
            return []
        merged, tip = Symbols(change.at(merge.tree)), Symbols(change.at(change.comparison.base_tip))
        touched = theirs.union(file.head_path for file in change.files).difference(merge.conflicts)
        users = {path: found for path, found in likely_users(merged.revision, watched).items() if path in touched}
        faults = self._faults(merged, _focus_on(users), shared)
        paths = {fault.path for fault in faults}
        on_tip = self._like(faults, tip, set(map(change.path_at_base, paths)))
        on_head = self._like(faults, Symbols(change.head), paths)
        return _without(_without(faults, on_tip, change.path_at_base), on_head, str)

    def _edits_of(self, path: str, focus: Focus) -> Focus:
        former = self._change.path_at_base(path)
        # A file's imports may mean something else in another folder.
        old = self._change.facts.base.get(former) if dirname(former) == dirname(path) else None
        new = self._change.facts.head[path]
        return Focus({*focus.words, *(new_imports(old, new) if old else ())}, edited_lines(old, new))

    def _faults(self, symbols: Symbols, focus: Mapping[str, Focus], whole: Collection[str]) -> list[Fault]:
        """Those of the uses in focus, and those that the files in `whole` show by themselves."""
        change = self._change
        trusted = change.at(change.comparison.policy)
        found: list[Fault] = [
            *broken_uses(symbols, self._base, focus, change.former_paths),
            *file_faults(symbols, whole, trusted),
        ]
        return [fault for fault in found if getattr(fault, "was_there", False) or is_run(change, fault.path)]

    def _like(self, faults: Sequence[Fault], symbols: Symbols, paths: Iterable[str]) -> list[Fault]:
        """The faults of another tree's files that concern the same names."""
        words = {word for fault in faults for word in _words_of(fault)}
        sources = symbols.sources([path for path in paths if faults and path in symbols.paths])
        near = [path for path, source in sources.items() if any(word in source for word in words)]
        whole = any(isinstance(fault, FileFault) or len(fault.use.reference.parts) == 1 for fault in faults)
        return self._faults(symbols, dict.fromkeys(near, Focus(words)), near if whole else ())

    def _taken_by_base(self, theirs: Sequence[FileChange]) -> list[Watched]:
        """The names that the base branch removed or narrowed. To save time, only those that the changed files spell."""
        change = self._change
        ours = change.facts_in(PYTHON).head
        words = set[str]().union(*map(str.split, change.head.derive(PYTHON.words, ours).values()))
        files = [file for file in theirs if is_python(file.base_path)]
        spelled = change.base.derive(PYTHON.words, [file.base_path for file in files])
        defined = {DEFINES + word for word in words if not word.startswith("__")}
        near = [
            file
            for file in files
            if file.base_path in ours
            or short_name_of(file.base_path) in words
            or not defined.isdisjoint(spelled.get(file.base_path, "").split())
        ]
        tip = change.at(change.comparison.base_tip)
        return [entry for entry in watched_names(change.base, tip, near) if not words.isdisjoint(entry.spellings)]


def is_run(change: Change, path: str) -> bool:
    return change.kind(path) != "generated" and not change.excluded(path) and not _SAMPLES.search(path)


def _focus_on(users: Users) -> dict[str, Focus]:
    code = (path for path in users if is_python(path) or is_entry_point_file(path))
    return {path: Focus({word for entry in users[path] for word in entry.spellings}) for path in code}


def _words_of(fault: Fault) -> set[str]:
    if isinstance(fault, FileFault):
        return set(fault.subject.split("."))
    return {*fault.subject.split("."), *fault.use.reference.parts[-2 if fault.use.receiver else -1 :]}


def _without(faults: Iterable[Fault], others: Sequence[Fault], path_there: Callable[[str], str]) -> list[Fault]:
    """The faults that the same file does not have in another tree."""
    by_path: dict[str, list[Fault]] = {}
    for other in others:
        by_path.setdefault(other.path, []).append(other)
    return [
        fault for fault in faults if not any(_same(fault, other) for other in by_path.get(path_there(fault.path), ()))
    ]


def _is_rewritten(one: Breakage, other: Breakage) -> bool:
    """A reference that never worked does not excuse another, which did until the change."""
    return one.was_there != other.was_there and one.use.reference != other.use.reference


def _same(one: Fault, other: Fault) -> bool:
    """A bad call is still the same one after an edit to one of its callee, its arguments and what is wrong."""
    if isinstance(one, Breakage) and isinstance(other, Breakage) and one.misfit and other.misfit:
        alike = (one.subject == other.subject, one.use.arguments == other.use.arguments, one.misfit == other.misfit)
        return sum(alike) >= 2
    if isinstance(one, Breakage) and isinstance(other, Breakage) and _is_rewritten(one, other):
        return False
    return one.subject == other.subject and not any(getattr(fault, "misfit", "") for fault in (one, other))
