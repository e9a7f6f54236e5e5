"""Records, with coverage.py, which lines of the changed files this process executes."""

from __future__ import annotations

import atexit
import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

PLAN_VARIABLE = "PAWL_COVERAGE_PLAN"

# Held here, because tests replace such things.
_open, _write, _close, _replace, _exit, _pid = os.open, os.write, os.close, os.replace, os._exit, os.getpid
_encode = json.dumps


class _Recorder:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.stem = f"{plan['folder']}/{os.urandom(8).hex()}"
        self.problem = ""
        self.coverage: Any = None
        try:
            self.coverage = _start(plan)
        except Exception as error:
            self.problem = f"coverage.py did not start on Python {sys.version.split()[0]}: {error!r}"
        self.traced = sys.gettrace() is not None

    def save(self) -> None:
        lines = {}
        if self.coverage is not None:
            if type(self.coverage).current() is not self.coverage or (self.traced and _main_thread_is_untraced()):
                self.problem = "the command runs a tracer of its own, such as coverage.py or a debugger"
            try:
                data = self.coverage.get_data()
                lines = {path: data.lines(path) for path in data.measured_files()}
            except Exception as error:
                self.problem = f"coverage.py failed: {error!r}"
        # A forked child has a file of its own, and a process that is killed leaves no half of one.
        path = f"{self.stem}-{_pid()}"
        file = _open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        _write(file, _encode({"lines": lines, "problem": self.problem}).encode())
        _close(file)
        _replace(path, f"{path}.json")


def _main_thread_is_untraced() -> bool:
    import threading

    return threading.current_thread() is threading.main_thread() and sys.gettrace() is None


def _start(plan: dict[str, Any]) -> Any:
    lent = [] if find_spec("coverage") else [plan["lent"]]
    sys.path += lent
    try:
        import coverage
    finally:
        sys.path[:] = [folder for folder in sys.path if folder not in lent]
    measuring = coverage.Coverage(data_file=None, config_file=False, include=plan["include"])
    measuring._warn = lambda *_, **__: None  # type: ignore[method-assign]  # its warnings would land in a probe's output
    chosen = os.environ.get("COVERAGE_CORE")
    if sys.version_info >= (3, 12):
        os.environ["COVERAGE_CORE"] = "sysmon"  # all but free, even where the borrowed copy has no compiled tracer
    try:
        measuring.start()
    finally:
        os.environ.pop("COVERAGE_CORE", None)
        os.environ.update({"COVERAGE_CORE": chosen} if chosen else {})
    return measuring


_recorders: list[_Recorder] = []


def start() -> None:
    if PLAN_VARIABLE in os.environ:
        _recorders.append(_Recorder(json.loads(Path(os.environ[PLAN_VARIABLE]).read_bytes())))
        atexit.register(save)
        os._exit = _save_and_exit  # type: ignore[assignment]  # how multiprocessing ends its workers


def save() -> None:
    for recorder in _recorders:
        recorder.save()


def _save_and_exit(status: int) -> None:
    try:
        save()
    finally:
        _exit(status)
