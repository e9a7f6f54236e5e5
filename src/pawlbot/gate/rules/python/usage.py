"""Whether the rest of a repository uses a name. The word index picks the files, and few of them get parsed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts, Unused
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.code.python.language import PYTHON
from pawlbot.code.python.source import stem_of
from pawlbot.code.revision import Revision

Use = Literal["production", "tests", "none"]


class Suspect(NamedTuple):
    path: str
    item: Unused
    facts: Facts


def can_refer_to_code(change: Change, path: str) -> bool:
    """For a file that is not Python: templates, manifests and scripts can, and prose cannot."""
    return path != BASELINE_FILE and change.kind(path) != "docs"


class Usage:
    def __init__(self, change: Change, revision: Revision, at_hand: Collection[str]) -> None:
        self.change = change
        self.revision = revision
        self.mentions: dict[str, list[str]] = {}
        self._at_hand = set(at_hand)  # files that are parsed anyway
        self._uses: dict[str, str | None] = {}  # each name between spaces, in a tenth of the room of a set

    def look_up(self, words: Iterable[str]) -> None:
        found = self.revision.mentioning({word for word in words if word not in self.mentions})
        self.mentions |= {word: [path for path in paths if path != BASELINE_FILE] for word, paths in found.items()}

    def of(self, names: Collection[str]) -> dict[str, Use]:
        self.look_up(names)
        in_production = self._used(names, in_tests=False)
        in_tests = self._used([name for name in names if name not in in_production], in_tests=True)
        return {
            name: "production" if name in in_production else "tests" if name in in_tests else "none" for name in names
        }

    def _used(self, names: Collection[str], *, in_tests: bool) -> set[str]:
        """Tries each name's cheapest files first, in growing rounds, and stops at the first use."""
        queues = {name: self._suspects(name, in_tests) for name in names}
        used: set[str] = set()
        start, stop = 0, 1
        while queues := {name: queue for name, queue in queues.items() if queue[start:] and name not in used}:
            self._parse({path for queue in queues.values() for path in queue[start:stop]})
            used.update(name for name, queue in queues.items() if self._known_to_use(queue, name))
            start, stop = stop, stop * 2
        return used

    def _suspects(self, name: str, in_tests: bool) -> list[str]:
        paths = [path for path in self.mentions[name] if (self.change.kind(path) == "test") == in_tests]
        paths = [path for path in paths if self._is_python(path) or can_refer_to_code(self.change, path)]
        return self.cheapest_first(paths)

    def cheapest_first(self, paths: Iterable[str]) -> list[str]:
        return sorted(paths, key=self._cost)

    def _is_python(self, path: str) -> bool:
        return self.revision.language_of(path) is PYTHON

    def is_at_hand(self, path: str) -> bool:
        return path in self._uses or path in self._at_hand

    def _cost(self, path: str) -> int:
        is_free = self.is_at_hand(path) or not self._is_python(path)
        return 0 if is_free else len(self.revision.words[path])

    def _parse(self, paths: set[str]) -> None:
        new = sorted(paths - self._uses.keys())
        facts = self.revision.facts(filter(self._is_python, new))
        self.revision.defining({item.name for one in facts.values() for item in one.unused if item.peers})  # one search
        for path in new:
            self._uses[path] = self._uses_in(facts[path]) if path in facts and not facts[path].problem else None

    def _uses_in(self, facts: Facts) -> str:
        """Without the calls among functions that only use each other, unless they may mean another file's namesake."""
        definers = self.revision.defining([item.name for item in facts.unused if item.peers])
        own = {name for name, paths in definers.items() if len(paths) == 1}
        return " ".join(["", *(set(facts.uses) - own if own else facts.uses), ""])

    def _known_to_use(self, paths: Iterable[str], name: str) -> bool:
        """In a file that is not parsed, every mention counts as a use."""
        return any(uses is None or f" {name} " in uses for uses in (self._uses.get(path, "") for path in paths))

    def reexported(self, imports: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
        """Of these files' imported names, those that another file reaches through them."""
        stems = {path: stem_of(path) for path, _ in imports}
        self.look_up([*stems.values(), *(name for _, name in imports)])
        asked = defaultdict(list)
        for path, name in imports:
            for other in set(self.mentions[name]).intersection(self.mentions[stems[path]]) - {path}:
                asked[other].append((path, name))
        return {
            (path, name)
            for other, source in self.revision.each_source(filter(self.revision.language_of, asked))
            for path, name in asked[other]
            if _reaches(source, stems[path], name)
        }


def _reaches(source: str, module: str, name: str) -> bool:
    module, name = re.escape(module), re.escape(name)
    if re.search(rf"{module}(\.|, *['\"]){name}\b", source):  # also `patch("module.name")` and `setattr`
        return True
    lists = re.findall(rf"{module} +import +(\([^()]*+\)|(?:[^\n\\]|\\\n)*+)", source)
    if any(re.search(rf"\*|\b{name}\b", listed) for listed in lists):
        return True
    return any(re.search(rf"\b{alias}\.{name}\b", source) for alias in re.findall(rf"{module} +as +(\w+)", source))
