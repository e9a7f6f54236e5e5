"""Telling whose fault a failed command is: the change's, the machine's, or the benchmark's own."""

import re
import signal
from pathlib import Path

from pawlbot.errors import PawlError
from pawlbot.results.durations import rough_duration
from pawlbot.results.failure import Cause, Failure, Stage
from pawlbot.runner.process import Finished

_MACHINE_FAULTS = {
    "disk-full": r"No space left on device|Disk quota exceeded",
    "network": r"Temporary failure in name resolution|Could not resolve host|Network is unreachable",
    "gpu-driver": r"Driver/library version mismatch|driver version is insufficient|Found no NVIDIA driver"
    r"|uncorrectable ECC error|fallen off the bus|busy or unavailable",
    "port-taken": r"[Aa]ddress already in use",
    "container-engine": r"Cannot connect to the Docker daemon",
}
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


def command_failure(finished: Finished, side: str, stage: Stage, workspace: Path) -> RunFailed:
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
    if name := next((known.name for known in signal.Signals if known == number), None):
        return "signal", f"was killed by {name}"
    return _SHELL_ERRORS.get(status, "exit"), f"exited with status {status}"
