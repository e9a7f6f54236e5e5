"""The statements between two braces, read from their tokens. Bodies are full of macros that no grammar can parse."""

import re
from functools import lru_cache
from zlib import crc32

from pawlbot.code.cpp.masking import Masked

# Up to a `;` or a brace. Braces that only hold values are part of the statement, and so is the header of a `for`.
_STATEMENT = re.compile(rb"\s*+((?:[^;{}]++|\{[^;{}]*+\}(?=\s*+[^\w\s}]))*+)([;{}]|\Z)")
_CONTROL = re.compile(rb"\b(?:else\s+if|if|else|for|while|do|switch|try|catch)\b")
_CONTROL_WORDS = frozenset((b"if", b"else", b"for", b"while", b"do", b"switch", b"try", b"catch"))
# Not a member, a type before a name, a scope or a function.
_VARIABLE = re.compile(
    rb"(?<![\w.])(?<!->)(?!(?:break|continue|return|true|false|else|do|try)\b)([A-Za-z_]\w*+)(?!\s*+(?:[\w(]|::))"
)
_WORD = re.compile(rb"\b[A-Za-z_]\w*+")
_WHITESPACE = b" \t\n\r\f\v\\"
_LONGEST_LOOP_HEADER = 1000  # bytes


class Statements:
    """A file's significant lines, as `Facts` has them. They must be read in order."""

    def __init__(self, masked: Masked) -> None:
        self._code, self._bare = masked
        self.hashes: list[int] = []
        self.patterns: list[int] = []
        self.lines: list[int] = []
        self.identifiers: list[str] = []
        self._offset, self._line = 0, 1

    def __len__(self) -> int:
        return len(self.hashes)

    def read(self, start: int, stop: int) -> int:
        """Adds the statements of this part of the file. Gives how deeply its blocks nest."""
        depths, deepest, held = [0], 0, -1
        for found in _STATEMENT.finditer(self._bare, start, stop):
            text, end = found.groups()
            at = found.start(1) if held < 0 else held
            if held >= 0:
                text, held = self._bare[at : found.end(1)], -1
            if end == b";" and text.count(b"(") > text.count(b")") and len(text) < _LONGEST_LOOP_HEADER:
                held = at
                continue
            depth = depths[-1] + self.add(text, at)
            deepest = max(deepest, depth)
            if end == b"{":
                depths.append(depth)
            elif end == b"}" and len(depths) > 1:
                depths.pop()
        return deepest

    def add(self, text: bytes, offset: int) -> int:
        """Adds one statement, unless it is only punctuation. Gives the number of blocks that it opens."""
        digest, pattern, identifiers, blocks = _read_statement(text)
        if identifiers:
            self._line += self._code.count(b"\n", self._offset, offset)
            self._offset = offset
            self.hashes.append(digest)
            self.patterns.append(pattern)
            self.lines.append(self._line)
            self.identifiers.append(identifiers)
        return blocks


@lru_cache(maxsize=2**14)  # statements repeat, above all between two versions of a file
def _read_statement(text: bytes) -> tuple[int, int, str, int]:
    """Its two hashes, its identifiers if it is significant, and the number of blocks that it opens."""
    parts = _VARIABLE.split(text)
    shape, variables = b"$".join(parts[::2]), b" ".join(parts[1::2])
    words = _WORD.findall(shape)
    pattern = crc32(shape.translate(None, _WHITESPACE))
    is_significant = variables or (words and words != [b"else"])
    identifiers = (variables + b"\t" + b" ".join(words)).decode() if is_significant else ""
    blocks = 0 if _CONTROL_WORDS.isdisjoint(words) else len(_CONTROL.findall(shape))
    return crc32(variables, pattern), pattern, identifiers, blocks
