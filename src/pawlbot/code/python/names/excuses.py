"""Code that expects to fail, or that does not run on this Python."""

import ast
import re

from pawlbot.code.python.syntax import last_name, names_in

_EXPECTED = frozenset(("ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError"))
# What a condition names when it asks which Python this is, or whether a name or parameter is there.
_ASKS_FIRST = frozenset(
    ("version_info", "PY2", "PY3", "globals", "locals", "vars", "dir", "signature", "co_varnames", "find_spec")
)
_TESTED = re.compile(r"hasattr\(\s*+[^\n]*?,\s*+[\"'](\w+)[\"']")


def tested_names(source: str) -> set[str]:
    """The attributes whose presence the file asks about."""
    return set(_TESTED.findall(source))


def judged_children(node: ast.AST) -> list[ast.AST]:
    """A node's children, without those that are excused. A blanket `except` excuses nothing."""
    if isinstance(node, ast.Try) and any(_names_any(handler.type, _EXPECTED) for handler in node.handlers):
        return [*node.orelse, *node.finalbody]
    if isinstance(node, ast.With) and any(_expects_failure(item.context_expr) for item in node.items):
        return []
    if isinstance(node, ast.If | ast.IfExp) and _asks_first(node.test):
        return []
    return list(ast.iter_child_nodes(node))


def _expects_failure(manager: ast.expr) -> bool:
    is_assertion = "raises" in last_name(manager).lower()
    return _names_any(manager, _EXPECTED | {"Exception", "BaseException"} if is_assertion else _EXPECTED)


def _names_any(caught: ast.expr | None, errors: frozenset[str]) -> bool:
    return caught is not None and any(name.id in errors for name in names_in(caught))


def _asks_first(test: ast.expr) -> bool:
    if isinstance(test, ast.Constant):
        return not test.value
    return any(getattr(node, "id", getattr(node, "attr", "")) in _ASKS_FIRST for node in ast.walk(test))
