"""Telling whose fault a failed command is: the change's, the machine's, or the benchmark's own."""

import os
import re
import signal
from pathlib import Path

from pawlbot.errors import PawlError
from pawlbot.results.durations import rough_duration
from pawlbot.results.failure import Cause, Failure, Stage
from pawlbot.runner.process import Finished

_MACHINE_FAULTS = {
    "network": r"Temporary failure in name resolution|Could not resolve host|Network is unreachable",
    "gpu-driver": r"Driver/library version mismatch|driver version is insufficient|Found no NVIDIA driver"
    r"|uncorrectable ECC error|fallen off the bus|busy or unavailable",
    "port-taken": r"[Aa]ddress already in use",
    "container-engine": r"Cannot connect to the Docker daemon",
}
_DISK_FULL = r"No space left on device|Disk quota exceeded"
_LEAST_FREE_BYTES = 2**20
_OUT_OF_MEMORY = r"(?i)out of memory|MemoryError|bad_alloc"
_SHELL_ERRORS: dict[int | None, str] = {126: "not-executable", 127: "not-found"}
_HINTS = {"not-found": " Commands run in `/bin/sh`, in a fresh checkout that has no ignored files, such as `.venv`."}
_SUBJECTS: dict[Stage, str] = {
    "checkout": "Checking out",
    "setup": "`setup`",
    "boot": "The server",
    "server": "The server",
    "reset": "`reset`",
    "teardown": "`teardown`",
}


class RunFailed(PawlError):
    """A stage of a run failed. Callers that can go on catch it and keep `failure`."""

    def __init__(self, failure: Failure) -> None:
        place = f"On the {failure.side}: " if failure.side else ""
        super().__init__(f"{place}{failure.message}\n{failure.excerpt}".strip())
        self.failure = failure


def blame(side: str) -> Cause:
    """Whose fault a failure is. One at the base is the benchmark's own, since the change had no part in it."""
    return "harness" if side == "base" else "change"


def full_disk(side: str, stage: Stage, workspace: Path, finished: Finished | None) -> RunFailed | None:
    """The failure to report if the disk is full. It never names the base, since the head may have filled it."""
    excerpt = finished.excerpt if finished else ""
    if not ((finished and finished.disk_full) or re.search(_DISK_FULL, excerpt) or _is_full(workspace)):
        return None
    return RunFailed(
        Failure(
            side="" if side == "base" else side,
            stage=stage,
            error="disk-full",
            cause="environment",
            message="The disk is full. Free some space, or find out whether the change writes more than the base.",
            excerpt=excerpt,
            workspace=str(workspace),
            log=str(finished.log) if finished else "",
        )
    )


def _is_full(folder: Path) -> bool:
    disk = os.statvfs(next(filter(Path.exists, [folder, *folder.parents])))
    no_space = disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES
    return no_space or (disk.f_files > 0 and disk.f_favail == 0)


def command_failure(finished: Finished, side: str, stage: Stage, workspace: Path) -> RunFailed:
    if failure := full_disk(side, stage, workspace, finished):
        return failure
    excerpt = finished.excerpt
    error, ending = _ending(finished)
    cause = "environment" if stage in ("checkout", "teardown") else blame(side)
    if fault := next((name for name, signs in _MACHINE_FAULTS.items() if re.search(signs, excerpt)), None):
        error, cause = fault, "environment"
    elif not finished.timed_out and re.search(_OUT_OF_MEMORY, excerpt):
        error = "out-of-memory"
    return RunFailed(
        Failure(
            side=side,
            stage=stage,
            error=error,
            cause=cause,
            message=f"{_SUBJECTS.get(stage, 'The command')} {ending}.{_HINTS.get(error, '')}",
            excerpt=excerpt,
            workspace=str(workspace),
            log=str(finished.log),
        )
    )


def _ending(finished: Finished) -> tuple[str, str]:
    status = finished.status
    if status is None:
        return "timeout", f"timed out after {rough_duration(finished.seconds)}"
    number = -status if status < 0 else status - 128  # a shell reports its child's signal as 128 + N
    if number == signal.SIGPIPE:
        return "signal", "was cut off by the next command of its pipe, such as `head`, which must read all its input"
    if name := next((known.name for known in signal.Signals if known == number), None):
        return "signal", f"was killed by {name}"
    return _SHELL_ERRORS.get(status, "exit"), f"exited with status {status}"
