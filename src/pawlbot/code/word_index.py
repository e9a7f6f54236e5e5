"""Which blobs hold a word. Revisions share most blobs, so they share one index and its answers."""

from collections.abc import Collection, Iterable, Mapping

from pawlbot.code.text import DEFINES

_FEW_WORDS = 8  # up to here, searching a blob's text for each word beats splitting it


class WordIndex:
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
