"""The one parser of git's diffs: the lines that a change adds and removes, in any language."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal, NamedTuple

from pawlbot.git.comparison import Comparison, FileChange
from pawlbot.results.review import Lines

Sign = Literal[b"+", b"-"]
_BlobPair = tuple[str | None, str | None]

_HUNK_HEADER = re.compile(rb"@@ -(\d++)\S*+ \+(\d++)")
_FILE_HEADER = re.compile(rb"^index ([0-9a-f]++)\.\.([0-9a-f]++)", re.MULTILINE)
_SHORTEST_MOVE = 3  # lines that are not blank


class FilePatch(NamedTuple):
    file: FileChange
    hunks: bytes  # each line follows a newline; empty for a binary file or a pure rename

    @property
    def path(self) -> str:
        return self.file.head_path

    @property
    def added(self) -> int:
        return self.hunks.count(b"\n+")

    @property
    def removed(self) -> int:
        return self.hunks.count(b"\n-")

    def runs(self, sign: Sign) -> Iterator[list[bytes]]:
        """Each stretch of added (`+`) or removed (`-`) lines, without their indentation."""
        for first, run in groupby(self.hunks.split(b"\n"), key=lambda line: line[:1]):
            if first == sign:
                yield [line[1:].strip() for line in run]

    def text(self, sign: Sign) -> bytes:
        return b"\n".join(re.findall(rb"\n" + re.escape(sign) + rb"([^\n]*+)", self.hunks))

    def line_numbers(self, sign: Sign) -> Iterator[int]:
        """Those of the added lines at the head, or of the removed lines at the base."""
        number = 0
        for line in self.hunks.split(b"\n")[1:]:
            if header := _HUNK_HEADER.match(line):
                number = int(header[1 if sign == b"-" else 2])
            elif line.startswith(sign):
                yield number
                number += 1
            elif not line.startswith((b"+", b"-", b"\\")):  # a backslash starts "No newline at end of file"
                number += 1

    @property
    def edit(self) -> bytes:
        """The paths, modes and changed lines, without line numbers. Unlike in `git patch-id`, indentation counts."""
        base, head = self.file.base, self.file.head
        heading = os.fsencode(f"\0{self.file.base_path}\0{self.path}\0{base and base.mode}{head and head.mode}")
        if not self.hunks and head and head != base:
            return heading + head.blob.encode()
        return heading + re.sub(rb"\n@@[^\n]*+", b"", self.hunks)


def read_patches(
    comparison: Comparison, *options: str, is_text: Callable[[str], bool] = lambda path: False
) -> list[FilePatch]:
    """A patch for each changed file. The paths that `is_text` accepts get their lines even if git calls them binary."""
    hunks, binary = _read_diff(comparison, options)
    hidden = [file for file in comparison.files if is_text(file.head_path) and binary.intersection(_blob_pairs(file))]
    if hidden:
        paths = {f":(literal){path}" for file in hidden for path in (file.base_path, file.head_path)}
        hunks |= _read_diff(comparison, (*options, "--text"), paths)[0]
    return [_patch_of(file, hunks) for file in comparison.files]


def count_without_renames(comparison: Comparison) -> Lines:
    """Each renamed file counts as one deleted and one added."""
    hunks, _ = _read_diff(comparison, ("--no-renames",))
    files = []
    for file in comparison.files:
        is_renamed = file.base_path != file.head_path
        files += [replace(file, head=None), replace(file, base=None)] if is_renamed else [file]
    return count_lines([_patch_of(file, hunks) for file in files])


def _patch_of(file: FileChange, hunks: dict[_BlobPair, bytes]) -> FilePatch:
    return FilePatch(file, b"".join(hunks.get(pair, b"") for pair in _blob_pairs(file)))


def _read_diff(
    comparison: Comparison, options: Sequence[str], paths: Iterable[str] = ()
) -> tuple[dict[_BlobPair, bytes], set[_BlobPair]]:
    """The hunks of each pair of blobs, and the pairs that git calls binary."""
    # Git merges cleanly only when two edits don't touch, so one line of context survives merging the base.
    usual = ("-r", "-p", "-U1", "--full-index", "--find-renames", "-l2000", "--no-ext-diff", "--no-textconv")
    output = comparison.repository.git("diff-tree", *usual, *options, comparison.base, comparison.head, "--", *paths)
    hunks, binary = {}, set()
    for section in output.removesuffix(b"\n").split(b"\ndiff --git "):
        header, marker, body = section.partition(b"\n@@")
        if blobs := _FILE_HEADER.search(header):
            base, head = (blob.decode() if blob.strip(b"0") else None for blob in blobs.groups())
            if marker:
                hunks[base, head] = marker + body
            elif b"\nBinary files " in header:
                binary.add((base, head))
    return hunks, binary


def _blob_pairs(file: FileChange) -> list[_BlobPair]:
    """Git shows a change between file, link and submodule as a deletion and then an addition."""
    base, head = (entry.blob if entry else None for entry in (file.base, file.head))
    changes_type = file.base and file.head and file.base.mode[:2] != file.head.mode[:2]
    return [(base, None), (None, head)] if changes_type else [(base, head)]


def count_lines(patches: Sequence[FilePatch]) -> Lines:
    return Lines(added=sum(p.added for p in patches), removed=sum(p.removed for p in patches), files=len(patches))


def count_moved(patches: Sequence[FilePatch]) -> int:
    """Lines, on both sides, in blocks that were removed in one place and added in another. A copy counts once."""
    removed = [run for patch in patches for run in patch.runs(b"-")]
    added = [run for patch in patches for run in patch.runs(b"+")]
    left, arrived = _in_blocks(removed, _blocks(added)), _in_blocks(added, _blocks(removed))
    return 2 * (left & arrived).total()


def _blocks(runs: Iterable[list[bytes]]) -> set[tuple[bytes, ...]]:
    return {block for run in runs for block in _windows([line for line in run if line])}


def _windows(lines: list[bytes]) -> Iterator[tuple[bytes, ...]]:
    return zip(*(lines[offset:] for offset in range(_SHORTEST_MOVE)), strict=False)


def _in_blocks(runs: Iterable[list[bytes]], blocks: set[tuple[bytes, ...]]) -> Counter[bytes]:
    """The lines that lie in one of `blocks`, and the blank lines of the runs that hold them."""
    lines: Counter[bytes] = Counter()
    for run in runs:
        written = [line for line in run if line]
        starts = [index for index, block in enumerate(_windows(written)) if block in blocks]
        lines.update(written[index] for index in {start + step for start in starts for step in range(_SHORTEST_MOVE)})
        if starts:
            lines[b""] += len(run) - len(written)
    return lines


def fingerprint(patches: Iterable[FilePatch]) -> str:
    """A digest of the change that leaves out line numbers, so merging the base or rebasing does not alter it."""
    return hashlib.sha256(b"".join(patch.edit for patch in patches)).hexdigest()[:16]
