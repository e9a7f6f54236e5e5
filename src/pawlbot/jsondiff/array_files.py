"""Reading `.npy`, `.npz` and safetensors. Nothing is unpickled, and no header is believed before it is checked."""

import io
import json
import math
import tokenize
import zipfile
import zlib
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from pawlbot.errors import PawlError
from pawlbot.jsondiff.arrays import Array
from pawlbot.jsondiff.reading import MAX_RECORD_BYTES, ArrayFormat
from pawlbot.jsondiff.values import clipped

_LENGTH_BYTES = 8
_PLAIN_TYPES = {
    "BOOL": "?",
    "C64": "<c8",
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"{kind}{bits}": f"<{kind.lower()}{bits // 8}" for kind in "IU" for bits in (8, 16, 32, 64)},
}


class _Float8(NamedTuple):
    fraction_bits: int
    bias: int
    nans: tuple[int, ...]
    infinity: int | None = None
    signed: bool = True


_FLOAT8 = {
    "float8_e4m3fn": _Float8(3, 7, (0x7F, 0xFF)),
    "float8_e4m3fnuz": _Float8(3, 8, (0x80,)),
    "float8_e5m2": _Float8(2, 15, (0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF), infinity=0x7C),
    "float8_e5m2fnuz": _Float8(2, 16, (0x80,)),
    "float8_e8m0fnu": _Float8(0, 127, (0xFF,), signed=False),
}
_SAFETENSORS_TYPES = _PLAIN_TYPES | {
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}
_BAD_INPUT = (ValueError, TypeError, EOFError, OverflowError, RuntimeError, SyntaxError, tokenize.TokenError)


def parse_arrays(content: bytes, kind: ArrayFormat, name: str) -> dict[str, Array]:
    """The arrays of a file, by name. That of an `.npy` file is called `array`."""
    try:
        if kind == "npy":
            return {"array": _npy(content)}
        return _npz(content) if kind == "npz" else _safetensors(content)
    except (*_BAD_INPUT, zipfile.BadZipFile, zlib.error) as error:
        raise PawlError(f"{name} cannot be read as {kind}: {clipped(str(error)).rstrip('.')}.") from error


def array_from_bytes(dtype: str, shape: Any, data: bytes | memoryview) -> Array:
    """From elements in row order. `dtype` is NumPy's name, or PyTorch's for bfloat16 and float8. Raises ValueError."""
    stored = np.dtype("<u2" if dtype == "bfloat16" else "u1" if dtype in _FLOAT8 else dtype)
    values = _elements(stored, shape, data)
    if dtype == "bfloat16":
        return Array(dtype, np.left_shift(values, 16, dtype=np.uint32).view(np.float32).reshape(shape))
    if dtype in _FLOAT8:
        return Array(dtype, _float8_values(_FLOAT8[dtype])[values].reshape(shape))
    return _named(values.reshape(shape))


def _named(values: NDArray[Any]) -> Array:
    return Array(str(values.dtype.newbyteorder("=")), values)


def _elements(dtype: np.dtype[Any], shape: Any, data: bytes | memoryview) -> NDArray[Any]:
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which Pawl never loads. Save an array of numbers")
    if not isinstance(shape, list | tuple) or len(shape) > 64 or any(type(n) is not int or n < 0 for n in shape):
        raise ValueError(f"{shape} is not a shape")
    if (needed := math.prod(shape) * dtype.itemsize) != len(data):
        raise ValueError(f"its header promises {needed:,} bytes of data, and there are {len(data):,}")
    return np.frombuffer(data, dtype)


@cache
def _float8_values(form: _Float8) -> NDArray[np.float32]:
    """What each of the 256 bytes stands for."""
    codes = np.arange(256)
    exponent, fraction = np.divmod(codes & 0x7F if form.signed else codes, 2**form.fraction_bits)
    is_normal = (exponent > 0) | (not form.signed)
    values = (is_normal + fraction / 2**form.fraction_bits) * 2.0 ** (exponent + ~is_normal - form.bias)
    if form.infinity:
        values[[form.infinity, form.infinity | 0x80]] = np.inf
    if form.signed:
        values[0x80:] *= -1
    values[list(form.nans)] = np.nan
    table: NDArray[np.float32] = values.astype(np.float32)
    return table


def _npy(content: bytes) -> Array:
    # `numpy.load` would first allocate whatever the header asks for.
    file = io.BytesIO(content)
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, by_columns, dtype = read_header(file)
    values = _elements(dtype, shape, memoryview(content)[file.tell() :])
    return _named(values.reshape(shape, order="F" if by_columns else "C"))


def _npz(content: bytes) -> dict[str, Array]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_RECORD_BYTES:
            raise ValueError(f"unpacked, it is over the limit of {MAX_RECORD_BYTES >> 30} GB")
        return {member.filename.removesuffix(".npy"): _npy(_unpacked(archive, member)) for member in members}


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.header_offset < 0:
        raise ValueError(f"`{member.filename}` is not packed as NumPy packs it")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _safetensors(content: bytes) -> dict[str, Array]:
    start = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
    if start > len(content):
        raise ValueError("it ends within its header")
    header = json.loads(content[_LENGTH_BYTES:start])
    if type(header) is not dict:
        raise ValueError("its header is not a JSON object")
    header.pop("__metadata__", None)
    data, arrays, position = memoryview(content)[start:], {}, 0
    # With no overlap, a small file cannot stand for a great many large tensors.
    for (begin, end), name in sorted((_offsets(name, entry), name) for name, entry in header.items()):
        if begin != position or end > len(data):
            raise ValueError(f"the data of `{name}` is cut short, or is not where the tensor before it ends")
        entry, position = header[name], end
        arrays[name] = array_from_bytes(_SAFETENSORS_TYPES[entry["dtype"]], entry["shape"], data[begin:end])
    if position != len(data):
        raise ValueError("it has data that belongs to no tensor")
    return arrays


def _offsets(name: str, entry: Any) -> tuple[int, int]:
    match entry:
        case {"dtype": str(dtype), "shape": list(), "data_offsets": [int(begin), int(end)]} if begin <= end:
            if dtype not in _SAFETENSORS_TYPES:
                raise ValueError(f"`{name}` has the type {dtype}, which Pawl does not read")
            return begin, end
    raise ValueError(f"`{name}` lacks a valid `dtype`, `shape` or `data_offsets`")
