"""The production statements that a change adds or removes, and which of them nothing ran."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field

from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE
from pawlbot.code.python.source import is_python
from pawlbot.code.python.statements import statement_spans
from pawlbot.config.loading import CONFIG_FILES
from pawlbot.git.patch import read_patches
from pawlbot.results.common import SideName, Skipped
from pawlbot.results.difftest import Coverage, Unexecuted

Executed = Mapping[tuple[SideName, str], Set[int]]

_NO_CODE = re.compile(r"(^|/)\.|\.pyi$")  # settings of other tools, and stubs


@dataclass
class ChangedLines:
    statements: dict[tuple[SideName, str], list[range]] = field(default_factory=dict)
    other_files: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def paths(self, side: SideName) -> list[str]:
        return [path for owner, path in self.statements if owner == side]


def changed_lines(change: Change, left_out: Set[str] = frozenset()) -> ChangedLines:
    found = ChangedLines()
    removed: dict[str, set[int]] = {}
    added: dict[str, set[int]] = {}
    for patch in read_patches(change.comparison, is_text=is_python):
        if patch.path in left_out or not _is_production(change, patch.path):
            continue
        if is_python(patch.path):
            removed[patch.file.base_path] = set(patch.line_numbers(b"-"))
            added[patch.path] = set(patch.line_numbers(b"+"))
        else:
            found.other_files.append(patch.path)
    _add_side(found, "base", removed, change.base.sources(removed))
    _add_side(found, "head", added, change.head.sources(added))
    return found


def _is_production(change: Change, path: str) -> bool:
    is_code = path not in CONFIG_FILES and not _NO_CODE.search(path)
    return is_code and change.is_production(path)


def _add_side(found: ChangedLines, side: SideName, edited: Mapping[str, set[int]], sources: Mapping[str, str]) -> None:
    for path, lines in edited.items():
        if not lines:
            continue
        try:
            spans = [span for span in statement_spans(sources[path]) if not lines.isdisjoint(span)]
        except (KeyError, SyntaxError, ValueError, RecursionError, MemoryError):
            found.skipped.append(Skipped(name=path, reason=f"coverage was not measured: the {side}'s cannot be parsed"))
            if path not in found.other_files:
                found.other_files.append(path)
            continue
        if spans:
            found.statements[side, path] = spans


def summarise(change: Change, changed: ChangedLines, by_tests: Executed, by_probes: Executed) -> Coverage:
    probed = 0
    missed: dict[tuple[SideName, str], list[int]] = defaultdict(list)
    for place, spans in changed.statements.items():
        for span in spans:
            if not by_probes.get(place, set()).isdisjoint(span):
                probed += 1
            elif by_tests.get(place, set()).isdisjoint(span):
                missed[place].append(span.start)
    total = sum(map(len, changed.statements.values()))
    return Coverage(
        changed=total,
        executed=total - sum(map(len, missed.values())),
        executed_by_probes=probed,
        unexecuted=tuple(sorted(_by_function(change, missed), key=lambda u: -len(u.lines) - len(u.removed_lines))),
        unmeasured_files=tuple(changed.other_files),
    )


def _by_function(change: Change, missed: Mapping[tuple[SideName, str], list[int]]) -> Iterator[Unexecuted]:
    facts = {
        side: revision.facts(path for owner, path in missed if owner == side)
        for side, revision in (("base", change.base), ("head", change.head))
    }
    grouped: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(lambda: {"base": [], "head": []})
    for (side, path), lines in missed.items():
        # Outer units come first, so the innermost has the last word.
        owners = {n: unit.name for unit in facts[side][path].units for n in range(unit.first_line, unit.last_line + 1)}
        shown = change.renames.get(path, path) if side == "base" else path
        for line in lines:
            grouped[shown, owners.get(line, MODULE)][side].append(line)
    for (path, unit), sides in sorted(grouped.items()):
        yield Unexecuted(path=path, unit=unit, lines=tuple(sides["head"]), removed_lines=tuple(sides["base"]))
