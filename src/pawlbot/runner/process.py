"""A running command, seen from Pawl's side of its warden."""

import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from pawlbot.errors import PawlError
from pawlbot.runner.cancelling import Cancellation
from pawlbot.runner.environment import inherited_environment
from pawlbot.runner.redaction import excerpt_of, known_secrets
from pawlbot.runner.usage import ResourceUsage

MAX_LOG_BYTES = 4 * 2**20
MAX_STDOUT_BYTES = 64 * 2**20
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
_CANCELLED_GRACE_SECONDS = 1.0
_CANCELLED_PATIENCE_SECONDS = 2.0
_USAGE_PATIENCE_SECONDS = 60.0


@dataclass(frozen=True)
class ShellCommand:
    """A shell command. Both of its output streams go to the log, unless `stdout` names a file of its own."""

    text: str
    cwd: Path
    env: Mapping[str, str]
    name: str  # becomes part of the log's file name
    stdout: Path | None = None
    strict: bool = False  # any part that fails is a failure, even before a `;` or a `|`
    exact_stdout: bool = True  # otherwise the values of secrets never reach that file

    @property
    def argv(self) -> list[str]:
        shell = _shell_with_pipefail() if self.strict and _PIPE.search(self.text) else ["/bin/sh"]
        # In a script of several lines, the first line to fail always ends it.
        return [*shell, "-ec" if self.strict or "\n" in self.text.strip() else "-c", self.text]


@cache
def _shell_with_pipefail() -> list[str]:
    """`/bin/sh`, or bash set to behave like the older dash that lacks the option."""
    shell = ["/bin/sh", "-o", "pipefail"]
    if subprocess.run([*shell, "-c", ":"], capture_output=True).returncode == 0:
        return shell
    return [shutil.which("bash") or "bash", "--posix", "+B", "-O", "xpg_echo", "-o", "pipefail"]


@dataclass(frozen=True)
class Finished:
    status: int | None  # negative for a signal; None if it was still running when stopped
    seconds: float
    log: Path
    truncated: bool = False  # its standard output went over the cap
    disk_full: bool = False  # its output could not all be written
    usage: ResourceUsage = field(default_factory=ResourceUsage)

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def timed_out(self) -> bool:
        return self.status is None

    @property
    def excerpt(self) -> str:
        """The end of the log, without secrets."""
        return excerpt_of(self.log)


class Warden:
    """A `warden.py` process. It serves one command after another, so only the first pays for its start."""

    def __init__(self) -> None:
        its_input, self._requests = os.pipe()
        self._replies, its_output = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pawlbot.runner.warden"],
            stdin=its_input,
            stdout=its_output,
            env=inherited_environment(),
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        )
        os.close(its_input)
        os.close(its_output)
        self._unread = b""
        self.alive = True

    def fileno(self) -> int:
        return self._replies

    def send(self, **request: object) -> None:
        body = json.dumps(request).encode()
        with suppress(BrokenPipeError), os.fdopen(self._requests, "wb", closefd=False) as pipe:
            pipe.write(b"%08d%s" % (len(body), body))

    def receive(self) -> dict[str, Any]:
        """The replies that are waiting, merged."""
        chunk = os.read(self.fileno(), 65536)
        self.alive = bool(chunk)
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        return {key: value for line in lines for key, value in json.loads(line).items()}

    def close(self) -> None:
        os.close(self._requests)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)
        os.close(self._replies)


class Process:
    """A command and its descendants. Get one from `Session.start`."""

    def __init__(self, warden: Warden, command: ShellCommand, log: Path, cancellation: Cancellation) -> None:
        self.log = log
        self._warden = warden
        self._cancellation = cancellation
        self._news: dict[str, Any] = {}
        self._started = time.monotonic()
        secrets = known_secrets(command.env)
        outputs: list[tuple[str, int, list[str] | None, bool]] = [(str(log), MAX_LOG_BYTES, secrets, True)]
        if command.stdout:  # it is read for its numbers, and `per token: 1.25ms` has the shape of a secret
            hidden = None if command.exact_stdout else secrets
            outputs.append((str(command.stdout.absolute()), MAX_STDOUT_BYTES, hidden, False))
        warden.send(argv=command.argv, cwd=str(command.cwd.absolute()), env=dict(command.env), outputs=outputs)

    @property
    def status(self) -> int | None:
        """The exit status, as of the last `wait`."""
        return self._news.get("status")

    @property
    def deserted(self) -> bool:
        """Whether the command has ended and left no descendant."""
        self._listen("deserted", 0)
        return "deserted" in self._news

    @property
    def gone(self) -> bool:
        """Whether `stop` saw every descendant end."""
        return bool(self._news.get("stopped"))

    def usage(self) -> ResourceUsage:
        """What the command has used so far."""
        self._news.pop("usage", None)
        self._warden.send(usage=True)
        self._listen("usage", _USAGE_PATIENCE_SECONDS)
        return ResourceUsage(*self._news.get("usage", ()))

    def wait(self, seconds: float, *, regardless: bool = False) -> bool:
        """Whether the command itself ends in this time. A cancel ends the wait, unless `regardless`."""
        self._listen("status", seconds, regardless=regardless)
        if "refused" in self._news:
            raise PawlError(f"Cannot start a command: {self._news['refused']}.")
        if not self._warden.alive:
            raise PawlError("Something killed the process that watches over Pawl's commands. Run Pawl again.")
        return "status" in self._news

    def stop(self, grace: float) -> Finished:
        """End whatever is left: SIGTERM at once, and SIGKILL after `grace` seconds."""
        status, seconds = self.status, self._news.get("seconds", time.monotonic() - self._started)
        if not self._cancellation.requested:
            self._warden.send(grace=grace)
            self._listen("stopped", grace + 60)
        if "stopped" not in self._news:
            self._warden.send(grace=_CANCELLED_GRACE_SECONDS)
            self._listen("stopped", self._cancellation.clip(_CANCELLED_PATIENCE_SECONDS, spare=0), regardless=True)
        if not self._warden.alive and "pid" in self._news:
            with suppress(OSError):
                os.killpg(self._news["pid"], signal.SIGKILL)
        truncated, disk_full = (self._news.get(key, False) for key in ("truncated", "disk_full"))
        return Finished(status, seconds, self.log, truncated, disk_full, ResourceUsage(*self._news.get("usage", ())))

    def _listen(self, awaited: str, seconds: float, *, regardless: bool = False) -> None:
        end = time.monotonic() + seconds
        watched: list[Warden | Cancellation] = [self._warden] if regardless else [self._warden, self._cancellation]
        while awaited not in self._news and self._warden.alive:
            if self._warden not in select.select(watched, [], [], min(max(end - time.monotonic(), 0), 1e8))[0]:
                return
            self._news |= self._warden.receive()
