"""Line and file counts of a change and its parts, in each of the ways that people get them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from posixpath import basename, dirname

from pawlbot.code.change import Change
from pawlbot.git.patch import FilePatch, count_lines, count_moved, read_patches
from pawlbot.results.review import Lines
from pawlbot.review.number_claims import NumberClaim
from pawlbot.review.summary import by_class

Scope = tuple[str, ...]  # classes of file; with ".py", only their Python files

_WHOLE = ("production", "test", "docs", "generated")
_PRODUCTION: list[Scope] = [("production",), ("production", "generated"), ("production", "docs")]
_ALL: list[Scope] = [_WHOLE, _WHOLE[:3]]
_UNLABELLED: list[Scope] = [*_ALL, _WHOLE[:2], *_PRODUCTION]
_PYTHON: list[Scope] = [(".py", *_WHOLE), (".py", "production"), (".py", "test")]
_LABELS: dict[str, list[Scope]] = {
    r"\b(?:prod(?:uction)?(?= code| lines| files| only|\W*+[-+−\d(]|\W*+$| is | net)|non-test"
    r"|(?:excluding|without|outside) (?:the )?tests)\b": [*_PRODUCTION, _PYTHON[1]],
    r"\bpython\b": [*_PYTHON, *_UNLABELLED],
    r"\btests?\b": [("test",), *_UNLABELLED],
    r"\bdoc(?:s|umentation)\b": [("docs",), *_UNLABELLED],
}
_DIFF_OPTIONS = ("--ignore-all-space", "--diff-algorithm=histogram")


class Diffstat:
    def __init__(self, change: Change, patches: Sequence[FilePatch]) -> None:
        self._change = change
        self._patches = patches
        self._counts: dict[Scope, list[Lines]] = {}

    def meant_by(self, claim: NumberClaim) -> list[Lines]:
        """The claim's subject, the classes of file that its words name, and then any other path in its sentence."""
        words = set(re.findall(r"[\w-]+", claim.sentence))
        named = [path for stem in sorted(words) for path in self._by_stem.get(stem, ())]
        subjects = _subjects(claim, named)
        if claim.of_subject and subjects and not self._change.renames:
            return [self._by_path[path] for path in subjects]
        counts = [count for scope in _scopes(claim) for count in self._of(scope)] or self._of(_WHOLE)
        return [*map(self._by_path.__getitem__, subjects), *counts, *map(self._by_path.__getitem__, named)]

    def of_file(self, path: str) -> Lines:
        return self._by_path.get(path, Lines())

    def parts(self, *, with_paths: bool) -> list[Lines]:
        classes = [self._of(scope)[:1] for scope in (*_UNLABELLED, *_PYTHON, ("test",), ("docs",))]
        return [count for counts in classes for count in counts] + list(self._by_path.values()) * with_paths

    def _of(self, scope: Scope) -> list[Lines]:
        if scope not in self._counts:
            self._counts[scope] = list(self._count(scope))
        return self._counts[scope]

    def _count(self, scope: Scope) -> Iterator[Lines]:
        patches, *other_diffs = (_select(classes, scope) for classes in self._diffs)
        if patches or scope == _WHOLE:
            yield from _ways_to_count(patches)
            yield from map(count_lines, other_diffs)
        if scope == _WHOLE and self._change.renames:
            yield self._without_renames()

    def _without_renames(self) -> Lines:
        sides = (self._change.comparison.base, self._change.comparison.head)
        listing = self._change.repository.git("diff-tree", "-r", "--numstat", "--no-renames", *sides)
        rows = [row.split(b"\t") for row in listing.splitlines()]
        added, removed = (sum(int(row[column]) for row in rows if row[column].isdigit()) for column in (0, 1))
        return Lines(added=added, removed=removed, files=len(rows))

    @cached_property
    def _diffs(self) -> list[dict[str, list[FilePatch]]]:
        others = (read_patches(self._change.comparison, option) for option in _DIFF_OPTIONS)
        return [by_class(self._change, patches) for patches in (self._patches, *others)]

    @cached_property
    def _by_path(self) -> dict[str, Lines]:
        """Of each changed file, and each folder above one."""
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


def _scopes(claim: NumberClaim) -> Iterable[Scope]:
    """Those named nearest the figure come first."""
    before, _, after = claim.sentence.partition(claim.text)
    near = re.split(r"[,;]", before)[-1] + claim.text + re.split(r"[,;(]", after)[0]
    labels = [label for text in (near, claim.sentence) for label in _LABELS if re.search(label, text, re.IGNORECASE)]
    # Only a label beside the figure rules out the whole change.
    is_narrowed = bool(labels) and bool(re.search(labels[0], near, re.IGNORECASE))
    unlabelled = _ALL if claim.figure == "files" else _UNLABELLED
    return dict.fromkeys([scope for label in labels for scope in _LABELS[label]] + unlabelled * (not is_narrowed))


def _select(classes: dict[str, list[FilePatch]], scope: Scope) -> list[FilePatch]:
    suffix = ".py" * (".py" in scope)
    return [patch for kind in scope for patch in classes.get(kind, ()) if patch.path.endswith(suffix)]


def _ways_to_count(patches: Sequence[FilePatch]) -> Iterator[Lines]:
    """As git does; then without moved lines, blank lines, and new or deleted files."""
    yield (whole := count_lines(patches))
    moved = count_moved(patches) // 2
    yield replace(whole, added=whole.added - moved, removed=whole.removed - moved)
    yield replace(whole, added=_written(patches, b"+"), removed=_written(patches, b"-"))
    if edited := sum(bool(patch.file.base and patch.file.head) for patch in patches):
        yield replace(whole, files=edited)


def _written(patches: Sequence[FilePatch], sign: bytes) -> int:
    return sum(bool(line) for patch in patches for run in patch.runs(sign) for line in run)
