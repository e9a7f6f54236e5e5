"""Following a dotted name through one tree's modules, without importing any."""

import re
import sys
from collections.abc import Collection, Iterable
from enum import Enum
from posixpath import dirname, join
from typing import NamedTuple

from pawlbot.code.facts import Parameter
from pawlbot.code.python.language import modules_of
from pawlbot.code.python.modules import file_of, module_of
from pawlbot.code.python.names.bindings import HERE, Binding, ModuleInterface, Reference, outline_of
from pawlbot.code.python.names.record_fields import is_record, own_fields
from pawlbot.code.python.source import is_python
from pawlbot.code.revision import Revision

_LONGEST_CHAIN = 24
_REQUIREMENTS = re.compile(r"pyproject\.toml|setup\.(?:py|cfg)|requirements[\w/-]*\.txt")
_OTHER_MODULE_SOURCES = (".pyi", ".pyx", ".so", ".pyd", ".c", ".cpp", ".cu", ".rs", ".py.in")
_BASES_THAT_ADD_NOTHING = frozenset(("object", "ABC", "Generic"))


class Gap(Enum):
    ABSENT = "it certainly is not there"
    UNKNOWN = "it may be there"


class Symbol(NamedTuple):
    module: str  # a path without `.py`, or a package's folder
    name: str = ""  # empty for the module itself
    binding: Binding | None = None


class Symbols:
    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        self.paths = revision.tree
        self._outlines: dict[str, ModuleInterface | None] = {}
        self._resolved: dict[tuple[Reference, str], Symbol | Gap] = {}
        self._members: dict[tuple[str, str, str, bool], Symbol | Gap] = {}
        self._fields: dict[Symbol, list[Parameter] | None] = {}
        self._depth = 0

    def load(self, paths: Collection[str]) -> None:
        """Read many outlines in one batch."""
        wanted = [path for path in paths if path not in self._outlines]
        facts = self.revision.facts(filter(is_python, wanted))
        sources = self.revision.sources(path for path in facts if not facts[path].problem)
        self._outlines |= {path: outline_of(facts[path], sources[path]) if path in sources else None for path in wanted}

    def outline(self, path: str) -> ModuleInterface | None:
        """None for a file that is not Python, or does not parse."""
        if path not in self._outlines:
            self.load([path])
        return self._outlines[path]

    def outline_for(self, symbol: Symbol) -> ModuleInterface | None:
        path = self.file_of(symbol.module)
        return self.outline(path) if path else None

    def own_fields(self, record: Symbol) -> list[Parameter] | None:
        """A dataclass's or named tuple's fields, or None if it writes its own constructor."""
        if record not in self._fields:
            outline = self.outline_for(record)
            self._fields[record] = None
            if outline and record.binding and f"{record.name}.__init__" not in outline.names:
                self._fields[record] = own_fields(outline.source, record.binding)
        return self._fields[record]

    def is_requirement(self, name: str) -> bool:
        """Whether the project depends on a package of this name, which may have replaced a vendored copy."""
        package = rf"(?:py(?:thon-)?)?{name.replace('_', '[-_]')}"
        pattern = rf"(?:^|[\"']){package} ?[<>=~!]=|^{package}$"
        pattern += rf"|^ *(?:\w*(?:dependencies|requires) ?= ?\[.*)?[\"']{package}[\"']"
        sources = self.revision.sources(filter(_REQUIREMENTS.fullmatch, self.paths))
        return any(re.search(pattern, source, re.MULTILINE | re.IGNORECASE) for source in sources.values())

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

    def file_of(self, module: str) -> str | None:
        return file_of(module, self.paths)

    def _walk(self, reference: Reference, user: str) -> Symbol | Gap:
        found, done = self._start(reference, user)
        for index, part in enumerate(reference.parts[done:], done):
            if isinstance(found, Gap):
                break
            found = self.member(found, part, as_module=index < reference.modules)
        return found

    def _start(self, reference: Reference, user: str) -> tuple[Symbol | Gap, int]:
        if reference.start == HERE:
            return Symbol(module_of(user)) if reference.parts else Gap.UNKNOWN, 0
        if not reference.start:
            return self._top_level(reference.parts[0], user), 1
        for _ in reference.start:
            user = dirname(user)
        return Symbol(user), 0

    def _top_level(self, name: str, user: str) -> Symbol | Gap:
        if name in sys.stdlib_module_names:
            return Gap.UNKNOWN
        modules = modules_of(self.revision)
        if path := modules.find(name, user):
            return Symbol(module_of(path))
        if package := modules.package_off_the_path(name, user):
            return Symbol(package)
        return Gap.UNKNOWN if name in modules.top_level else Gap.ABSENT

    def _in_module(self, owner: Symbol, name: str, as_module: bool) -> Symbol | Gap:
        child = join(owner.module, name)
        is_submodule = bool(self.file_of(child)) or child in modules_of(self.revision).folders
        bound = Gap.ABSENT if as_module and is_submodule else self._bound(owner.module, name)
        if is_submodule and (isinstance(bound, Gap) or (bound.binding and bound.binding.kind == "import")):
            return Symbol(child)
        is_built = bound is Gap.ABSENT and any(child + suffix in self.paths for suffix in _OTHER_MODULE_SOURCES)
        return Gap.UNKNOWN if is_built else bound

    def _bound(self, module: str, name: str) -> Symbol | Gap:
        if not (path := self.file_of(module)):
            return Gap.ABSENT
        if not (outline := self.outline(path)):
            return Gap.UNKNOWN
        if binding := outline.names.get(name):
            # A broken import is reported where it is written, not again at everyone who imports from there.
            target = self.resolve(binding.targets[0], path) if binding.kind == "import" else None
            return target if isinstance(target, Symbol) else Symbol(module, name, binding)
        found = self._inherited(outline.stars, path, name)
        return Gap.UNKNOWN if found is Gap.ABSENT and outline.is_open else found

    def _in_class(self, owner: Symbol, name: str) -> Symbol | Gap:
        outline = self.outline_for(owner)
        if not (outline and owner.binding and owner.binding.kind == "class"):
            return Gap.UNKNOWN
        if binding := outline.names.get(f"{owner.name}.{name}"):
            return Symbol(owner.module, f"{owner.name}.{name}", binding)
        if _decorator_may_add(owner.binding, name) or outline.assigns(name) or "metaclass=" in outline.source:
            return Gap.UNKNOWN
        bases = [base for base in owner.binding.targets if _BASES_THAT_ADD_NOTHING.isdisjoint(base.parts[-1:])]
        return self._inherited(bases, self.file_of(owner.module) or "", name)

    def _inherited(self, sources: Iterable[Reference], user: str, name: str) -> Symbol | Gap:
        """The one thing that base classes, or star imports, offer under a name."""
        owners = [self.resolve(source, user) for source in sources]
        present = {self.member(owner, name) if isinstance(owner, Symbol) else Gap.UNKNOWN for owner in owners}
        present.discard(Gap.ABSENT)
        return Gap.ABSENT if not present else present.pop() if len(present) == 1 else Gap.UNKNOWN


def _decorator_may_add(owner: Binding, name: str) -> bool:
    return not owner.is_plain and (name.startswith("__") or not is_record(owner))
