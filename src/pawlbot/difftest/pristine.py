"""Putting a checkout back as it was, so that no run of a probe sees what an earlier one left."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pawlbot.difftest.side import DifftestSide, delete, files_matching

_KEPT = ("__pycache__", ".git")


class Pristine:
    """Watches the folders that the commit has. Inside those that `setup` made, it watches only `patterns`."""

    def __init__(self, side: DifftestSide, patterns: Iterable[str]) -> None:
        self._side = side
        self._patterns = list(patterns)
        self._tree = side.repository.tree(side.commit)
        self._folders = {".", *(str(parent) for path in self._tree for parent in PurePosixPath(path).parents)}
        self._seeds = {path: (path.read_bytes(), path.stat().st_mode) for path in self._declared()}
        self._stamps = self._survey()

    def restore(self) -> None:
        root, now = self._side.root, self._survey()
        for path in [*(root / name for name in now.keys() - self._stamps.keys()), *self._declared()]:
            delete(path)
        edited = [path for path, stamp in self._stamps.items() if now.get(path) != stamp and path in self._tree]
        self._side.place({path: self._tree[path] for path in edited})
        for path, (content, mode) in self._seeds.items():
            self._side.write(str(path.relative_to(root)), content, mode)
        if edited or self._seeds:
            self._stamps = self._survey()

    def _declared(self) -> list[Path]:
        return [path for pattern in self._patterns for path in files_matching(self._side.root, pattern)]

    def _survey(self) -> dict[str, tuple[int, int]]:
        stamps = {}
        for folder in self._folders:
            with suppress(OSError), os.scandir(self._side.root / folder) as entries:
                for entry in entries:
                    if entry.name not in _KEPT:
                        stat = entry.stat(follow_symlinks=False)
                        stamps[f"{folder}/{entry.name}".removeprefix("./")] = (stat.st_mtime_ns, stat.st_size)
        return stamps
