"""What exists on either side of a change. The changed files are asked first, and usually settle the matter."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from posixpath import basename, dirname, splitext

from pawlbot.code.change import Change
from pawlbot.code.facts import Unit
from pawlbot.code.revision import Revision
from pawlbot.code.store import PYTHON_WORDS
from pawlbot.code.text import DEFINES
from pawlbot.review.outline import outline_of
from pawlbot.review.patch import FilePatch
from pawlbot.review.symbols import folders_of, module_of

_NEAR_MISS = 0.85
_WORTH_SUGGESTING = 0.7
_MOST_CANDIDATES = 2000


class Inventory:
    def __init__(self, change: Change, patches: Sequence[FilePatch]) -> None:
        self._change = change
        self._patches = patches
        self._sides = (change.base, change.head)
        self._loose: set[str] = set()

    def absent_words(self, words: Collection[str]) -> set[str]:
        """Those that no file or path spells, at the base, the head or the base's tip."""
        missing = {word for word in words if word not in self._words_nearby and word not in self._path_words}
        missing -= {word for word, paths in self._change.head.mentioning(missing).items() if paths}
        # The index leaves out some kinds of file, and a finding needs certainty.
        spellings = {
            word: {w.lower() for w in (word, word.strip("_"), f"_{word}", word.replace("_", "-"))} for word in missing
        }
        found = self._search({form for word in missing for form in (word, *spellings[word])}, "--word-regexp")
        lowered = {word.lower() for word in found}
        self._loose |= {word for word in missing if spellings[word] & lowered}
        return {word for word in missing if word not in found and word.replace("_", "-") not in found}

    def is_spelled_loosely(self, absent_word: str) -> bool:
        """Whether it exists in another case, or with or without a leading underscore."""
        return absent_word in self._loose

    def is_spelled(self, path: str) -> bool:
        """Whether some file's text has this path, as it would for an output or an ignored file."""
        return path in self._all_text or bool(
            self._change.head.mentioning([splitext(basename(path))[0].replace("-", "_")]) and self._search([path])
        )

    def is_only_at_base(self, word: str) -> bool:
        if word in self._added_words or word not in self._removed_words or word in self._path_words:
            return False
        return not self._change.head.mentioning([word])[word]

    def is_in_removed_lines(self, path: str) -> bool:
        """As when a file is dropped from a list, and not from the tree."""
        return os.fsencode(basename(path)) in self._removed_text

    def loses_other_meaning(self, word: str) -> bool:
        """Whether the change removes a parameter, key, decorator or export of this name."""
        pattern = rf"(?<!import )\b{re.escape(word)}\b(?!\()|@[\w.]*{re.escape(word)}"
        lines = (line for line in self._removed_text.decode(errors="replace").split("\n") if word in line)
        return any(re.search(pattern, line) for line in lines if not line.startswith(("from ", "import ", "#")))

    def still_defining(self, word: str, owner: str, source: str | None) -> str | None:
        """A file that defines the function or class at the head, when the change removes no definition of it."""
        if any(
            pair.base and pair.base.unit.short_name == word and (not pair.head or pair.moved or pair.renamed)
            for pair in self._change.pairs
        ):
            return None
        for path, unit in self._definitions(self._change.head, word):
            is_meant = owner in ("", basename(module_of(path)), *unit.name.split(".")[:-1])
            if is_meant and (not source or f"/{path}".endswith(f"/{source}")) and path in self._change.base.tree:
                return path
        return None

    def owns(self, root: str) -> bool:
        """Whether a dotted name that starts with `root` starts in this repository."""
        if root[0].isupper():
            return any(unit.kind == "class" for _, unit in self._classes(root))
        return any(side.modules.find(root) for side in self._sides) or root in self._changed_modules

    def is_closed(self, owner: str) -> bool:
        """Whether a module or class gets no members from anywhere that Pawl cannot see."""
        classes = [unit for _, unit in self._classes(owner)] if owner[:1].isupper() else []
        return all(not unit.bases for unit in classes) if classes else owner in self._path_words

    def lacks_member(self, owner: str, word: str) -> bool:
        """Whether the class or module is self-contained, and its files never spell the word."""
        if word in self._path_words or not self.is_closed(owner):
            return False
        if owner[0].isupper():
            paths = {path for path, _ in self._classes(owner)}
        else:
            paths = {path for side in self._sides for path in side.python_paths if basename(module_of(path)) == owner}
        for side in self._sides:
            facts = side.facts(paths)
            for path, source in side.sources(paths).items():
                outline = outline_of(facts[path], source)
                if (
                    word in source
                    or outline.stars
                    or outline.is_open
                    or path.endswith("__init__.py")
                    or "__getattr__" in source
                ):
                    return False
        return bool(paths)

    def files_named(self, name: str) -> tuple[set[str], set[str]]:
        """The files and folders whose path ends this way, at the base and at the head."""
        ending = f"/{name}".lower()
        base, head = (
            {p for p in index.get(basename(ending), ()) if _ends_alike(f"/{p}".lower(), ending)}
            for index in self._by_basename
        )
        tip = self._change.at(self._change.comparison.base_tip).tree if not (base or head) else {}
        return base, head or {path for path in tip if f"/{path}".endswith(f"/{name}")}

    def has_folder(self, folder: str, suffix: str) -> bool:
        """Whether a folder whose path ends this way, or the top of this path, holds such files."""
        homes = self._folders_by_suffix.get(suffix, set())
        top = folder.partition("/")[0]
        return any(
            not folder or f"/{home}".endswith(f"/{folder}") or f"{home}/".startswith(f"{top}/") for home in homes
        )

    def near_miss(self, word: str) -> str | None:
        """A function or class of the changed files whose name is almost this."""
        return None if word in self._words_nearby else _closest(word, self._unit_names, _NEAR_MISS)

    def nearest_word(self, word: str) -> str | None:
        return _closest(word, self._unit_names, _WORTH_SUGGESTING) or _closest(
            word, self._defined_anywhere, _WORTH_SUGGESTING
        )

    def nearest_file(self, name: str) -> str | None:
        index = self._by_basename[1]
        nearest = _closest(basename(name).lower(), index, _WORTH_SUGGESTING)
        return _closest(name, index[nearest], 0) if nearest else None

    def _search(self, texts: Collection[str], *options: str) -> set[str]:
        comparison = self._change.comparison
        trees = dict.fromkeys((comparison.head, comparison.base_tip))
        arguments = ("grep", "-I", "-h", "-o", "-i", "-F", *options, "-f", "-", *trees, "--")
        request = os.fsencode("\n".join(filter(None, texts)))
        return (
            set(os.fsdecode(self._change.repository.git(*arguments, stdin=request, accept=(0, 1))).split())
            if request
            else set()
        )

    def _definitions(self, side: Revision, name: str) -> list[tuple[str, Unit]]:
        facts = side.facts(side.defining([name])[name][:20])
        return [
            (path, unit) for path in facts for unit in facts[path].units if unit.short_name == name and not unit.local
        ]

    def _classes(self, name: str) -> list[tuple[str, Unit]]:
        sides = [
            side for pair in self._change.pairs for side in (pair.base, pair.head) if side and side.unit.name == name
        ]
        return [(side.path, side.unit) for side in sides] or self._definitions(self._change.head, name)

    @cached_property
    def _removed_text(self) -> bytes:
        return b"\n".join(patch.text(b"-") for patch in self._patches)

    @cached_property
    def _all_text(self) -> str:
        return b"".join(patch.hunks for patch in self._patches).decode(errors="replace")

    @cached_property
    def _removed_words(self) -> set[str]:
        return set(re.findall(r"\w+", self._removed_text.decode(errors="replace")))

    @cached_property
    def _added_words(self) -> set[str]:
        return {
            word for patch in self._patches for word in re.findall(r"\w+", patch.text(b"+").decode(errors="replace"))
        }

    @cached_property
    def _words_nearby(self) -> set[str]:
        indexed = self._change.head.derive(PYTHON_WORDS, self._change.facts[1]).values()
        flags = (flag.replace("-", "_") for flag in re.findall(r"--(\w[\w-]*+)", self._all_text))
        return self._added_words.union(self._removed_words, flags, *map(str.split, indexed))

    @cached_property
    def _path_words(self) -> set[str]:
        return set(
            re.findall(r"\w+", " ".join((*self._change.head.tree, *(file.base_path for file in self._change.files))))
        )

    @cached_property
    def _changed_modules(self) -> set[str]:
        return {
            basename(module_of(path))
            for side in self._change.facts
            for path in side
            if self._change.head.modules.find(self._change.head.modules.name_of(path), path)
        }

    @cached_property
    def _unit_names(self) -> set[str]:
        return {side.unit.short_name for pair in self._change.pairs for side in (pair.base, pair.head) if side}

    @cached_property
    def _defined_anywhere(self) -> set[str]:
        return set(re.findall(rf"{DEFINES}(\w+)", " ".join(self._change.head.words.values())))

    @cached_property
    def _by_basename(self) -> list[dict[str, list[str]]]:
        indexes: list[dict[str, list[str]]] = [{}, {}]
        for index, side in zip(indexes, self._sides, strict=True):
            for path in (*side.tree, *folders_of(side.tree)):
                index.setdefault(path.rpartition("/")[2].lower(), []).append(path)
        return indexes

    @cached_property
    def _folders_by_suffix(self) -> dict[str, set[str]]:
        folders: dict[str, set[str]] = {}
        for path in self._change.head.tree:
            folders.setdefault(splitext(path)[1], set()).add(dirname(path))
        return folders


def _ends_alike(path: str, written: str) -> bool:
    """People shorten a path by leaving out folders, or start it with the repository's name."""
    folders = iter(path.split("/"))
    return (written.endswith(path) and path.count("/") > 1) or all(part in folders for part in written.split("/"))


def _closest(word: str, known: Iterable[str], cutoff: float) -> str | None:
    """Only names that start or end alike are compared, since comparing is slow."""
    start, end = word.strip("_").lower()[:4], word.lower()[-5:]
    alike = sorted(name for name in known if not cutoff or start in name.lower()[:5] or name.lower().endswith(end))
    return next(iter(get_close_matches(word, alike[:_MOST_CANDIDATES], n=1, cutoff=cutoff)), None)
