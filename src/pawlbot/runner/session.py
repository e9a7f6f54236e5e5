"""Everything that one Pawl command starts on this machine. When the session closes, none of it is left."""

import itertools
import math
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from pawlbot.config.folders import cache_folder
from pawlbot.runner import storage
from pawlbot.runner.cancelling import Cancellation, Cancelled, OutOfTime, catching_signals
from pawlbot.runner.process import Finished, Process, ShellCommand, Warden
from pawlbot.runner.progress import Progress

T = TypeVar("T")

_GRACE_SECONDS = 2.0
_KEPT_LOG_FOLDERS = 20
_DAY = 86400


class Session:
    """Runs commands. Anything that waits raises `Cancelled` after a signal, and `OutOfTime` at the time limit."""

    def __init__(self, scratch: Path, logs: Path, cancellation: Cancellation, time_limit: float | None) -> None:
        self.scratch = scratch
        self.logs = logs
        self.cancellation = cancellation
        self.progress = Progress()
        self.cleanup = ExitStack()  # unwound when the session closes
        self._deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
        self._idle_wardens: list[Warden] = []
        self._running: dict[Process, Warden] = {}
        self._numbers = itertools.count(1)
        self._made: dict[str, Any] = {}

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Bring the time limit nearer for a while."""
        deadline = self._deadline
        self._deadline = min(deadline, time.monotonic() + seconds)
        try:
            yield
        finally:
            self._deadline = deadline

    def check(self) -> None:
        if self.cancellation.requested:
            raise Cancelled
        if self.seconds_left <= 0:
            raise OutOfTime

    def sleep(self, seconds: float) -> None:
        self.cancellation.sleep(min(seconds, self.seconds_left))
        self.check()

    def once(self, key: str, make: Callable[[], T]) -> T:
        """What `make` gave the first time that this session was asked for `key`."""
        if key not in self._made:
            self._made[key] = make()
        return cast(T, self._made[key])

    def forget(self, key: str) -> object:
        """What `once` made for `key`, if anything. It will make it again."""
        return self._made.pop(key, None)

    def new_folder(self) -> Path:
        """An empty folder that goes when the session does."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def run(self, command: ShellCommand, timeout: float) -> Finished:
        """Run a command to its end or its time-out, then end every process that it left behind."""
        process = self.start(command)
        try:
            if not process.wait(min(timeout, self.seconds_left)):
                self.check()
        finally:
            finished = self.stop(process)
        if not finished.ok and self.cancellation.requested:
            raise Cancelled  # systemd and Slurm signal every process at once, which is no fault of the command's
        return finished

    def run_regardless(self, command: ShellCommand, timeout: float) -> Finished:
        """Run a clean-up command, even after a signal (then for a few seconds at most) or past the time limit."""
        process = self._start(command)
        try:
            if not process.wait(timeout) and self.cancellation.requested:
                process.wait(self.cancellation.clip(timeout, spare=1.2), regardless=True)
        finally:
            finished = self.stop(process)
        return finished

    def start(self, command: ShellCommand) -> Process:
        """Start a command that runs until `stop`, or until the session closes."""
        self.check()
        return self._start(command)

    def stop(self, process: Process, grace: float = _GRACE_SECONDS) -> Finished:
        warden = self._running.pop(process)
        finished = process.stop(grace)
        if process.gone:
            self._idle_wardens.append(warden)
        else:
            warden.close()
        return finished

    def close(self) -> None:
        with ExitStack() as last:
            last.callback(self.progress.close)
            last.callback(self._dismiss_wardens)
            self.cleanup.close()

    def _start(self, command: ShellCommand) -> Process:
        try:
            warden = self._idle_wardens.pop()
        except IndexError:
            warden = Warden()
        name = re.sub(r"[^A-Za-z0-9_.]+", "-", command.name)[:100]
        process = Process(warden, command, self.logs / f"{next(self._numbers):04}-{name}.log", self.cancellation)
        self._running[process] = warden
        return process

    def _dismiss_wardens(self) -> None:
        for process in list(self._running):
            self.stop(process)
        for warden in self._idle_wardens:
            warden.close()


@contextmanager
def open_session(logs: Path | None = None, time_limit: float | None = None) -> Iterator[Session]:
    """Logs go to `logs`, or to a folder in the cache, which keeps the latest twenty."""
    with catching_signals() as cancellation, ExitStack() as stack:
        scratch = _new_folder_in("work", keep=0, older_than=time.time() - 60)
        if lock := storage.claim(scratch):
            stack.callback(lock.release)
        stack.callback(lambda: storage.remove_within(scratch, cancellation.clip(600, spare=0)))
        if logs is None:
            logs = _new_folder_in("logs", keep=_KEPT_LOG_FOLDERS, older_than=time.time() - _DAY)
            stack.callback(_remove_if_empty, logs)
        logs.mkdir(parents=True, exist_ok=True)
        yield stack.enter_context(closing(Session(scratch, logs.absolute(), cancellation, time_limit)))


def _new_folder_in(name: str, keep: int, older_than: float) -> Path:
    parent = cache_folder() / name
    parent.mkdir(parents=True, exist_ok=True)
    storage.prune(parent, keep, older_than=older_than)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent)).resolve()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
