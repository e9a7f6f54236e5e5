"""What the review asks of a language, beyond the units and metrics in its facts."""

from collections.abc import Collection, Iterable, Iterator
from pkgutil import resolve_name
from posixpath import basename, splitext
from typing import Literal, NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import Signature, Unit
from pawlbot.code.language import Language, language_of, languages
from pawlbot.code.matching import Located


class Setting(NamedTuple):
    """A command-line flag or an environment variable that a file reads."""

    kind: Literal["flag", "variable"]
    name: str
    line: int
    default: str | None = None  # as source


class Conventions:
    """A language overrides what it can answer. The defaults claim nothing, so they cannot make a finding."""

    comment_signs: tuple[str, ...] = ()  # what starts a line of comment
    knows_tests = False  # whether `is_test_case` can find a file's tests

    def __init__(self, change: Change) -> None:
        self.change = change

    def module_name(self, path: str) -> str:
        """The word by which a description names the file."""
        return splitext(basename(path))[0]

    def is_builtin(self, name: str) -> bool:
        """Whether the language or its standard library has this name."""
        return False

    def is_own_root(self, name: str) -> bool:
        """Whether a dotted name that starts with this word is certainly the repository's own."""
        return False

    def lacks_member(self, path: str, name: str) -> bool:
        """Whether, on both sides, the file and its classes certainly offer nothing of this name."""
        return False

    def is_public(self, function: Located) -> bool:
        """Whether code outside the repository may call this function of the base."""
        return False

    def is_api(self, unit: Located) -> bool:
        """Whether this function or class of the base is public, and is part of a library and not of a script."""
        return False

    def certainly_gone(self, functions: Collection[Located]) -> set[tuple[str, str]]:
        """The places of those functions of the base that the head offers in no way, not even through an alias."""
        return set()

    def show(self, parameters: Signature) -> str:
        return f"({', '.join(parameter.name for parameter in parameters)})"

    def breaks_calls(self, old: Signature, new: Signature) -> bool:
        return False

    def values_differ(self, old: str, new: str) -> bool:
        """Whether two defaults, given as source, certainly have different values."""
        return False

    def may_touch_settings(self, changed_lines: bytes) -> bool:
        """A quick test that spares most files from `settings_in`."""
        return False

    def settings_in(self, source: str) -> Iterable[Setting]:
        return ()

    def is_test_case(self, unit: Unit) -> bool:
        return False

    def is_skipped(self, test: Unit) -> bool:
        return False

    def skips_file(self, lines: bytes) -> bool:
        """Whether these lines turn off every test in their file."""
        return False

    def asserts(self, code: str) -> bool:
        """Whether the code seems to check something."""
        return False


class ConventionsByPath:
    """Each language's conventions for one change. They are imported when first asked for."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._loaded: dict[Language | None, Conventions] = {None: Conventions(change)}

    def __getitem__(self, path: str) -> Conventions:
        return self._of(language_of(path))

    def __iter__(self) -> Iterator[Conventions]:
        return map(self._of, languages())

    def _of(self, language: Language | None) -> Conventions:
        if language and language not in self._loaded:
            self._loaded[language] = resolve_name(language.conventions)(self._change)
        return self._loaded[language]
