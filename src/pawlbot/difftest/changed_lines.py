"""The production statements that a change adds or removes, and which of them nothing ran."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field

from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE
from pawlbot.code.paths import is_python
from pawlbot.code.python.statements import statement_spans
from pawlbot.config.loading import CONFIG_FILES
from pawlbot.git.comparison import FileChange
from pawlbot.results.common import SideName, Skipped
from pawlbot.results.difftest import Coverage, Unexecuted

Executed = Mapping[tuple[SideName, str], Set[int]]

_DIFF_LINE = re.compile(rb"^(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)", re.MULTILINE)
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
    files = [file for file in change.files if file.head_path not in left_out and _is_production(change, file)]
    found.other_files = [file.head_path for file in files if not is_python(file.head_path)]
    edits = _edited_lines(change)
    wanted: dict[SideName, dict[str, set[int]]] = {"base": {}, "head": {}}
    for file in files:
        removed, added = edits.get((file.base.blob if file.base else "", file.head.blob if file.head else ""), ((), ()))
        if is_python(file.head_path):
            wanted["base"][file.base_path], wanted["head"][file.head_path] = set(removed), set(added)
    _add_side(found, "base", wanted["base"], change.base.sources(wanted["base"]))
    _add_side(found, "head", wanted["head"], change.head.sources(wanted["head"]))
    return found


def _is_production(change: Change, file: FileChange) -> bool:
    path = file.head_path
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
            found.other_files += [path] * (path not in found.other_files)
            continue
        if spans:
            found.statements[side, path] = spans


def _edited_lines(change: Change) -> dict[tuple[str, str], tuple[set[int], set[int]]]:
    """For each pair of blobs, the lines removed from the first and added to the second."""
    comparison = change.comparison
    options = ("-r", "-p", "-U0", "--text", "--full-index", "--find-renames", "-l2000")
    patch = change.repository.git("diff-tree", *options, comparison.base, comparison.head, "--", "*.py")
    edits: dict[tuple[str, str], tuple[set[int], set[int]]] = {}
    removed: set[int] = set()
    added: set[int] = set()
    for before, after, *hunk in _DIFF_LINE.findall(patch):
        if before:
            blobs = [blob.decode() if blob.strip(b"0") else "" for blob in (before, after)]
            removed, added = edits.setdefault((blobs[0], blobs[1]), (set(), set()))
        else:
            removed.update(range(int(hunk[0]), int(hunk[0]) + int(hunk[1] or 1)))
            added.update(range(int(hunk[2]), int(hunk[2]) + int(hunk[3] or 1)))
    return edits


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
