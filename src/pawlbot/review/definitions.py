"""The repository's own functions, classes and modules, as a description would name them."""

import re
from functools import cache, cached_property
from posixpath import basename

from pawlbot.code.change import Change
from pawlbot.code.facts import Unit
from pawlbot.code.python.names.bindings import ModuleInterface
from pawlbot.code.python.names.symbols import Symbols, module_of
from pawlbot.code.text import DEFINES
from pawlbot.review.pairs import changed_pairs, sides_of
from pawlbot.review.vocabulary import closest

_NEAR_MISS = 0.8
_MOST_NAMESAKES = 20


class Definitions:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._defining = cache(lambda name: change.head.defining([name])[name])

    def owns(self, root: str) -> bool:
        """Whether a dotted name that starts with `root` starts in this repository."""
        if root[0].isupper():
            return bool(self._classes(root))
        return root in ("self", "cls") or any(
            side.modules.find(root) for side in (self._change.head, self._change.base)
        )

    def is_closed(self, owner: str) -> bool:
        """Whether this is one of our modules, or a class of ours that inherits nothing."""
        if owner[:1].isupper():
            return bool(classes := self._classes(owner)) and not any(unit.bases for _, unit in classes)
        return owner in self._modules

    def lacks_member(self, owner: str, word: str) -> bool:
        """Whether the class or module is self-contained, and its files never spell the word."""
        if word in self._modules or not self.is_closed(owner):
            return False
        paths = [path for path, _ in self._classes(owner)] if owner[0].isupper() else self._modules[owner]
        outlines = filter(None, (side.outline(path) for side in self._sides for path in paths[:_MOST_NAMESAKES]))
        may_have = [_may_have(outline, word) for outline in outlines]
        return len(paths) <= _MOST_NAMESAKES and bool(may_have) and not any(may_have)

    def still_defining(self, word: str, owner: str, source: str | None) -> str | None:
        """A file that defines the function or class at the head, when the change takes away no definition of it."""
        for path, unit in [] if word in self._taken_away else self._at_head(word):
            is_meant = owner in ("", basename(module_of(path)), *unit.name.split(".")[:-1])
            if is_meant and (not source or f"/{path}".endswith(f"/{source}")) and path in self._change.base.tree:
                return path
        return None

    def near_miss(self, word: str) -> str | None:
        """A function or class of the changed files whose name is almost this."""
        return closest(word, self._nearby, _NEAR_MISS)

    def is_changed(self, name: str | None) -> bool:
        return name in self._changed

    def nearest(self, word: str) -> str | None:
        return closest(word, self._nearby) or closest(word, self._anywhere)

    def _at_head(self, name: str) -> list[tuple[str, Unit]]:
        facts = self._change.head.facts(self._defining(name)[:_MOST_NAMESAKES])
        return [
            (path, unit) for path in facts for unit in facts[path].units if unit.short_name == name and not unit.local
        ]

    def _classes(self, name: str) -> list[tuple[str, Unit]]:
        return [(path, unit) for path, unit in self._nearby.get(name) or self._at_head(name) if unit.kind == "class"]

    @cached_property
    def _sides(self) -> tuple[Symbols, Symbols]:
        return Symbols(self._change.base), Symbols(self._change.head)

    @cached_property
    def _nearby(self) -> dict[str, list[tuple[str, Unit]]]:
        units: dict[str, list[tuple[str, Unit]]] = {}
        for side in (side for pair in self._change.pairs for side in sides_of(pair)):
            units.setdefault(side.unit.short_name, []).append((side.path, side.unit))
        return units

    @cached_property
    def _changed(self) -> set[str]:
        return {side.unit.short_name for pair in changed_pairs(self._change.pairs) for side in sides_of(pair)}

    @cached_property
    def _taken_away(self) -> set[str]:
        return {p.base.unit.short_name for p in self._change.pairs if p.base and (not p.head or p.moved or p.renamed)}

    @cached_property
    def _anywhere(self) -> set[str]:
        return set(re.findall(rf"{DEFINES}(\w+)", " ".join(self._change.head.words.values())))

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        modules: dict[str, list[str]] = {}
        for path in dict.fromkeys((*self._change.head.python_paths, *self._change.facts[0])):
            modules.setdefault(basename(module_of(path)), []).append(path)
        return modules


def _may_have(outline: ModuleInterface, word: str) -> bool:
    return word in outline.source or bool(outline.stars) or outline.is_open or "__getattr__" in outline.source
