"""The values that a description's figure could fairly have. In each list, the first is suggested as the correction."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import permutations, zip_longest
from posixpath import basename, dirname
from typing import NamedTuple

from pawlbot.code.facts import Unit
from pawlbot.code.language import Language, languages
from pawlbot.code.matching import Located, UnitPair
from pawlbot.code.paths import Kind
from pawlbot.code.revision import Revision
from pawlbot.git.patch import FilePatch, Sign, count_lines, count_moved, count_without_renames, read_patches
from pawlbot.results.review import Lines
from pawlbot.review.context import Review
from pawlbot.review.description.number_claims import NumberClaim
from pawlbot.review.pairs import changed_pairs, sides_of
from pawlbot.review.summary import PatchesByKind, by_kind

Reading = tuple[int, ...]

_AGGREGATE = re.compile(r"total|sum|average|mean|overall", re.IGNORECASE)
_MOST_UNITS = 20
_EVERY_LINE = slice(None)
_USUAL_COMMENT_SIGNS = ("#",)  # as in shell, YAML and TOML


class _FileSet(NamedTuple):
    """The files that a figure may count."""

    kinds: tuple[Kind, ...]
    language: Language | None = None  # none for every file


_WHOLE = _FileSet(("production", "test", "docs", "generated"))
_TESTS, _DOCS = _FileSet(("test",)), _FileSet(("docs",))
_PRODUCTION = [_FileSet(("production",)), _FileSet(("production", "generated")), _FileSet(("production", "docs"))]
_ALL = [_WHOLE, _FileSet(("production", "test", "docs"))]
_UNLABELLED = [*_ALL, _FileSet(("production", "test")), *_PRODUCTION]
_NAMES_PRODUCTION = (
    r"\b(?:prod(?:uction)?(?= code| lines| files| only|\W*+[-+−\d(]|\W*+$| is | net)|non-test"
    r"|(?:excluding|without|outside) (?:the )?tests)\b"
)
_DIFF_OPTIONS = ("--ignore-all-space", "--diff-algorithm=histogram")


class Readings:
    def __init__(self, review: Review) -> None:
        self._change = review.change
        self._conventions = review.conventions
        self._diffstat = _Diffstat(review)
        self._lines = cache(_lines)

    def fair(self, claim: NumberClaim) -> list[Reading]:
        """The values that would make the claim true. Empty when Pawl cannot find or measure its subject."""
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
        """Other meanings of "`x.py` (27 lines)": in a list of files, it may be the size of the file's diff."""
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
        """For each file or unit that the claim may mean, the same list of measures at the base and at the head."""
        base, head = self._change.base, self._change.head
        if claim.figure != "complexity" and claim.subject:
            for old, new in self._files_named(claim.subject):
                yield self._line_counts(base, old), self._line_counts(head, new)
        measure = _complexities if claim.figure == "complexity" else self._lengths
        for pair in self._pairs_meant(claim):
            yield measure(base, pair.base), measure(head, pair.head)

    def _lengths(self, revision: Revision, located: Located | None) -> list[int]:
        if located is None:
            return []
        unit = located.unit
        from_def = self._line_counts(revision, located.path, slice(unit.line - 1, unit.last_line))
        with_decorators, body_alone = unit.last_line - unit.first_line + 1, unit.last_line - unit.line
        return [*from_def, unit.length, with_decorators, body_alone, unit.length - 1]

    def _line_counts(self, revision: Revision, path: str, span: slice = _EVERY_LINE) -> list[int]:
        """How many lines there are: in all, without blank ones, and without comments as well."""
        if not (lines := self._lines(revision, path)[span]):
            return []
        written = [line.lstrip() for line in lines if line.strip()]
        signs = self._conventions[path].comment_signs or _USUAL_COMMENT_SIGNS
        return [len(lines), len(written), sum(not line.startswith(signs) for line in written)]

    def _files_named(self, name: str) -> list[tuple[str, str]]:
        changed = [(file.base_path, file.head_path) for file in self._change.files]
        matching = [paths for paths in changed if any(f"/{path}".endswith(f"/{name}") for path in paths)]
        return matching or ([(name, name)] if name in self._change.head.tree else [])

    def _pairs_meant(self, claim: NumberClaim) -> list[UnitPair]:
        """The units that a figure may be about: its subject, and then any other that the sentence names."""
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
        exact = [pair for pair in candidates if any(side.unit.name == name for side in sides_of(pair))]
        return exact or candidates

    @cached_property
    def _by_short_name(self) -> dict[str, list[UnitPair]]:
        index: dict[str, list[UnitPair]] = {}
        for pair in self._change.pairs:
            for name in {side.unit.short_name for side in sides_of(pair)}:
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


def _complexities(revision: Revision, located: Located | None) -> list[int]:
    if located is None or located.unit.kind == "class":
        return []
    unit = located.unit
    inner = [other for other in revision.facts([located.path])[located.path].units if _is_inside(other, unit)]
    scores = revision.by_language(lambda language: language.cognitive, [located.path]).get(located.path) or ()
    cognitive = next((score for line, score in scores if unit.first_line <= line <= unit.line), unit.complexity)
    return [unit.complexity, cognitive, unit.complexity + sum(other.complexity for other in inner)]


def _is_inside(inner: Unit, outer: Unit) -> bool:
    return outer.line < inner.line <= outer.last_line


class _Diffstat:
    """Line and file counts of a change and its parts, in each of the ways that people get them."""

    def __init__(self, review: Review) -> None:
        self._change = review.change
        self._patches = review.patches
        self._counts: dict[_FileSet, list[Lines]] = {}

    def meant_by(self, claim: NumberClaim) -> list[Lines]:
        """The counts of the claim's subject, of the kinds of file that it names, and of paths in its sentence."""
        words = set(re.findall(r"[\w-]+", claim.sentence))
        named = [path for stem in sorted(words) for path in self._by_stem.get(stem, ())]
        subjects = _subjects(claim, named)
        if claim.of_subject and subjects and not self._change.renames:
            return [self._by_path[path] for path in subjects]
        counts = [count for part in _parts_named(claim) for count in self._of(part)] or self._of(_WHOLE)
        return [*map(self._by_path.__getitem__, subjects), *counts, *map(self._by_path.__getitem__, named)]

    def of_file(self, path: str) -> Lines:
        return self._by_path.get(path, Lines())

    def parts(self, *, with_paths: bool) -> list[Lines]:
        in_one_language = [part for language in languages() for part in _parts_in(language)]
        counts = [count for part in (*_UNLABELLED, *in_one_language, _TESTS, _DOCS) for count in self._of(part)[:1]]
        return [*counts, *self._by_path.values()] if with_paths else counts

    def _of(self, part: _FileSet) -> list[Lines]:
        if part not in self._counts:
            self._counts[part] = list(self._count(part))
        return self._counts[part]

    def _count(self, part: _FileSet) -> Iterator[Lines]:
        patches, *other_diffs = (_select(kinds, part) for kinds in self._diffs)
        if patches or part == _WHOLE:
            yield from _ways_to_count(patches)
            yield from map(count_lines, other_diffs)
        if part == _WHOLE and self._change.renames:
            yield count_without_renames(self._change.comparison)

    @cached_property
    def _diffs(self) -> list[PatchesByKind]:
        others = (read_patches(self._change.comparison, option) for option in _DIFF_OPTIONS)
        return [by_kind(self._change, patches) for patches in (self._patches, *others)]

    @cached_property
    def _by_path(self) -> dict[str, Lines]:
        """The counts of each changed file, and of each folder above one."""
        groups: dict[str, list[FilePatch]] = {}
        for patch in self._patches:
            path = patch.path
            while path:
                groups.setdefault(path, []).append(patch)
                path = dirname(path)
        return {path: count_lines(group) for path, group in groups.items()}

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        stems: dict[str, list[str]] = {}
        for path in self._by_path:
            stems.setdefault(basename(path).lstrip(".").partition(".")[0], []).append(path)
        return stems


def _subjects(claim: NumberClaim, paths: Iterable[str]) -> list[str]:
    subject = f"/{claim.subject}".rstrip("/")
    return [path for path in paths if f"/{path}".endswith(subject) and claim.figure != "files"]


def _parts_in(language: Language) -> list[_FileSet]:
    return [_FileSet(kinds, language) for kinds in (_WHOLE.kinds, ("production",), ("test",))]


def _parts_by_label() -> dict[str, list[_FileSet]]:
    """Patterns for the words that name a part of the change, with what each may mean."""
    return {
        _NAMES_PRODUCTION: [*_PRODUCTION, *(_FileSet(("production",), language) for language in languages())],
        **{rf"\b{re.escape(language.title)}(?!\w)": [*_parts_in(language), *_UNLABELLED] for language in languages()},
        r"\btests?\b": [_TESTS, *_UNLABELLED],
        r"\bdoc(?:s|umentation)\b": [_DOCS, *_UNLABELLED],
    }


def _parts_named(claim: NumberClaim) -> Iterable[_FileSet]:
    """The parts of the change that the sentence may mean. Those named nearest the figure come first."""
    before, _, after = claim.sentence.partition(claim.text)
    near = re.split(r"[,;]", before)[-1] + claim.text + re.split(r"[,;(]", after)[0]
    parts = _parts_by_label()
    labels = [label for text in (near, claim.sentence) for label in parts if re.search(label, text, re.IGNORECASE)]
    # Only a label beside the figure rules out the whole change.
    is_narrowed = bool(labels) and bool(re.search(labels[0], near, re.IGNORECASE))
    unlabelled = _ALL if claim.figure == "files" else _UNLABELLED
    named = [part for label in labels for part in parts[label]]
    return dict.fromkeys(named if is_narrowed else named + unlabelled)


def _select(kinds: PatchesByKind, part: _FileSet) -> list[FilePatch]:
    return [
        patch for kind in part.kinds for patch in kinds[kind] if not part.language or part.language.owns(patch.path)
    ]


def _ways_to_count(patches: Sequence[FilePatch]) -> Iterator[Lines]:
    """Git's count, and then the counts without moved lines, without blank lines, and of edited files alone."""
    yield (whole := count_lines(patches))
    moved = count_moved(patches) // 2
    yield replace(whole, added=whole.added - moved, removed=whole.removed - moved)
    yield replace(whole, added=_written(patches, b"+"), removed=_written(patches, b"-"))
    if edited := sum(bool(patch.file.base and patch.file.head) for patch in patches):
        yield replace(whole, files=edited)


def _written(patches: Sequence[FilePatch], sign: Sign) -> int:
    return sum(bool(line) for patch in patches for run in patch.runs(sign) for line in run)
