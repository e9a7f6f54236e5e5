"""A copy and its original, and whether it is worth stopping a merge for."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from posixpath import basename
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts, Unit, continues
from pawlbot.code.language import source_language

FEWEST_LINES = 10
FEWEST_DISTINCT = 4  # fewer is a repeated line, not a copy

_FEWEST_STATEMENTS = 5  # fewer, in ten lines, is a list of arguments or a table
_LONG_PASSAGE = 20  # statements
_MOST_OF_A_FUNCTION = 0.8
_LIGHT_EDIT = 2  # statements
_FORWARD, _BACKWARD = re.compile("fwd|forward"), re.compile("bwd|backward")
_FOLDER_OF_VARIANTS = re.compile(r"(^|/)(models?|backends?)/")
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z\d]+")


class Span(NamedTuple):
    """Some of a file's significant lines."""

    path: str
    facts: Facts
    start: int
    stop: int

    @property
    def line(self) -> int:
        return self.facts.statement_lines[self.start]

    @property
    def length(self) -> int:
        return self.stop - self.start

    @property
    def statements(self) -> list[int]:
        """The index at which each starts."""
        hashes = self.facts.statements
        return [index for index in range(self.start, self.stop) if not continues(hashes, index)]

    @property
    def hashes(self) -> Sequence[int]:
        return self.facts.statements[self.start : self.stop]

    def overlaps(self, other: "Span") -> bool:
        return self.path == other.path and self.start < other.stop and other.start < self.stop

    def owners(self) -> Iterator[tuple[Unit, int]]:
        """Each line's unit and number."""
        return ((self.facts.unit_at(line), line) for line in self.facts.statement_lines[self.start : self.stop])

    @property
    def owner(self) -> Unit:
        """The unit that is exactly these lines, or else the one that has most of them."""
        if whole := [unit for unit in self.facts.units if (unit.start, unit.stop) == (self.start, self.stop)]:
            return whole[0]
        units = [unit for unit, _ in self.owners()]
        label = Counter(unit.label for unit in units).most_common(1)[0][0]
        return next(unit for unit in units if unit.label == label)


class Edits(NamedTuple):
    """How many statements only the copy has, and only the original."""

    added: int
    dropped: int

    def are_light(self, statements: int) -> bool:
        """In a short function, a statement in place of another is the point of having two."""
        return sum(self) <= max(0 if all(self) else _LIGHT_EDIT, statements // 10)


class Copy(NamedTuple):
    span: Span
    original: Span
    edits: Edits | None = None  # for a function that is a copy as a whole

    @property
    def length(self) -> int:
        return max(self.span.length, FEWEST_LINES)  # shorter names may have taken a line off

    def excuse(self, change: Change) -> str:
        """Why this is only a note. A copy blocks when calling the original is plainly the better code."""
        if change.is_standalone(self.span.path) or change.is_standalone(self.original.path):
            return "Examples, benchmarks and notebooks may repeat code."
        unit, original = self.span.owner, self.original.owner
        if self._is_too_long_for_a_variant():
            return ""
        if _are_variants(self, unit, original) or _are_overloads(self, unit, original):
            return "The two look like variants that are kept side by side."
        return self._excuse_by_content(unit, original)

    def _is_too_long_for_a_variant(self) -> bool:
        count, longest = len(self.span.statements), source_language(self.span.path).longest_variant
        return longest is not None and count > longest and self.edits is not None and self.edits.are_light(count)

    def _excuse_by_content(self, unit: Unit, original: Unit) -> str:
        count = len(self.span.statements)
        if count < _FEWEST_STATEMENTS or (unit.kind in ("module", "class") and unit.complexity == 1):
            return "These lines only list arguments or values."
        if any(one.is_kernel or one.on_device for one in (unit, original)) and self.edits != (0, 0):
            return "Kernels are often specialised by copying."
        if self.edits is not None:
            return "" if self.edits.are_light(count) else "They may have to differ."
        is_whole = any(map(_is_most_of, (self.span, self.original), (unit, original)))
        return "" if is_whole or count >= _LONG_PASSAGE else "It is a short part of both."


def _is_most_of(span: Span, unit: Unit) -> bool:
    return min(span.stop, unit.stop) - max(span.start, unit.start) >= _MOST_OF_A_FUNCTION * (unit.stop - unit.start)


def _are_variants(copy: Copy, unit: Unit, original: Unit) -> bool:
    """Forward and backward, one method of two classes, or counterparts in the files of two models or devices."""
    name, other = unit.short_name, original.short_name
    if _is_backward_of(name, other) or _is_backward_of(other, name):
        return True
    if unit.kind == original.kind == "method" and name == other and unit.name != original.name:
        return True
    paths = copy.span.path, copy.original.path
    in_one_family = _are_parallel(*(basename(path).partition(".")[0] for path in paths)) or all(
        map(_FOLDER_OF_VARIANTS.search, paths)
    )
    return len(set(paths)) > 1 and in_one_family and _are_parallel(name, other)


def _are_overloads(copy: Copy, unit: Unit, original: Unit) -> bool:
    """Also specialisations, and twins under `#if` and `#else`."""
    differ = unit.signature != original.signature or (copy.span.path == copy.original.path and unit != original)
    return bool(unit.signature) and unit.name == original.name and differ


def _is_backward_of(name: str, other: str) -> bool:
    return bool(_BACKWARD.search(name) and _FORWARD.search(other))


def _are_parallel(first: str, second: str) -> bool:
    """The same name, or the same but for one of its words: `rope_sm90` and `rope_sm100`."""
    words, others = _WORD.findall(first), _WORD.findall(second)
    differing = sum(word != other for word, other in zip(words, others, strict=False))
    return len(words) == len(others) and differing <= min(1, len(words) - 1)
