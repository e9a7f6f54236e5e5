"""What Pawl needs to know about a programming language, and which languages it reads.

A new language is a folder beside `python/` and one line in `LANGUAGES`. The rules see only the `Facts` that it makes.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from pawlbot.code.facts import Facts, Unit
from pawlbot.code.store import Derivation
from pawlbot.code.text import decode_text

if TYPE_CHECKING:
    from pawlbot.code.revision import Revision

LANGUAGES = (
    "pawlbot.code.python.language:PYTHON",
    "pawlbot.code.python.language:NOTEBOOK",
    "pawlbot.code.cpp.language:CPP",
)
TEXT_WORDS = Derivation("pawlbot.code.text:text_words", str, "", 5_000_000)


class Language(ABC):
    """Every run imports each language's module, so parsers are only named here, in derivations."""

    name: str
    key: str  # in `gate.languages`. Languages with one key share their limits, and code can be copied between them
    title: str
    suffix: str  # one that it owns
    facts: Derivation[Facts]
    words: Derivation[str]  # as `text.words_of` gives them, with the names that the file defines
    cognitive: Derivation[list[tuple[int, int]] | None] | None = None  # each outermost function's line and score
    maintainability: Derivation[int] | None = None
    conventions = "pawlbot.code.conventions:Conventions"  # the class that answers the review's questions
    too_deep = "is nested deeper than its parser allows"
    parses_fully = True  # whether all valid source can be read, so that a file that can't is the change's fault
    small_step = 0.0  # growth by this share may cross a limit above the default with only a note
    limits_examples = True  # whether a limit can block in an example or a benchmark
    longest_variant: int | None = None  # statements. A longer function's near copy blocks, even as a kernel's variant

    @abstractmethod
    def owns(self, path: str) -> bool: ...

    def runs(self, shebang: str) -> bool:
        """Whether a script with this first line is in the language."""
        return False

    def decode(self, content: bytes) -> str:
        return decode_text(content)

    def is_test(self, path: str) -> bool:
        """Beyond the names and folders that tests have in every language."""
        return False

    def is_package_front(self, path: str) -> bool:
        """Whether the file gathers a package's imports, with a branch for each optional one."""
        return False

    def only_declares(self, unit: Unit) -> bool:
        """Whether the unit, apart from those inside it, is types and tables in which the gate has nothing to judge."""
        return False

    def spell(self, name: str) -> str:
        """A unit's dotted name, as the language writes it."""
        return name

    def platforms(self, path: str, facts: Facts) -> tuple[str, ...]:
        """What the file is written for. Files with no platform in common are ports, and not copies, of each other."""
        return (self.key,)

    def was_always_read(self, path: str) -> bool:
        """Whether the first release measured such a file, so that a baseline of format 1 has its debt."""
        return False

    def shipped_asides(
        self, revision: "Revision", is_aside: Callable[[str], bool], ships: Callable[[str], bool]
    ) -> set[str]:
        """The files named like tests, benchmarks or examples that production code depends on."""
        return set()

    def version_problem(self, source: str) -> str | None:
        """For source that did not parse: what to do about it, if the cause is Pawl's own parser being too old."""
        return None


@cache
def languages() -> tuple[Language, ...]:
    return tuple(map(resolve_name, LANGUAGES))


def language_of(path: str) -> Language | None:
    """By the name alone. `Revision.language_of` also knows scripts."""
    for language in languages():
        if language.owns(path):
            return language
    return None


def source_language(path: str) -> Language:
    """Of a file that is known to be source. One without a suffix is a script, which only the first language has."""
    return language_of(path) or languages()[0]


def shown_name(path: str, label: str) -> str:
    """A unit's name in reports. Its label, as in the baseline, is always dotted and numbers namesakes."""
    return source_language(path).spell(re.sub(r"[#@]\w+", "", label))


def title_of(key: str) -> str:
    return next(language.title for language in languages() if language.key == key)
