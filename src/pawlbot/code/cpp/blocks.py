"""A file as its declarations, each with the braces that it opens."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BRACE = re.compile(rb"[{}]")
_UNTIL_DELIMITER = re.compile(rb"[^;{}]*+")
_LEAD_IN = re.compile(rb"(?:\s++|(?:public|private|protected)\s*:(?!:))*+")
# After braces that are part of a longer declaration: a default, a member's initialiser, a template's argument.
_GOES_ON = re.compile(rb"\s*+(?:[,)>{.(?+/%|&=<-]|\*\s)")
_CLOSING_LINE = re.compile(rb"\n([ \t]*)\}")
_INDENT = re.compile(rb"[ \t]*")


class Declaration(NamedTuple):
    start: int
    end: int  # of its `;` or `{`, or of the `}` or the end of file that cuts it short
    delimiter: bytes


class Blocks:
    def __init__(self, bare: bytes) -> None:
        self._bare = bare
        self._closers: dict[int, int] = {}
        self.position = 0  # a reader moves it past a body that it has dealt with
        opened, strays = [], 0
        for brace in _BRACE.finditer(bare):
            if brace[0] == b"{":
                opened.append(brace.start())
            elif opened:
                self._closers[opened.pop()] = brace.start()
            else:
                strays += 1
        self.are_paired = not opened and not strays

    def __iter__(self) -> Iterator[Declaration]:
        bare = self._bare
        while self.position < len(bare):
            start = at = _end_of(_LEAD_IN, bare, self.position)
            while self._is_inside_declaration(end := _end_of(_UNTIL_DELIMITER, bare, at)):
                at = self._closers[end] + 1
            self.position = end + 1
            yield Declaration(start, end, bare[end : end + 1])

    def _is_inside_declaration(self, brace: int) -> bool:
        return brace in self._closers and bool(_GOES_ON.match(self._bare, self._closers[brace] + 1))

    def closer(self, declaration: Declaration) -> int:
        """Where a body ends. If a brace is missing or extra anywhere in the file, indentation decides."""
        bare = self._bare
        paired = self._closers.get(declaration.end, len(bare))
        if self.are_paired or bare.find(b"\n", declaration.end, paired) < 0:
            return paired
        line = bare.rfind(b"\n", 0, declaration.start) + 1
        indent = _end_of(_INDENT, bare, line) - line
        closing = (found for found in _CLOSING_LINE.finditer(bare, declaration.end) if len(found[1]) <= indent)
        return next((found.end() - 1 for found in closing), len(bare))


def _end_of(pattern: re.Pattern[bytes], text: bytes, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start
