"""What a Triton launch, `kernel[grid](…)`, need not pass, and what it may pass besides the kernel's parameters."""

import ast
import re
from collections.abc import Container, Iterator

from pawlbot.code.python.names.bindings import Binding
from pawlbot.code.python.syntax import Function, last_name, string_of

_JIT = re.compile(r"triton\.(\w+\.)*jit")
_WRAPS_KERNEL = re.compile(r"autotune|heuristics|libentry")
_OPTIONS = frozenset(
    ("num_warps", "num_stages", "num_ctas", "maxnreg", "debug", "stream", "device", "device_type", "warmup", "arch",
     "extern_libs", "cluster_dims", "sanitize_overflow", "ir_override", "waves_per_eu", "matrix_instr_nonkdim", "kpack",
     "schedule_hint", "grf_mode", "warp_size", "threads_per_warp", "multibuffer", "instrumentation_mode",
     "backend_name", "ctas_per_cga", "num_buffers_warp_spec", "num_consumer_groups", "minRegAutoWS", "maxRegAutoWS")
)  # fmt: skip
# Each release and backend adds options. They are named alike.
_LIKE_AN_OPTION = re.compile(
    r"(num|max|enable|disable|allow|launch|ptx\w*|reg|default|supported|instruction|limit|set|tile|unit|sync|inject)_"
    r"|\w+_(mode|options?|hints?|level)$"
)


def is_kernel(function: Binding) -> bool:
    """Whether Triton compiles it, and nothing unknown wraps it."""
    if not function.decorators or not _JIT.fullmatch(str(function.decorators[-1])):
        return False
    return all(_WRAPS_KERNEL.search(decorator.last) for decorator in function.decorators[:-1])


def is_launch_option(keyword: str, parameters_nearby: Container[str]) -> bool:
    return keyword in _OPTIONS or (keyword not in parameters_nearby and bool(_LIKE_AN_OPTION.match(keyword)))


def supplied_by_decorators(function: Function) -> tuple[str, ...]:
    """The parameters that `autotune` and `heuristics` may supply: every constant, if they are not written out."""
    calls = [node for node in function.decorator_list if _WRAPS_KERNEL.search(last_name(node))]
    keys = {key for call in calls for key in _keys_of(call)}
    if "" in keys:
        for argument in (*function.args.args, *function.args.kwonlyargs):
            if argument.arg.isupper() or (argument.annotation and "constexpr" in ast.unparse(argument.annotation)):
                keys.add(argument.arg)
    return tuple(sorted(keys - {""}))


def _keys_of(node: ast.expr | None) -> Iterator[str]:
    """The keys of the dictionaries in a decorator's first argument. An empty one stands for any that can't be read."""
    match node:
        case ast.Dict():
            yield from map(string_of, node.keys)
        case ast.List() | ast.Tuple():
            yield from (key for item in node.elts for key in _keys_of(item))
        case ast.ListComp():
            yield from _keys_of(node.elt)
        case ast.Call() if last_name(node) in ("autotune", "heuristics", "Config"):
            named = (keyword.value for keyword in node.keywords if keyword.arg in ("configs", "values", "kwargs"))
            yield from _keys_of(next(iter((*node.args, *named)), None))
        case _:
            yield ""
