"""The names that a file uses, including those it only spells in strings."""

import ast
import re
from collections.abc import Iterator

from pawlbot.code.python.outline import Outline

_WORD = re.compile(r"[^\W\d]\w*")
# A quoted annotation, a `getattr` name or prefix, a `patch` target or an entry point. Prose is none of these.
_NAME_LIKE = re.compile(r"""[\w.:\[\](), |'"=%{}*\n-]{1,300}""")
_PROSE = re.compile(r"\w \w")
_TYPE_COMMENT = re.compile(r"# type: (.*)")


def spelled_names(outline: Outline, text: str) -> set[str]:
    strings = [string for string in outline.strings if _NAME_LIKE.fullmatch(string) and not _PROSE.search(string)]
    return set(_WORD.findall(" ".join(strings + _TYPE_COMMENT.findall(text))))


def exported_names(outline: Outline) -> list[str] | None:
    """The strings that go into `__all__`, by `=`, `+=`, `extend` or `append`."""
    module = outline.scopes[0]
    if "__all__" not in module.stores:
        return None
    return [name for node in module.nodes for name in _strings_in(_added_to_all(node))]


def _added_to_all(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Assign(targets=[ast.Name(id="__all__")], value=value):
            return [value]
        case ast.AugAssign(target=ast.Name(id="__all__")) | ast.AnnAssign(target=ast.Name(id="__all__")):
            return [node.value] if node.value else []
        case ast.Expr(ast.Call(func=ast.Attribute(ast.Name(id="__all__"), "extend" | "append"), args=arguments)):
            return arguments
    return []


def _strings_in(expressions: list[ast.expr]) -> Iterator[str]:
    for expression in expressions:
        for node in ast.walk(expression):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield from node.value.split()
