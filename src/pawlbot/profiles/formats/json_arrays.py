"""Streams the long arrays of a JSON file, a block of items at a time, so that memory does not follow its size."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Generic, TextIO, TypeVar

import msgspec

from pawlbot.errors import PawlError

T = TypeVar("T")

MAX_ITEM_CHARACTERS = 2**25
_BLOCK = 2**20
_CUTS_TO_TRY = 20
_BETWEEN_ITEMS_REVERSED = re.compile(r"\{\s{0,200},\s{0,200}\}")
_AFTER_THE_ARRAY = re.compile(r"trailing characters \(byte (\d+)\)")
_CUT_SHORT = "it is cut short. Let the profiler finish writing"


class JsonArrays(Generic[T]):
    """A block is cut where two objects seem to meet. If it then parses, the cut was between two items."""

    def __init__(self, stream: TextIO, items: type[list[T]]) -> None:
        self._stream = stream
        self._decoder = msgspec.json.Decoder(items, strict=False)
        self.pending = stream.read(_BLOCK)

    def seek(self, keys: Collection[str], *, within: float = float("inf")) -> str | None:
        """Moves into the next array under one of the keys, and says which. None if none starts `within` characters."""
        opening = re.compile(rf'"({"|".join(keys)})"\s{{0,99}}:\s{{0,99}}\[')
        while not (found := opening.search(self.pending)):
            within -= _BLOCK
            if within < 0 or not (more := self._stream.read(_BLOCK)):
                return None
            self.pending = self.pending[-300:] + more
        self.pending = self.pending[found.end() :]
        return found[1]

    def items(self) -> Iterator[T]:
        """The rest of the array that was entered."""
        ended = False
        while not ended:
            more = self._stream.read(max(_BLOCK, len(self.pending)))
            self.pending += more
            block, ended = self._take_block(last=not more)
            yield from block
            if len(self.pending) > MAX_ITEM_CHARACTERS:
                raise PawlError(f"it has an event of over {MAX_ITEM_CHARACTERS >> 20} MB")

    def check_end(self) -> None:
        """After `seek` has found no more."""
        if not self.pending.rstrip().endswith("}"):
            raise PawlError(_CUT_SHORT)

    def _take_block(self, *, last: bool) -> tuple[list[T], bool]:
        size = len(self.pending)
        for cut in islice(_BETWEEN_ITEMS_REVERSED.finditer(self.pending[::-1]), 0 if last else _CUTS_TO_TRY):
            if taken := self._decode(size - cut.end() + 1, size - cut.start() - 1, "]"):
                return taken
        taken = self._decode(size, size, "")
        if last and not taken:
            raise PawlError(_CUT_SHORT)
        return taken or ([], False)

    def _decode(self, cut: int, resume: int, closing: str) -> tuple[list[T], bool] | None:
        """The items before the cut and whether the array ended, or None if the cut is inside an item."""
        text = f"[{self.pending[:cut]}{closing}".encode()
        try:
            block = self._decoder.decode(text)
        except msgspec.ValidationError as error:
            raise PawlError(f"an event is not as its profiler writes it ({error})") from error
        except (msgspec.DecodeError, RecursionError) as error:
            if "truncated" in str(error):
                return None
            if not (after := _AFTER_THE_ARRAY.search(str(error))):
                raise PawlError(f"it is not valid JSON ({str(error).partition(' (byte')[0]})") from error
            array = text[: text.rindex(b"]", 0, int(after[1]) - 1) + 1]
            self.pending = self.pending[len(array.decode()) - 1 :]
            return self._decoder.decode(array), True
        self.pending = self.pending[resume:]
        return block, not closing
