"""The places where a module relies on a name: imports, attributes, patch targets and calls."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Literal, NamedTuple

from pawlbot.code.python.names.bindings import HERE, ModuleInterface, Reference, bound_by, needed_by
from pawlbot.code.python.names.excuses import judged_children, tested_names
from pawlbot.code.python.names.interface import parse_once, receiver_of, statements_in, targets_of
from pawlbot.code.python.names.signature import Arguments
from pawlbot.code.python.syntax import (
    Function,
    bound_in,
    dotted,
    imports_in,
    last_name,
    string_of,
)

UseKind = Literal["import", "name", "patch", "entry point", "call", "launch"]
# A "declared" object is annotated with its class, and may be of a subclass.
Receiver = Literal["", "instance", "declared", "self", "cls", "super"]
_Callable = Function | ast.Lambda

_ENTRY_POINT = r"=[ \"']*+([\w.]++):([\w.]++)"
_PLUGIN_TABLE = r"(?m)^\[(?:project\.entry-points|tool\.poetry\.plugins)\b.*+(?:\n(?!\[).*+)*+"
_PLUGIN_MODULE = r"= *+[\"']([\w.]++)[\"']()"
_PATCHES_OBJECT = (("patch", "object"), ("monkeypatch", "setattr"), ("monkeypatch", "delattr"))
_SEARCHED_SINGLY = 40  # for more words, listing the source's own is quicker
_MOVES = ("cuda", "to")
_DOTTED = re.compile(r"\w++(?:\.\w++)++")


class Use(NamedTuple):
    kind: UseKind
    reference: Reference
    line: int
    arguments: Arguments | None = None
    receiver: Receiver = ""  # what the last part is looked up on, when the rest names its class
    imported: int = 0  # how many of the parts an import statement answers for
    holder: Reference | None = None  # `Class.attribute`, for a call on what that holds


class _Meaning(NamedTuple):
    reference: Reference
    receiver: Receiver = ""
    imported: int = 0
    holder: Reference | None = None


class _UseContext(NamedTuple):
    local: Mapping[str, _Meaning | None]  # none for a variable that could be anything
    owner: Reference | None = None  # the top-level class around this code
    in_class_body: bool = False
    in_function: bool = False


def uses_in(source: str, outline: ModuleInterface, words: Set[str], lines: Set[int]) -> list[Use]:
    """The uses whose meaning is certain, that stand on one of the lines or spell one of the words."""
    wanted = set(words)
    for name, binding in outline.names.items() if words else ():  # aliases and heirs stand for the same things
        if any(target.last in wanted for target in binding.targets):
            wanted.add(name)
    uses = _Reader(parse_once(source)).read(sorted({*lines, *_lines_spelling(wanted, source)}))
    tested = tested_names(source)
    return [
        use
        for use in uses
        if (use.line in lines or not wanted.isdisjoint(use.reference.parts))
        and (use.kind == "import" or tested.isdisjoint(use.reference.parts[1:]))
    ]


def is_entry_point_file(path: str) -> bool:
    return path.rpartition("/")[2] in ("pyproject.toml", "setup.cfg", "setup.py")


def entry_points_in(source: str) -> Iterator[Use]:
    """`module:function` anywhere, or a module alone in a table of plugins."""
    source = re.sub(r"#.*+", "", source)
    entries = list(re.finditer(_ENTRY_POINT, source))
    for table in re.finditer(_PLUGIN_TABLE, source):
        entries += re.compile(_PLUGIN_MODULE).finditer(source, *table.span())
    for found in entries:
        module, line = tuple(found[1].split(".")), source.count("\n", 0, found.end()) + 1
        yield Use("entry point", Reference("", module, len(module)).then(*filter(None, found[2].split("."))), line)


def _lines_spelling(words: Set[str], source: str) -> Iterator[int]:
    if len(words) > _SEARCHED_SINGLY:
        words = words & set(re.findall(r"\w+", source))
    patterns = (rf"{word}\b(?<!\w{word})" for word in map(re.escape, words))  # a literal first is the quickest
    line, counted = 1, 0
    for start in sorted(found.start() for pattern in patterns for found in re.finditer(pattern, source)):
        line, counted = line + source.count("\n", counted, start), start
        yield line


class _Reader:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.top_level = {node for node in statements_in(tree.body) if isinstance(node, ast.ClassDef)}
        self.uses: list[Use] = []

    def read(self, lines: Sequence[int]) -> list[Use]:
        pending: list[tuple[ast.AST, _UseContext]] = [(self.tree, _UseContext({}))]
        while pending:
            node, context = pending.pop()
            if isinstance(node, ast.stmt) and not context.in_function and not _spans_any(node, lines):
                continue
            self._note(node, context)
            if isinstance(node, _Callable | ast.ClassDef):
                context = self._enter(node, context)
            elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
                context = context._replace(local={**context.local, **dict.fromkeys(bound_in(node))})
            pending += ((child, context) for child in judged_children(node))
        return sorted(self.uses, key=lambda use: use.line)

    def _note(self, node: ast.AST, context: _UseContext) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            self.uses += (Use("import", needed_by(row), node.lineno) for row in imports_in(node))
        elif isinstance(node, ast.Call):
            self._note_call(node, context)
        elif isinstance(node, ast.Attribute | ast.Name) and isinstance(node.ctx, ast.Load):
            meaning = self._meaning(node, context)
            if meaning and not meaning.receiver:
                self.uses.append(Use("name", meaning.reference, node.lineno, imported=meaning.imported))

    def _note_call(self, call: ast.Call, context: _UseContext) -> None:
        kind: UseKind = "launch" if isinstance(call.func, ast.Subscript) else "call"
        called = call.func.value if isinstance(call.func, ast.Subscript) else call.func
        if meaning := self._held(called, context) or self._meaning(called, context):
            reference = meaning.reference
            if meaning.receiver and len(dotted(called)) == 1 + bool(meaning.holder):  # the object itself is called
                reference = reference.then("__init__" if meaning.receiver == "cls" else "__call__")
                meaning = meaning._replace(receiver="self") if meaning.receiver == "cls" else meaning
            self.uses.append(
                Use(kind, reference, call.lineno, _arguments_of(call), meaning.receiver, holder=meaning.holder)
            )
        if target := self._patch_target(call, context):
            self.uses.append(Use("patch", target, _patched(call)[0].lineno))

    def _held(self, called: ast.expr, context: _UseContext) -> _Meaning | None:
        """For `self.model(…)` and `self.model.step(…)`."""
        parts = dotted(called)
        held = context.local.get(".".join(parts[:2])) if len(parts) in (2, 3) and context.local.get("self") else None
        return held and held._replace(reference=held.reference.then(*parts[2:]))

    def _attributes(self, owner: ast.ClassDef) -> Iterator[tuple[str, _Meaning | None]]:
        """The attributes that are assigned once, apart from `None`, and to an object of a known class."""
        methods = [node for node in owner.body if isinstance(node, Function)]
        stores = [(target, node, method) for method in methods for target, node in _stores_on_self(method)]
        counts = Counter(target for target, _, _ in stores)
        for target, node, method in stores:
            if counts[target] == 1 and len(targets_of(node)) == 1:
                given = _UseContext(dict(self._parameters(method, _UseContext({}))))
                held = self._object(node, given)
                yield f"self.{target}", held and held._replace(holder=Reference(HERE, (owner.name, target)))

    def _parameters(self, function: Function, outer: _UseContext) -> Iterator[tuple[str, _Meaning | None]]:
        for argument in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs):
            yield argument.arg, self._declared(argument.annotation, outer)

    def _declared(self, annotation: ast.expr | None, context: _UseContext) -> _Meaning | None:
        meaning = self._meaning(annotation, context) if annotation and dotted(annotation) else None
        return _Meaning(meaning.reference, "declared") if meaning and not meaning.receiver else None

    def _object(self, assignment: ast.AST, context: _UseContext) -> _Meaning | None:
        match assignment:
            case ast.AnnAssign():
                return self._declared(assignment.annotation, context)
            case ast.Assign(value=ast.Call() as call):
                return self._instance(_without_moves(call), context)
            case ast.Assign(value=ast.Name(name)) if (
                given := context.local.get(name)
            ) and given.receiver == "declared":
                return given
        return None

    def _patch_target(self, call: ast.Call, context: _UseContext) -> Reference | None:
        if not _is_patch(call):
            return None
        first, second, *_ = *map(string_of, _patched(call)), ""
        if _DOTTED.fullmatch(first):
            return Reference("", tuple(first.split(".")))
        patches_object = second and dotted(call.func)[-2:] in _PATCHES_OBJECT
        owner = self._meaning(_patched(call)[0], context) if patches_object else None
        return owner.reference.then(second) if owner and not owner.receiver else None

    def _meaning(self, node: ast.expr, context: _UseContext) -> _Meaning | None:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Call):
            owner = self._instance(node.value, context)
            return owner and owner._replace(reference=owner.reference.then(node.attr))
        if not (parts := dotted(node)):
            return None
        root = context.local.get(parts[0], _Meaning(Reference(HERE, parts[:1])))
        if root is None or (root.receiver and len(parts) > 2):
            return None
        return root._replace(reference=root.reference.then(*parts[1:]))

    def _instance(self, call: ast.Call, context: _UseContext) -> _Meaning | None:
        """What `Class(…)` or `super()` gives. Whether the name really is a class is found out later."""
        if dotted(call.func) == ("super",):
            is_own = context.owner and [dotted(given) for given in call.args] in ([], [context.owner.parts, ("self",)])
            return _Meaning(context.owner, "super") if context.owner and is_own and context.local.get("self") else None
        meaning = self._meaning(call.func, context) if dotted(call.func) else None
        return _Meaning(meaning.reference, "instance") if meaning and not meaning.receiver else None

    def _enter(self, scope: _Callable | ast.ClassDef, context: _UseContext) -> _UseContext:
        bound = Counter(bound_in(scope))
        local = {**context.local, **dict.fromkeys(bound)}
        if isinstance(scope, ast.ClassDef):
            local |= self._attributes(scope) if scope in self.top_level else {"self": None}
            owner = Reference(HERE, (scope.name,)) if scope in self.top_level else None
            return context._replace(local=local, owner=owner, in_class_body=True)
        inner = context._replace(local=local, in_class_body=False, in_function=True)
        if isinstance(scope, Function):
            # Each meaning is in `local` before the next is worked out.
            variables = self._variables(scope, context, inner)
            local.update((name, meaning) for name, meaning in variables if bound[name] == 1)
        return inner

    def _variables(
        self, function: Function, outer: _UseContext, inner: _UseContext
    ) -> Iterator[tuple[str, _Meaning | None]]:
        yield from self._parameters(function, outer)
        if outer.owner and outer.in_class_body and (receiver := _receiver(function)):
            yield receiver, _Meaning(outer.owner, receiver)
        for statement in statements_in(function.body):
            yield from self._assigned(statement, inner)

    def _assigned(self, statement: ast.AST, context: _UseContext) -> list[tuple[str, _Meaning | None]]:
        match statement:
            case ast.Import() | ast.ImportFrom():
                targets = ((row.bound, bound_by(row)) for row in imports_in(statement))
                return [(name, _Meaning(target, imported=len(target.parts))) for name, target in targets]
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                return [(name, self._object(statement, context))]
        return []


def _stores_on_self(method: Function) -> Iterator[tuple[str, ast.AST]]:
    for node in statements_in(method.body, nested=True):
        value = getattr(node, "value", None)
        for target in () if isinstance(value, ast.Constant) and value.value is None else targets_of(node):
            if isinstance(target, ast.Attribute) and dotted(target.value) == ("self",):
                yield target.attr, node


def _receiver(method: Function) -> Receiver:
    name = receiver_of(method)
    if "classmethod" in map(last_name, method.decorator_list):
        return "cls" if name == "cls" else ""
    return "self" if name == "self" else ""


def _without_moves(call: ast.Call) -> ast.Call:
    """`Model(…)`, for `Model(…).to(device)`."""
    while isinstance(call.func, ast.Attribute) and call.func.attr in _MOVES and isinstance(call.func.value, ast.Call):
        call = call.func.value
    return call


def _arguments_of(call: ast.Call) -> Arguments:
    positional = sum(not isinstance(argument, ast.Starred) for argument in call.args)
    keywords = tuple(keyword.arg for keyword in call.keywords if keyword.arg)
    return Arguments(positional, keywords, positional + len(keywords) < len(call.args) + len(call.keywords))


def _patched(call: ast.Call) -> list[ast.expr]:
    return call.args or [keyword.value for keyword in call.keywords if keyword.arg == "target"]


def _is_patch(call: ast.Call) -> bool:
    """Whether the call replaces something that must exist."""
    called = dotted(call.func)[-2:]
    patches = called[-1:] == ("patch",) or called == ("patch", "dict") or called in _PATCHES_OBJECT
    return (
        patches and bool(_patched(call)) and not any(keyword.arg in ("create", "raising") for keyword in call.keywords)
    )


def _spans_any(statement: ast.stmt, lines: Sequence[int]) -> bool:
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return bisect_left(lines, first) < bisect_right(lines, statement.end_lineno or first)
