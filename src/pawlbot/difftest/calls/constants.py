"""The constants of modules and classes to which a change gives another value."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from pawlbot.code.change import Change
from pawlbot.code.python.source import is_python, parse_python


def changed_constants(change: Change) -> Iterator[str]:
    """Their names. A field's default acts where its class is called, so the class is named too."""
    for file in change.files:
        if file.base and file.head and is_python(file.head_path) and change.is_production(file.head_path):
            before = _assigned(change.base.sources([file.base_path]).get(file.base_path, ""))
            after = _assigned(change.head.sources([file.head_path]).get(file.head_path, ""))
            for names in before.keys() & after.keys():
                if before[names] != after[names] and not names[-1].startswith("__"):
                    yield from names


def _assigned(source: str) -> dict[tuple[str, ...], list[str]]:
    values = defaultdict(list)
    with suppress(SyntaxError, ValueError, RecursionError):
        for names, value in _assignments(parse_python(source).body):
            values[names].append(ast.dump(value))
    return values


def _assignments(body: list[ast.stmt], *owner: str) -> Iterator[tuple[tuple[str, ...], ast.expr]]:
    for node in body:
        match node:
            case ast.ClassDef():
                yield from _assignments(node.body, node.name)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)) if node.value:
                yield (*owner, name), node.value
