"""What a module offers to others: its names, its classes' methods and their signatures."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pawlbot.code.facts import Facts, Import, Parameter, Unit

HERE = "@"
# Decorators that leave a function's parameters as they are.
_TRANSPARENT = frozenset(
    ("abstractmethod", "asynccontextmanager", "cache", "classmethod", "contextmanager", "final", "inference_mode",
     "lru_cache", "no_grad", "override", "staticmethod", "total_ordering")
)  # fmt: skip
_MAKES_NAMES = ("globals()", "sys.modules[__name__]", "exec(", "vars()", "locals()[", "locals().update", "__path__")


class Reference(NamedTuple):
    """A dotted name. It starts at the top level (""), at a parent package (dots), or in its own module (`HERE`)."""

    start: str
    parts: tuple[str, ...]
    modules: int = 0  # how many of the parts are written as a module's path

    def then(self, *attributes: str) -> "Reference":
        return self._replace(parts=self.parts + attributes)

    def __str__(self) -> str:
        return self.start.strip(HERE) + ".".join(self.parts)


class Binding(NamedTuple):
    kind: Literal["function", "class", "import", "value"]
    line: int = 1
    signature: tuple[Parameter, ...] = ()
    decorators: tuple[str, ...] = ()
    targets: tuple[Reference, ...] = ()  # what an import names, or a class's bases
    span: tuple[int, int] = (0, 0)  # of a class, with its decorators

    @property
    def is_plain(self) -> bool:
        """Whether its decorators, if any, leave its parameters as they are."""
        return _TRANSPARENT.issuperset(self.decorators)


class ModuleInterface(NamedTuple):
    names: dict[str, Binding]  # a class's methods as `Class.method`
    stars: tuple[Reference, ...]  # `from … import *`
    source: str

    @property
    def is_open(self) -> bool:
        """Whether the module may make names as it runs."""
        return "__getattr__" in self.names or any(sign in self.source for sign in _MAKES_NAMES)

    def assigns(self, name: str) -> bool:
        """Whether some statement seems to assign a variable or attribute of this name."""
        statement = (
            rf"^[ \t]*+(?:\w++(?:\.|, ))*{re.escape(name)} ?(?::|=(?![^\n]*,$))|global [^\n]*\b{re.escape(name)}\b"
        )
        return name in self.source and bool(re.search(statement, self.source, re.MULTILINE))


def outline_of(facts: Facts, source: str = "") -> ModuleInterface:
    names: dict[str, Binding] = {}
    stars: list[Reference] = []
    for name, binding in _bindings(facts):
        earlier = names.get(name)
        if name == "*":
            stars += binding.targets
        elif earlier is None or "overload" in earlier.decorators or earlier._replace(line=binding.line) == binding:
            names[name] = binding
        else:  # bound in two ways, so nothing about it is certain
            names[name] = Binding("value", binding.line)
    return ModuleInterface(dict.fromkeys(facts.names, Binding("value")) | names, tuple(stars), source)


def needed_by(row: Import) -> Reference:
    """What must exist for an import to work."""
    parts = tuple(row.module.split(".")) if row.module else ()
    module = Reference("." * row.level, parts, len(parts))
    return module.then(row.name) if row.name and row.name != "*" else module


def bound_by(row: Import) -> Reference:
    """What the imported name stands for. A bare `import a.b` binds `a`."""
    return needed_by(row) if row.name or row.alias else Reference("", (row.bound,), 1)


def _bindings(facts: Facts) -> Iterator[tuple[str, Binding]]:
    for row in facts.imports:
        if row.top_level:
            yield row.bound, Binding("import", row.line, targets=(bound_by(row),))
    yield from ((unit.name, _defined(unit)) for unit in facts.units if not unit.local)


def _defined(unit: Unit) -> Binding:
    decorators = tuple(decorator.rpartition(".")[2] for decorator in unit.decorators)
    if unit.kind == "class":
        bases = tuple(Reference(HERE, tuple(base.split("."))) for base in unit.bases)
        return Binding("class", unit.line, decorators=decorators, targets=bases, span=(unit.first_line, unit.last_line))
    return Binding("function", unit.line, tuple(unit.parameters), decorators)
