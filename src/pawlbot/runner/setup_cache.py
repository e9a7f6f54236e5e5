"""What `setup` made, kept between runs for as long as the files that it depends on stay the same.

A virtual environment works only at the path where it was made, so a cached setup's checkout lives in its slot.
"""

import hashlib
import json
import time
from collections.abc import Sequence
from pathlib import Path

from filelock import BaseFileLock

from pawlbot.config.folders import cache_folder
from pawlbot.config.suffixes import C_HEADERS, C_SOURCES
from pawlbot.config.values import matching_paths
from pawlbot.files import write_atomically
from pawlbot.git.process import run_git, split_records
from pawlbot.git.repository import Repository
from pawlbot.runner import storage

_KEPT_SLOTS = 8
# These always count, since measuring an old build of one would pass whatever the change did to it.
_COMPILED = (
    *C_SOURCES,
    *C_HEADERS,
    *(".pyx", ".pxd", ".pxi", ".rs", ".go", ".f90", ".s", ".ptx", ".cmake"),
    *("/cmakelists.txt", "/makefile", "/meson.build", "/setup.py", "/cargo.toml", "/cargo.lock"),
)


class Slot:
    """One cached setup, held by this process. Between runs its products wait in `kept`, listed in `index`."""

    def __init__(self, folder: Path, lock: BaseFileLock) -> None:
        self.folder = folder
        self._lock = lock
        self._kept = folder / "kept"
        self._index = folder / "index-v1.json"
        self._root: Path | None = None
        self._products: list[str] = []

    def restore(self, root: Path) -> bool:
        """Move the products into a fresh checkout. False if there are none, or if the commit has files in the way."""
        try:
            products: list[str] = json.loads(self._index.read_bytes())
        except (OSError, ValueError):
            return False
        self._index.unlink()  # a crash from here on costs only the cache
        if not all(_can_move(self._kept, root, path) for path in products):
            return False
        _move(products, self._kept, root)
        self._root, self._products = root, products
        return True

    def record(self, root: Path) -> None:
        """Note what `setup` has just made. An edit to a tracked file could not be restored, so it forbids caching."""
        if not run_git(["status", "--porcelain", "--untracked-files=no"], cwd=root):
            listing = run_git(["ls-files", "-z", "--others", "--directory", "--exclude=__pycache__"], cwd=root)
            self._root, self._products = root, [path.rstrip("/") for path in split_records(listing)]

    def release(self) -> None:
        storage.remove(self._kept)
        if self._root and all(_can_move(self._root, self._kept, path) for path in self._products):
            _move(self._products, self._root, self._kept)
            write_atomically(self._index, json.dumps(self._products).encode())
        if self._root:
            storage.remove(self._root)
        self._lock.release()


def claim_slot(repository: Repository, commit: str, files: Sequence[str], identity: object) -> Slot | None:
    """The slot for this `identity` and this content of `files` and of compiled code. None while another Pawl has it."""
    tree = repository.tree(commit)
    declared = matching_paths(files, tree)
    if not declared:
        return None
    compiled = [path for path in tree if f"/{path}".lower().endswith(_COMPILED) or tree[path].is_submodule]
    inputs = [(path, tree[path].blob) for path in (*declared, *compiled)]
    key = hashlib.sha256(repr((str(repository.git_dir), identity, inputs)).encode()).hexdigest()[:20]
    folder = (cache_folder() / "setups" / key).resolve()
    lock = storage.claim(folder)
    folder.touch()
    storage.prune(folder.parent, _KEPT_SLOTS, older_than=time.time())
    return Slot(folder, lock) if lock else None


def _can_move(source: Path, target: Path, path: str) -> bool:
    """Whether the path is there, and its new place is free and is not reached through a link."""
    origin, place = source / path, target / path
    return (origin.exists() or origin.is_symlink()) and not place.exists() and place.resolve() == place


def _move(paths: Sequence[str], source: Path, target: Path) -> None:
    for path in paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        (source / path).rename(target / path)
