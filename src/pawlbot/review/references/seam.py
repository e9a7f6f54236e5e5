"""The registered names that a change takes out of native code, and the Python that still uses them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.cpp.language import CPP
from pawlbot.code.cpp.registrations import ANY_EXTENSION, REGISTRATIONS, Registration, may_hide
from pawlbot.code.python.names.native_uses import Destination, NativeUse, NativeUses
from pawlbot.code.python.names.symbols import Symbols
from pawlbot.code.python.source import is_python
from pawlbot.git.patch import read_patches
from pawlbot.review.description.vocabulary import closest
from pawlbot.review.references.new_faults import is_run

_OPERATORS = ("torch", "ops")
# What the variable or function that holds a module built at run time is usually called.
_HOLDS_A_MODULE = re.compile(r"(?:^|_)(?:mod|module|ops?|ext|lib|kernels?|cuda|C)$")
_FETCHES_CODE = re.compile(r"Subproject commit|GIT_TAG|FetchContent_")
_DEFINES_IN_PYTHON = r"(?:define|impl|_op)\(\s*+(?:[\w.]++,\s*+|\w++=)?f?[\"'](?:[^\"'\n]*::)?{}[\"'(.]"


class Registered(NamedTuple):
    path: str
    entry: Registration
    owners: frozenset[str]  # the namespaces or modules that it may be in; empty if nothing says

    @property
    def identity(self) -> tuple[str, str, frozenset[str]]:
        return self.entry.role, self.entry.name, self.owners

    def offers(self, origin: Destination | None) -> bool:
        """Whether the dotted name leads here, as far as the two can show."""
        if origin is None or origin.path or len(origin.parts) < 2:
            return False
        if self.entry.role != "binding":
            return origin.parts[:2] == _OPERATORS and len(origin.parts) == 4 and origin.parts[2] in self.owners
        return origin.parts[0] in self.owners or (origin.is_own and not (self.owners and origin.parts[0]))


class StaleUse(NamedTuple):
    path: str
    use: NativeUse
    lost: Registered
    is_certain: bool


class Seam:
    """What `span` takes away from Python. `change` says which files count."""

    def __init__(self, change: Change, span: Change) -> None:
        self._change = change
        self._span = span
        self._before, self._after = Symbols(span.base), Symbols(span.head)

    def stale_uses(self) -> Iterator[StaleUse]:
        lost: dict[str, list[Registered]] = {}
        for each in self._lost():
            lost.setdefault(each.entry.name, []).append(each)
        for name, paths in self._span.head.mentioning(lost).items():
            yield from self._uses_of(name, lost[name], [path for path in paths if self._change.kind(path) != "docs"])

    def _uses_of(self, name: str, lost: Sequence[Registered], paths: Sequence[str]) -> Iterator[StaleUse]:
        kept = [each for each in _registered(self._after, paths) if each.entry.name == name]
        gone = [each for each in lost if not self._is_defined_in_python(each, paths)]
        for path in filter(is_python, paths if gone else ()):
            for use in NativeUses(self._after).of(name, path) if is_run(self._change, path) else ():
                judged = (self._judge(path, use, each, kept) for each in gone)
                yield from islice(filter(None, judged), 1)

    def _lost(self) -> list[Registered]:
        """What a changed file registered, and no changed file does now. Schemas come before implementations."""
        before = _registered(self._before, filter(CPP.owns, (file.base_path for file in self._span.files)))
        if not before:
            return []
        kept = {each.identity for each in self._in_changed_files()}
        return sorted(
            (each for each in before if each.identity not in kept), key=lambda it: it.entry.role != "operator"
        )

    def _in_changed_files(self) -> list[Registered]:
        return _registered(self._after, filter(CPP.owns, (file.head_path for file in self._span.files)))

    def _is_defined_in_python(self, lost: Registered, paths: Iterable[str]) -> bool:
        pattern = _DEFINES_IN_PYTHON.replace("{}", re.escape(lost.entry.name))
        if lost.entry.role == "implementation":
            pattern = pattern.replace("define|", "")
        sources = self._after.sources(list(filter(is_python, paths))).values()
        return lost.entry.role != "binding" and any(re.search(pattern, source) for source in sources)

    def _judge(self, path: str, use: NativeUse, lost: Registered, kept: Sequence[Registered]) -> StaleUse | None:
        others = [each for each in kept if each.entry.role == lost.entry.role]
        reached = list(filter(lost.offers, use.meanings))
        if not reached:
            is_likely = lost.entry.role == "binding" and not others and _is_on_a_built_module(use)
            return StaleUse(path, use, lost, False) if is_likely else None
        providers = _providers(others, reached)
        if not providers.isdisjoint(self._span.comparison.paths):
            return None
        # An untouched file that registers it too is usually for another device, and is built instead.
        is_certain = len(reached) == len(use.meanings) and lost.entry.role != "implementation" and not providers
        return StaleUse(path, use, lost, is_certain and not self._may_be_hidden(lost))

    def _may_be_hidden(self, lost: Registered) -> bool:
        """Whether the change may offer the name in a way that Pawl cannot read, or from another project."""
        name, packaging = lost.entry.name, self._after.packaging
        if any(packaging.requires(owner) and not packaging.is_own_package(owner) for owner in lost.owners):
            return True
        for patch in read_patches(self._span.comparison):
            added = patch.text(b"+").decode(errors="replace")
            if is_python(patch.path):
                if re.search(rf"\.{re.escape(name)}\s*=[^=]|setattr\(|Library\(|custom_op\(", added):
                    return True
            elif self._change.kind(patch.path) != "docs" and (
                _FETCHES_CODE.search(added) or may_hide(name, added, self._after.source(patch.path))
            ):
                return True
        return False

    def successor_of(self, lost: Registered) -> str | None:
        """The new name that most likely took its place."""
        before = {each.entry.name for each in _registered(self._before, [lost.path])}
        new = {each.entry.name for each in self._in_changed_files()} - before
        return next(iter(new)) if len(new) == 1 else closest(lost.entry.name, new, 0.5)


def _providers(others: Sequence[Registered], reached: Sequence[Destination | None]) -> set[str]:
    return {other.path for other in others if not other.owners or any(map(other.offers, reached))}


def _is_on_a_built_module(use: NativeUse) -> bool:
    return use.meanings == {None} and bool(_HOLDS_A_MODULE.search(use.receiver))


def _registered(symbols: Symbols, paths: Iterable[str]) -> list[Registered]:
    found = symbols.revision.derive(REGISTRATIONS, paths)
    return [Registered(path, entry, _owners(symbols, path, entry)) for path in found for entry in found[path]]


def _owners(symbols: Symbols, path: str, entry: Registration) -> frozenset[str]:
    if not entry.owner.startswith(ANY_EXTENSION):
        return frozenset([entry.owner])
    return frozenset(entry.owner.replace(ANY_EXTENSION, name) for name in symbols.packaging.extensions(path))
