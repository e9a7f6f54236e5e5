"""Makes the watched functions report their calls, by editing their syntax trees as their modules are imported.

A wrapper would add a frame, which moves warnings and hides what kind of function it holds. A profiler would slow
every other call. The edit adds no local variable and moves no line.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from os.path import basename, realpath
from typing import Any

RECORDER = "__pawl_calls__"  # its name among the built-ins
# `torch.compile` accepts no such object as a built-in, but does as a global. No line of the file is line 0.
_IMPORT = ast.increment_lineno(ast.parse(f"from builtins import {RECORDER}"), -1).body[0]


def _ask(method: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(RECORDER, ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(function, list(arguments), []), place)


class _Reporting(ast.NodeTransformer):
    """Edits one function's own statements."""

    is_generator = False

    def visit(self, node: Any) -> Any:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)):
            return node
        self.generic_visit(node)
        if isinstance(node, ast.Return) and node.value:
            node.value = _ask("returning", node.value, node.value)
        elif isinstance(node, (ast.Yield, ast.YieldFrom)):
            self.is_generator = True
            method = "yielding" if isinstance(node, ast.Yield) else "delegating"
            node.value = _ask(method, node, node.value or ast.Constant(None))
        return node


def _watch(function: Any, unit: dict[str, Any]) -> None:
    start = 0 if ast.get_docstring(function, clean=False) is None else 1
    reporting = _Reporting()
    if body := [reporting.visit(statement) for statement in function.body[start:]]:
        style = type(function).__name__ + (" generator" if reporting.is_generator else "")
        names = [ast.Name(name, ast.Load()) for name in unit["parameters"]]
        # On the line of `def`, so that coverage credits no other line with it.
        place = ast.Pass(lineno=function.lineno, end_lineno=function.lineno, col_offset=0, end_col_offset=0)
        call = _ask("enter", place, ast.Constant(unit["id"]), ast.Constant(style), *names)
        function.body[start:] = [ast.copy_location(ast.With([ast.withitem(call, None)], body), place)]


def _compiled(source: bytes, path: str, units: list[dict[str, Any]]) -> Any:
    tree = ast.parse(source, path)
    wanted = {unit["line"]: unit for unit in units}
    for node in list(_functions_in(tree)):
        if node.lineno in wanted:
            _watch(node, wanted[node.lineno])
            ast.fix_missing_locations(node)
    tree.body.insert(_after_preamble(tree), _IMPORT)
    return compile(tree, path, "exec", dont_inherit=True)


def _after_preamble(tree: ast.Module) -> int:
    futures = sum(isinstance(node, ast.ImportFrom) and node.module == "__future__" for node in tree.body)
    return futures + (ast.get_docstring(tree, clean=False) is not None)


def _functions_in(node: ast.AST) -> Iterator[Any]:
    """Most of a tree is expressions, which hold none."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        yield node
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            yield from _functions_in(child)


def _edited_code(loader: Any, units: list[dict[str, Any]]) -> Any:
    """None if the loader compiles in a way of its own, as a type checker's does, or the edit does not compile."""
    if type(loader).source_to_code is not SourceFileLoader.source_to_code:
        return None
    try:
        return _compiled(loader.get_data(loader.path), str(loader.path), units)
    except (SyntaxError, ValueError, RecursionError):
        return None


def install(files: dict[str, list[dict[str, Any]]], on_failure: Any) -> None:
    """Watches the units of these files, and of installed copies of them. No edited bytecode is cached."""
    original = SourceFileLoader.get_code
    namesakes: dict[str, list[str]] = {}
    for file in files:
        namesakes.setdefault(basename(file), []).append(file)  # noqa: PTH119

    def get_code(loader: Any, fullname: str) -> Any:
        path = str(loader.path)
        for file in namesakes.get(path.rpartition("/")[2], ()):
            if realpath(path) == file or ("-packages/" in path and loader.get_data(path) == loader.get_data(file)):
                if code := _edited_code(loader, files[file]):
                    return code
                on_failure(files[file])
        return original(loader, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
