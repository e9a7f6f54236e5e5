"""Ruff's findings, matched one by one between the base and the head."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts
from pawlbot.code.python.language import PYTHON
from pawlbot.code.revision import Revision
from pawlbot.config.model import Config
from pawlbot.gate.baseline.file import Place
from pawlbot.gate.baseline.measured import Measured, counted_debt
from pawlbot.gate.lineage import Lineage, MatchingPass, Spot, pair_up
from pawlbot.gate.rule import GateRule, finding
from pawlbot.gate.settings import is_checked, level_of, ruff_selectors
from pawlbot.gate.unmeasured import is_unmeasured_at_head
from pawlbot.results.gate import Debt, GateFinding

if TYPE_CHECKING:
    from pawlbot.code.python.ruff_process import Diagnostic

_COUNT = re.compile(r"(?<![\w`])\d+")  # such as a line number or a length, and not the digits of a name
_FILES_AT_A_TIME = 500  # whose text and findings are held in memory
_NAME_THEIR_SUBJECT = ("F401", "F811", "F821", "F841", "C901", "ARG", "N8", "PLR09")


class Lint(NamedTuple):
    diagnostic: "Diagnostic"
    place: Spot
    gist: tuple[str, str]  # the rule, and the message without its numbers
    statement: int | None
    neighbours: tuple[int | None, int | None]


def _find_lint(change: Change, revision: Revision, files: Mapping[str, Facts]) -> list[Lint]:
    if not (selectors := ruff_selectors(change.config)):
        return []
    from pawlbot.code.python.ruff_process import run_ruff

    files = revision.among(PYTHON, files)
    paths = [path for path, facts in files.items() if not facts.problem and is_checked(change, path)]
    import_lines = {(path, imported.line) for path in paths for imported in files[path].imports}
    found = []
    for row in run_ruff(revision, paths, selectors, change.at(change.comparison.policy)):
        if level_of(change.config, f"ruff:{row.code}") != "off":
            facts = files[row.path]
            place = row.path, facts.unit_at(row.line).label
            neighbours = facts.statements_around(row.line)
            gist = row.code, _COUNT.sub("", row.message)
            is_import = (row.path, row.line) in import_lines
            found.append(Lint(row, place, gist, None if is_import else facts.statement_at(row.line), neighbours))
    return found


def _debt(found: Iterable[Lint]) -> Iterator[Debt]:
    shown = (lint for lint in found if not lint.diagnostic.suppressed)
    return counted_debt((Place(f"ruff:{one.diagnostic.code}", *one.place), one.diagnostic.line) for one in shown)


class LintRule(GateRule):
    new_debt = "`{unit}` has {value} of these findings."

    def findings(self, change: Change, /) -> Iterator[GateFinding | Debt]:
        before = _find_lint(change, change.base, change.facts.base)
        after = _find_lint(change, change.head, change.facts.head)
        yield from _compare(change, before, after)
        yield from _debt(after)

    def debt(self, tree: Measured) -> Iterable[Debt]:
        files = list(tree.files.items())
        for start in range(0, len(files), _FILES_AT_A_TIME):
            yield from _debt(_find_lint(tree.change, tree.revision, dict(files[start : start + _FILES_AT_A_TIME])))

    def checked(self, config: Config, names: Iterable[str]) -> Iterable[str]:
        return [f"ruff:{selector}" for selector in ruff_selectors(config)]


RULE = LintRule()


def _compare(change: Change, before: list[Lint], after: list[Lint]) -> Iterator[GateFinding]:
    lineage = Lineage(change)

    def followed(old: Lint) -> object:
        return lineage.follow(*old.place), old.gist

    rounds: list[MatchingPass[Lint]] = [
        MatchingPass(lambda old: (followed(old), old.statement), lambda new: (_placed(new), new.statement)),
        MatchingPass(_content, _content, lambda old, new: (old.diagnostic.path, new.diagnostic.path) in lineage.flows),
        MatchingPass(followed, _placed, _edited_in_place),
    ]
    seen: Counter[object] = Counter()
    for old, new in pair_up(before, after, rounds):
        if new and (old is None or new.diagnostic.suppressed > old.diagnostic.suppressed):
            seen[identity := (new.place, _content(new))] += 1
            yield _arisen(new, f"{identity} {seen[identity]}")
        elif old and not (new or old.diagnostic.suppressed or is_unmeasured_at_head(change, old.diagnostic.path)):
            yield finding(f"ruff:{old.diagnostic.code}", *old.place, base=1, head=0, status="fixed")


def _placed(lint: Lint) -> object:
    return lint.place, lint.gist


def _content(lint: Lint) -> object:
    return lint.gist, lint.statement


def _edited_in_place(old: Lint, new: Lint) -> bool:
    """Whether two findings in one unit are the same: by the name in the message, or the statements around."""
    about_a_file = old.diagnostic.line == new.diagnostic.line == 1
    return old.neighbours == new.neighbours or about_a_file or new.diagnostic.code.startswith(_NAME_THEIR_SUBJECT)


def _arisen(lint: Lint, identity: str) -> GateFinding:
    row = lint.diagnostic
    return finding(
        f"ruff:{row.code}",
        *lint.place,
        identity=identity,
        line=row.line,
        head=1,
        blocking=not row.suppressed,
        suppressed=row.suppressed,
        problem=f"{row.message.rstrip('.')}.",
        action="" if row.suppressed else f"Fix it (`ruff rule {row.code}` explains how), or add `# noqa: {row.code}`.",
    )
