"""Which functions run on a GPU, and which only hand their arguments to one."""

import re
from collections.abc import Collection, Sequence

KERNEL, DEVICE = "__global__", "__device__"

# Libraries spell these with macros, such as `CUTLASS_DEVICE`.
_QUALIFIERS = {
    KERNEL: re.compile(rb"__global__|__launch_bounds__|[A-Z]_GLOBAL\s+(?:static\s+)?void\b"),
    DEVICE: re.compile(rb"__device__|(?:[A-Z]_|\b)DEVICE(?:_INLINE|_FUNC)?\s+\w|\bDINLINE\b"),
}
_LAUNCH = re.compile(r"(?i)launch(?!_check|_bounds)")
_BUFFER = re.compile(r"(?i)tensor|\*")
_STREAM = re.compile(r"(?i)(?:cuda|hip|cu)Stream")
_HIP = re.compile(rb"hip(?:[A-Z/_]|blas|cub)")
_CUDA = re.compile(rb"cu(?:da[A-Z/_.]|blas)")


def qualifiers_in(header: bytes) -> list[str]:
    return [name for name, pattern in _QUALIFIERS.items() if pattern.search(header)]


def feeds_a_kernel(body: bytes, calls: Collection[str], types: Sequence[str]) -> bool:
    """Whether a function launches one, or takes a stream or a list of tensors on the way to a launch."""
    if b"<<<" in body or _LAUNCH.search(" ".join(calls)) or any(map(_STREAM.search, types)):
        return True
    return any("tensor" in name.lower() for name in types) and sum(bool(_BUFFER.search(name)) for name in types) > 1


def platform_of(code: bytes) -> str:
    """`hip`, `cuda`, or nothing for code that needs no GPU."""
    hip, cuda = len(_HIP.findall(code)), len(_CUDA.findall(code))
    if hip > cuda:
        return "hip"
    return "cuda" if cuda or KERNEL.encode() in code or DEVICE.encode() in code else ""
