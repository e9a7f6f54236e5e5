"""Where Python reaches into code that has no Python source, such as `torch.ops.lib.name` or a compiled module.

Such a module is often bound in several ways, so a name here has every meaning that any assignment gives it.
"""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from pawlbot.code.facts import Import
from pawlbot.code.python.language import modules_of
from pawlbot.code.python.names.excuses import judged_children, tested_names
from pawlbot.code.python.names.interface import parse_once, statements_in, targets_of
from pawlbot.code.python.names.symbols import Symbols
from pawlbot.code.python.syntax import Function, bound_in, dotted, imports_in, last_name, string_of

_LONGEST_CHAIN = 16
_BUILDS_A_MODULE = [("torch", "utils", "cpp_extension", name) for name in ("load", "load_inline")]
_LIBRARY = ("torch", "library")
_EXTENDS_AN_OPERATOR = ("register_fake", "impl_abstract", "register_autograd")


class Destination(NamedTuple):
    """A dotted name. With a `path`, it is looked up in that Python file; without, it has left the tree's Python."""

    parts: tuple[str, ...]
    path: str = ""
    is_own: bool = False  # it starts with a module that the repository builds


Meanings = set[Destination | None]  # none for a value that could be anything
_Scope = tuple[ast.Module | ast.ClassDef | Function, ...]  # from the outermost


class NativeUse(NamedTuple):
    name: str
    line: int
    receiver: str  # the last word of what it is looked up on
    meanings: frozenset[Destination | None]  # each ends with the name


class NativeUses:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._modules = modules_of(symbols.revision)
        self._following: list[tuple[str, ast.AST]] = []

    def of(self, name: str, path: str) -> Iterator[NativeUse]:
        """The file's attributes and imports with this name, unless it first asks whether the name is there."""
        is_tested = name in tested_names(self._symbols.source(path))
        pending: list[tuple[ast.AST, _Scope]] = [] if is_tested else [(self._tree(path), ())]
        while pending:
            node, scope = pending.pop()
            yield from self._uses_at(node, name, path, scope)
            inner = (*scope, node) if isinstance(node, ast.Module | ast.ClassDef | Function) else scope
            pending += ((child, inner) for child in reversed(judged_children(node)))

    def _uses_at(self, node: ast.AST, name: str, path: str, scope: _Scope) -> Iterator[NativeUse]:
        if isinstance(node, ast.ImportFrom):
            for row in (row for row in imports_in(node) if row.name == name):
                yield NativeUse(name, row.line, "", frozenset(self._imported(row, path)))
        elif isinstance(node, ast.expr) and (found := _attribute(node)) and found[1] == name:
            meanings = frozenset(self._meanings(node, path, scope))
            yield NativeUse(name, node.end_lineno or node.lineno, last_name(found[0]), meanings)
        elif isinstance(node, ast.Call):
            yield from self._extensions_at(node, name, path, scope)

    def _extensions_at(self, call: ast.Call, name: str, path: str, scope: _Scope) -> Iterator[NativeUse]:
        if namespace := _namespace_extended(call, name):
            operator = Destination(("torch", "ops", namespace, name))
            callees = self._meanings(call.func, path, scope)
            meanings = frozenset(operator if one and one.parts[:2] == _LIBRARY else None for one in callees)
            yield NativeUse(name, call.lineno, namespace, meanings)

    def _tree(self, path: str) -> ast.Module:
        return parse_once(self._symbols.source(path) if self._symbols.outline(path) else "")

    def _meanings(self, node: ast.expr, path: str, scope: _Scope) -> Meanings:
        if (path, node) in self._following or len(self._following) > _LONGEST_CHAIN:
            return {None}
        self._following.append((path, node))
        meanings = self._evaluate(node, path, scope)
        self._following.pop()
        return meanings

    def _evaluate(self, node: ast.expr, path: str, scope: _Scope) -> Meanings:
        if isinstance(node, ast.Name):
            return self._of_name(node.id, path, scope)
        if found := _attribute(node):
            owner, name = found
            if dotted(owner) == ("self",):
                return self._of_attribute(name, path, scope)
            return {member for one in self._meanings(owner, path, scope) for member in self._member(one, name)}
        if isinstance(node, ast.Call):
            return self._returned(node, path, scope)
        return set() if isinstance(node, ast.Constant) and node.value is None else {None}

    def _of_name(self, name: str, path: str, scope: _Scope) -> Meanings:
        for depth in range(len(scope), 1, -1):
            function = scope[depth - 1]
            if isinstance(function, Function) and name in bound_in(function) and not _is_global(name, function):
                is_parameter = name in bound_in(function.args)
                return {None} if is_parameter else self._assigned((name,), path, scope[:depth]) or {None}
        module = scope[0]
        functions = (node for node in statements_in(module.body, nested=True) if isinstance(node, Function))
        scopes = [(module,), *((module, function) for function in functions if _is_global(name, function))]
        return set().union(*(self._assigned((name,), path, each) for each in scopes))

    def _of_attribute(self, name: str, path: str, scope: _Scope) -> Meanings:
        owner = next((node for node in reversed(scope) if isinstance(node, ast.ClassDef)), None)
        methods = [node for node in owner.body if isinstance(node, Function)] if owner else []
        scopes = ((scope[0], owner, method) for method in methods if owner)
        return set().union(*(self._assigned(("self", name), path, each) for each in scopes)) or {None}

    def _assigned(self, target: tuple[str, ...], path: str, scope: _Scope) -> Meanings:
        return set().union(*(self._given(target, node, path, scope) for node in statements_in(scope[-1].body)))

    def _given(self, target: tuple[str, ...], node: ast.AST, path: str, scope: _Scope) -> Meanings:
        """What one statement binds to the target."""
        if isinstance(node, ast.Import | ast.ImportFrom):
            return set().union(*(self._imported(row, path) for row in imports_in(node) if (row.bound,) == target))
        if isinstance(node, ast.ClassDef | Function) and (node.name,) == target:
            return {Destination(target, path) if len(scope) == 1 else None}
        if target not in map(dotted, targets := targets_of(node)):
            return set()
        value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) and all(map(dotted, targets)) else None
        return self._meanings(value, path, scope) if value else {None}

    def _returned(self, call: ast.Call, path: str, scope: _Scope) -> Meanings:
        named = [keyword.value for keyword in call.keywords if keyword.arg == "name"]
        name = string_of(next(iter([*named, *call.args]), None))
        if last_name(call) == "import_module" and name:
            module = name.lstrip(".")
            return self._imported(_row(module, len(name) - len(module)), path)
        return set().union(*(self._made_by(callee, name) for callee in self._meanings(call.func, path, scope)))

    def _made_by(self, callee: Destination | None, name: str) -> Meanings:
        if callee is None or not callee.parts:
            return {None}
        if callee.path:
            return self._results_of(callee)
        if callee.parts in _BUILDS_A_MODULE:
            return {Destination((name,), is_own=True)}
        return {callee if callee.parts[-1][:1].isupper() else None}  # an object has its class's members

    def _results_of(self, callee: Destination) -> Meanings:
        module = self._tree(callee.path)
        for node in statements_in(module.body):
            if isinstance(node, Function) and (node.name,) == callee.parts:
                values = [ret.value for ret in statements_in(node.body) if isinstance(ret, ast.Return) and ret.value]
                return set().union(*(self._meanings(value, callee.path, (module, node)) for value in values)) or {None}
        return {callee}

    def _imported(self, row: Import, path: str) -> Meanings:
        parts = row.module.split(".") if row.module else []
        if not (row.name or row.alias):
            parts = parts[:1]
        package = self._modules.source_of(path, row._replace(module="" if row.level else parts[0]))
        meanings: Meanings
        if package:
            meanings, parts = {Destination((), package)}, parts if row.level else parts[1:]
        else:
            meanings = {Destination((), is_own=bool(row.level))}
        for part in filter(None, (*parts, row.name)):
            meanings = {member for owner in meanings for member in self._member(owner, part)}
        return meanings

    def _member(self, owner: Destination | None, name: str) -> Meanings:
        if owner is None or owner.parts or not owner.path:
            return {owner and owner._replace(parts=(*owner.parts, name))}
        is_package = owner.path.endswith("__init__.py")
        submodule = is_package and self._modules.source_of(owner.path, _row(name, 1))
        if submodule:
            return {Destination((), submodule)}
        module = self._tree(owner.path)
        if (owner.path, module) in self._following or len(self._following) > _LONGEST_CHAIN:
            return {Destination((name,), is_own=True)}  # `from . import _C`, in the package's own `__init__.py`
        self._following.append((owner.path, module))
        meanings = self._of_name(name, owner.path, (module,)) or self._starred(name, owner.path)
        self._following.pop()
        return meanings or {Destination((name,), is_own=True) if is_package else None}

    def _starred(self, name: str, path: str) -> Meanings:
        statements = (node for node in statements_in(self._tree(path).body) if isinstance(node, ast.ImportFrom))
        rows = (row._replace(name=name) for node in statements for row in imports_in(node) if row.name == "*")
        return set().union(*(self._imported(row, path) for row in rows)) - {None}


def _attribute(node: ast.expr) -> tuple[ast.expr, str] | None:
    """The owner and the name, for `owner.name` or `getattr(owner, "name")`."""
    match node:
        case ast.Attribute(value=owner, attr=name, ctx=ast.Load()):
            return owner, name
        case ast.Call(func=ast.Name("getattr"), args=[owner, ast.Constant(str(name))]):
            return owner, name
    return None


def _namespace_extended(call: ast.Call, name: str) -> str:
    """`lib`, for `register_fake("lib::name")` and the like, which raise if there is no such operator."""
    text = string_of(call.args[0]) if call.args and last_name(call) in _EXTENDS_AN_OPERATOR else ""
    namespace, _, operator = text.rpartition("::")
    return namespace if operator.partition(".")[0] == name else ""


def _row(module: str, level: int) -> Import:
    return Import(module, level, None, module, 0, eager=False, optional=False, top_level=False)


def _is_global(name: str, function: Function) -> bool:
    return any(isinstance(node, ast.Global) and name in node.names for node in statements_in(function.body))
