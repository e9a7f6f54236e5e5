"""`tests-removed`: tests that are deleted, skipped or emptied while the code that they cover remains."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename

from pawlbot.code.change import Change
from pawlbot.code.conventions import Conventions
from pawlbot.code.matching import Located, UnitPair
from pawlbot.git.patch import FilePatch
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding, listed_code
from pawlbot.review.pairs import is_function, latest, original, readable

_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*+|[^/]*(?:_tests?|Tests?|[._]spec|\.test)\.\w++)$")
_IMPACT = "The code that was covered stays, with less to catch a fault in it."


def findings(review: Review) -> Iterator[ReviewFinding]:
    if not (edited := [patch for patch in review.by_kind["test"] if patch.file.base]):
        return
    change = review.change
    gone, by_file = _removed_code(change, review.by_kind["production"]), _tests_by_file(review)
    for patch in edited:
        pairs = by_file.get(patch.file.base_path, [])
        conventions = review.conventions[patch.path]
        describe = _losses if patch.file.head else _lost_file
        if losses := describe(conventions, patch, pairs, gone):
            wording = Wording(f"The change {'; '.join(losses)}.", _IMPACT, "Keep the tests, or say what replaces them.")
            yield finding("tests-removed", patch.path, Location(patch.path), wording)


def _tests_by_file(review: Review) -> dict[str, list[UnitPair]]:
    by_file: dict[str, list[UnitPair]] = {}
    pairs = readable(review.change.pairs, *review.change.facts)
    arrived = {pair.head.unit.short_name for pair in pairs if pair.head and not pair.base}
    for pair in pairs:
        went_elsewhere = not pair.head and original(pair).unit.short_name in arrived  # rewritten, under its own name
        if pair.base and not went_elsewhere and review.conventions[pair.base.path].is_test_case(pair.base.unit):
            by_file.setdefault(pair.base.path, []).append(pair)
    return by_file


def _removed_code(change: Change, production: Sequence[FilePatch]) -> set[str]:
    """The names of the production units and files that the change deletes."""
    paths = {patch.file.base_path for patch in production}
    units = {
        pair.base.unit.short_name for pair in change.pairs if pair.base and not pair.head and pair.base.path in paths
    }
    kept = {pair.head.unit.short_name for pair in change.pairs if pair.head}
    return (units - kept) | {basename(patch.path).partition(".")[0] for patch in production if not patch.file.head}


def _lost_file(conventions: Conventions, patch: FilePatch, pairs: Sequence[UnitPair], gone: set[str]) -> list[str]:
    lost = [pair for pair in pairs if not pair.head and is_function(pair)]
    holds_tests = lost if conventions.knows_tests else _TEST_FILE.search(patch.path) and patch.removed
    words = re.findall(r"\w+", patch.text(b"-").decode(errors="replace"))
    subject = re.sub(r"^test_?|_tests?$", "", basename(patch.path).partition(".")[0])
    if not holds_tests or not gone.isdisjoint([subject, *words]):
        return []
    count = f", with {len(lost):,} {'test' if len(lost) == 1 else 'tests'}" if lost else ""
    return [f"deletes this file{count}"]


def _losses(conventions: Conventions, patch: FilePatch, pairs: Sequence[UnitPair], gone: set[str]) -> list[str]:
    if conventions.skips_file(patch.text(b"+")) and not conventions.skips_file(patch.text(b"-")):
        return ["skips this whole file"]
    covering = [pair for pair in pairs if pair.base and gone.isdisjoint(pair.base.unit.calls)]
    functions = list(filter(is_function, covering))
    found = {
        "deletes": [pair for pair in functions if not pair.head],
        "skips": [pair for pair in covering if _is_newly_skipped(conventions, pair)],
        "removes every assertion from": _emptied(conventions, functions),
    }
    return [f"{loss} {listed_code(original(pair).shown_name for pair in lost)}" for loss, lost in found.items() if lost]


def _is_newly_skipped(conventions: Conventions, pair: UnitPair) -> bool:
    is_skipped = conventions.is_skipped
    return bool(pair.base and pair.head and is_skipped(pair.head.unit) and not is_skipped(pair.base.unit))


def _emptied(conventions: Conventions, tests: Sequence[UnitPair]) -> list[UnitPair]:
    suspects = [pair for pair in tests if _may_be_emptied(conventions, pair)]
    after = conventions.change.head.sources({latest(pair).path for pair in suspects})
    silent = [pair for pair in suspects if not conventions.asserts(_body(after, latest(pair)))]
    before = conventions.change.base.sources({original(pair).path for pair in silent})
    return [pair for pair in silent if conventions.asserts(_body(before, original(pair)))]


def _may_be_emptied(conventions: Conventions, pair: UnitPair) -> bool:
    """Whether an edited test calls nothing that may assert. Any new call may be to a helper that does."""
    if not (pair.base and pair.head) or pair.identical:
        return False
    calls = set(pair.head.unit.calls) - {"print"}
    return calls <= set(pair.base.unit.calls) and not conventions.asserts(" ".join(calls))


def _body(sources: dict[str, str], test: Located) -> str:
    return "\n".join(sources[test.path].split("\n")[test.unit.line : test.unit.last_line])
