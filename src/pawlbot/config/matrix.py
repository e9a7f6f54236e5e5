"""A benchmark's `matrix`: its cells, and the values that fill placeholders in commands and variables."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import isfinite, prod
from typing import Annotated

from pawlbot.config.section import Parsed

MOST_CELLS = 64

Axes = Mapping[str, Sequence[str]]
Cell = Mapping[str, str]  # one value of each axis

_AXIS = r"[A-Za-z_][A-Za-z0-9_-]*"
_PLACEHOLDER = re.compile(rf"(?<!\$)\{{({_AXIS})\}}")
_SHELL_TOKEN = re.compile(rf"""{_PLACEHOLDER.pattern}|\$\(|[()'"\\#]""")
_IN_QUOTES: Mapping[str, Callable[[str], str]] = {
    "'": lambda value: value.replace("'", "'\\''"),
    '"': lambda value: re.sub(r'([\\$`"])', r"\\\1", value),
}


def _parse_value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float) or (isinstance(value, float) and not isfinite(value)):
        raise ValueError("should be text, a number, or true or false")
    if not str(value).isprintable() or "{args}" in str(value):
        raise ValueError("should be one line of text, without `{args}`")
    return str(value)


AxisValue = Annotated[str, Parsed(_parse_value, {"type": ["string", "number", "boolean"]})]


def check_axes(axes: Axes, texts: Iterable[str | None]) -> None:
    """Raise ValueError unless every cell would run something of its own."""
    used = axes_in(texts)
    for name, values in axes.items():
        if name == "args" or not re.fullmatch(_AXIS, name):
            raise ValueError(f"can't call an axis of its `matrix` `{name}`. Use a plain word other than `args`")
        if not values or len(set(values)) < len(values):
            raise ValueError(f"needs one or more values in `matrix.{name}`, all different")
        if name not in used:
            raise ValueError(f"has `matrix.{name}`, but `{{{name}}}` is in none of its commands, nor in `env`")
    if (count := prod(map(len, axes.values()))) > MOST_CELLS:
        raise ValueError(f"has a `matrix` of {count:,} combinations, over the limit of {MOST_CELLS}")


def axes_in(texts: Iterable[str | None]) -> set[str]:
    return {name for text in texts for name in _PLACEHOLDER.findall(text or "")}


def cells_of(axes: Axes) -> list[dict[str, str]]:
    """The last axis varies fastest. With no axes, there is one empty cell."""
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def cell_prefix(cell: Cell) -> str:
    """What the names of a cell's metrics start with, such as `batch=1,dtype=fp16/`."""
    return ",".join(f"{name}={value}" for name, value in cell.items()) + "/" if cell else ""


def cell_of(matrix: Mapping[str, Sequence[str]], name: str) -> Cell:
    """The cell that a metric belongs to. Empty if it covers the whole sample."""
    return next((cell for cell in cells_of(matrix) if name.startswith(cell_prefix(cell))), {})


def in_text(text: str, cell: Cell) -> str:
    return _PLACEHOLDER.sub(lambda found: cell.get(found[1], found[0]), text)


def in_command(command: str, cell: Cell) -> str:
    """Each value stays literal text in one shell word, whether or not its placeholder is in quotes."""
    return _filled(command, cell, shlex.quote)


def takes_args(command: str) -> bool:
    return "args" in axes_in([command])


def with_args(command: str, args: Sequence[str]) -> str:
    """In quotes, as in `sh -c 'run {args}'`, the words are quoted for the shell that will read that text."""
    return _filled(command, {"args": shlex.join(args)}, str)


def _filled(command: str, values: Mapping[str, str], outside_quotes: Callable[[str], str]) -> str:
    parts, open_marks, done, position = [], [""], 0, 0
    while found := _SHELL_TOKEN.search(command, position):
        position = found.end()
        if found[1] in values:
            parts += [command[done : found.start()], _IN_QUOTES.get(open_marks[-1], outside_quotes)(values[found[1]])]
            done = position
        elif not found[1]:
            position = _follow_quoting(found, open_marks)
    return "".join(parts) + command[done:]


def _follow_quoting(token: re.Match[str], open_marks: list[str]) -> int:
    """Update the stack of open quotes and parentheses. Returns where to read on."""
    mark, inside, text = token[0], open_marks[-1], token.string
    if mark == {"(": ")", "$(": ")"}.get(inside, inside):
        open_marks.pop()
    elif inside == "'" or (inside == '"' and mark not in ("\\", "$(")) or mark == ")":
        pass
    elif mark == "\\":
        return token.end() + 1
    elif mark != "#":
        open_marks.append(mark)
    elif not text[token.start() - 1 : token.start()].strip():  # a comment, whose apostrophes open nothing
        return (text + "\n").index("\n", token.end())
    return token.end()
