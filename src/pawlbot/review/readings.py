"""Every fair way to count what a description counts. The first of each list is the one to suggest."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import permutations, zip_longest

from pawlbot.code.change import Change
from pawlbot.code.facts import Unit
from pawlbot.code.matching import Located, UnitPair
from pawlbot.code.revision import Revision
from pawlbot.code.store import COGNITIVE
from pawlbot.git.patch import FilePatch
from pawlbot.results.review import Lines
from pawlbot.review.diffstat import Diffstat
from pawlbot.review.number_claims import NumberClaim
from pawlbot.review.pairs import changed_pairs, sides_of

Reading = tuple[int, ...]

_AGGREGATE = re.compile(r"total|sum|average|mean|overall", re.IGNORECASE)
_MOST_UNITS = 20


class Readings:
    def __init__(self, change: Change, patches: Sequence[FilePatch]) -> None:
        self._change = change
        self._diffstat = Diffstat(change, patches)
        self._lines = cache(_lines)

    def fair(self, claim: NumberClaim) -> list[Reading]:
        """Nothing, when the claim is about something that Pawl cannot find or measure."""
        if claim.figure in ("length", "complexity"):
            return [*self._of_subject(claim), *self._lines_changed(claim)]
        growth = list(self._growth(claim)) if claim.figure == "net" and claim.subject else []
        if claim.figure == "net" and claim.partial and not growth:  # "the traceback is 20 lines shorter"
            return []
        counts = _figures(claim, self._diffstat.meant_by(claim))
        return growth + counts if claim.partial else counts + growth

    def strained(self, claim: NumberClaim) -> list[Reading]:
        """Counts of some part of the change that the sentence does not name."""
        if claim.figure in ("length", "complexity") or claim.of_subject:
            return []
        # Two numbers hardly match by chance, so for a pair any file or folder will do.
        return _figures(claim, self._diffstat.parts(with_paths=claim.figure == "pair"))

    def _growth(self, claim: NumberClaim) -> Iterator[Reading]:
        for before, after in self._sides_of(claim):
            yield from ((new - old,) for old, new in zip_longest(before, after, fillvalue=0))

    def _lines_changed(self, claim: NumberClaim) -> Iterator[Reading]:
        """In a list of files, "`x.py` (27 lines)" may be the size of its diff."""
        if claim.subject and re.match(r"\(\d", claim.text):
            for lines in (self._diffstat.of_file(path) for _, path in self._files_named(claim.subject)):
                yield from ((lines.added + lines.removed,), (lines.added,), (lines.removed,))
            yield from ((abs(lines),) for (lines,) in self._growth(claim))
            # And a table's "Lines" may say where a function is.
            yield from ((side.unit.line,) for pair in self._named(claim.subject) for side in sides_of(pair))

    def _of_subject(self, claim: NumberClaim) -> Iterator[Reading]:
        for before, after in self._sides_of(claim):
            if len(claim.values) == 2:
                yield from zip(before, after, strict=False)
            else:
                is_of_now = after and re.search(r"\b(?:now|down to)\b", claim.text)
                yield from ((value,) for value in (after if is_of_now else after + before))

    def _sides_of(self, claim: NumberClaim) -> Iterator[tuple[list[int], list[int]]]:
        """For each thing that may be meant, its measures before and after, in step."""
        base, head = self._change.base, self._change.head
        if claim.figure != "complexity" and claim.subject:
            for old, new in self._files_named(claim.subject):
                yield _line_counts(self._lines(base, old)), _line_counts(self._lines(head, new))
        measure = _complexities if claim.figure == "complexity" else self._lengths
        for pair in self._pairs_meant(claim):
            yield measure(base, pair.base), measure(head, pair.head)

    def _lengths(self, revision: Revision, located: Located | None) -> list[int]:
        if located is None:
            return []
        unit = located.unit
        from_def = _line_counts(self._lines(revision, located.path)[unit.line - 1 : unit.last_line])
        with_decorators, body_alone = unit.last_line - unit.first_line + 1, unit.last_line - unit.line
        return [*from_def, unit.length, with_decorators, body_alone]

    def _files_named(self, name: str) -> list[tuple[str, str]]:
        changed = [(file.base_path, file.head_path) for file in self._change.files]
        matching = [paths for paths in changed if any(f"/{path}".endswith(f"/{name}") for path in paths)]
        return matching or [(name, name)] * (name in self._change.head.tree)

    def _pairs_meant(self, claim: NumberClaim) -> list[UnitPair]:
        """The subject's units first. A figure may belong to any other that the sentence names."""
        if not claim.subject:
            return self._edited if claim.figure == "complexity" and not _AGGREGATE.search(claim.sentence) else []
        others = re.findall(r"`([\w.]++)(?:\(\))?`", claim.sentence) if self._named(claim.subject) else []
        pairs = [pair for name in dict.fromkeys([claim.subject, *others]) for pair in self._named(name)][:_MOST_UNITS]
        # As in "`old` is replaced by `new`: complexity 76 → 2".
        return pairs + [UnitPair(old.base, new.head) for old, new in permutations(pairs[:4], 2)]

    @cached_property
    def _edited(self) -> list[UnitPair]:
        edited = [(p.base.unit.complexity, p) for p in changed_pairs(self._change.pairs) if p.base and p.head]
        return [pair for _, pair in sorted(edited, key=lambda entry: -entry[0])]

    def _named(self, name: str) -> list[UnitPair]:
        candidates = self._by_short_name.get(name.rpartition(".")[2], [])
        exact = [pair for pair in candidates if any(side and side.unit.name == name for side in (pair.base, pair.head))]
        return exact or candidates

    @cached_property
    def _by_short_name(self) -> dict[str, list[UnitPair]]:
        index: dict[str, list[UnitPair]] = {}
        for pair in self._change.pairs:
            for name in {side.unit.short_name for side in (pair.base, pair.head) if side}:
                index.setdefault(name, []).append(pair)
        return index


def _figures(claim: NumberClaim, counts: Iterable[Lines]) -> list[Reading]:
    figures = (
        {
            "pair": (c.added, c.removed),
            "added": (c.added,),
            "removed": (c.removed,),
            "net": (c.added - c.removed,),
            "files": (c.files,),
        }
        for c in counts
    )
    return [figure[claim.figure] for figure in figures]


def _lines(revision: Revision, path: str) -> list[str]:
    source = revision.sources([path]).get(path)
    return source.removesuffix("\n").split("\n") if source else []


def _line_counts(lines: Iterable[str]) -> list[int]:
    """All lines, those that are not blank, and those that are no comment either."""
    starts = [line.lstrip()[:1] for line in lines]
    if not starts:
        return []
    written = len(starts) - starts.count("")
    return [len(starts), written, written - starts.count("#")]


def _complexities(revision: Revision, located: Located | None) -> list[int]:
    if located is None or located.unit.kind == "class":
        return []
    unit = located.unit
    inner = [other for other in revision.facts([located.path])[located.path].units if _is_inside(other, unit)]
    scores = revision.derive(COGNITIVE, [located.path])[located.path] or ()
    cognitive = next((score for line, score in scores if unit.first_line <= line <= unit.line), unit.complexity)
    return [unit.complexity, cognitive, unit.complexity + sum(other.complexity for other in inner)]


def _is_inside(inner: Unit, outer: Unit) -> bool:
    return outer.line < inner.line <= outer.last_line
