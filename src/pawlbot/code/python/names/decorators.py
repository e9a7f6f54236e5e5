"""Which decorators leave a function's parameters as they are."""

import ast
import re
from collections.abc import Iterator

from pawlbot.code.python.names.bindings import Reference
from pawlbot.code.python.syntax import Function, dotted, last_name

_KNOWN = re.compile(
    r"(.*\.)?(abstractmethod|(async)?contextmanager|(lru_)?cache|classmethod|staticmethod|final|override|total_ordering"
    r"|unique|deprecated|inference_mode|no_grad|enable_grad|autocast|\w*custom_[fb]wd)"
    r"|torch\.(compile|compiler\.\w+|_dynamo\.\w+|jit\.\w+|library\.(custom|triton)_op)"
    r"|(triton|numba)\.(\w+\.)*n?jit|cutlass\.cute\.(jit|kernel)"
)
_ONLY_RECORDS = re.compile(r"_*(attach|register|mark|tag|annotate|update_wrapper)")
_ITS_ARGUMENT = "<lambda>"  # a decorator that returns what it is given
_EDITS = frozenset(("pop", "update", "setdefault", "insert", "append", "extend", "bind", "bind_partial"))


def is_known_to_forward(decorator: Reference) -> bool:
    return bool(_KNOWN.fullmatch(str(decorator)))


def forwards_arguments(function: Function) -> bool:
    """Whether it is a decorator, or makes one, that returns the function itself or a wrapper that passes all on."""
    inner = {node.name: node for node in function.body if isinstance(node, Function)}
    given = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)][:1]
    last = function.body[-1]
    if not (isinstance(last, ast.Return) and _undecorated(last.value) in (*inner, *given)):
        return False
    return all(
        (_passes_on(inner[name], given) or forwards_arguments(inner[name])) if name in inner else name in given
        for name in _returned(function) - {_ITS_ARGUMENT}
    )


def _returned(function: Function) -> set[str]:
    """The names that it returns. An empty one stands for anything else, or for a name that it assigns."""
    nodes = list(_own_nodes(function))
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    returned = (_undecorated(node.value) for node in nodes if isinstance(node, ast.Return))
    return {"" if name in assigned else name for name in returned}


def _undecorated(node: ast.expr | None) -> str:
    """`wrapper`, for `wrapper`, `cast(F, wrapper)`, `wraps(f)(wrapper)`, `decorator(f)` and `_register(wrapper, …)`."""
    match node:
        case ast.Name(name) | ast.Call(func=ast.Call(), args=[ast.Name(name)]):
            return name
        case ast.Call(func=ast.Name(helper), args=[ast.Name(name), *_]) if _ONLY_RECORDS.match(helper):
            return name
        case ast.Call(func=ast.Name(name), args=[ast.Name()], keywords=[]):
            return name
        case ast.Call(args=[_, ast.Name(name)]) if last_name(node) == "cast":
            return name
        case ast.Lambda(args=ast.arguments(args=[ast.arg(given)])) if _undecorated(node.body) == given:
            return _ITS_ARGUMENT
    return ""


def _own_nodes(function: Function) -> Iterator[ast.AST]:
    pending: list[ast.AST] = list(function.body)
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, Function | ast.expr):
            pending += ast.iter_child_nodes(node)


def _passes_on(wrapper: Function, wrapped: list[str]) -> bool:
    """Whether it takes `*args, **kwargs`, and calls the function with as many arguments under the same names."""
    nodes = list(ast.walk(wrapper))
    calls = [node for node in nodes if isinstance(node, ast.Call) and list(dotted(node.func)) == wrapped]
    return bool(wrapped and calls) and all(_mirrors(call, wrapper.args, nodes) for call in calls)


def _mirrors(call: ast.Call, taken: ast.arguments, nodes: list[ast.AST]) -> bool:
    if not (taken.vararg and taken.kwarg) or taken.kwonlyargs or taken.defaults:
        return False
    leading = len(taken.posonlyargs) + len(taken.args)
    match call.args[leading:], call.keywords:
        case [ast.Starred(positional)], [ast.keyword(None, named)]:
            return _keeps_shape(positional, taken.vararg.arg, nodes) and _keeps_shape(named, taken.kwarg.arg, nodes)
    return False


def _keeps_shape(passed: ast.expr | None, origin: str, nodes: list[ast.AST]) -> bool:
    """Whether `passed` is `origin`, or is made from it item by item."""
    if not isinstance(passed, ast.Name):
        return _maps(passed, origin)
    names = {passed.id, origin}
    values = [node.value for node in nodes if isinstance(node, ast.Assign) and dotted(node.targets[0]) == (passed.id,)]
    is_copy = (passed.id == origin or bool(values)) and all(_maps(value, origin) for value in values)
    return is_copy and not any(_edited_by(node) in names for node in nodes)


def _maps(node: ast.expr | None, origin: str) -> bool:
    if isinstance(node, ast.Call) and last_name(node) in ("tuple", "list") and node.args:
        node = node.args[0]
    match getattr(node, "generators", None):
        case [ast.comprehension(iter=source, ifs=[])]:
            return ast.unparse(source) in (origin, f"{origin}.items()")
    return False


def _edited_by(node: ast.AST) -> str:
    match node:
        case ast.Subscript(value=ast.Name(name), ctx=ast.Store() | ast.Del()) | ast.AugAssign(target=ast.Name(name)):
            return name
        case ast.Attribute(value=ast.Name(name)) if node.attr in _EDITS:
            return name
    return ""
