"""Faults that one file shows by itself: an undefined name, and a definition that replaces another."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from posixpath import join
from typing import Literal, NamedTuple

from pawlbot.code.facts import Facts
from pawlbot.code.python.modules import module_of
from pawlbot.code.python.names.excuses import judged_children
from pawlbot.code.python.names.interface import parse_once, statements_in
from pawlbot.code.python.names.symbols import Gap, Symbol, Symbols
from pawlbot.code.python.outline import dotted_name
from pawlbot.code.python.ruff_process import Diagnostic, run_ruff
from pawlbot.code.python.syntax import Function, imports_in
from pawlbot.code.revision import Revision

FaultKind = Literal["undefined", "unassigned", "exported", "replaced"]

_KINDS: dict[str, FaultKind] = {"F821": "undefined", "F822": "exported", "F823": "unassigned"}
_GIVEN_BY_A_HOST = frozenset(("get_ipython", "display", "reveal_type", "profile", "tags", "_", "c", "get_config"))
# Any other decorator may keep the function elsewhere, as `overload`, `register` and `setter` do.
_KEEPS_NOTHING = re.compile(
    r"(.*\.)?(staticmethod|classmethod|(cached_)?property|abstractmethod|dataclass|(lru_)?cache|no_grad|inference_mode"
    r"|jit|autotune|heuristics|compile|fixture|parametrize|skip\w*|xfail|patch|mark\.\w+)"
)


class FileFault(NamedTuple):
    kind: FaultKind
    path: str
    subject: str
    line: int
    earlier_line: int = 0  # of the definition that is replaced


def file_faults(symbols: Symbols, paths: Collection[str], trusted: Revision) -> Iterator[FileFault]:
    facts = {path: found for path, found in symbols.revision.facts(paths).items() if not found.problem}
    yield from _undefined(symbols, facts, trusted)
    for path in (path for path in facts if path.endswith("/__init__.py")):
        yield from _missing_exports(path, symbols)
    for path in (path for path in facts if _repeats_a_name(facts[path]) and symbols.outline(path)):
        yield from _replaced(path, parse_once(symbols.source(path)))


def _undefined(symbols: Symbols, paths: Collection[str], trusted: Revision) -> Iterator[FileFault]:
    for row in run_ruff(symbols.revision, paths, list(_KINDS), trusted, with_suppressed=False):
        name = row.message.split("`")[1]
        if _is_certain(row, name, symbols):
            yield FileFault(_KINDS[row.code], row.path, name, row.line)


def _missing_exports(path: str, symbols: Symbols) -> Iterator[FileFault]:
    """Ruff leaves a package's `__all__` alone, since it can't see which submodules there are."""
    outline, package = symbols.outline(path), Symbol(module_of(path))
    for name in sorted((outline and outline.exports) or ()):
        if symbols.member(package, name) is Gap.ABSENT and not symbols.packaging.may_build(join(package.module, name)):
            lines = enumerate(symbols.source(path).splitlines(), 1)
            line, text = next(
                ((number, text) for number, text in lines if re.search(rf"[\"']{re.escape(name)}[\"']", text)), (1, "")
            )
            if "noqa" not in text:
                yield FileFault("exported", path, name, line)


def _is_certain(row: Diagnostic, name: str, symbols: Symbols) -> bool:
    outline = symbols.outline(row.path)
    if not outline or name in _GIVEN_BY_A_HOST or (outline.is_open and row.code != "F823"):
        return False
    if row.code == "F822":
        return True
    return _is_evaluated(parse_once(symbols.source(row.path)), name, row.line) and not _is_injected(name, symbols)


def _is_injected(name: str, symbols: Symbols) -> bool:
    """Whether some file may add it to `builtins`."""
    mentions = symbols.revision.mentioning([name, "builtins"])
    sources = symbols.sources(set(mentions[name]) & set(mentions["builtins"]))
    return any(re.search(rf"builtins\W{{1,3}}(__dict__\W+)?{re.escape(name)}\b", text) for text in sources.values())


def _is_evaluated(tree: ast.Module, name: str, line: int) -> bool:
    """Whether Python looks the name up there: it is not excused, nor in an annotation that may not be evaluated."""
    postpones = "__future__" in (getattr(node, "module", "") for node in tree.body)
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, in_function = pending.pop()
        if isinstance(node, ast.Name) and (node.id, node.lineno) == (name, line):
            return True
        idle = _annotations_of(node) if postpones or in_function else []
        inside = in_function or isinstance(node, Function)
        pending += (
            (child, inside and not isinstance(child, ast.arguments))
            for child in judged_children(node)
            if child not in idle and _may_hold(child, line)
        )
    return False


def _annotations_of(node: ast.AST) -> list[object]:
    return [getattr(node, "annotation", None), getattr(node, "returns", None)]


def _may_hold(node: ast.AST, line: int) -> bool:
    return not isinstance(node, ast.stmt) or line <= (node.end_lineno or line)


def _repeats_a_name(facts: Facts) -> bool:
    defined = Counter(unit.name for unit in facts.units if all(map(_KEEPS_NOTHING.fullmatch, unit.decorators)))
    imported = {(row.bound, row.module, row.name) for row in facts.imports if row.top_level and row.name}
    defined.update(name for name, _, _ in imported)
    return any(count > 1 for count in defined.values())


def _replaced(path: str, tree: ast.Module) -> Iterator[FileFault]:
    yield from _replaced_in(path, tree.body, "")
    for node in statements_in(tree.body, nested=True):
        if isinstance(node, ast.ClassDef | Function):
            yield from _replaced_in(path, node.body, f"{node.name}.")


def _replaced_in(path: str, block: Sequence[ast.stmt], prefix: str) -> Iterator[FileFault]:
    """Two definitions in one block, or an import over a definition, where nothing between them uses the first."""
    latest: dict[str, int] = {}
    for index, node in enumerate(block):
        for name in _defined_by(node):
            if name in latest and _is_lost(name, block[latest[name] : index + 1]):
                yield FileFault("replaced", path, prefix + name, node.lineno, block[latest[name]].lineno)
            latest[name] = index


def _defined_by(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [row.bound for row in imports_in(node)]
    return [node.name] if isinstance(node, Function | ast.ClassDef) and node.name != "_" else []


def _is_lost(name: str, statements: Sequence[ast.stmt]) -> bool:
    first, *between, last = statements
    if isinstance(first, ast.ImportFrom) and isinstance(last, ast.ImportFrom):
        return False  # often two ways to the same thing
    decorators = [dotted_name(decorator) for node in (first, last) for decorator in getattr(node, "decorator_list", ())]
    if not all(map(_KEEPS_NOTHING.fullmatch, decorators)) or _shape(first) == _shape(last):
        return False
    # A call in between may reach the first definition through another function.
    calls = any(isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) for node in between)
    return not calls and not any(_reads_now(node, name) for node in (*between, last))


def _shape(definition: ast.AST) -> list[object]:
    """Equal for two copies of one definition. `ast.dump` would exhaust the stack on a long sum."""
    values = (value for node in ast.walk(definition) for value in (type(node), *map(node.__dict__.get, node._fields)))
    return [len(value) if isinstance(value, list) else value for value in values if not isinstance(value, ast.AST)]


def _reads_now(node: ast.AST, name: str) -> bool:
    """Whether running the statement may read the name. A function's body runs later."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and node.id == name:
            return True
        pending += (*node.decorator_list, node.args) if isinstance(node, Function) else ast.iter_child_nodes(node)
    return False
