"""One walk over a syntax tree, which gathers everything that the facts are made from.

This is Pawl's hottest loop. It is iterative, so a long `elif` chain or sum cannot exhaust the stack.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zlib import crc32

from pawlbot.code.facts import MODULE, Import
from pawlbot.code.python.syntax import BLOCKS, Function, imports_in

Definition = Function | ast.ClassDef

_TRIES = (ast.Try, ast.TryStar)
_NESTING = {ast.If, ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.Match, *_TRIES}
_BRANCHING = {ast.If, ast.For, ast.AsyncFor, ast.While, ast.Match, ast.Assert, *_TRIES}
_BRANCHING_EXPRESSIONS = {ast.BoolOp, ast.IfExp, ast.comprehension}
_DEFINITIONS = {ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef}
# In characters. A formatter breaks a statement that is wider than a line into short ones, an argument on each.
_WIDEST_LINE, _WRAPPED_LINE = 120, 30
_MOST_ARGUMENTS_OF_A_HANDLER, _FEWEST_ARGUMENTS_OF_A_LAUNCH = 8, 3
_MOST_LINES = 5  # that one statement counts as: half a window of the duplicate rule, so it is never a copy alone


def _node_types(root: type) -> Iterator[Any]:
    kind: type
    for kind in root.__subclasses__():
        yield kind
        yield from _node_types(kind)


# A statement's blocks are walked as statements of their own. Its other fields are its header.
_BLOCK_FIELDS: dict[type, list[str]] = {
    kind: [name for name in BLOCKS if name in kind._fields]
    for kind in _node_types(ast.AST)
    if issubclass(kind, ast.stmt | ast.ExceptHandler | ast.match_case)
}
# The field in which a node binds a name, where that is not an `ast.Name`.
_BINDS = {ast.arg: "arg", ast.ExceptHandler: "name", ast.FunctionDef: "name", ast.AsyncFunctionDef: "name"}
_FIELDS = {
    kind: [
        name
        for name in kind._fields
        if name not in ("ctx", "type_comment", _BINDS.get(kind), *_BLOCK_FIELDS.get(kind, ()))
    ]
    for kind in _node_types(ast.AST)
}
_UNWRITTEN = {"$", "None", "0", *(kind.__name__ for kind in _FIELDS)}  # tokens that take no room in the source


@dataclass(eq=False)
class Scope:
    """A module, class or function, apart from the scopes inside it."""

    node: Any
    name: str
    parent: "Scope | None"
    start: int  # into `Outline.statements`
    shape_start: int
    stop: int = 0
    shape_stop: int = 0
    nesting: int = 0
    launches: bool = False  # it starts a kernel
    loads: set[str] = field(default_factory=set)
    stores: set[str] = field(default_factory=set)
    local_names: set[str] = field(default_factory=set)  # so far, with those of the functions around it
    calls: set[str] = field(default_factory=set)
    branches: list[ast.AST] = field(default_factory=list)
    nodes: list[Any] = field(default_factory=list)  # its statements, at any depth

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, Function)

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def is_local(self) -> bool:
        return self.parent is not None and (self.parent.is_function or self.parent.is_local)

    def global_name(self, node: ast.expr) -> str:
        """Nothing for another expression, or for a local variable, which a copy may rename."""
        name = node.id if type(node) is ast.Name else ""
        return "" if name in self.local_names or (name in self.stores and self.is_function) else name


class _Context(NamedTuple):
    scope: Scope
    depth: int = 0
    eager: bool = True
    optional: bool = False


class Outline:
    def __init__(self, tree: ast.Module) -> None:
        self.scopes = [Scope(tree, MODULE, None, 0, 0)]
        self.imports: list[Import] = []
        self.attributes: set[str] = set()  # those that are read
        self._constants: set[object] = set()
        self.docstrings: list[ast.stmt] = []
        self.nodes: list[Any] = []  # every statement, each before those inside it
        self.statements: list[int] = []
        self.patterns: list[int] = []
        self.statement_lines: list[int] = []
        self.identifiers: list[str] = []
        self.shape: list[int] = []  # like `statements`, with imports and the size of each block
        module = _Context(self.scopes[0])
        self._pending: list[tuple[Any, _Context]] = [(None, module)]
        self._pending += [(node, module) for node in reversed(self._without_docstrings(tree.body))]
        while self._pending:
            node, context = self._pending.pop()
            if node is None:
                context.scope.stop, context.scope.shape_stop = len(self.statements), len(self.shape)
            else:
                self._visit(node, context)
        self.strings = {value for value in self._constants if isinstance(value, str)}

    def _visit(self, node: Any, context: _Context) -> None:
        kind, scope = type(node), context.scope
        self.nodes.append(node)
        scope.nodes.append(node)
        digest, pattern, identifiers, lines, branches = self._read_header(node, scope)
        self.shape.append(digest)
        if kind is ast.Import or kind is ast.ImportFrom:
            top_level = scope.parent is None
            self.imports += imports_in(node, eager=context.eager, optional=context.optional, top_level=top_level)
            return
        for part in range(lines):
            self.statements.append(digest + part)
            self.patterns.append(pattern + part)
            self.statement_lines.append((node.pattern if kind is ast.match_case else node).lineno)
            self.identifiers.append("" if part else identifiers)
        if kind in _BRANCHING:
            scope.branches.append(node)
        # Radon counts an assertion once, whatever is in it. Defaults and decorators run in the scope around them.
        if branches and (kind is not ast.Assert or _holds_lambda(node)):
            scope.branches += branches
        if kind in _DEFINITIONS:
            self._push_blocks(node, self._open_scope(node, context))
        elif _BLOCK_FIELDS[kind]:
            self._push_blocks(node, context)

    def _open_scope(self, node: Definition, outer: _Context) -> _Context:
        parent = outer.scope
        name = f"{parent.name}.{node.name}" if parent.parent else node.name
        scope = Scope(node, name, parent, len(self.statements), len(self.shape))
        self.scopes.append(scope)
        if not isinstance(node, ast.ClassDef):
            arguments = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
            scope.local_names = {argument.arg for argument in arguments}
        if parent.is_function:
            parent.local_names.add(node.name)
            scope.local_names |= parent.local_names | parent.stores
        context = _Context(scope, eager=outer.eager and scope.is_class)
        self._pending.append((None, context))
        return context

    def _push_blocks(self, node: Any, context: _Context) -> None:
        for name in reversed(_BLOCK_FIELDS[type(node)]):
            block = self._without_docstrings(getattr(node, name))
            self.shape.append(len(block))
            if block:
                inner = _inside(node, name, context)
                inner.scope.nesting = max(inner.scope.nesting, inner.depth)
                self._pending += [(child, inner) for child in reversed(block)]

    def _without_docstrings(self, block: list[Any]) -> list[Any]:
        code = []
        for node in block:
            if type(node) is ast.Expr and type(node.value) is ast.Constant and type(node.value.value) is str:
                self.docstrings.append(node)
            else:
                code.append(node)
        return code

    def _read_header(self, statement: Any, scope: Scope) -> tuple[int, int, str, int, list[ast.AST]]:
        """A statement's two hashes, identifiers, lines and branching expressions. Names are recorded on the way."""
        names, bound, tokens, notable = _flatten(statement, self._constants)
        identifiers = [name.id for name in names] + bound
        for name in names:
            (scope.stores if type(name.ctx) is ast.Store else scope.loads).add(name.id)
        variables = " ".join(identifiers)
        text = " ".join(tokens)
        # A signature is often imposed, so its length is no sign of copying.
        is_short = len(text) + len(variables) < 2 * _WIDEST_LINE or type(statement) in _DEFINITIONS
        lines = 1 if is_short else _lines_needed(tokens + identifiers)
        pattern = crc32(text.encode())
        digest = crc32(variables.encode(), pattern)
        branches, members = [], []
        for node in notable:
            kind = type(node)
            if kind is ast.Attribute:
                members.append(node.attr)
            elif kind is ast.Call:
                pattern = crc32(scope.global_name(node.func).encode(), pattern)
            elif kind in _BRANCHING_EXPRESSIONS:
                branches.append(node)
            self._note(node, kind, scope)
        return digest, pattern, f"{variables}\t{' '.join(members)}" if members else variables, lines, branches

    def _note(self, node: Any, kind: type, scope: Scope) -> None:
        if kind is ast.Call:
            scope.calls.add(getattr(node.func, "id", None) or getattr(node.func, "attr", ""))
            if type(node.func) is not ast.Name and _is_launch(node):
                scope.launches = True
            if len(node.keywords) > 1:
                _refuse_repeated_keyword(node)
        elif kind is ast.Attribute and type(node.ctx) is not ast.Store:
            self.attributes.add(node.attr)
        elif kind is ast.MatchClass:
            self.attributes.update(node.kwd_attrs)


_SPELLINGS: dict[type, Callable[[Any], str]] = {int: hex}  # repr refuses huge integers
_NOTABLE = {ast.Attribute, ast.Call, ast.MatchClass, *_BINDS, *_BRANCHING_EXPRESSIONS}
_LAYOUTS = {kind: (kind.__name__, _FIELDS[kind], kind in _NOTABLE) for kind in _FIELDS.keys() - {ast.Constant}}


def _flatten(statement: ast.AST, constants: set[object]) -> tuple[list[ast.Name], list[str], list[str], list[Any]]:
    """A statement's header, breadth first: its names, those that it declares, other tokens, and nodes to look at."""
    names, tokens, notable = [], [], []
    queue: list[Any] = [statement]
    for node in queue:
        kind = type(node)
        if kind is ast.Name:
            names.append(node)
            tokens.append("$")
        elif layout := _LAYOUTS.get(kind):
            token, fields, is_notable = layout
            tokens.append(token)
            for name in fields:
                queue.append(getattr(node, name))
            if is_notable:
                notable.append(node)
        elif kind is list:
            tokens.append(f"{len(node)}")
            queue += node
        elif kind is ast.Constant:
            tokens.append(_SPELLINGS.get(type(node.value), repr)(node.value))
            constants.add(node.value)
        else:
            tokens.append(f"{node}")
    return names, [getattr(node, _BINDS[type(node)]) or "" for node in notable if type(node) in _BINDS], tokens, notable


def _lines_needed(tokens: list[str]) -> int:
    width = sum(min(len(token), _WRAPPED_LINE) + 1 for token in tokens if token not in _UNWRITTEN)
    return 1 if width <= _WIDEST_LINE else min(width // _WRAPPED_LINE, _MOST_LINES)


def _refuse_repeated_keyword(call: ast.Call) -> None:
    """`ast.parse` accepts a repeated keyword, but Python's compiler and complexipy refuse it."""
    names = [keyword.arg for keyword in call.keywords if keyword.arg]
    if len(set(names)) < len(names):
        raise SyntaxError("keyword argument repeated", ("", call.lineno, 0, ""))


def _inside(node: Any, block: str, context: _Context) -> _Context:
    kind = type(node)
    if kind not in _NESTING or (kind is ast.If and block == "orelse" and _has_elif(node)):
        return context
    skipped_on_import = kind is ast.If and context.eager and _block_skipped_on_import(node.test) == block
    optional = context.optional or (kind in _TRIES and bool(node.handlers))
    return _Context(context.scope, context.depth + 1, context.eager and not skipped_on_import, optional)


def _is_launch(call: ast.Call) -> bool:
    """`kernel[grid](…)`, so named or with more arguments than a handler from a table takes, or a `launch` call."""
    count = len(call.args) + len(call.keywords)
    if type(call.func) is ast.Subscript:
        is_named = dotted_name(call.func).endswith("kernel") or "grid" in dotted_name(call.func.slice)
        return is_named or count > _MOST_ARGUMENTS_OF_A_HANDLER
    return count >= _FEWEST_ARGUMENTS_OF_A_LAUNCH and getattr(call.func, "attr", "") == "launch"


def _holds_lambda(node: ast.AST) -> bool:
    return any(type(inner) is ast.Lambda for inner in ast.walk(node))


def _has_elif(node: ast.If) -> bool:
    first = node.orelse[0]
    return len(node.orelse) == 1 and type(first) is ast.If and first.col_offset == node.col_offset


def _block_skipped_on_import(test: ast.expr) -> str | None:
    match test:
        case ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING") | ast.Constant(value=False):
            return "body"
        case ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()]):
            return "body"
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return "orelse" if _block_skipped_on_import(operand) == "body" else None
        case ast.BoolOp(values=values):  # also `TYPE_CHECKING or SLOW_IMPORT`, as lazy packages write it
            return "body" if "body" in map(_block_skipped_on_import, values) else None
    return None


def dotted_name(node: ast.expr) -> str:
    """`a.b` for `a.b`, `a.b(...)` and `a.b[...]`."""
    parts = []
    while isinstance(node, ast.Attribute | ast.Call | ast.Subscript):
        if isinstance(node, ast.Attribute):
            parts.append(node.attr)
        node = node.func if isinstance(node, ast.Call) else node.value
    return ".".join([getattr(node, "id", "?"), *reversed(parts)])
