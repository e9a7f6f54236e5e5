"""The places where a module relies on a name: imports, attributes, patch targets and calls."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from pawlbot.code.python.names.bindings import HERE, ModuleInterface, Reference, bound_by, needed_by
from pawlbot.code.python.names.signature import Arguments
from pawlbot.code.python.source import parse_python
from pawlbot.code.python.syntax import (
    Function,
    bound_in,
    dotted,
    imports_in,
    last_name,
    names_in,
    string_of,
)

UseKind = Literal["import", "name", "patch", "entry point", "call"]
_Callable = Function | ast.Lambda

ENTRY_POINT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_ENTRY_POINT = r"=[ \"']*+([\w.]++):([\w.]++)"
_PLUGIN_TABLE = r"(?m)^\[(?:project\.entry-points|tool\.poetry\.plugins)\b.*+(?:\n(?!\[).*+)*+"
_PLUGIN_MODULE = r"= *+[\"']([\w.]++)[\"']()"
_EXPECTED_FAILURES = frozenset(
    ("ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError", "Exception", "BaseException")
)
_PATCHES_OBJECT = (("patch", "object"), ("monkeypatch", "setattr"), ("monkeypatch", "delattr"))
_DOTTED = re.compile(r"\w++(?:\.\w++)++")


class Use(NamedTuple):
    kind: UseKind
    reference: Reference
    line: int
    arguments: Arguments | None = None
    on_instance: bool = False  # the call's last part is looked up on an instance of the rest


class _Meaning(NamedTuple):
    reference: Reference
    is_instance: bool = False


class _UseContext(NamedTuple):
    local: Mapping[str, _Meaning | None]  # none for a variable that could be anything
    owner: ast.ClassDef | None = None  # the top-level class around this code
    in_class_body: bool = False


def uses_in(outline: ModuleInterface, words: set[str]) -> list[Use]:
    """The uses whose meaning is certain, in the statements that spell one of the words.

    Code that expects to fail, as under `except ImportError`, is left out.
    """
    return _Reader(outline).read(parse_python(outline.source), _lines_spelling(words, outline))


def entry_points_in(source: str) -> Iterator[Use]:
    """`module:function` anywhere, or a module alone in a table of plugins."""
    source = re.sub(r"#.*+", "", source)
    entries = list(re.finditer(_ENTRY_POINT, source))
    for table in re.finditer(_PLUGIN_TABLE, source):
        entries += re.compile(_PLUGIN_MODULE).finditer(source, *table.span())
    for found in entries:
        module, line = tuple(found[1].split(".")), source.count("\n", 0, found.end()) + 1
        yield Use("entry point", Reference("", module, len(module)).then(*filter(None, found[2].split("."))), line)


def _lines_spelling(words: set[str], outline: ModuleInterface) -> list[int]:
    """The lines that hold one of the words, or the alias that it is imported as."""
    imports = ((name, binding.targets[0]) for name, binding in outline.names.items() if binding.kind == "import")
    wanted = words | {name for name, target in imports if words.intersection(target.parts)}
    lines = enumerate(outline.source.split("\n"), 1)
    return [number for number, text in lines if not wanted.isdisjoint(re.findall(r"\w+", text))]


class _Reader:
    def __init__(self, outline: ModuleInterface) -> None:
        self.outline = outline
        self.uses: list[Use] = []
        self.unsure: set[str] = set()  # attributes that this module assigns, or tests with `hasattr`

    def read(self, tree: ast.Module, lines: Sequence[int]) -> list[Use]:
        pending: list[tuple[ast.AST, _UseContext]] = [(tree, _UseContext({}))]
        while pending:
            node, context = pending.pop()
            if isinstance(node, ast.stmt) and not _spans_any(node, lines):
                continue
            self._note(node, context)
            if isinstance(node, _Callable | ast.ClassDef):
                context = self._enter(node, context)
            elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
                context = context._replace(local={**context.local, **dict.fromkeys(bound_in(node))})
            pending += ((child, context) for child in _children(node))
        sure = (
            use for use in self.uses if use.kind not in ("name", "call") or use.reference.parts[-1] not in self.unsure
        )
        return sorted(sure, key=lambda use: use.line)

    def _note(self, node: ast.AST, context: _UseContext) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            self.uses += (Use("import", needed_by(row), node.lineno) for row in imports_in(node))
        elif isinstance(node, ast.Call):
            self._note_call(node, context)
        elif isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            self.unsure.add(node.attr)
        elif isinstance(node, ast.Attribute | ast.Name) and isinstance(node.ctx, ast.Load):
            meaning = self._meaning(node, context)
            if meaning and not meaning.is_instance:
                self.uses.append(Use("name", meaning.reference, node.lineno))

    def _note_call(self, call: ast.Call, context: _UseContext) -> None:
        if meaning := self._meaning(call.func, context):
            self.uses.append(Use("call", meaning.reference, call.lineno, _arguments_of(call), meaning.is_instance))
        if last_name(call) == "hasattr":
            self.unsure.update(filter(None, map(string_of, call.args)))
        if target := self._patch_target(call, context):
            self.uses.append(Use("patch", target, _patched(call)[0].lineno))

    def _patch_target(self, call: ast.Call, context: _UseContext) -> Reference | None:
        if not _is_patch(call):
            return None
        first, second, *_ = *map(string_of, _patched(call)), ""
        if _DOTTED.fullmatch(first):
            return Reference("", tuple(first.split(".")))
        patches_object = second and dotted(call.func)[-2:] in _PATCHES_OBJECT
        owner = self._meaning(_patched(call)[0], context) if patches_object else None
        return owner.reference.then(second) if owner and not owner.is_instance else None

    def _meaning(self, node: ast.expr, context: _UseContext) -> _Meaning | None:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Call):
            owner = self._instance(node.value, context)
            return owner and _Meaning(owner.reference.then(node.attr), is_instance=True)
        if not (parts := dotted(node)):
            return None
        root = context.local[parts[0]] if parts[0] in context.local else _Meaning(self._global(parts[0]))
        if root is None or (root.is_instance and len(parts) != 2):
            return None
        return root._replace(reference=root.reference.then(*parts[1:]))

    def _global(self, name: str) -> Reference:
        binding = self.outline.names.get(name)
        return binding.targets[0] if binding and binding.kind == "import" else Reference(HERE, (name,))

    def _instance(self, call: ast.Call, context: _UseContext) -> _Meaning | None:
        """What `Class(…)` or `super()` gives. Whether the name really is a class is found out later."""
        maker = call.func
        if dotted(maker) == ("super",):
            if call.args or not context.owner or len(context.owner.bases) != 1:
                return None
            maker = context.owner.bases[0]
        meaning = self._meaning(maker, context) if dotted(maker) else None
        return _Meaning(meaning.reference, is_instance=True) if meaning and not meaning.is_instance else None

    def _enter(self, scope: _Callable | ast.ClassDef, context: _UseContext) -> _UseContext:
        bound = Counter(bound_in(scope))
        local = {**context.local, **dict.fromkeys(bound)}
        if isinstance(scope, ast.ClassDef):
            binding = self.outline.names.get(scope.name)
            return _UseContext(local, scope if binding and binding.line == scope.lineno else None, in_class_body=True)
        if context.owner and context.in_class_body and _takes_self(scope) and bound["self"] == 1:
            local["self"] = _Meaning(Reference(HERE, (context.owner.name,)), is_instance=True)
        inner = context._replace(local=local, in_class_body=False)
        for statement in scope.body if isinstance(scope, Function) else ():
            local.update((name, meaning) for name, meaning in self._assigned(statement, inner) if bound[name] == 1)
        return inner

    def _assigned(self, statement: ast.stmt, context: _UseContext) -> list[tuple[str, _Meaning | None]]:
        match statement:
            case ast.Import() | ast.ImportFrom():
                return [(row.bound, _Meaning(bound_by(row))) for row in imports_in(statement)]
            case ast.Assign(targets=[ast.Name(name)], value=ast.Call() as call):
                return [(name, self._instance(call, context))]
        return []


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


def _children(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Try) and any(_expects_failure(handler.type) for handler in node.handlers):
        return iter([*node.orelse, *node.finalbody])
    if isinstance(node, ast.With) and any(_expects_failure(item.context_expr) for item in node.items):
        return iter(())
    return ast.iter_child_nodes(node)


def _expects_failure(caught: ast.expr | None) -> bool:
    return caught is None or any(name.id in _EXPECTED_FAILURES for name in names_in(caught))


def _takes_self(scope: _Callable) -> bool:
    return [argument.arg for argument in scope.args.posonlyargs + scope.args.args][:1] == ["self"]
