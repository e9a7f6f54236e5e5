"""The lines that a change adds and removes, in any language."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from pawlbot.git.comparison import Comparison, FileChange
from pawlbot.results.review import Lines

_FILE_HEADER = re.compile(rb"^index ([0-9a-f]++)\.\.([0-9a-f]++)", re.MULTILINE)
_SHORTEST_MOVE = 3  # lines that are not blank


@dataclass(frozen=True)
class FilePatch:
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

    def runs(self, sign: bytes) -> Iterator[list[bytes]]:
        """Each stretch of added (`+`) or removed (`-`) lines, without their indentation."""
        for first, run in groupby(self.hunks.split(b"\n"), key=lambda line: line[:1]):
            if first == sign:
                yield [line[1:].strip() for line in run]

    def text(self, sign: bytes) -> bytes:
        return b"\n".join(re.findall(rb"\n" + re.escape(sign) + rb"([^\n]*+)", self.hunks))


def read_patches(comparison: Comparison, *options: str) -> list[FilePatch]:
    # Git merges cleanly only when two edits don't touch, so one line of context survives merging the base.
    arguments = ("-r", "-p", "-U1", "--full-index", "--find-renames", "-l2000", "--no-ext-diff", "--no-textconv")
    output = comparison.repository.git("diff-tree", *arguments, *options, comparison.base, comparison.head)
    hunks = {}
    for section in output.split(b"\ndiff --git "):
        header, marker, body = section.partition(b"\n@@")
        if blobs := _FILE_HEADER.search(header):
            base, head = (blob.decode() if blob.strip(b"0") else None for blob in blobs.groups())
            hunks[base, head] = (marker + body).removesuffix(b"\n")
    return [FilePatch(file, _hunks_of(file, hunks)) for file in comparison.files]


def _hunks_of(file: FileChange, hunks: dict[tuple[str | None, str | None], bytes]) -> bytes:
    base, head = (entry.blob if entry else None for entry in (file.base, file.head))
    if file.base and file.head and file.base.is_file != file.head.is_file:  # git shows a deletion, then an addition
        return hunks.get((base, None), b"") + hunks.get((None, head), b"")
    return hunks.get((base, head), b"")


def count_lines(patches: Sequence[FilePatch]) -> Lines:
    return Lines(added=sum(p.added for p in patches), removed=sum(p.removed for p in patches), files=len(patches))


def count_moved(patches: Sequence[FilePatch]) -> int:
    """Lines, on both sides, in blocks that were removed in one place and added in another. A copy counts once."""
    removed, added = ([run for patch in patches for run in patch.runs(sign)] for sign in (b"-", b"+"))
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
    digest = hashlib.sha256()
    for patch in patches:
        base, head = patch.file.base, patch.file.head
        digest.update(os.fsencode(f"\0{patch.file.base_path}\0{patch.path}\0{base and base.mode}{head and head.mode}"))
        if patch.hunks:
            digest.update(re.sub(rb"\n@@[^\n]*+", b"", patch.hunks))
        elif head and head != base:
            digest.update(head.blob.encode())
    return digest.hexdigest()[:16]
