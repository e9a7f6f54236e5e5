"""A small process that stands between Pawl and one command at a time.

As a subreaper it inherits every orphan, so its descendants are exactly the command's, whatever they did to get away.
One JSON message starts a command and another stops it. If Pawl dies, that stops it too.
It also takes secrets out of the log before they are written, and counts what the command uses.
"""

import ctypes
import errno
import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from pawlbot.runner.redaction import StreamRedactor
from pawlbot.runner.usage import UsageMeter

_PR_SET_CHILD_SUBREAPER = 36
_TAIL_BYTES = 64 * 1024
_ORPHANED_GRACE_SECONDS = 1.0
_UNKILLABLE_SECONDS = 20.0  # releasing a GPU's memory keeps a killed process alive for a while
_POLL_SECONDS = 0.05


class CappedFile:
    """Copies a pipe to a file. Past the limit it keeps only the end, which is where errors are."""

    def __init__(self, path: str, limit: int, secrets: list[str] | None, by_shape: bool) -> None:
        self.pipe, self.inlet = os.pipe()
        os.set_blocking(self.pipe, False)
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        self.room = limit
        self.tail = b""
        self.overflow = 0
        self.redactor = None if secrets is None else StreamRedactor(secrets, by_shape=by_shape)
        self.disk_full = False

    def pump(self) -> bool:
        """Copy what is waiting. False once the pipe is closed or has nothing."""
        try:
            chunk = os.read(self.pipe, 2**20)
        except BlockingIOError:
            return False
        self._keep(self.redactor.feed(chunk) if self.redactor else chunk)
        return bool(chunk)

    def _keep(self, output: bytes) -> None:
        fitting, rest = output[: self.room], output[self.room :]
        self.room -= len(fitting)
        self.overflow += len(rest)
        self.tail = (self.tail + rest)[-_TAIL_BYTES:]
        self._write(fitting)

    def close(self) -> None:
        for _ in range(32):  # bounded, since a process that could not be killed may still be writing
            if not self.pump():
                break
        if self.redactor:
            self._keep(self.redactor.finish())
        if left_out := self.overflow - len(self.tail):
            self._write(f"\n[{left_out:,} bytes left out]\n".encode())
        self._write(self.tail)
        os.close(self.pipe)
        os.close(self.file)

    def _write(self, content: bytes) -> None:
        try:
            self.disk_full |= os.write(self.file, content) < len(content)
        except OSError as error:  # it must not leave the command unsupervised
            self.disk_full |= error.errno in (errno.ENOSPC, errno.EDQUOT)


class Ward:
    """One command, and everything that it starts."""

    def __init__(self, request: dict[str, Any], wakeup: int) -> None:
        self.wakeup = wakeup
        self.outputs = [CappedFile(*output) for output in request["outputs"]]
        self.meter = UsageMeter()
        self.open_pipes = {output.pipe: output for output in self.outputs}
        self.kill_at: float | None = None
        self.orphaned = False
        self.started = time.perf_counter()
        # Not `os.posix_spawn`: a Python built against an old C library, as conda's are, can't start a session with it.
        self.command = subprocess.Popen(
            request["argv"],
            cwd=request["cwd"],
            env=request["env"],
            stdin=subprocess.DEVNULL,
            stdout=self.outputs[-1].inlet,
            stderr=self.outputs[0].inlet,
            start_new_session=True,
        )
        for output in self.outputs:
            os.close(output.inlet)

    def supervise(self) -> None:
        _reply(pid=self.command.pid)
        while self.kill_at is None:
            self._attend(self.meter.seconds_to_next_look())
            self.meter.look_if_due()
            if not self._reap():
                _reply(deserted=True)
        alive = self._end_descendants()
        for output in self.outputs:
            output.close()
        disk_full = any(output.disk_full for output in self.outputs)
        truncated = self.outputs[-1].overflow > 0
        _reply(stopped=not alive, truncated=truncated, disk_full=disk_full, usage=self.meter.ended)

    def _end_descendants(self) -> bool:
        """Ask, then kill. True if something survived even that."""
        if self._reap() or sys.platform != "linux":
            self._signal_all(signal.SIGTERM)
        while alive := self._reap():
            overdue = time.monotonic() - (self.kill_at or 0)
            if overdue > _UNKILLABLE_SECONDS:
                break
            if overdue >= 0:
                self._signal_all(signal.SIGKILL)
            self._attend(_POLL_SECONDS)
        return alive

    def _attend(self, timeout: float) -> None:
        watched = [self.wakeup, *self.open_pipes, *([] if self.orphaned else [0])]
        for ready in select.select(watched, [], [], timeout)[0]:
            if ready == self.wakeup:
                if signal.SIGTERM in os.read(ready, 4096):
                    self._stop_within(_ORPHANED_GRACE_SECONDS)
            elif ready == 0:
                self._obey(_read_request())
            elif not self.open_pipes[ready].pump():
                del self.open_pipes[ready]

    def _obey(self, request: dict[str, Any] | None) -> None:
        if request and "usage" in request:
            _reply(usage=self.meter.look())
        else:
            self.orphaned = request is None
            self._stop_within(request["grace"] if request else _ORPHANED_GRACE_SECONDS)

    def _stop_within(self, grace: float) -> None:
        self.kill_at = min(self.kill_at or float("inf"), time.monotonic() + grace)

    def _reap(self) -> bool:
        """Collect the children that have ended. True while any is left."""
        while True:
            try:
                pid, status, used = os.wait4(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            self.meter.add_ended(used)
            if pid == self.command.pid:
                self.command.returncode = os.waitstatus_to_exitcode(status)
                _reply(status=self.command.returncode, seconds=time.perf_counter() - self.started)

    def _signal_all(self, number: int) -> None:
        import psutil

        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.send_signal(number)
        if sys.platform != "linux":  # with no subreaper, orphans are found only by their group
            with suppress(OSError):
                os.killpg(self.command.pid, number)


def _read_request() -> dict[str, Any] | None:
    """Read one message, and no further, so that `select` stays truthful. Each opens with its length."""
    header = os.read(0, 8)
    body = b""
    while header and len(body) < int(header):
        if not (chunk := os.read(0, int(header) - len(body))):
            return None
        body += chunk
    return json.loads(body) if body else None


def _reply(**message: object) -> None:
    with suppress(BrokenPipeError):
        os.write(1, json.dumps(message).encode() + b"\n")


def main() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    wakeup, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # a shell's background job ignores it, and commands would too
    while request := _read_request():
        if "argv" not in request:
            continue  # a second request to stop, which came after the end
        try:
            ward = Ward(request, wakeup)
        except (OSError, ValueError) as error:
            _reply(refused=str(error))
            return
        ward.supervise()


if __name__ == "__main__":
    main()
