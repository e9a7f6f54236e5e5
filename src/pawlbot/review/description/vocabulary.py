"""The names that a repository has: any word that its files spell, and the units and modules that it defines."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property

from pawlbot.code.change import Change
from pawlbot.code.conventions import ConventionsByPath
from pawlbot.code.cpp.language import CPP
from pawlbot.code.facts import Unit
from pawlbot.code.text import DEFINES
from pawlbot.git.patch import FilePatch
from pawlbot.review.pairs import sides_of

MAX_BRANCH_COMMITS = 250
_MOST_CANDIDATES = 300
_WORD = re.compile(r"\w+")
_NEAR_MISS = 0.8
_SLIP = 0.85
_MOST_NAMESAKES = 20


class Vocabulary:
    """Which words the repository's files contain. The changed files are searched first, as that usually suffices."""

    def __init__(self, change: Change, patches: Sequence[FilePatch]) -> None:
        self._change = change
        self._patches = patches

    def absent(self, words: Iterable[str]) -> set[str]:
        """The words that no file or path has, at the base, the head or the base's tip."""
        missing = {word for word in words if word not in self.nearby and word not in self.in_paths}
        missing = self._unmentioned(missing, self._change.comparison.head)
        has_moved_on = self._change.comparison.base_tip != self._change.comparison.base
        return self._unmentioned(missing, self._change.comparison.base_tip) if has_moved_on and missing else missing

    def spelled(self, texts: Collection[str]) -> set[str]:
        """Those of the paths or flags that appear in a file at the head, or in a removed line."""
        if not texts:
            return set()
        holders = self._change.head.mentioning({word for text in texts for word in _WORD.findall(text)})
        suspects = {text: set.intersection(*(set(holders[word]) for word in _WORD.findall(text))) for text in texts}
        sources = self._change.head.sources(set[str]().union(*suspects.values()))
        return {t for t in texts if t in self.removed_text or any(t in sources.get(path, "") for path in suspects[t])}

    def has_loosely(self, word: str) -> bool:
        """Whether the word exists in another case, is almost one that the change adds, or is short for one nearby."""
        if not self._lowered.isdisjoint((word.lower(), word.lower().strip("_"), f"_{word.lower()}")):
            return True
        new_files = " ".join(file.head_path for file in self._change.files if not file.base)
        # A wrong name for the change's own function is no slip: it is what a reader will search for.
        own = {pair.head.unit.short_name for pair in self._change.pairs if pair.head}
        if closest(word, (self._added - self._removed).union(_WORD.findall(new_files)) - own, _SLIP):
            return True
        parts = parts_of(word)
        longer = (name for name in self.nearby if all(part in name.lower() for part in parts))
        return any(parts <= parts_of(name) and "test" not in parts_of(name) - parts for name in longer)

    def was_on_the_branch(self, name: str) -> bool:
        """Whether an earlier commit of the change spelled it, or there are too many commits to tell."""
        return self._branch_diffs is None or bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self._branch_diffs))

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
    def _branch_diffs(self) -> str | None:
        comparison, git = self._change.comparison, self._change.repository.git
        span = f"{comparison.base}..{comparison.head}"
        if (commits := int(git("rev-list", "--count", span))) > MAX_BRANCH_COMMITS:
            return None
        options = ("--patch", "--unified=0", "--format=", "--no-renames", "--no-ext-diff", "--no-textconv")
        return git("log", *options, span, "--").decode(errors="replace") if commits > 1 else ""

    @cached_property
    def removed_text(self) -> str:
        return b"\n".join(patch.text(b"-") for patch in self._patches).decode(errors="replace")

    @cached_property
    def nearby(self) -> set[str]:
        indexed = self._change.head.by_language(lambda language: language.words, self._change.facts.head).values()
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


def parts_of(name: str) -> set[str]:
    """The words of a name or a path, in lower case."""
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def closest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The most similar name. Comparing is slow, so only those that start or end like the word are tried."""
    from difflib import get_close_matches

    start, end = word.strip("_")[:4], word[-5:]
    alike = sorted(
        (start not in name[:5] or not name.endswith(end), name)
        for name in known
        if start in name[:5] or name.endswith(end)
    )
    return next(iter(get_close_matches(word, [name for _, name in alike[:_MOST_CANDIDATES]], n=1, cutoff=cutoff)), None)


class Definitions:
    """The repository's own functions, classes and modules, as a description would name them."""

    def __init__(self, change: Change, conventions: ConventionsByPath) -> None:
        self._conventions = conventions
        self._change = change
        self._defining = cache(self._may_define)

    def owns(self, root: str) -> bool:
        """Whether a dotted name that starts with `root` starts in this repository."""
        if root[0].isupper():
            return bool(self._classes(root))
        return any(conventions.is_own_root(root) for conventions in self._conventions)

    def is_builtin(self, name: str) -> bool:
        return any(conventions.is_builtin(name) for conventions in self._conventions)

    def is_closed(self, owner: str) -> bool:
        """Whether this is one of our modules, or a class of ours that inherits nothing."""
        if owner[:1].isupper():
            return bool(classes := self._classes(owner)) and not any(unit.bases for _, unit in classes)
        return owner in self._modules

    def lacks_member(self, owner: str, word: str) -> bool:
        """Whether the class or module inherits nothing, and the word appears in none of its files."""
        if word in self._modules or not self.is_closed(owner):
            return False
        paths = [path for path, _ in self._classes(owner)] if owner[0].isupper() else self._modules[owner]
        return len(paths) <= _MOST_NAMESAKES and all(self._conventions[path].lacks_member(path, word) for path in paths)

    def still_defining(self, word: str, owner: str, source: str | None) -> str | None:
        """A file that defines the function or class at the head, when the change takes away no definition of it."""
        for path, unit in [] if word in self._taken_away else self._at_head(word):
            is_meant = owner in ("", self._conventions[path].module_name(path), *unit.name.split(".")[:-1])
            if is_meant and (not source or f"/{path}".endswith(f"/{source}")) and path in self._change.base.tree:
                return path
        return None

    def near_miss(self, word: str) -> str | None:
        """A function or class of the changed files whose name is almost this."""
        return closest(word, self._nearby, _NEAR_MISS)

    def nearest(self, word: str, *, is_new: bool) -> str | None:
        """What the change adds can only be in the changed files."""
        return closest(word, self._nearby) or (None if is_new else closest(word, self._anywhere))

    def _may_define(self, name: str) -> list[str]:
        """Only parsing shows what a native file defines, so any that spells the name may."""
        head = self._change.head
        return [*head.defining([name])[name], *filter(CPP.owns, head.mentioning([name])[name])]

    def _at_head(self, name: str) -> list[tuple[str, Unit]]:
        facts = self._change.head.facts(self._defining(name)[:_MOST_NAMESAKES])
        return [
            (path, unit) for path in facts for unit in facts[path].units if unit.short_name == name and not unit.local
        ]

    def _classes(self, name: str) -> list[tuple[str, Unit]]:
        return [(path, unit) for path, unit in self._nearby.get(name) or self._at_head(name) if unit.kind == "class"]

    @cached_property
    def _nearby(self) -> dict[str, list[tuple[str, Unit]]]:
        units: dict[str, list[tuple[str, Unit]]] = {}
        for side in (side for pair in self._change.pairs for side in sides_of(pair)):
            units.setdefault(side.unit.short_name, []).append((side.path, side.unit))
        return units

    @cached_property
    def _taken_away(self) -> set[str]:
        return {p.base.unit.short_name for p in self._change.pairs if p.base and (not p.head or p.moved or p.renamed)}

    @cached_property
    def _anywhere(self) -> set[str]:
        return {name for words in self._change.head.words.values() for name in re.findall(rf"{DEFINES}(\w+)", words)}

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        modules: dict[str, list[str]] = {}
        for path in dict.fromkeys((*self._change.head.source_paths, *self._change.facts.base)):
            modules.setdefault(self._conventions[path].module_name(path), []).append(path)
        return modules
