"""Git on a mirror, run from the event loop, and the locks that keep processes out of each other's way."""

import asyncio
import fcntl
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pawlbot.git.process import GitError, as_options, git_environment
from pawlbot.git.remote import REMOTE_SETTINGS

BACKGROUND_NICENESS = 10  # answering deliveries comes first
_SETTINGS = (
    *REMOTE_SETTINGS,
    "core.fsync=objects,reference",
    "gc.autoDetach=false",  # `Mirrors.trim` collects, when nobody is reading
    "gc.packRefs=false",  # a loose ref shows, without running git, that its commit is complete
    "gc.pruneExpire=1.day.ago",
)


@asynccontextmanager
async def locked(path: Path, mode: int, *, wait: bool = True) -> AsyncIterator[int]:
    """Hold a lock that ends with its holders. filelock has no shared mode, and none that a child can inherit."""
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        while not _take(descriptor, mode, wait):  # noqa: ASYNC110 (the holder may be another process)
            await asyncio.sleep(0.02)
        yield descriptor
    finally:
        os.close(descriptor)


def _take(descriptor: int, mode: int, wait: bool) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        if not wait:
            raise
        return False
    return True


async def run_git_async(path: Path, arguments: list[str], env: dict[str, str], lock: int | None) -> str:
    """Run git so that cancelling ends it. It inherits `lock`, which thus outlasts a crash of this process."""
    process = await asyncio.create_subprocess_exec(
        "git",
        *as_options(*_SETTINGS),
        *arguments,
        env=git_environment() | env | {"GIT_DIR": str(path)},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        pass_fds=() if lock is None else (lock,),
        process_group=0,
    )
    with suppress(OSError):  # it has ended
        os.setpriority(os.PRIO_PGRP, process.pid, os.nice(0) + BACKGROUND_NICENESS)
    try:
        output, complaint = await process.communicate()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            await process.wait()
    if process.returncode:
        raise GitError(complaint.decode(errors="replace").strip())
    return os.fsdecode(output)
