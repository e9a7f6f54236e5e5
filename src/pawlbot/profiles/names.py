"""Names as they compare across builds: without template arguments, parameters, addresses and generated suffixes."""

import re
from collections.abc import Callable
from functools import partial

from pawlbot.profiles.model import Frame
from pawlbot.results.profile import MAX_NAME
from pawlbot.runner.redaction import known_secrets, without_secrets

_LONGEST_READ = 10_000
_BRACKET = re.compile(r"operator(?:\(\)|<=>|<<=?|>>=?|[<>]=?|->)|->|[<>(){}]")
_QUALIFIED = re.compile(r"(?:^|[\s*&])((?:\w+::)*[\w~.$]+(?:(?<=operator)\S+)?(?:::\S+)?)(?: const)?\s*$")
_LOOKS_LIKE_CPP = re.compile(r"[\w(][\w\s:*&()]*?\w[<(]")
_MANGLED_START = re.compile(r"_?_Z(N?)[KVL]*(St)?")
_MANGLED_PART = re.compile(r"L[a-z]n?\d+E|[ST][0-9A-Z]*_|DF\d+[b_]|E\d+E|(\d{1,4})|.")
_MANGLED_LENGTH = re.compile(r"L?(\d{1,4})")
_GENERATED = re.compile(
    r"""(?: \ \[clone\ [^]]*\] | \.(?:kd|cold|isra|constprop|part|llvm|lto_priv)\b[.\d]* | \+0x[0-9a-f]+ | _\[[kjiw]\]
        | (?:_|::h)(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,}  # a hash
        | _(?=\d*[cde])0[cde]{0,2}1[cde]{0,2}(?:\d[cde]{0,2})*  # how Triton specialised each argument
    )$""",
    re.VERBOSE,
)
# Inductor and XLA number their kernels in the order of the graph. Tensile lists every tuning option after the tile.
_NUMBERED = re.compile(r"^((?:triton|cpp)_\w*?|\w*fusion)[_.]\d+$|^(Cijk_\w+?_MT\d+x\d+x\d+)_\w+$")
# These kernels only loop over an operation that is their template argument, which is what a reader wants to know.
_WRAPPER = re.compile(
    r"elementwise_kernel|native::reduce_kernel|multi_tensor_apply|^cutlass::(Kernel2?|device_kernel)$"
)
_PLUMBING = re.compile(
    r"at|native|c10|std|detail|cutlass|gemm|kernel|void|bool|char|short|int|long|unsigned|signed|float|double|const"
    r"|true|false|B?Float\w+|Half|complex|[Aa]rray|\w+_internal|gpu_kernel\w*|\w*(Unary|Binary)(Op\w*)?Functor"
    r"|ReduceOp|func_wrapper_t|TensorList\w+|enable_\w+|_GLOBAL__N\w+"
)
_COMMUNICATION = re.compile(
    r"[nr]ccl|msccl|nvshmem|deep_ep|cross_device_reduce|all_?(reduce|gather|to_?all)|reduce_?scatter", re.IGNORECASE
)
# A copy that is not asynchronous waits for the GPU too.
_BLOCKING_CALL = re.compile(r"Synchronize|^(cuda|cu|hip)Memcpy(?!\w*Async)")
_CALL_VERSION = re.compile(r"(_v\d+|_pt[sd][zs])+$")
_VARYING = re.compile(r", (op_id|seq|sizes|input_op_ids) = .*| at 0x[0-9a-f]+|#\d+$| \b[a-z0-9]{40,}\b")
_COUNTER = re.compile(r"(?<![^\W_])\d+(?![^\W_])")
_KINETO_FUNCTION = re.compile(r"(.+)\(\d+\): (.+)")
_EXPORTED_FUNCTION = re.compile(r"\S+\(\d+\):_\S+|<built-in_\S+>")
_SAMPLED_FUNCTION = re.compile(r"(.+?) \((.+?\.\w+|<.+>|[^()]+(?=:\d))(?::\d+)?\)")


def secret_hider() -> Callable[[str], str]:
    """For raw names. Folding alters digits and suffixes, and what is left of a secret would no longer be recognised."""
    return partial(without_secrets, known_secrets({}), by_shape=False)


def kernel_frame(raw: str) -> Frame:
    name = native_name(raw)
    return Frame("communication" if _COMMUNICATION.search(name) else "kernel", name)


def copy_frame(raw: str) -> Frame:
    return Frame("copy", raw[:_LONGEST_READ])


def call_frame(raw: str) -> Frame:
    """A call of CUDA's or HIP's interface."""
    name = _CALL_VERSION.sub("", raw[:200])
    return Frame("synchronisation" if _BLOCKING_CALL.search(name) else "operator", name)


def range_frame(raw: str) -> Frame:
    """An operator, or a range that the program named."""
    return Frame("operator", _COUNTER.sub("N", _VARYING.sub("", raw[:_LONGEST_READ])))


def traced_function_frame(raw: str) -> Frame:
    """A Python function, as PyTorch's profiler writes it."""
    if found := _KINETO_FUNCTION.fullmatch(raw[:1000]):
        return Frame("function", found[2], found[1])
    return range_frame(raw)._replace(kind="function")


def sampled_frame(raw: str) -> Frame:
    """A frame of folded stacks: `function (path:line)`, one of PyTorch's `export_stacks`, or a native symbol."""
    if _EXPORTED_FUNCTION.fullmatch(raw[:1000]):  # it has underscores for spaces
        return traced_function_frame(raw.replace("):_", "): ", 1).replace("_at_0x", " at 0x"))
    if found := _SAMPLED_FUNCTION.fullmatch(raw[:1000]):
        return Frame("function", found[1], found[2])
    return Frame("function", native_name(raw))


def native_name(raw: str) -> str:
    name = _without_suffixes(raw[:_LONGEST_READ].strip())
    name = _demangled(name).replace("(anonymous namespace)::", "").replace("<unnamed>::", "")
    if not _LOOKS_LIKE_CPP.match(name[:500]) or not (found := _QUALIFIED.search(_outside_brackets(name)[-500:])):
        return name
    qualified = _without_suffixes(found[1])
    if _WRAPPER.search(qualified):
        words = re.findall(r"\b[A-Za-z_]\w+", name.partition(f"{qualified}<")[2])
        if operation := next((word for word in words if not _PLUMBING.fullmatch(word)), None):
            return f"{qualified}[{operation}]"
    return qualified


def _without_suffixes(name: str) -> str:
    stem, tail = name[:-200], name[-200:]
    while (shorter := _GENERATED.sub("", tail)) not in (tail, ""):
        tail = shorter
    return _NUMBERED.sub(lambda found: found[1] or found[2], stem + tail)


def _outside_brackets(name: str) -> str:
    """Nothing, if the brackets don't match. Within parentheses, `<` and `>` may be comparisons."""
    kept, position, angles, rounds = [], 0, 0, 0
    for bracket in _BRACKET.finditer(name):
        sign = bracket[0]
        if len(sign) > 1:
            continue
        if not angles and not rounds:
            kept.append(name[position : bracket.start()])
        position = bracket.end()
        rounds += (sign in "({") - (sign in ")}")
        if not rounds:
            angles += (sign == "<") - (sign == ">")
    return "" if angles or rounds else "".join([*kept, name[position:]]).rstrip(":")


def _demangled(name: str) -> str:
    """Enough of an Itanium symbol to fold it: its qualified name, then the words of its arguments."""
    if not (start := _MANGLED_START.match(name)):
        return name
    position, scopes = start.end(), ["std"] if start[2] else []
    while length := _MANGLED_LENGTH.match(name, position):
        position = length.end() + int(length[1])
        scopes.append(name[length.end() : position])
        if not start[1]:
            break
    words = []
    while part := _MANGLED_PART.match(name, position):
        position = part.end() + int(part[1] or 0)
        words.append(name[part.end() : position])
    qualified = "::".join(scope for scope in scopes if not scope.startswith("_GLOBAL__N"))
    return f"{qualified}<{' '.join(words)}>" if qualified else name


def shown(name: str) -> str:
    return name if len(name) <= MAX_NAME else f"{name[: MAX_NAME - 1]}…"
