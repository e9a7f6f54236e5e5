"""The statements of a Python file that a tracer can see run."""

import ast
import warnings
from collections.abc import Iterator
from dis import findlinestarts
from types import CodeType

from pawlbot.code.python.source import parse_python

_Block = ast.stmt | ast.excepthandler | ast.match_case


def statement_spans(source: str) -> list[range]:
    """The lines of each statement, or of its header if it has a body. Raises SyntaxError or ValueError."""
    tree = parse_python(source)
    with warnings.catch_warnings(action="ignore"):
        traceable = set(_lines_with_code(compile(tree, "", "exec", dont_inherit=True, optimize=0)))
    spans = {_own_lines(node) for node in _statements(tree)}
    return sorted((span for span in spans if not traceable.isdisjoint(span)), key=lambda span: span.start)


def _lines_with_code(code: CodeType) -> Iterator[int | None]:
    yield from (line for _, line in findlinestarts(code))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines_with_code(constant)


def _statements(parent: ast.AST) -> Iterator[_Block]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, _Block) and not _never_runs(node):
            yield node
            if not _is_for_type_checkers(node):
                yield from _statements(node)


def _never_runs(node: _Block) -> bool:
    """A docstring, or the `...` of a stub."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_for_type_checkers(node: _Block) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test).endswith("TYPE_CHECKING")


def _own_lines(node: _Block) -> range:
    if isinstance(node, ast.match_case):
        return range(node.pattern.lineno, ((node.guard or node.pattern).end_lineno or 0) + 1)
    if not hasattr(node, "body") and not isinstance(node, ast.Match):
        return range(node.lineno, (node.end_lineno or node.lineno) + 1)
    lines = [node.lineno, *_header_lines(node)]
    return range(min(lines), max(lines) + 1)  # decorators come before `def`


def _header_lines(node: _Block) -> Iterator[int]:
    for part in ast.iter_child_nodes(node):
        for inner in () if isinstance(part, _Block) else ast.walk(part):
            if isinstance(inner, ast.expr | ast.arg):
                yield from (inner.lineno, inner.end_lineno or inner.lineno)
