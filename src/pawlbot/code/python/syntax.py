"""Small questions about Python's syntax trees."""

import ast
from collections.abc import Iterator

from pawlbot.code.facts import Import

Function = ast.FunctionDef | ast.AsyncFunctionDef
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")  # the fields of a node that hold statements


def imports_in(
    node: ast.Import | ast.ImportFrom, *, eager: bool = False, optional: bool = False, top_level: bool = False
) -> Iterator[Import]:
    """A row for each name. The flags depend on where the statement stands, which only the caller knows."""
    where = (eager, optional, top_level)
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield Import(alias.name, 0, None, alias.asname, alias.lineno, *where)
        else:
            yield Import(node.module or "", node.level, alias.name, alias.asname, alias.lineno, *where)


def dotted(node: ast.expr) -> tuple[str, ...]:
    """The parts of `a.b.c`, or nothing for any other expression."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return (node.id, *reversed(parts)) if isinstance(node, ast.Name) else ()


def last_name(node: ast.expr) -> str:
    """`c`, for `a.b.c` or `a.b.c(…)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def string_of(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def names_in(node: ast.AST) -> Iterator[ast.Name]:
    return (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))


def bound_in(scope: ast.AST) -> Iterator[str]:
    """Each binding of a name in the scope. To be safe, those in a function's inner scopes count too."""
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (row.bound for row in imports_in(node))
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(name := getattr(node, "name", None), str):
            yield name
        if not (isinstance(scope, ast.ClassDef) and isinstance(node, Function)):
            pending += ast.iter_child_nodes(node)


def source_of(node: ast.expr | None) -> str | None:
    return ast.unparse(node) if node else None
