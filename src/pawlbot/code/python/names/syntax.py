"""Small questions about syntax trees, for the few files whose cached facts are not enough."""

import ast
from collections.abc import Iterator

from pawlbot.code.python.names.bindings import Reference, bound_by_import, imported

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = Function | ast.Lambda


def imports_in(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Reference, Reference]]:
    """For each name in an import: what it is called here, what that stands for, and what must exist."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            needed = imported(alias.name, 0, None)
            yield alias.asname or needed.parts[0], bound_by_import(needed, is_bare=not alias.asname), needed
        else:
            needed = imported(node.module or "", node.level, alias.name)
            yield alias.asname or alias.name, needed, needed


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
            yield from (name for name, _, _ in imports_in(node))
        elif isinstance(node, ast.Name):
            yield from [node.id] * (not isinstance(node.ctx, ast.Load))
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(name := getattr(node, "name", None), str):
            yield name
        if not (isinstance(scope, ast.ClassDef) and isinstance(node, Function)):
            pending += ast.iter_child_nodes(node)


def source_of(node: ast.expr | None) -> str | None:
    return ast.unparse(node) if node else None
