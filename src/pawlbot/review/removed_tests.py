"""`tests-removed`: tests that stop checking code which stays."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename

from pawlbot.code.change import Change
from pawlbot.code.facts import Unit
from pawlbot.code.matching import Located, UnitPair
from pawlbot.git.patch import FilePatch
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding, listed_code
from pawlbot.review.pairs import is_function, latest, original, readable

_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*+|[^/]*(?:_tests?|Tests?|[._]spec|\.test)\.\w++)$")
_SKIPS = frozenset(("skip", "skipif", "skipIf", "skipUnless", "skipTest", "SkipTest", "xfail", "expectedFailure"))
_ASSERTION = re.compile(r"^[^#\n]*?(?:assert|raises|warns|fail\(|check|verify|expect)", re.MULTILINE | re.IGNORECASE)
_SKIPS_FILE = re.compile(rb"^(?:pytestmark\b[^\n]*\.skip\b|pytest\.skip\()", re.MULTILINE)
_IMPACT = "The code that was covered stays, with less to catch a fault in it."


def findings(review: Review) -> Iterator[ReviewFinding]:
    if not (edited := [patch for patch in review.by_kind["test"] if patch.file.base]):
        return
    change = review.change
    gone, by_file = _removed_code(change, review.by_kind["production"]), _tests_by_file(change)
    for patch in edited:
        pairs = by_file.get(patch.file.base_path, [])
        if losses := _losses(change, patch, pairs, gone) if patch.file.head else _lost_file(patch, pairs, gone):
            wording = Wording(f"The change {'; '.join(losses)}.", _IMPACT, "Keep the tests, or say what replaces them.")
            yield finding("tests-removed", patch.path, Location(patch.path), wording)


def _tests_by_file(change: Change) -> dict[str, list[UnitPair]]:
    by_file: dict[str, list[UnitPair]] = {}
    for pair in readable(change.pairs, *change.facts):
        if pair.base and pair.base.unit.short_name.lower().startswith("test") and not pair.base.unit.local:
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


def _lost_file(patch: FilePatch, pairs: Sequence[UnitPair], gone: set[str]) -> list[str]:
    lost = [pair for pair in pairs if not pair.head and is_function(pair)]
    holds_tests = lost if patch.path.endswith(".py") else _TEST_FILE.search(patch.path) and patch.removed
    words = re.findall(r"\w+", patch.text(b"-").decode(errors="replace"))
    subject = re.sub(r"^test_?|_tests?$", "", basename(patch.path).partition(".")[0])
    if not holds_tests or not gone.isdisjoint([subject, *words]):
        return []
    count = f", with {len(lost):,} {'test' if len(lost) == 1 else 'tests'}" if lost else ""
    return [f"deletes this file{count}"]


def _losses(change: Change, patch: FilePatch, pairs: Sequence[UnitPair], gone: set[str]) -> list[str]:
    if _SKIPS_FILE.search(patch.text(b"+")) and not _SKIPS_FILE.search(patch.text(b"-")):
        return ["skips this whole file"]
    covering = [pair for pair in pairs if pair.base and gone.isdisjoint(pair.base.unit.calls)]
    functions = list(filter(is_function, covering))
    found = {
        "deletes": [pair for pair in functions if not pair.head],
        "skips": list(filter(_is_newly_skipped, covering)),
        "removes every assertion from": _emptied(change, list(filter(_may_be_emptied, functions))),
    }
    return [f"{loss} {listed_code(original(pair).unit.name for pair in lost)}" for loss, lost in found.items() if lost]


def _may_be_emptied(pair: UnitPair) -> bool:
    """A test that calls something new may have left the asserting to a helper."""
    if not (pair.base and pair.head) or pair.identical:
        return False
    calls = set(pair.head.unit.calls) - {"print"}
    return calls <= set(pair.base.unit.calls) and not _ASSERTION.search(" ".join(calls))


def _emptied(change: Change, pairs: Sequence[UnitPair]) -> list[UnitPair]:
    after = change.head.sources({latest(pair).path for pair in pairs})
    silent = [pair for pair in pairs if not _asserts(after, latest(pair))]
    before = change.base.sources({original(pair).path for pair in silent})
    return [pair for pair in silent if _asserts(before, original(pair))]


def _is_newly_skipped(pair: UnitPair) -> bool:
    return bool(pair.base and pair.head and _is_skipped(pair.head.unit) and not _is_skipped(pair.base.unit))


def _is_skipped(unit: Unit) -> bool:
    calls = () if unit.kind == "class" else unit.calls
    return not _SKIPS.isdisjoint(name.rpartition(".")[2] for name in (*unit.decorators, *calls))


def _asserts(sources: dict[str, str], test: Located) -> bool:
    body = "\n".join(sources[test.path].split("\n")[test.unit.line : test.unit.last_line])
    return bool(_ASSERTION.search(re.sub(r'(?s)""".*?"""|assert (?:True|1)\b', "", body)))
