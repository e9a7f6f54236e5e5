"""Folders in the cache that one Pawl at a time holds, and that are cleared away even after a crash."""

import os
import shutil
import stat
import threading
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


def try_lock(path: Path, *, reentrant: bool = False) -> BaseFileLock | None:
    """The lock at `path`, held, or None while another process has it. Any user's Pawl may take it later."""
    lock = FileLock(path, mode=0o666, thread_local=False, is_singleton=reentrant)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def claim(folder: Path) -> BaseFileLock | None:
    folder.mkdir(parents=True, exist_ok=True)
    return try_lock(folder / "lock")


def prune(parent: Path, keep: int, *, older_than: float) -> None:
    """Delete all but the `keep` latest folders in `parent`, sparing those in use or changed since `older_than`."""
    with suppress(OSError):  # another Pawl may be pruning too
        for changed, folder in sorted(((f.stat().st_mtime, f) for f in parent.iterdir()), reverse=True)[keep:]:
            if changed < older_than and (lock := try_lock(folder / "lock")):
                remove(folder)
                lock.release()


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # some build tools leave read-only folders
        for parent, children, _ in os.walk(folder):
            for child in (Path(parent, name) for name in children if not Path(parent, name).is_symlink()):
                with suppress(OSError):
                    child.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def remove_within(folder: Path, seconds: float) -> None:
    """Delete a folder, or as much of it as there is time for. A later `prune` takes the rest."""
    worker = threading.Thread(target=remove, args=(folder,), daemon=True)
    worker.start()
    worker.join(seconds)
