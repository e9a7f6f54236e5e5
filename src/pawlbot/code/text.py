"""Files as text, and as the set of words that a search looks in."""

import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

DEFINES = "="  # marks a word that the file seems to define
LFS_POINTER = b"version https://git-lfs"  # starts what git holds in place of such a file

_LONGEST_SHEBANG = 256
_FEW_WORDS = 8  # up to here, searching a blob's text for each word beats splitting it
_WORD_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256))


def decode_text(content: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()


def shebang(content: bytes) -> str:
    """A script's first line, or nothing."""
    first = decode_text(content[:_LONGEST_SHEBANG]).partition("\n")[0]
    return first if first.startswith("#!") else ""


def text_words(content: bytes) -> str:
    return "" if b"\0" in content else words_of(decode_text(content))


def words_of(text: str, definitions: Iterable[re.Pattern[str]] = ()) -> str:
    """The distinct words, then the names that the patterns capture, each between spaces."""
    text = unicodedata.normalize("NFKC", text)  # as compilers do with identifiers
    words = b" ".join(set(text.encode(errors="replace").translate(_WORD_BYTES).split())).decode()
    if not words.isascii():  # combining marks belong to identifiers yet are not `\w`, so keep words whole and in pieces
        words = " ".join({*words.split(), *re.findall(r"\w+", words)})
    defined = {DEFINES + name for pattern in definitions for name in pattern.findall(f"\n{text}")}
    return " ".join(["", words, *defined, ""])


class WordIndex:
    """Which blobs hold a word. Revisions share most blobs, so they share one index."""

    def __init__(self) -> None:
        self._words: dict[str, str] = {}
        self._holders: dict[str, list[str]] = {}

    def add(self, words_by_blob: Mapping[str, str]) -> None:
        new = {blob: words for blob, words in words_by_blob.items() if words and blob not in self._words}
        self._scan(new, set(self._holders))
        self._words |= new

    def holders(self, words: Collection[str]) -> dict[str, list[str]]:
        unknown = {word for word in words if word not in self._holders}
        self._holders |= {word: [] for word in unknown}
        self._scan(self._words, unknown)
        return {word: self._holders[word] for word in words}

    def _scan(self, words_by_blob: Mapping[str, str], wanted: set[str]) -> None:
        # What a blob defines comes last in its words, and is a small part of them.
        only_definitions = all(word.startswith(DEFINES) for word in wanted)
        for blob, held in words_by_blob.items() if wanted else ():
            for word in _found(wanted, held[held.find(DEFINES) - 1 :] if only_definitions else held):
                self._holders[word].append(blob)


def _found(wanted: set[str], held: str) -> Iterable[str]:
    if len(wanted) > _FEW_WORDS:
        return wanted.intersection(held.split())
    return [word for word in wanted if f" {word} " in held]
