"""Following a dotted name through one tree's modules and classes, without importing any."""

import abc
import builtins
import enum
import sys
import typing
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from posixpath import dirname, join
from types import ModuleType
from typing import NamedTuple

from pawlbot.code.python.language import modules_of
from pawlbot.code.python.modules import file_of, module_of
from pawlbot.code.python.names.bindings import HERE, INTERFACE, VALUE, Binding, ModuleInterface, Reference
from pawlbot.code.python.names.decorators import is_known_to_forward
from pawlbot.code.python.names.packaging import Packaging
from pawlbot.code.python.names.record_fields import makes_record
from pawlbot.code.revision import Revision

_LONGEST_CHAIN = 24
_MODULE_ATTRIBUTES = frozenset((*dir(ModuleType), "__file__", "__name__", "__package__", "__path__", "__spec__"))
# The attributes of the base classes that come with Python. Any other class from outside the tree may have any.
_STANDARD_BASES: dict[str, Collection[str]] = {
    **{name: dir(value) for name, value in vars(builtins).items() if isinstance(value, type)},
    **{f"enum.{name}": (*dir(int), *dir(str), *vars(enum.Enum)) for name in ("Enum", "IntEnum", "StrEnum")},
    "abc.ABC": (*dir(abc.ABC), "register"),
    "typing.Generic": dir(typing.Generic),
    "typing.NamedTuple": (*dir(tuple), "_asdict", "_field_defaults", "_fields", "_make", "_replace"),
}
ADDS_NOTHING = ("object", "abc.ABC", "typing.Generic")


class Gap(enum.Enum):
    ABSENT = "it certainly is not there"
    UNKNOWN = "it may be there"


class Symbol(NamedTuple):
    module: str  # a path without `.py`, or a package's folder
    name: str = ""  # empty for the module itself
    binding: Binding = VALUE

    @property
    def is_class(self) -> bool:
        return self.binding.kind == "class"


Ancestor = Symbol | str  # a class from outside the tree has only its dotted name


class Symbols:
    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        self.paths = revision.tree
        self._outlines: dict[str, ModuleInterface | None] = {}
        self._sources: dict[str, str] = {}
        self._resolved: dict[tuple[Reference, str], Symbol | Gap] = {}
        self._members: dict[tuple[str, str, str, bool], Symbol | Gap] = {}
        self._ancestries: dict[tuple[str, str], list[Ancestor]] = {}
        self._depth = 0

    @cached_property
    def packaging(self) -> Packaging:
        return Packaging(self.revision)

    def load(self, paths: Iterable[str]) -> None:
        """Read many outlines in one batch."""
        wanted = [path for path in paths if path not in self._outlines]
        self._outlines |= dict.fromkeys(wanted) | self.revision.derive(INTERFACE, wanted)

    def outline(self, path: str) -> ModuleInterface | None:
        """None for a file that is absent, or does not parse."""
        if path not in self._outlines:
            self.load([path])
        return self._outlines[path]

    def sources(self, paths: Collection[str]) -> dict[str, str]:
        wanted = [path for path in paths if path not in self._sources]
        self._sources |= dict.fromkeys(wanted, "") | self.revision.sources(wanted)
        return {path: self._sources[path] for path in paths}

    def source(self, path: str) -> str:
        return self.sources([path])[path]

    def file_of(self, module: str) -> str:
        """Empty for a folder with no `__init__.py`. A script that has no `.py` is its own module."""
        return file_of(module, self.paths) or (module if module in self._outlines else "")

    def resolve(self, reference: Reference, user: str) -> Symbol | Gap:
        """What `reference` means in the file at `user`."""
        if (reference, user) not in self._resolved:
            self._resolved[reference, user] = Gap.UNKNOWN  # the answer for a name that leads back to itself
            if self._depth < _LONGEST_CHAIN:
                self._depth += 1
                self._resolved[reference, user] = self._walk(reference, user)
                self._depth -= 1
        return self._resolved[reference, user]

    def member(self, owner: Symbol, name: str, *, as_module: bool = False) -> Symbol | Gap:
        key = (owner.module, owner.name, name, as_module)
        if key not in self._members:
            self._members[key] = Gap.UNKNOWN
            self._members[key] = self._in_class(owner, name) if owner.name else self._in_module(owner, name, as_module)
        return self._members[key]

    def own_member(self, owner: Symbol, name: str) -> Symbol | None:
        outline = self.outline(self.file_of(owner.module))
        binding = outline and outline.names.get(f"{owner.name}.{name}")
        return Symbol(owner.module, f"{owner.name}.{name}", binding) if binding else None

    def ancestry(self, child: Symbol) -> list[Ancestor]:
        """The class and its bases, in the order that Python searches them."""
        key = child.module, child.name
        if key not in self._ancestries:
            self._ancestries[key] = ["?"]
            if self._depth < _LONGEST_CHAIN:
                self._depth += 1
                lines = [
                    self._ancestry_of(base, child) for base in child.binding.targets if str(base) not in ADDS_NOTHING
                ]
                self._ancestries[key] = [child, *_merged(lines)]
                self._depth -= 1
        return self._ancestries[key]

    def inherited(self, ancestry: Iterable[Ancestor], name: str) -> Symbol | Gap:
        """What the first of these classes that has the attribute offers."""
        gap = Gap.ABSENT
        for ancestor in ancestry:
            if isinstance(ancestor, str):
                if name in _STANDARD_BASES.get(ancestor, [name]):
                    return Gap.UNKNOWN
            elif found := self.own_member(ancestor, name):
                return found
            elif not self.is_plain(ancestor) or "metaclass" in ancestor.binding.traits:
                return Gap.UNKNOWN
            elif "open" in ancestor.binding.traits:
                gap = Gap.UNKNOWN
        is_special = "__" in name.lstrip("_") or name in ("mro", "register") or name[0] == name[-1] == "_"
        return Gap.UNKNOWN if is_special else gap

    def is_plain(self, symbol: Symbol) -> bool:
        """Whether its decorators, if any, leave its parameters and attributes as its text has them."""
        return all(self._forwards(decorator, symbol) for decorator in symbol.binding.decorators)

    def _forwards(self, decorator: Reference, decorated: Symbol) -> bool:
        if makes_record(decorator) or is_known_to_forward(decorator):
            return True
        found = Gap.UNKNOWN if decorated.is_class else self.resolve(decorator, self.file_of(decorated.module))
        return isinstance(found, Symbol) and "forwards" in found.binding.traits

    def _ancestry_of(self, base: Reference, child: Symbol) -> list[Ancestor]:
        found = self.resolve(base, self.file_of(child.module))
        if isinstance(found, Symbol) and found.is_class:
            return self.ancestry(found)
        return [str(base) if isinstance(found, Gap) else "?"]

    def _walk(self, reference: Reference, user: str) -> Symbol | Gap:
        found, done = self._start(reference, user)
        for index, part in enumerate(reference.parts[done:], done):
            if isinstance(found, Gap):
                break
            found = self.member(found, part, as_module=index < reference.modules)
        return found

    def _start(self, reference: Reference, user: str) -> tuple[Symbol | Gap, int]:
        if reference.start == HERE:
            return self._bound(module_of(user), reference.parts[0]) if reference.parts else Gap.UNKNOWN, 1
        if not reference.start:
            return self._top_level(reference.parts[0], user), 1
        for _ in reference.start:
            user = dirname(user)
        return Symbol(user), 0

    def _top_level(self, name: str, user: str) -> Symbol | Gap:
        if name in sys.stdlib_module_names:
            return Gap.UNKNOWN
        modules = modules_of(self.revision)
        path = modules.find(name, user)
        module = module_of(path) if path else modules.package_off_the_path(name, user)
        if module and path != user:
            return Symbol(module)
        return Gap.UNKNOWN if name in modules.top_level else Gap.ABSENT

    def _in_module(self, owner: Symbol, name: str, as_module: bool) -> Symbol | Gap:
        child = join(owner.module, name)
        is_submodule = bool(file_of(child, self.paths)) or child in modules_of(self.revision).folders
        if is_submodule and as_module:
            return Symbol(child)
        bound = self._bound(owner.module, name, as_module=as_module)
        if is_submodule and (isinstance(bound, Gap) or bound.binding.kind == "import"):
            return Symbol(child)
        is_unseen = bound is Gap.ABSENT and (name in _MODULE_ATTRIBUTES or self.packaging.has_other_source(child))
        return Gap.UNKNOWN if is_unseen else bound

    def _bound(self, module: str, name: str, *, as_module: bool = False) -> Symbol | Gap:
        if not (path := self.file_of(module)):
            return Gap.ABSENT
        if not (outline := self.outline(path)):
            return Gap.UNKNOWN
        if binding := outline.names.get(name):
            # A broken import is reported where it is written, not again at everyone who imports from there.
            target = self.resolve(binding.targets[0], path) if binding.kind == "import" else None
            return target if isinstance(target, Symbol) else Symbol(module, name, binding)
        if as_module:
            return Gap.UNKNOWN if outline.makes_modules else Gap.ABSENT
        found = self._starred(outline.stars, path, name)
        return Gap.UNKNOWN if found is Gap.ABSENT and outline.is_open else found

    def _starred(self, stars: Iterable[Reference], user: str, name: str) -> Symbol | Gap:
        """The one thing that star imports offer under a name."""
        present: set[Symbol | Gap] = set()
        for owner in (self.resolve(star, user) for star in stars):
            outline = self.outline(self.file_of(owner.module)) if isinstance(owner, Symbol) else None
            if not (outline and outline.exports is not None and name not in outline.exports):
                present.add(self.member(owner, name) if isinstance(owner, Symbol) else Gap.UNKNOWN)
        present.discard(Gap.ABSENT)
        return Gap.ABSENT if not present else present.pop() if len(present) == 1 else Gap.UNKNOWN

    def _in_class(self, owner: Symbol, name: str) -> Symbol | Gap:
        if not owner.is_class:
            return Gap.UNKNOWN
        return self.own_member(owner, name) or self.inherited(self.ancestry(owner), name)


def _merged(lines: Sequence[Sequence[Ancestor]]) -> list[Ancestor]:
    """Python's C3 order: each class comes before its bases, and bases keep their order."""
    order: list[Ancestor] = []
    while lines := [line for line in lines if line]:
        first = next((line[0] for line in lines if not any(line[0] in other[1:] for other in lines)), None)
        if first is None:
            return ["?"]
        order.append(first)
        lines = [line[1:] if line[0] == first else line for line in lines]
    return order
