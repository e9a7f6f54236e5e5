"""Large records, kept as JSON and decoded a field at a time, so that memory does not grow with the tree."""

import json
import os
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from itertools import accumulate
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

_BYTES_IN_MEMORY = 16 * 2**20  # more than this goes to a temporary file
_BYTES_ON_LOAN = 8 * 2**20  # of JSON. As objects that takes about seven times as much
_FEWEST_LOANS = 32  # however large, or two large fields would keep displacing each other

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def encode(value: Any) -> bytes:
    """One line of JSON or, for a dataclass, a line for each field."""
    if is_dataclass(value):
        return "".join(f"{_to_json(getattr(value, field.name))}\n" for field in fields(value)).encode()
    return _to_json(value).encode()


class Shelf:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY, prefix="pawl-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._loans: deque[tuple[int, Callable[[], None]]] = deque()
        self._bytes_on_loan = 0

    @property
    def is_in_memory(self) -> bool:
        """Once it is a file, a forked process would share the position in it."""
        return self._file.seek(0, os.SEEK_END) <= _BYTES_IN_MEMORY

    def decode(self, encoded: bytes) -> Any:
        """The value or, for a dataclass, its `Shelved` fields."""
        if not encoded.endswith(b"\n"):
            return json.loads(encoded)
        start = self._file.seek(0, os.SEEK_END)
        self._file.write(encoded)
        return Shelved(self, tuple(accumulate(map(len, encoded.splitlines(keepends=True)), initial=start)))

    def read(self, start: int, stop: int) -> Any:
        self._file.seek(start)
        return json.loads(self._file.read(stop - start))

    def lend(self, size: int, forget: Callable[[], None]) -> None:
        """The oldest loans are called in to make room."""
        self._loans.append((size, forget))
        self._bytes_on_loan += size
        while self._bytes_on_loan > _BYTES_ON_LOAN and len(self._loans) > _FEWEST_LOANS:
            size, forget = self._loans.popleft()
            self._bytes_on_loan -= size
            forget()


class Shelved(NamedTuple):
    """The fields of one record, by their position."""

    shelf: Shelf
    offsets: tuple[int, ...]

    def take(self, field: int) -> Any:
        return self.shelf.read(self.offsets[field], self.offsets[field + 1])

    def lend(self, field: int, forget: Callable[[], None]) -> None:
        """Counts a field that was taken against the shelf's bound, until it calls `forget`."""
        self.shelf.lend(self.offsets[field + 1] - self.offsets[field], forget)
