"""Copies a Python value into JSON's types without running any code of the measured project.

Values are told by `type()` and read through the built-in base class, since `isinstance`, `getattr`, `len` and
iteration can all reach a property or a special method.
"""

from __future__ import annotations

import re
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice
from json import dumps
from os.path import realpath
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import TYPE_CHECKING, Any
from zlib import crc32

TYPE = "<type>"  # the key that tells an object from a dict
CUT = "<cut>"  # past a bound
UNREAD = "<unread>"  # a property's value
LAZY = ("<iterator>", "<callable>")  # what these would give is not known
ARRAYS = _NUMPY, _TORCH = ("numpy.ndarray", "torch.Tensor")  # no class of the project has such a name

MOST_VALUES = 10_000
MOST_ITEMS = 1_000
MOST_ELEMENTS = 256
_MOST_SUMMED_ELEMENTS = 1 << 24
_SLICES = 127  # a prime, so that the slices line up with no usual shape
_MOST_CHARACTERS = 2_000
_MOST_DEPTH = 12
_MOST_NESTED_OBJECTS = 3

# Temporary folders, addresses, and line numbers in tracebacks and warnings.
_PASSING = (
    r"(?<=/pytest-)\d+(?:/popen-gw\d+)?(?:/\w+)?",
    r"(?<=/tmp)[a-z0-9_]{8}\b",
    r"(?<= at )0x[0-9a-f]{6,}",
    r'(?<=\.py", line )\d+|(?<=\.py:)\d+',
)
_SPELLED = {"datetime", "decimal", "fractions", "uuid", "re", "ipaddress"}  # modules whose `repr` is the value
_NAMESPACES = {"SimpleNamespace", "Namespace"}
_mro, _members, _name = (vars(type)[name].__get__ for name in ("__mro__", "__dict__", "__name__"))

if TYPE_CHECKING:
    Reader = Callable[["ValueSnapshot", Any], Any]


def _module(cls: type) -> str:
    module = vars(type)["__module__"].__get__(cls)
    return module if type(module) is str else ""


class Spelling:
    """What differs between the sides, or between runs, by name alone."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.checkout: str = plan["checkout"]
        self.packages = set(plan["packages"])
        self.classes: dict[str, str] = plan["classes"]  # renamed ones, to their names at the head
        self.readers: dict[int, tuple[Reader, Any]] = {}
        self._passing = re.compile("|".join([*_PASSING, rf"{re.escape(plan['scratch'])}/[\w./-]+"]))

    def text(self, text: str) -> str:
        if "/" in text or " at 0x" in text:
            return self._passing.sub("…", text.replace(self.checkout, "<checkout>"))
        return text

    def class_name(self, cls: type) -> str:
        name = _name(cls)
        return "object" if name.startswith("_") else str(self.classes.get(name, name))

    def is_own(self, cls: type) -> bool:
        module = sys.modules.get(_module(cls))
        file = object.__getattribute__(module, "__dict__").get("__file__") if module is not None else None
        is_in_checkout = type(file) is str and realpath(file).startswith(self.checkout) and "-packages/" not in file
        return is_in_checkout or _module(cls).partition(".")[0] in self.packages

    def learn(self, cls: type) -> tuple[Reader, Any]:
        key, readers = id(cls), self.readers
        readers[key] = _reader_for(cls, self), weakref.ref(cls, lambda _: readers.pop(key, None))
        return readers[key]


class ValueSnapshot:
    """Reads values until it has read `MOST_VALUES` of them."""

    def __init__(self, spelling: Spelling) -> None:
        self.spelling = spelling
        self.cost = 0
        self.was_cut = False
        self.objects = 0
        self._open: set[int] = set()

    def of(self, value: Any) -> Any:
        cls = type(value)
        self.cost += 1
        if value is None or cls is bool or cls is float:
            return value
        if cls is str:
            return self.text(value)
        if cls is int:
            return value if value.bit_length() < 1000 else self.text(hex(value))
        key, enclosing = id(value), self._open
        if key in enclosing:
            return "<cycle>"
        if self.cost > MOST_VALUES or len(enclosing) > _MOST_DEPTH:
            return self.cut()
        enclosing.add(key)
        try:
            return (self.spelling.readers.get(id(cls)) or self.spelling.learn(cls))[0](self, value)
        except Exception:  # such as a dict that another thread resizes
            return self.cut()
        finally:
            enclosing.remove(key)

    def cut(self) -> str:
        self.was_cut = True
        return CUT

    def text(self, text: str) -> str:
        text = self.spelling.text(text)
        if len(text) <= _MOST_CHARACTERS:
            return text
        self.cost += len(text) >> 8
        return f"{text[:_MOST_CHARACTERS]}… {len(text)} {crc32(text.encode(errors='replace'))}"

    def items(self, items: Iterable[Any], length: int) -> list[Any]:
        read = [self.of(item) for item in islice(items, MOST_ITEMS)]
        return read if length <= MOST_ITEMS else [*read, self.cut(), length]

    def mapping(self, value: Any) -> Any:
        if dict.__len__(value) > MOST_ITEMS:
            return {"length": dict.__len__(value), "entries": self.cut()}
        return {self._key(key): self.of(inner) for key, inner in dict.items(value)}

    def _key(self, key: Any) -> str:
        read = self.of(key)
        return read if type(read) is str else dumps(read)

    def unordered(self, items: Iterable[Any], length: int) -> list[Any]:
        return sorted(self.items(items, length), key=dumps) if length <= MOST_ITEMS else [self.cut(), length]

    def array(self, array: Any, kind: str, flat: Any, means: Callable[[], list[Any]]) -> dict[str, Any]:
        """Evenly spread elements. The means of interleaved slices show a change that falls between them."""
        read: dict[str, Any] = {TYPE: kind, "dtype": str(array.dtype).rpartition(".")[2], "shape": list(array.shape)}
        step = sample_step(len(flat))
        values = flat[::step].tolist()
        self.cost += 10 + len(values) // 4
        if step > 1:
            is_summed = len(flat) <= _MOST_SUMMED_ELEMENTS and type(values[0]) in (int, float, bool, complex)
            self.cost += len(flat) >> 10 if is_summed else 0
            read["means"] = self._numbers(means()) if is_summed else self.cut()
        return {**read, "values": self._numbers(values) if read["dtype"] != "object" else list(map(self.of, values))}

    def _numbers(self, values: list[Any]) -> list[Any]:
        return values if not values or type(values[0]) in (int, float, bool) else list(map(self.of, values))


def sample_step(elements: int) -> int:
    return 1 if elements <= MOST_ELEMENTS else (elements // MOST_ELEMENTS + 1) | 1


def _means(flat: Any, dtype: Any) -> list[Any]:
    """Of each slice, and then the elements that are left over."""
    end = len(flat) - len(flat) % _SLICES
    return [*(flat[:end].reshape(-1, _SLICES).sum(0, dtype=dtype) / (end // _SLICES)).tolist(), *flat[end:].tolist()]


def _ndarray(snapshot: ValueSnapshot, value: Any) -> Any:
    numpy = sys.modules["numpy"]
    array = numpy.asarray(value)

    def means() -> list[Any]:
        with numpy.errstate(all="ignore"):
            return _means(array.reshape(-1), "complex128" if array.dtype.kind == "c" else "float64")

    return snapshot.array(array, _NUMPY, array.flat, means)


def _tensor(snapshot: ValueSnapshot, value: Any) -> Any:
    torch = sys.modules["torch"]
    # Reading a tensor would wait for the device, which is forbidden while a CUDA graph is captured.
    is_captured = value.is_cuda and torch.cuda.is_current_stream_capturing()
    # A tracer or a dispatch mode would take the reading for part of the program.
    is_watched = torch.jit.is_tracing() or getattr(torch._C, "_len_torch_dispatch_stack", int)()
    is_copied = not is_watched and value.numel() > _MOST_SUMMED_ELEMENTS and not value.is_contiguous()  # to flatten
    if value.is_meta or value.layout != torch.strided or is_captured or is_watched or is_copied:
        shape = [] if is_watched else list(value.shape)  # under a tracer, sizes are symbols
        read = {TYPE: _TORCH, "dtype": str(value.dtype)[6:], "shape": shape, "values": snapshot.cut()}
    else:
        # Double precision would take a copy of twice the size, where the device has it at all.
        flat, least = value.detach().reshape(-1), torch.float32 if value.is_floating_point() else torch.float64
        read = snapshot.array(value, _TORCH, flat, lambda: _means(flat, torch.promote_types(flat.dtype, least)))
    return {**read, "requires_grad": value.requires_grad}


_BY_BASE: dict[tuple[str, str], Reader] = {
    ("builtins", "str"): lambda snapshot, value: snapshot.text(str.__str__(value)),
    ("builtins", "int"): lambda snapshot, value: snapshot.of(int.__add__(value, 0)),
    ("builtins", "float"): lambda _, value: float.__float__(value),
    ("builtins", "complex"): lambda _, value: list(vars(complex)["__getnewargs__"](value)),
    ("builtins", "bytes"): lambda snapshot, value: "b:" + snapshot.text(bytes.decode(value, "latin-1")),
    ("builtins", "bytearray"): lambda snapshot, value: "b:" + snapshot.text(bytearray.decode(value, "latin-1")),
    ("builtins", "list"): lambda snapshot, value: snapshot.items(list.__iter__(value), list.__len__(value)),
    ("builtins", "tuple"): lambda snapshot, value: snapshot.items(tuple.__iter__(value), tuple.__len__(value)),
    ("collections", "deque"): lambda snapshot, value: snapshot.items(deque.__iter__(value), deque.__len__(value)),
    ("builtins", "set"): lambda snapshot, value: snapshot.unordered(set.__iter__(value), set.__len__(value)),
    ("builtins", "frozenset"): lambda s, value: s.unordered(frozenset.__iter__(value), frozenset.__len__(value)),
    ("builtins", "dict"): ValueSnapshot.mapping,
    ("builtins", "range"): lambda _, value: repr(value),
    ("builtins", "slice"): lambda snapshot, value: snapshot.of([value.start, value.stop, value.step]),
    ("builtins", "type"): lambda snapshot, value: f"<class {snapshot.spelling.class_name(value)}>",
    ("enum", "Enum"): lambda _, value: f"<{object.__getattribute__(value, '_name_')}>",
    ("numpy", "dtype"): lambda _, value: str(value),
    ("torch", "dtype"): lambda _, value: str(value),
    ("torch", "device"): lambda _, value: str(value),
    ("numpy", "generic"): _ndarray,
    ("numpy", "ndarray"): _ndarray,
}
_BY_CLASS: dict[tuple[str, str], Reader] = {
    ("torch", "Tensor"): _tensor,
    ("torch.nn.parameter", "Parameter"): _tensor,
    ("_io", "StringIO"): lambda snapshot, value: snapshot.of(value.getvalue()),
    ("_io", "BytesIO"): lambda snapshot, value: snapshot.of(value.getvalue()),
    ("numpy", "float64"): lambda _, value: float(value),
    ("numpy", "int64"): lambda _, value: int(value),
    ("numpy", "bool"): lambda _, value: bool(value),
    ("numpy", "bool_"): lambda _, value: bool(value),
}


def _reader_for(cls: type, spelling: Spelling) -> Reader:
    lineage = [(_module(base), _name(base)) for base in _mro(cls)]
    module = lineage[0][0].partition(".")[0]
    by_base = [_BY_BASE[base] for base in lineage if base in _BY_BASE]
    if lineage[0] in _BY_CLASS or by_base:
        return _BY_CLASS.get(lineage[0]) or by_base[0]
    if module == "pathlib":
        return lambda snapshot, value: snapshot.text(str(value))
    if module in _SPELLED:
        # A time zone may be the project's own class, so it is left out.
        return lambda s, value: s.text(repr(value.replace(tzinfo=None) if hasattr(cls, "tzinfo") else value))
    is_open = spelling.is_own(cls) or ("builtins", "BaseException") in lineage or lineage[0][1] in _NAMESPACES
    return _reader_of_objects(cls, spelling, is_open=is_open)


def _reader_of_objects(cls: type, spelling: Spelling, *, is_open: bool) -> Reader:
    """Another library's objects are known only by their class."""
    members = {name: member for base in reversed(_mro(cls)) for name, member in _members(base).items()}
    if is_open:
        return _ObjectReader(spelling.class_name(cls), members)
    kind = "iterator" if "__next__" in members else "callable" if "__call__" in members else spelling.class_name(cls)
    return lambda *_: f"<{kind}>"


class _ObjectReader:
    """It keeps only names, since a class's members would keep the class alive."""

    def __init__(self, name: str, members: dict[str, Any]) -> None:
        plain = {name: member for name, member in members.items() if not name.startswith("__")}
        self.slots = [name for name, member in plain.items() if type(member) is MemberDescriptorType]
        self.slots += ["args"] if members.get("args") is vars(BaseException)["args"] else []
        self.has_dict = any(type(members.get("__dict__")) is it for it in (GetSetDescriptorType, MemberDescriptorType))
        # An attribute that became a property is not lost, and a cached property is there only once it was asked for.
        computed = [name for name, member in plain.items() if _is_computed(member) and name not in self.slots]
        self.fixed = {TYPE: name, **dict.fromkeys(computed, UNREAD)}

    def __call__(self, snapshot: ValueSnapshot, value: Any) -> Any:
        if snapshot.objects >= _MOST_NESTED_OBJECTS:
            return snapshot.cut()
        state = dict(object.__getattribute__(value, "__dict__")) if self.has_dict else {}
        for name in self.slots:
            try:
                state[name] = object.__getattribute__(value, name)
            except AttributeError:
                continue
        snapshot.objects += 1
        read = {name: snapshot.of(inner) for name, inner in state.items() if type(name) is str and name[:2] != "__"}
        snapshot.objects -= 1
        return {**read, **self.fixed}


def _is_computed(member: Any) -> bool:
    cls = type(member)
    is_method = cls is FunctionType or cls is classmethod or cls is staticmethod or _name(cls) == "method_descriptor"
    return not is_method and any("__get__" in _members(base) for base in _mro(cls))
