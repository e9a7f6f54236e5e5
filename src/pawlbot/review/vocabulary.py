"""The words that a repository spells. The changed files are asked first, and usually settle the matter."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from pawlbot.code.change import Change
from pawlbot.code.store import PYTHON_WORDS
from pawlbot.git.patch import FilePatch

_MOST_CANDIDATES = 300
_WORD = re.compile(r"\w+")


class Vocabulary:
    def __init__(self, change: Change, patches: Sequence[FilePatch]) -> None:
        self._change = change
        self._patches = patches

    def absent(self, words: Iterable[str]) -> set[str]:
        """Those that no file or path has, at the base, the head or the base's tip."""
        missing = {word for word in words if word not in self.nearby and word not in self.in_paths}
        missing = self._unmentioned(missing, self._change.comparison.head)
        has_moved_on = self._change.comparison.base_tip != self._change.comparison.base
        return self._unmentioned(missing, self._change.comparison.base_tip) if has_moved_on and missing else missing

    def spelled(self, texts: Collection[str]) -> set[str]:
        """Those of the paths or flags that some file's text has."""
        if not texts:
            return set()
        holders = self._change.head.mentioning({word for text in texts for word in _WORD.findall(text)})
        suspects = {text: set.intersection(*(set(holders[word]) for word in _WORD.findall(text))) for text in texts}
        sources = self._change.head.sources(set[str]().union(*suspects.values()))
        return {t for t in texts if t in self.removed_text or any(t in sources.get(path, "") for path in suspects[t])}

    def has_loosely(self, word: str) -> bool:
        """In another case, or with or without a leading underscore."""
        return not self._lowered.isdisjoint((word.lower(), word.lower().strip("_"), f"_{word.lower()}"))

    def is_only_at_base(self, word: str) -> bool:
        if word in self._added or word not in self._removed or word in self.in_paths:
            return False
        return bool(self._unmentioned({word}, self._change.comparison.head))

    def loses_other_meaning(self, word: str) -> bool:
        """Whether the change removes a parameter, key, decorator or export of this name."""
        pattern = rf"\b{re.escape(word)}\b(?!\()|@[\w.]*{re.escape(word)}"
        lines = (line.strip() for line in self.removed_text.split("\n") if word in line)
        return any(re.search(pattern, line) for line in lines if not line.startswith(("from ", "import ", "#")))

    def _unmentioned(self, words: set[str], revision: str) -> set[str]:
        return {word for word, paths in self._change.at(revision).mentioning(words).items() if not paths}

    @cached_property
    def removed_text(self) -> str:
        return b"\n".join(patch.text(b"-") for patch in self._patches).decode(errors="replace")

    @cached_property
    def nearby(self) -> set[str]:
        indexed = self._change.head.derive(PYTHON_WORDS, self._change.facts[1]).values()
        return self._added.union(self._removed, *map(str.split, indexed))

    @cached_property
    def in_paths(self) -> set[str]:
        paths = " ".join((*self._change.head.tree, *(file.base_path for file in self._change.files)))
        return set(_WORD.findall(paths))

    @cached_property
    def _removed(self) -> set[str]:
        return set(_WORD.findall(self.removed_text))

    @cached_property
    def _added(self) -> set[str]:
        return set(_WORD.findall(b"\n".join(patch.text(b"+") for patch in self._patches).decode(errors="replace")))

    @cached_property
    def _lowered(self) -> set[str]:
        words = self._removed | self._added
        for text in self._change.head.words.values():
            words.update(text.split())
        return {word.lower() for word in words}


def closest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """Only names that start or end alike are compared, since comparing is slow."""
    from difflib import get_close_matches

    start, end = word.strip("_")[:4], word[-5:]
    alike = sorted(
        (start not in name[:5] or not name.endswith(end), name)
        for name in known
        if start in name[:5] or name.endswith(end)
    )
    return next(iter(get_close_matches(word, [name for _, name in alike[:_MOST_CANDIDATES]], n=1, cutoff=cutoff)), None)
