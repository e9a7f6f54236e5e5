"""Ruff's findings, matched one by one between the base and the head."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts
from pawlbot.code.python.ruff_process import Diagnostic, run_ruff
from pawlbot.code.revision import Revision
from pawlbot.gate.lineage import Lineage, MatchingPass, Spot, pair_up
from pawlbot.gate.rules.unparsable import is_unmeasured_at_head
from pawlbot.gate.settings import finding, is_checked, level_of, ruff_selectors
from pawlbot.results.gate import Debt, GateFinding

_COUNT = re.compile(r"(?<![\w`])\d+")  # such as a line number or a length, and not the digits of a name


class Lint(NamedTuple):
    diagnostic: Diagnostic
    place: Spot
    gist: tuple[str, str]  # the rule, and the message without its numbers
    statement: int | None
    neighbours: tuple[int | None, int | None]


def find_lint(change: Change, revision: Revision, files: Mapping[str, Facts]) -> list[Lint]:
    paths = [path for path, facts in files.items() if not facts.problem and is_checked(change, path)]
    import_lines = {(path, imported.line) for path in paths for imported in files[path].imports}
    found = []
    for row in run_ruff(revision, paths, ruff_selectors(change.config), change.at(change.comparison.policy)):
        if level_of(change.config, f"ruff:{row.code}") != "off":
            facts = files[row.path]
            place = row.path, facts.unit_at(row.line).label
            neighbours = facts.statements_around(row.line)
            gist = row.code, _COUNT.sub("", row.message)
            is_import = (row.path, row.line) in import_lines
            found.append(Lint(row, place, gist, None if is_import else facts.statement_at(row.line), neighbours))
    return found


def lint_debt(found: Iterable[Lint]) -> Iterator[Debt]:
    shown = [lint for lint in found if not lint.diagnostic.suppressed]
    lines = {(lint.gist[0], lint.place): lint.diagnostic.line for lint in reversed(shown)}
    for (code, place), count in Counter((lint.gist[0], lint.place) for lint in shown).items():
        yield Debt(metric=f"ruff:{code}", path=place[0], unit=place[1], value=count, line=lines[code, place])


class LintJudge:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.lineage = Lineage(change)
        self.before = find_lint(change, change.base, change.facts.base)
        self.after = find_lint(change, change.head, change.facts.head)

    def findings(self) -> Iterator[GateFinding]:
        rounds: list[MatchingPass[Lint]] = [
            MatchingPass(lambda old: (self._followed(old), old.statement), lambda new: (_placed(new), new.statement)),
            MatchingPass(_content, _content, lambda old, new: (old.place[0], new.place[0]) in self.lineage.flows),
            MatchingPass(self._followed, _placed, _edited_in_place),
        ]
        seen: Counter[object] = Counter()
        for old, new in pair_up(self.before, self.after, rounds):
            if new and (old is None or new.diagnostic.suppressed > old.diagnostic.suppressed):
                seen[identity := (new.place, _content(new))] += 1
                yield _arisen(new, f"{identity} {seen[identity]}")
            elif old and not new and self._was_paid(old):
                yield _finding(old, base=1, head=0, status="fixed")

    def debt(self) -> Iterator[Debt]:
        return lint_debt(self.after)

    def _was_paid(self, old: Lint) -> bool:
        return not old.diagnostic.suppressed and not is_unmeasured_at_head(self.change, old.place[0])

    def _followed(self, old: Lint) -> object:
        return self.lineage.follow(*old.place), old.gist


def _placed(lint: Lint) -> object:
    return lint.place, lint.gist


def _content(lint: Lint) -> object:
    return lint.gist, lint.statement


def _edited_in_place(old: Lint, new: Lint) -> bool:
    """A message that names its subject identifies the finding. Any other needs the same statements around it."""
    about_a_file = old.diagnostic.line == new.diagnostic.line == 1
    return old.neighbours == new.neighbours or about_a_file or _names_its_subject(new)


def _names_its_subject(lint: Lint) -> bool:
    return lint.gist[0] in ("F401", "F811", "F821", "F841", "C901") or lint.gist[0].startswith(("ARG", "N8", "PLR09"))


def _finding(lint: Lint, **details: Any) -> GateFinding:
    return finding(f"ruff:{lint.diagnostic.code}", *lint.place, **details)


def _arisen(lint: Lint, identity: str) -> GateFinding:
    row = lint.diagnostic
    return _finding(
        lint,
        identity=identity,
        line=row.line,
        head=1,
        status="new",
        blocking=not row.suppressed,
        suppressed=row.suppressed,
        problem=f"{row.message.rstrip('.')}.",
        action="" if row.suppressed else f"Fix it (`ruff rule {row.code}` explains how), or add `# noqa: {row.code}`.",
    )
