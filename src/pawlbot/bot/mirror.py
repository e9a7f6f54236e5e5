"""Bare mirrors of repositories: one for each installation and repository, shared safely between processes."""

import asyncio
import fcntl
import os
import re
import shutil
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from pawlbot.errors import PawlError
from pawlbot.git.partial import FETCH, WANTED_FILE, as_lines, fetch_blobs, fetch_without_blobs
from pawlbot.git.process import GitError, as_options, git_environment, is_commit_id
from pawlbot.git.remote import REMOTE_SETTINGS, TOKEN_OPTION, token_environment

_Value = TypeVar("_Value")

BACKGROUND_NICENESS = 10  # answering deliveries comes first
_SETTINGS = (
    *REMOTE_SETTINGS,
    "core.fsync=objects,reference",
    "gc.autoDetach=false",  # `Mirrors.trim` collects, when nobody is reading
    "gc.packRefs=false",  # a loose ref shows, without running git, that its commit is complete
    "gc.pruneExpire=1.day.ago",
)
_PASSING_TROUBLE = re.compile(r"returned error: 5|RPC failed|early EOF|Empty reply|Connection reset")
_RETRY_PAUSES = (0.1, 0.5)
_TIPS_KEPT = 200
_SPARE_BYTES = 256 << 20  # left free for the inbox, on a disk that is smaller than the limit
_UNUSED_SECONDS = 30 * 24 * 3600  # so that the code of an uninstalled repository does not stay for ever


class TransferError(GitError):
    """A fetch failed. It says nothing about the commits, and may work later."""


class SupplyError(Exception):
    """Blobs could not be fetched. It is no `PawlError`, which would be recorded as the analysis's own answer."""


class Mirror:
    """One bare repository. Get one from `Mirrors.open`, and read it with `open_repository(mirror.path)`."""

    def __init__(self, path: Path, url: str, token: Callable[[], Awaitable[str]]) -> None:
        self.path = path
        self.cache = path / "pawl-cache"  # for facts about its blobs, which then share its owner and its bound
        self._tips = path / "refs/pawl"
        self._url = url
        self._token = token
        self._wanted = path / WANTED_FILE
        self._reading = asyncio.Lock()

    def leave_out_blobs(self) -> None:
        """From now on, fetch only commits and trees. Every reading must then go through `supplying`."""
        self._wanted.write_bytes(b"")

    async def supplying(self, read: Callable[[], Awaitable[_Value]]) -> _Value:
        """Repeat `read` until it lacks no blob, and fetch them in between. So the reader needs no token."""
        fetched: set[str] = set()
        async with self._reading:
            while True:
                self._wanted.write_bytes(b"")
                try:
                    value = await read()
                    if not self._wanted.stat().st_size:
                        return value
                except Exception:
                    if not self._wanted.stat().st_size:
                        raise
                if not (blobs := set(map(_checked, self._wanted.read_text().split())) - fetched):
                    raise SupplyError(f"{self._url} did not send the files that were asked for.")
                await self._fetch_blobs(blobs)
                fetched |= blobs

    async def _fetch_blobs(self, blobs: set[str]) -> None:
        command = [*fetch_blobs(self._url), "--", self._url]
        try:
            async with self._writing() as lock:
                await self._remote(*command, lock=lock, stdin=as_lines(blobs))
        except TransferError as error:
            raise SupplyError(str(error)) from error

    async def fetch(self, commits: Iterable[str]) -> None:
        """Get these commits and their history. Those already here cost no process and no network."""
        wanted = [_checked(commit) for commit in dict.fromkeys(commits)]
        os.utime(self.path)
        if self._lacking(wanted):
            async with self._writing() as lock:
                if lacking := self._lacking(wanted):
                    await self._fetch([f"{commit}:refs/pawl/{commit}" for commit in lacking], lock)

    async def list_refs(self, *patterns: str) -> dict[str, str]:
        """The remote's refs that match patterns such as `refs/heads/release/*`, each with its commit."""
        # Only `--heads` stops the remote from listing the refs of every pull request that it ever had.
        scope = ["--heads"] if all(pattern.startswith("refs/heads/") for pattern in patterns) else []
        listing = await self._remote("ls-remote", *scope, "--", self._url, *patterns)
        tips = {name: commit for commit, _, name in (line.partition("\t") for line in listing.split("\n"))}
        # Git matches any tail of a name, so a branch called `refs/heads/main` would pass for `main`.
        return {name: tips[name] for name in tips if any(fnmatchcase(name, pattern) for pattern in patterns)}

    async def fetch_ref(self, ref: str) -> str | None:
        """Get a full ref such as `refs/heads/main`, and return its commit, or None if the remote has no such ref."""
        tips = await self.list_refs(ref)
        if ref in tips:
            await self.fetch([tips[ref]])
        return tips.get(ref)

    def _lacking(self, commits: list[str]) -> list[str]:
        return [commit for commit in commits if not (self._tips / commit).exists()]

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[int]:
        async with _locked(self.path / "pawl-fetch", fcntl.LOCK_EX) as lock:
            self._drop_leftovers()  # of a crash
            try:
                yield lock
            except TransferError:
                self._drop_leftovers()  # which may be what filled the disk
                raise

    def _drop_leftovers(self) -> None:
        for leftover in [*self._tips.glob("*.lock"), *self.path.glob("objects/*/tmp_*")]:
            leftover.unlink()

    async def _fetch(self, refspecs: list[str], lock: int) -> None:
        command = fetch_without_blobs(self._url) if self._wanted.exists() else [*FETCH, "--no-tags"]
        await self._remote(*command, "--", self._url, *refspecs, lock=lock)

    async def _remote(self, *arguments: str, lock: int | None = None, stdin: bytes = b"") -> str:
        env = token_environment(await self._token())
        pauses = list(_RETRY_PAUSES)
        while True:
            try:
                return await _run_git(self.path, [TOKEN_OPTION, *arguments], env, lock, stdin)
            except GitError as error:
                if not (pauses and _PASSING_TROUBLE.search(str(error))):
                    verb = "fetch" if "fetch" in arguments else arguments[0]
                    raise TransferError(f"Cannot {verb} {self._url}: {error}") from error
            await asyncio.sleep(pauses.pop(0))


class Mirrors:
    """The folder that holds every mirror."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()

    @asynccontextmanager
    async def open(
        self, installation: int, repository: str, url: str, token: Callable[[], Awaitable[str]]
    ) -> AsyncIterator[Mirror]:
        """The mirror of `owner/name`, made if need be, and safe from `trim` until the block ends."""
        path = self._root / str(installation) / f"{quote(repository.lower(), safe='')}.git"
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with _locked(path.with_suffix(".use"), fcntl.LOCK_SH):
            if not path.exists():
                await _create(path)
            yield Mirror(path, url, token)

    async def trim(self, limit: int) -> int:
        """Compact idle mirrors, delete the least recently used until all fit `limit` and the disk. Returns the size."""
        sizes = await asyncio.to_thread(self._sizes)
        total = sum(sizes.values())
        if sizes:
            disk = shutil.disk_usage(self._root)
            limit = min(limit, total + disk.free - min(_SPARE_BYTES, disk.total // 10))
        for path, size in sizes.items():
            with suppress(BlockingIOError, FileNotFoundError):
                async with _locked(path.with_suffix(".use"), fcntl.LOCK_EX, wait=False) as lock:
                    if total > limit or not await _compact(path, lock):
                        await asyncio.to_thread(_delete, path)
                        total -= size
        return total

    def _sizes(self) -> dict[Path, int]:
        """Bytes on disk of each mirror, least recently used first."""
        found = []
        for path in self._root.glob("*/*.git"):
            with suppress(FileNotFoundError):
                found.append((path.stat().st_mtime, path))
        return {path: _disk_usage(path) for _, path in sorted(found)}


def _checked(commit: str) -> str:
    if not is_commit_id(commit):
        raise PawlError(f"`{commit}` is not a full commit id.")
    return commit


async def _create(path: Path) -> None:
    async with _locked(path.with_suffix(".create"), fcntl.LOCK_EX) as lock:
        if not await asyncio.to_thread(path.exists):
            unfinished = path.with_suffix(".tmp")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            await _run_git(unfinished, ["init", "--quiet", "--bare", "--template="], {}, lock)
            unfinished.rename(path)


async def _compact(path: Path, lock: int) -> bool:
    """Let go of old tips, and repack when git thinks it due. False if the mirror is damaged or long unused."""
    used = await asyncio.to_thread(_drop_old_tips, path)
    try:
        await _run_git(path, ["gc", "--auto", "--quiet"], {}, lock)
    except GitError:
        return False
    os.utime(path, (used, used))
    return time.time() - used < _UNUSED_SECONDS


def _drop_old_tips(path: Path) -> float:
    used = path.stat().st_mtime
    for tip in sorted(path.glob("refs/pawl/*"), key=lambda tip: tip.stat().st_mtime)[:-_TIPS_KEPT]:
        tip.unlink()
    return used


def _delete(path: Path) -> None:
    # Renamed first, so that a crash cannot leave half a mirror under the real name.
    doomed = path.with_suffix(".tmp")
    shutil.rmtree(doomed, ignore_errors=True)
    shutil.rmtree(path.rename(doomed))


def _disk_usage(path: Path) -> int:
    total = 0
    for folder, _, names in os.walk(path):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(folder, name).lstat().st_blocks * 512
    return total


@asynccontextmanager
async def _locked(path: Path, mode: int, *, wait: bool = True) -> AsyncIterator[int]:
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


async def _run_git(path: Path, arguments: list[str], env: dict[str, str], lock: int | None, stdin: bytes = b"") -> str:
    """Run git so that cancelling ends it. It inherits `lock`, which thus outlasts a crash of this process."""
    process = await asyncio.create_subprocess_exec(
        "git",
        *as_options(*_SETTINGS),
        *arguments,
        env=git_environment() | env | {"GIT_DIR": str(path)},
        stdin=asyncio.subprocess.PIPE if stdin else asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        pass_fds=() if lock is None else (lock,),
        process_group=0,
    )
    with suppress(OSError):  # it has ended
        os.setpriority(os.PRIO_PGRP, process.pid, os.nice(0) + BACKGROUND_NICENESS)
    try:
        output, complaint = await process.communicate(stdin or None)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            await process.wait()
    if process.returncode:
        raise GitError(complaint.decode(errors="replace").strip())
    return os.fsdecode(output)
