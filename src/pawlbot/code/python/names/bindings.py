"""What a module offers to others: its names, its classes' members and their signatures."""

from typing import Any, Literal, NamedTuple

from pawlbot.code.facts import Import, Parameter
from pawlbot.code.store import Derivation

HERE = "@"
ANY = "*"

Trait = Literal[
    "forwards",  # a decorator that leaves the parameters of what it decorates as they are
    "stub",  # a function with no real body
    "metaclass",
    "open",  # a class that makes attributes as it runs
    "record",  # a dataclass or named tuple whose `signature` holds its own fields
    "odd record",  # one whose fields are uncertain
]


class Reference(NamedTuple):
    """A dotted name. It starts at the top level (""), at a parent package (dots), or in its own module (`HERE`)."""

    start: str
    parts: tuple[str, ...]
    modules: int = 0  # how many of the parts are written as a module's path

    def then(self, *attributes: str) -> "Reference":
        return self._replace(parts=self.parts + attributes)

    def up_to(self, count: int) -> "Reference":
        return self._replace(parts=self.parts[:count])

    @property
    def last(self) -> str:
        return self.parts[-1] if self.parts else ""

    def __str__(self) -> str:
        return self.start.strip(HERE) + ".".join(self.parts)


class Binding(NamedTuple):
    kind: Literal["function", "class", "import", "value"]  # `a = b.c` counts as an import
    signature: tuple[Parameter, ...] = ()
    decorators: tuple[Reference, ...] = ()
    targets: tuple[Reference, ...] = ()  # what an import names, or a class's bases
    traits: tuple[Trait, ...] = ()
    omitted: tuple[str, ...] = ()  # parameters that a kernel's decorators supply, or fields with `init=False`


VALUE = Binding("value")


class ModuleInterface(NamedTuple):
    names: dict[str, Binding]  # a class's members as `Class.member`
    stars: tuple[Reference, ...]  # `from … import *`
    exports: list[str] | None  # `__all__`, if it is certain
    patched: list[str]  # attributes that it sets on anything but `self`
    is_open: bool  # it may make names as it runs
    makes_modules: bool  # or whole modules


def needed_by(row: Import) -> Reference:
    """What must exist for an import to work."""
    parts = tuple(row.module.split(".")) if row.module else ()
    module = Reference("." * row.level, parts, len(parts))
    return module.then(row.name) if row.name and row.name != ANY else module


def bound_by(row: Import) -> Reference:
    """What the imported name stands for. A bare `import a.b` binds `a`."""
    return needed_by(row) if row.name or row.alias else Reference("", (row.bound,), 1)


def _interface_from_json(row: list[Any] | None) -> ModuleInterface | None:
    if row is None:
        return None
    names, stars, *rest = row
    return ModuleInterface({name: _binding(*fields) for name, fields in names.items()}, _references(stars), *rest)


def _binding(kind: Any, *lists: Any) -> Binding:
    if kind == "value":
        return VALUE
    signature, decorators, targets, traits, omitted = lists
    parameters = tuple(map(Parameter._make, signature))
    return Binding(kind, parameters, _references(decorators), _references(targets), tuple(traits), tuple(omitted))


def _references(rows: list[Any]) -> tuple[Reference, ...]:
    return tuple(Reference(start, tuple(parts), modules) for start, parts, modules in rows)


INTERFACE = Derivation("pawlbot.code.python.names.interface:read_interface", _interface_from_json, None, 1_500_000)
