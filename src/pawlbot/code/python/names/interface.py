"""From the bytes of a Python file to its interface. Only statements are walked, so this costs little beyond parsing."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from pawlbot.code.python.names.bindings import ANY, HERE, VALUE, Binding, ModuleInterface, Reference, Trait, bound_by
from pawlbot.code.python.names.decorators import forwards_arguments
from pawlbot.code.python.names.kernels import supplied_by_decorators
from pawlbot.code.python.names.record_fields import with_fields
from pawlbot.code.python.names.signature import parameters_of
from pawlbot.code.python.source import decode_python, parse_python
from pawlbot.code.python.syntax import BLOCKS, Function, dotted, imports_in, last_name, names_in, string_of

_MAKES_NAMES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"globals\(\)(?<!in globals\(\))(?!\.get\b|\[[^\n=]*$)",
        r"(?:locals|vars)\(\)(?:\[[^\n]*\] =|\.update)",
        r"exec\((?<![\w.]exec\()",
        r"modules\[__name__\]",
        r"global_enum",
    )
]
_MAKES_MODULES = ("sys.modules", "__path__", "meta_path")
_MAKES_ATTRIBUTES = re.compile(
    r"setattr(?:__)?\((?!\s*\w+,\s*[\"'])|__dict__(?:\[|\.update|\.setdefault| =)|vars\(self"
)
_SETS_ATTRIBUTE = re.compile(r"setattr(?:__)?\(\s*(?:[\w.]+,\s*)?[\"'](\w+)[\"']")
_HOOKS = frozenset(("__getattr__", "__getattribute__"))
_NONE = Binding("value", omitted=(ANY,))  # `x = None`, as a fallback for an import

parse_once = lru_cache(maxsize=16)(parse_python)  # a changed file is read for its interface, then for its uses


def read_interface(content: bytes) -> ModuleInterface | None:
    """None for a file that does not parse."""
    try:
        source = decode_python(content)
        return _InterfaceReader(source).read(parse_once(source))
    except (SyntaxError, ValueError, LookupError, RecursionError, MemoryError):
        return None


def statements_in(block: Iterable[ast.AST], *, nested: bool = False) -> Iterator[ast.AST]:
    """A block's statements at any depth, in order. With `nested`, those of its functions and classes too."""
    pending = list(block)[::-1]
    while pending:
        yield (node := pending.pop())
        if "body" in node._fields or isinstance(node, ast.Match):
            inside = BLOCKS if nested or not isinstance(node, Function | ast.ClassDef) else ()
            pending += reversed([child for name in inside for child in getattr(node, name, ())])


def receiver_of(method: Function) -> str:
    """The name of `self` or `cls`. It is empty for a static method."""
    positional = (*method.args.posonlyargs, *method.args.args)
    return positional[0].arg if positional and "staticmethod" not in map(last_name, method.decorator_list) else ""


class _InterfaceReader:
    def __init__(self, source: str) -> None:
        self.source = source
        self.lines = source.split("\n")
        self._has_walrus = ":=" in source
        self.names: dict[str, Binding] = {}
        self.stars: list[Reference] = []
        self.patched = set(_SETS_ATTRIBUTE.findall(source))

    def read(self, tree: ast.Module) -> ModuleInterface:
        self._read_scope(tree.body, "")
        names = {name: VALUE if binding is _NONE else binding for name, binding in self.names.items()}
        is_open = "__getattr__" in names or any(sign.search(self.source) for sign in _MAKES_NAMES)
        makes_modules = any(sign in self.source for sign in _MAKES_MODULES)
        return ModuleInterface(
            names, tuple(self.stars), self._exports(tree), sorted(self.patched), is_open, makes_modules
        )

    def _read_scope(self, body: list[ast.stmt], prefix: str) -> None:
        for node in statements_in(body):
            if isinstance(node, ast.ClassDef):
                self._read_scope(node.body, f"{prefix}{node.name}.")
                self._bind(prefix + node.name, self._class(node, prefix + node.name))
            elif isinstance(node, Function):
                self._bind(prefix + node.name, self._function(node))
                self._read_stores(node, prefix)
            else:
                for name, binding in self._bound_by(node, is_module=not prefix):
                    self._bind(prefix + name, binding)
                self.patched.update(target.attr for target in targets_of(node) if isinstance(target, ast.Attribute))

    def _bind(self, name: str, binding: Binding) -> None:
        earlier = self.names.get(name, _NONE)
        if name == ANY:
            self.stars += binding.targets
        elif earlier is _NONE or any(decorator.last == "overload" for decorator in earlier.decorators):
            self.names[name] = binding
        elif binding is not _NONE and binding != earlier:  # bound in two ways, so nothing about it is certain
            self.names[name] = VALUE

    def _bound_by(self, node: ast.AST, *, is_module: bool) -> Iterable[tuple[str, Binding]]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            rows = imports_in(node)
            return [(row.bound, Binding("import", targets=(bound_by(row),)) if is_module else VALUE) for row in rows]
        names = [target.id for target in targets_of(node) if isinstance(target, ast.Name)]
        if isinstance(node, ast.match_case) or self._has_walrus:
            names += _captured(node)
        return [(name, self._assigned(node) if is_module else VALUE) for name in names]

    def _assigned(self, node: ast.AST) -> Binding:
        match node:
            case ast.Assign(targets=[ast.Name()], value=ast.Constant(None)):
                return _NONE
            case ast.Assign(targets=[ast.Name()], value=value) if dotted(value):
                return Binding("import", targets=(self._reference(value),))
        return VALUE

    def _read_stores(self, function: Function, prefix: str) -> None:
        """What a function assigns outside itself: globals, and the attributes of its own object or of others."""
        receiver = (receiver_of(function),) if prefix else None
        for node in statements_in(function.body, nested=True):
            if isinstance(node, ast.Global):
                self.names |= dict.fromkeys(node.names, VALUE)
            for target in targets_of(node):
                if isinstance(target, ast.Attribute) and dotted(target.value) == receiver:
                    self.names[prefix + target.attr] = VALUE
                elif isinstance(target, ast.Attribute):
                    self.patched.add(target.attr)

    def _function(self, node: Function) -> Binding:
        traits: dict[Trait, bool] = {"stub": all(map(_does_nothing, node.body)), "forwards": forwards_arguments(node)}
        decorators = tuple(map(self._reference, node.decorator_list))
        supplied = supplied_by_decorators(node)
        return Binding("function", tuple(parameters_of(node.args)), decorators, (), _held(traits), supplied)

    def _class(self, node: ast.ClassDef, name: str) -> Binding:
        text = "\n".join(self.lines[node.lineno - 1 : node.end_lineno])
        traits: dict[Trait, bool] = {
            "metaclass": any(k.arg == "metaclass" and last_name(k.value) != "ABCMeta" for k in node.keywords),
            "open": any(f"{name}.{hook}" in self.names for hook in _HOOKS) or bool(_MAKES_ATTRIBUTES.search(text)),
        }
        decorators, bases = (tuple(map(self._reference, nodes)) for nodes in (node.decorator_list, node.bases))
        return with_fields(Binding("class", (), decorators, bases, _held(traits)), node, self._reference)

    def _reference(self, node: ast.expr) -> Reference:
        """What `a.b`, `a.b(…)` or `a.b[…]` names, through the imports so far. It has no parts for anything else."""
        if isinstance(node, ast.Subscript):
            node = node.value
        parts = dotted(node.func if isinstance(node, ast.Call) else node)
        root = self.names.get(parts[0], VALUE) if parts else VALUE
        return root.targets[0].then(*parts[1:]) if root.kind == "import" else Reference(HERE, parts)

    def _exports(self, tree: ast.Module) -> list[str] | None:
        for node in tree.body if self.source.count("__all__") == 1 else ():
            match node:
                case ast.Assign(targets=[ast.Name("__all__")], value=ast.List(items) | ast.Tuple(items)):
                    return list(map(string_of, items)) if all(map(string_of, items)) else None
        return None


def targets_of(node: ast.AST) -> list[ast.expr]:
    """What a statement assigns to, with tuples unpacked."""
    match node:
        case ast.Assign():
            targets = list(node.targets)
        case ast.AnnAssign() | ast.AugAssign() | ast.For() | ast.AsyncFor():
            targets = [node.target]
        case ast.With() | ast.AsyncWith():
            targets = [item.optional_vars for item in node.items if item.optional_vars]
        case _:  # only `type X = …` has an expression for a name
            return [name] if isinstance(name := getattr(node, "name", None), ast.expr) else []
    for target in targets:
        targets += [target.value] if isinstance(target, ast.Starred) else getattr(target, "elts", ())
    return targets


def _captured(node: ast.AST) -> Iterator[str]:
    """The names that a pattern or `:=` binds."""
    header = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr | ast.pattern))
    for inner in (inner for child in header for inner in ast.walk(child)):
        if isinstance(inner, ast.NamedExpr):
            yield from (name.id for name in names_in(inner.target))
        elif isinstance(inner, ast.MatchAs | ast.MatchStar) and inner.name:
            yield inner.name


def _does_nothing(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass | ast.Raise) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def _held(traits: dict[Trait, bool]) -> tuple[Trait, ...]:
    return tuple(trait for trait, holds in traits.items() if holds)
