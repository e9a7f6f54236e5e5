"""`tests-removed`: tests that stop checking code which stays."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename

from pawlbot.code.change import Change
from pawlbot.code.facts import Unit
from pawlbot.code.matching import Located, Pair
from pawlbot.results.review import Finding
from pawlbot.review.findings import Place, Wording, finding, listed_code
from pawlbot.review.patch import FilePatch
from pawlbot.review.summary import readable

_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*+|[^/]*(?:_tests?|Tests?|[._]spec|\.test)\.\w++)$")
_SKIPS = frozenset(("skip", "skipif", "skipIf", "skipUnless", "skipTest", "SkipTest", "xfail", "expectedFailure"))
_ASSERTION = re.compile(r"^[^#\n]*?(?:assert|raises|warns|fail\(|check|verify|expect)", re.MULTILINE | re.IGNORECASE)
_SKIPS_FILE = re.compile(rb"^(?:pytestmark\b[^\n]*\.skip\b|pytest\.skip\()", re.MULTILINE)
_IMPACT = "The code that was covered stays, with less to catch a fault in it."


def removed_test_findings(
    change: Change, tests: Sequence[FilePatch], production: Sequence[FilePatch]
) -> Iterator[Finding]:
    if not (edited := [patch for patch in tests if patch.file.base]):
        return
    gone, by_file = _removed_code(change, production), _tests_by_file(change)
    for patch in edited:
        pairs = by_file.get(patch.file.base_path, [])
        if losses := _losses(change, patch, pairs, gone) if patch.file.head else _lost_file(patch, pairs, gone):
            wording = Wording(f"The change {'; '.join(losses)}.", _IMPACT, "Keep the tests, or say what replaces them.")
            yield finding("tests-removed", patch.path, Place(patch.path), wording)


def _tests_by_file(change: Change) -> dict[str, list[Pair]]:
    by_file: dict[str, list[Pair]] = {}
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


def _lost_file(patch: FilePatch, pairs: Sequence[Pair], gone: set[str]) -> list[str]:
    lost = [pair for pair in pairs if not pair.head and pair.base and pair.base.unit.kind != "class"]
    holds_tests = lost if patch.path.endswith(".py") else _TEST_FILE.search(patch.path) and patch.removed
    words = re.findall(r"\w+", patch.text(b"-").decode(errors="replace"))
    subject = re.sub(r"^test_?|_tests?$", "", basename(patch.path).partition(".")[0])
    if not holds_tests or not gone.isdisjoint([subject, *words]):
        return []
    return [f"deletes this file{f', with {len(lost):,} test' + 's' * (len(lost) > 1) if lost else ''}"]


def _losses(change: Change, patch: FilePatch, pairs: Sequence[Pair], gone: set[str]) -> list[str]:
    if _SKIPS_FILE.search(patch.text(b"+")) and not _SKIPS_FILE.search(patch.text(b"-")):
        return ["skips this whole file"]
    found: dict[str, list[str]] = {"deletes": [], "skips": [], "removes every assertion from": []}
    for pair in pairs:
        if pair.base and gone.isdisjoint(pair.base.unit.calls) and (loss := _loss(change, pair, pair.base)):
            found[loss].append(pair.base.unit.name)
    return [f"{loss} {listed_code(names)}" for loss, names in found.items() if names]


def _loss(change: Change, pair: Pair, base: Located) -> str | None:
    if _is_newly_skipped(pair):
        return "skips"
    if base.unit.kind == "class" or pair.identical:
        return None
    if not pair.head:
        return "deletes"
    if set(pair.head.unit.calls) - set(base.unit.calls) - {"print"}:  # a helper may now do the asserting
        return None
    before = _asserts(change.base.sources([base.path])[base.path], base.unit)
    after = _asserts(change.head.sources([pair.head.path])[pair.head.path], pair.head.unit)
    return "removes every assertion from" if before and not after else None


def _is_newly_skipped(pair: Pair) -> bool:
    return bool(pair.base and pair.head and _is_skipped(pair.head.unit) and not _is_skipped(pair.base.unit))


def _is_skipped(unit: Unit) -> bool:
    calls = () if unit.kind == "class" else unit.calls
    return not _SKIPS.isdisjoint(name.rpartition(".")[2] for name in (*unit.decorators, *calls))


def _asserts(source: str, unit: Unit) -> bool:
    body = "\n".join(source.split("\n")[unit.line : unit.last_line])
    return bool(_ASSERTION.search(re.sub(r'(?s)""".*?"""|assert (?:True|1)\b', "", body)))
