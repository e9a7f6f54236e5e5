"""Processes that do the parsing, each within limits on time and memory.

The standard library's pools cannot end one call: killing a process there breaks every call in the pool.
"""

import asyncio
import os
import pickle
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import psutil

from pawlbot.bot.mirror import BACKGROUND_NICENESS
from pawlbot.bot.workers import worker
from pawlbot.errors import PawlError

_Value = TypeVar("_Value")

# All that a worker, and the git and ruff that it starts, get of the host's environment. They parse strangers' files.
_PASSED_ON = (
    *("PATH", "HOME", "XDG_CONFIG_HOME", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONUTF8", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"),
    *("GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
    "PAWL_DOCS_URL",  # reports are written in the worker
)
_WATCH_SECONDS = 0.25
_CALLS_PER_PROCESS = 500


class WorkerLimitError(PawlError):
    """A call took too much time or memory, or its process crashed."""


@dataclass(frozen=True)
class WorkerLimits:
    seconds: float
    memory: int  # resident bytes, of the worker and its descendants together
    niceness: int = BACKGROUND_NICENESS


class Workers:
    """At most `size` processes, started when needed and kept warm."""

    def __init__(self, size: int, limits: WorkerLimits) -> None:
        self._slots = asyncio.Semaphore(size)
        self._limits = limits
        self._idle: list[_Process] = []

    async def run(self, cache: Path | None, function: Callable[..., _Value], /, *arguments: Any) -> _Value:
        """Call a module-level function in a worker, with `cache` as its cache folder."""
        async with self._slots:
            process = await self._take()
            try:
                environment = {"PAWL_CACHE_DIR": str(cache or process.scratch)}
                value, error = await process.call((function, arguments, environment), self._limits)
            except BaseException:
                await process.end()
                raise
            if process.is_worn(self._limits):
                await process.end()
            else:
                self._idle.append(process)
        if error:
            raise error
        return cast(_Value, value)

    async def warm_up(self, module: str) -> None:
        """Start a worker before it is needed. Any trouble is left for the first real call to report."""
        with suppress(WorkerLimitError):
            await self.run(None, worker.load, module)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().end()

    async def _take(self) -> "_Process":
        while self._idle:
            process = self._idle.pop()
            if not process.is_worn(self._limits):
                return process
            await process.end()
        return await _Process.start(self._limits.niceness)


class _Process:
    def __init__(self, process: asyncio.subprocess.Process, scratch: str) -> None:
        self._process = process
        self._calls = 0
        self.scratch = scratch

    @classmethod
    async def start(cls, niceness: int) -> "_Process":
        scratch = tempfile.mkdtemp(prefix="pawl-worker-")
        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", worker.__name__, scratch, str(niceness)),
            env=environment | {"TMPDIR": scratch},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            process_group=0,  # not a session: Linux shares the processor equally among those, whatever their niceness
        )
        return cls(process, scratch)

    async def call(self, request: tuple[object, ...], limits: WorkerLimits) -> tuple[Any, Exception | None]:
        self._calls += 1
        deadline = time.monotonic() + limits.seconds
        exchange = asyncio.create_task(self._exchange(worker.frame((*request, int(limits.seconds) + 10))))
        try:
            while not (await asyncio.wait([exchange], timeout=_WATCH_SECONDS))[0]:
                await self._enforce(limits, deadline)
            return cast(tuple[Any, Exception | None], pickle.loads(exchange.result()))
        except (asyncio.IncompleteReadError, ConnectionError) as error:
            raise WorkerLimitError("The analysis crashed, or the machine ran out of memory.") from error
        finally:
            exchange.cancel()

    def is_worn(self, limits: WorkerLimits) -> bool:
        """Whether it has died, or holds memory that would count against the next pull request."""
        return self._calls >= _CALLS_PER_PROCESS or not 0 < _resident(self._process.pid) < limits.memory / 4

    async def end(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        await self._process.communicate()
        shutil.rmtree(self.scratch, ignore_errors=True)

    async def _exchange(self, request: bytes) -> bytes:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(request)
        await self._process.stdin.drain()
        length = await self._process.stdout.readexactly(worker.LENGTH_BYTES)
        return await self._process.stdout.readexactly(int.from_bytes(length))

    async def _enforce(self, limits: WorkerLimits, deadline: float) -> None:
        if self._process.returncode is not None:  # and a descendant holds the pipe open
            raise ConnectionResetError
        if time.monotonic() > deadline:
            raise WorkerLimitError(
                f"The analysis took over {limits.seconds:g} s, the server's limit (PAWL_ANALYSIS_SECONDS)."
            )
        # An address-space limit would surface as a MemoryError in a parser, and be cached as a fact about the file.
        if await asyncio.to_thread(_resident_with_descendants, self._process.pid) > limits.memory:
            raise WorkerLimitError(
                f"The analysis needed over {limits.memory >> 20} MB, the server's limit (PAWL_ANALYSIS_MEMORY_MB)."
            )


def _resident(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.Error:
        return 0


def _resident_with_descendants(pid: int) -> int:
    try:
        return _resident(pid) + sum(_resident(child.pid) for child in psutil.Process(pid).children(recursive=True))
    except psutil.Error:
        return 0
