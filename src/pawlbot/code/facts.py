"""What is known about one source file, in any language. It depends only on the content, so it is cached by blob id."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Literal, NamedTuple

from pawlbot.code.shelf import Shelved

MODULE = "<module>"

UnitKind = Literal["module", "class", "function", "method"]
ParameterKind = Literal["positional-only", "positional", "*", "keyword-only", "**"]
Grade = Literal["certain", "public", "doubtful"]
Problem = Literal["syntax", "binary", "too-large", "too-deep", "link"]


class Parameter(NamedTuple):
    name: str
    kind: ParameterKind
    default: str | None  # as normalised source


Signature = Sequence[Parameter]


class Unit(NamedTuple):
    """A function, method, class or whole module."""

    name: str  # qualified: `Class.method`, `outer.inner`
    label: str  # unique in its file: namesakes are `Class.value@setter` and `load#2`
    kind: UnitKind
    first_line: int  # of the first decorator
    line: int  # of `def` or `class`
    last_line: int
    local: bool  # inside a function
    decorators: Sequence[str]  # dotted names, without arguments
    bases: Sequence[str]
    parameters: Sequence[Parameter]  # with `self`
    complexity: int  # cyclomatic, without the units nested in it
    length: int  # lines of code; for a module, all lines
    nesting: int
    fingerprint: str  # of the body, blind to formatting, comments and docstrings
    start: int  # the body is `Facts.statements[start:stop]`
    stop: int
    calls: Sequence[str]  # the last part of each name that it calls
    arguments: int | None = None  # the parameters that count. None where they cannot be grouped, as in a kernel
    fallbacks: int = 0  # branches that only supply a default, such as `name or ""`
    prose: int = 0  # of a module's lines, those of docstrings and the licence header
    kernel_decorator: str = ""  # the one that compiles it, such as `triton.jit` or `__global__`
    is_listing: bool = False  # it only registers things, as a module of bindings does, so it may be any length
    on_device: bool = False  # a native kernel, or a function that one may call
    signature: str = ""  # what tells overloads and specialisations apart, in a language that has them

    @property
    def is_kernel(self) -> bool:
        """Also an operator, or autograd's `forward` or `backward`."""
        return self.kind in ("function", "method") and self.arguments is None

    @property
    def parameter_types(self) -> str:
        """In a language whose signatures have them."""
        return self.signature.partition("(")[2]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


class Import(NamedTuple):
    """One imported name. `import a.b` has no `name`; `from ..a import b as c` is ("a", 2, "b", "c")."""

    module: str
    level: int
    name: str | None
    alias: str | None
    line: int
    eager: bool  # runs on import: not in a function, nor under `TYPE_CHECKING` or the `__main__` guard
    optional: bool  # inside a `try` that has handlers
    top_level: bool  # binds a name of the module

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]


class Unused(NamedTuple):
    """A name that its own file never uses, or code that cannot run."""

    name: str
    label: str  # qualified
    line: int
    kind: str  # function, class, method, attribute, variable, import, local, parameter or unreachable
    grade: Grade  # how sure it is to be dead, if no other file uses it
    noqa: bool
    peers: str = ""  # for functions that only use each other: the others' names, with spaces between

    @property
    def names(self) -> tuple[str, ...]:
        """A use of any of these keeps it alive."""
        return self.name, *self.peers.split()


class Unread(NamedTuple):
    """A part of a file that could not be parsed, while the rest was."""

    name: str  # of the function, if its header parsed
    line: int  # zero where the file's braces don't pair up, so that any part may be missing
    names: Sequence[str]  # the short names that it may define


@dataclass(slots=True)
class Facts:
    """With a `problem`, the file could not be measured and the rest is empty."""

    problem: Problem | None = None
    detail: str = ""
    problem_line: int | None = None
    definitions: Sequence[Unit] = ()  # the module, then every class and function in source order
    imports: Sequence[Import] = ()
    names: Sequence[str] = ()  # bound at module level, by any means
    exports: Sequence[str] | None = None  # the public names, if the file lists them
    uses: Sequence[str] = ()  # every name and attribute that is read, imported, or spelled in a name-like string
    unused: Sequence[Unused] = ()
    # Significant lines, in step: a statement or block header each, without imports and docstrings.
    # A statement too long for a line is there several times, however it is wrapped: see `continues`.
    statements: Sequence[int] = ()  # hashes, blind to formatting
    patterns: Sequence[int] = ()  # the same, also blind to the names of variables
    statement_lines: Sequence[int] = ()
    # Each line's variables in order, then a tab and its members' names, with spaces between. For finding copies.
    identifiers: Sequence[str] = ()
    unread: Sequence[Unread] = ()
    platform: str = ""  # whose API it uses, such as `hip`

    def may_hide(self, label: str) -> bool:
        """Whether a unit of this label may be in a part that could not be parsed."""
        name = re.findall(r"\w+", label.rpartition(".")[2])[:1] if self.unread and label != MODULE else ()
        return any(word in part.names for word in name for part in self.unread)

    @property
    def module(self) -> Unit:
        return self.definitions[0]

    @property
    def units(self) -> Sequence[Unit]:
        """The classes and functions."""
        return self.definitions[1:]

    def body(self, unit: Unit) -> Sequence[int]:
        return self.statements[unit.start : unit.stop]

    def decorators_around(self, unit: Unit) -> list[str]:
        """The unit's own, and those of the units that hold it."""
        holders = (one for one in self.units if one.line <= unit.line <= one.last_line and unit.kind != "module")
        return [name for holder in holders for name in holder.decorators]

    def statement_at(self, line: int) -> int | None:
        """The hash of the last statement that starts by this line."""
        return self._statement(bisect_right(self.statement_lines, line) - 1)

    def statements_around(self, line: int) -> tuple[int | None, int | None]:
        """The hashes of the statements before and after that one."""
        after = bisect_right(self.statement_lines, line)
        first = bisect_left(self.statement_lines, self.statement_lines[after - 1]) if after else 0
        return self._statement(first - 1), self._statement(after)

    def _statement(self, index: int) -> int | None:
        return self.statements[index] if 0 <= index < len(self.statements) else None

    def unit_at(self, line: int) -> Unit:
        """The innermost unit around a line, which may be the module."""
        index = bisect_right(self.definitions, line, lo=1, key=lambda unit: unit.first_line) - 1
        while index and (unit := self.definitions[index]).last_line < line:
            index = index - 1 if "." in unit.name else 0
        return self.definitions[index]


def continues(statements: Sequence[int], index: int) -> bool:
    """Whether this is a further line of a long statement. Those have consecutive hashes."""
    return index > 0 and statements[index] == statements[index - 1] + 1


class _ShelvedFacts(Facts):
    """Decodes a field when it is read, and forgets it when the shelf needs room. So compare units by `==`, not `is`."""

    __slots__ = ("_shelved",)

    def __init__(self, shelved: Shelved) -> None:
        self._shelved = shelved

    def __getattr__(self, name: str) -> Any:
        if name not in _POSITIONS:
            raise AttributeError(name)
        value = self._shelved.take(_POSITIONS[name])
        if name in _REVIVERS:
            value = _REVIVERS[name](value)
        setattr(self, name, value)
        if value and name not in _HASHES:
            self._shelved.lend(_POSITIONS[name], partial(delattr, self, name))
        return value


def _unit_from_json(row: list[Any]) -> Unit:
    row[_PARAMETERS] = list(map(Parameter._make, row[_PARAMETERS]))
    return Unit._make(row)


_POSITIONS = {field.name: position for position, field in enumerate(fields(Facts))}
_PARAMETERS = Unit._fields.index("parameters")
_HASHES = ("statements", "patterns")  # compact and never forgotten, since the search for copies jumps between files
_REVIVERS: dict[str, Callable[[Any], Any]] = {
    "definitions": lambda rows: list(map(_unit_from_json, rows)),
    "imports": lambda rows: list(map(Import._make, rows)),
    "unused": lambda rows: list(map(Unused._make, rows)),
    "unread": lambda rows: tuple(map(Unread._make, rows)),
    **dict.fromkeys(_HASHES, partial(array, "q")),
}


def facts_from_json(shelved: Shelved) -> Facts:
    return _ShelvedFacts(shelved)
