"""Which files can hold copies of each other: those of one language and one platform."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts
from pawlbot.code.language import source_language
from pawlbot.code.revision import Revision
from pawlbot.gate.settings import is_sized


class Peers(NamedTuple):
    language: str
    platform: str

    def among(self, files: Mapping[str, Facts]) -> dict[str, Facts]:
        return {path: facts for path, facts in files.items() if self in _of(path, facts)}

    def candidates(self, change: Change, revision: Revision, known: Container[str]) -> set[str]:
        """The other files that may be among them. Nothing is parsed."""
        paths = (path for path in revision.source_paths if source_language(path).key == self.language)
        return {path for path in paths if path not in known and is_sized(change, path)}


def peers_in(*sides: Mapping[str, Facts]) -> list[Peers]:
    return sorted({peers for files in sides for path, facts in files.items() for peers in _of(path, facts)})


def _of(path: str, facts: Facts) -> list[Peers]:
    language = source_language(path)
    return [Peers(language.key, platform) for platform in language.platforms(path, facts)]
