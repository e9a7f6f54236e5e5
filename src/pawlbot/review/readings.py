"""Every fair way to count what a description counts. The first of each list is the one to suggest."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from posixpath import dirname

from pawlbot.code.change import Change
from pawlbot.code.facts import Unit
from pawlbot.code.matching import Located, Pair
from pawlbot.code.revision import Revision
from pawlbot.code.store import COGNITIVE
from pawlbot.results.review import Lines
from pawlbot.review.number_claims import NumberClaim
from pawlbot.review.patch import FilePatch, count_lines, count_moved, read_patches
from pawlbot.review.summary import by_class, changed_pairs

Reading = tuple[int, ...]

_SCOPES = {
    "production": r"\b(?:prod(?:uction)?|non-test|source|src)\b",
    "test": r"\btests?\b",
    "docs": r"\bdoc(?:s|umentation)\b",
}


class Readings:
    def __init__(self, change: Change, patches: Sequence[FilePatch]) -> None:
        self._change = change
        self._patches = patches

    def of(self, claim: NumberClaim) -> list[Reading]:
        """Nothing, when the claim is about something that Pawl cannot find or measure."""
        if claim.figure in ("length", "complexity"):
            return list(self._of_subject(claim))
        named = [[p] for p in self._patches if claim.subject and f"/{p.path}".endswith(f"/{claim.subject}")]
        lines = [*map(count_lines, named), *self._scope_of(claim), *self._wholes]
        if claim.figure == "pair":  # two numbers hardly match by chance, so any file or folder may be meant
            return [(count.added, count.removed) for count in (*lines, *self._parts)]
        if claim.figure == "files":
            return [(count.files,) for count in (*lines[len(named) :], *self._by_status) if count.files]
        values = {"added": lambda c: c.added, "removed": lambda c: c.removed, "net": lambda c: c.added - c.removed}
        mentioned = [count for folder, count in self._folders.items() if folder in claim.sentence]
        return [(values[claim.figure](count),) for count in (*lines, *mentioned)]

    def _scope_of(self, claim: NumberClaim) -> list[Lines]:
        """The class of file that the words nearest the figure name."""
        before, _, after = claim.sentence.partition(claim.text)
        near = re.split(r"[,;]", before)[-1] + claim.text + re.split(r"[,;(]", after)[0]
        kinds = [kind for kind, pattern in _SCOPES.items() if re.search(pattern, near, re.IGNORECASE)]
        return [count_lines(self._classes[kind]) for kind in kinds[:1] if self._classes[kind]]

    @cached_property
    def _classes(self) -> dict[str, list[FilePatch]]:
        return by_class(self._change, self._patches)

    @cached_property
    def _wholes(self) -> list[Lines]:
        counts = [count_lines(group) for group in _groups(self._classes)]
        for group in _groups(self._classes):
            whole, moved = count_lines(group), count_moved(group) // 2
            counts.append(Lines(added=whole.added - moved, removed=whole.removed - moved))
            written = [sum(bool(line) for p in group for run in p.runs(sign) for line in run) for sign in (b"+", b"-")]
            counts.append(Lines(added=written[0], removed=written[1]))
        for option in ("--ignore-all-space", "--diff-algorithm=histogram"):
            counts += map(count_lines, _groups(by_class(self._change, read_patches(self._change.comparison, option))))
        return counts + self._without_renames()

    def _without_renames(self) -> list[Lines]:
        if not self._change.renames:
            return []
        comparison = self._change.comparison
        rows = self._change.repository.git(
            "diff-tree", "-r", "--numstat", "--no-renames", comparison.base, comparison.head
        ).splitlines()
        added, removed = (
            sum(int(cell) for row in rows if (cell := row.split(b"\t")[column]).isdigit()) for column in (0, 1)
        )
        return [Lines(added=added, removed=removed, files=len(rows))]

    @cached_property
    def _folders(self) -> dict[str, Lines]:
        groups: dict[str, list[FilePatch]] = {}
        for patch in self._patches:
            path = patch.path
            while path := dirname(path):
                groups.setdefault(path, []).append(patch)
        return {folder: count_lines(group) for folder, group in groups.items()}

    @cached_property
    def _parts(self) -> list[Lines]:
        return [*self._folders.values(), *(count_lines([patch]) for patch in self._patches)]

    @cached_property
    def _by_status(self) -> list[Lines]:
        return [count_lines([patch for patch in self._patches if patch.file.base and patch.file.head])]

    def _of_subject(self, claim: NumberClaim) -> Iterator[Reading]:
        for before, after in self._sides_of(claim):
            if len(claim.values) == 2:
                yield from zip(before, after, strict=False)
            else:
                yield from ((value,) for value in (*after, *before))

    def _sides_of(self, claim: NumberClaim) -> Iterator[tuple[list[int], list[int]]]:
        """For each thing that may be meant, its measures before and after, in step."""
        base, head = self._change.base, self._change.head
        if claim.figure == "length" and claim.subject:
            for old, new in self._files_named(claim.subject):
                yield _file_lengths(base, old), _file_lengths(head, new)
        measure = _lengths if claim.figure == "length" else _complexities
        for pair in self._pairs_meant(claim):
            yield measure(base, pair.base), measure(head, pair.head)

    def _files_named(self, name: str) -> list[tuple[str, str]]:
        changed = [(file.base_path, file.head_path) for file in self._change.files]
        matching = [paths for paths in changed if any(f"/{path}".endswith(f"/{name}") for path in paths)]
        return matching or [(name, name)] * (name in self._change.head.tree)

    def _pairs_meant(self, claim: NumberClaim) -> list[Pair]:
        """The subject's units first. A figure may belong to any other that the sentence names."""
        if not claim.subject:
            is_of_a_unit = claim.figure == "complexity" and not re.search(
                r"total|sum|average|mean|overall", claim.sentence, re.IGNORECASE
            )
            edited = [pair for pair in changed_pairs(self._change.pairs) if pair.base and pair.head and is_of_a_unit]
            return sorted(edited, key=lambda pair: -pair.base.unit.complexity if pair.base else 0)[:50]
        others = re.findall(r"`([\w.]++)(?:\(\))?`", claim.sentence) if self._named(claim.subject) else []
        pairs = [pair for name in dict.fromkeys([claim.subject, *others]) for pair in self._named(name)][:50]
        # "`old` (76) is replaced by `new` (2)"
        crossed = [Pair(old.base, new.head) for old in pairs[:5] for new in pairs[:5] if old is not new]
        return [
            pair
            for pair in pairs + crossed
            if claim.figure == "length" or all(s.unit.kind != "class" for s in pair[:2] if s)
        ]

    def _named(self, name: str) -> list[Pair]:
        candidates = self._by_short_name.get(name.rpartition(".")[2], [])
        exact = [pair for pair in candidates if any(side and side.unit.name == name for side in (pair.base, pair.head))]
        return exact or candidates

    @cached_property
    def _by_short_name(self) -> dict[str, list[Pair]]:
        index: dict[str, list[Pair]] = {}
        for pair in self._change.pairs:
            for name in {side.unit.short_name for side in (pair.base, pair.head) if side}:
                index.setdefault(name, []).append(pair)
        return index


def _groups(classes: dict[str, list[FilePatch]]) -> list[list[FilePatch]]:
    """The whole change, then its classes of file alone and together, then its Python files."""
    production, tests, docs, other = classes.values()
    groups = [
        production + tests + docs + other,
        production,
        tests,
        docs,
        production + tests,
        production + docs,
        production + tests + docs,
        production + other,
    ]
    groups += [[patch for patch in group if patch.path.endswith(".py")] for group in groups[:3]]
    return list({tuple(patch.path for patch in group): group for group in groups if group}.values()) or [[]]


def _file_lengths(revision: Revision, path: str) -> list[int]:
    source = revision.sources([path]).get(path)
    return [] if source is None else _line_counts(source.removesuffix("\n").split("\n"))


def _line_counts(lines: Iterable[str]) -> list[int]:
    starts = [line.lstrip()[:1] for line in lines]
    return [len(starts), len(starts) - starts.count(""), len(starts) - starts.count("") - starts.count("#")]


def _lengths(revision: Revision, located: Located | None) -> list[int]:
    if located is None:
        return []
    unit, lines = located.unit, revision.sources([located.path])[located.path].split("\n")
    starts = (unit.line - 1, unit.first_line - 1, unit.line)  # from `def`, from its decorators, or the body alone
    return [
        *(count for start in starts for count in _line_counts(lines[start : unit.last_line])),
        unit.length,
        unit.length - 1,
    ]


def _complexities(revision: Revision, located: Located | None) -> list[int]:
    if located is None:
        return []
    unit = located.unit
    inner = [other for other in revision.facts([located.path])[located.path].units if _is_inside(other, unit)]
    scores = revision.derive(COGNITIVE, [located.path])[located.path]
    cognitive = next((score for line, score in scores if unit.first_line <= line <= unit.line), unit.complexity)
    return [unit.complexity, cognitive, unit.complexity + sum(other.complexity for other in inner)]


def _is_inside(inner: Unit, outer: Unit) -> bool:
    return outer.line < inner.line <= outer.last_line
