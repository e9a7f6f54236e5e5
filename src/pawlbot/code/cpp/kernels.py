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
_HIP = re.compile(rb"hip(?<![a-z]hip)(?:[A-Z/_]|blas|cub)")
# A CUDA file that also builds for AMD names HIP under such a condition.
_ONLY_FOR_AMD = re.compile(rb"#[ \t]*+(?:el)?if[^\n]{0,200}?(?:ROCM|HIP).*?(?:#[ \t]*+endif|\Z)", re.DOTALL)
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
    if _HIP.search(code):
        always = _ONLY_FOR_AMD.sub(b"", code)
        if len(_HIP.findall(always)) > len(_CUDA.findall(always)):
            return "hip"
    return "cuda" if _CUDA.search(code) or KERNEL.encode() in code or DEVICE.encode() in code else ""
