"""Records, with coverage.py, which lines of the changed files this process executes."""

from __future__ import annotations

import atexit
import json
import os
import re
import sys
import threading
from fnmatch import translate
from importlib.util import find_spec
from pathlib import Path
from typing import Any

PLAN_VARIABLE = "PAWL_COVERAGE_PLAN"

# Held here, because tests replace such things.
_open, _write, _close, _replace, _exit, _pid = os.open, os.write, os.close, os.replace, os._exit, os.getpid
_encode, _absolute = json.dumps, os.path.abspath


class _CoveragePy:
    def __init__(self, plan: dict[str, Any]) -> None:
        lent = [] if find_spec("coverage") else [plan["lent"]]
        sys.path += lent
        try:
            import coverage
        finally:
            sys.path[:] = [folder for folder in sys.path if folder not in lent]
        self.coverage: Any = coverage.Coverage(data_file=None, config_file=False, include=plan["include"])
        # Its warnings would land in a probe's output.
        self.coverage._warn = lambda *_, **__: None  # type: ignore[method-assign]
        chosen = os.environ.get("COVERAGE_CORE")
        if sys.version_info >= (3, 12):
            os.environ["COVERAGE_CORE"] = "sysmon"  # all but free, even where the borrowed copy has no compiled tracer
        try:
            self.coverage.start()
        finally:
            os.environ.pop("COVERAGE_CORE", None)
            os.environ.update({"COVERAGE_CORE": chosen} if chosen else {})
        self.traced = sys.gettrace() is not None

    def is_displaced(self) -> bool:
        is_current = type(self.coverage).current() is self.coverage
        return not is_current or (self.traced and _in_main_thread() and sys.gettrace() is None)

    def lines(self) -> dict[str, list[int]]:
        data = self.coverage.get_data()
        return {path: data.lines(path) for path in data.measured_files()}


class _PlainTracer:
    """For a Python that is too old for the borrowed coverage.py."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.is_wanted = re.compile("|".join(map(translate, plan["include"]))).match
        self.seen: dict[str, set[int]] = {}
        self.tracers: dict[str, Any] = {}
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def _on_call(self, frame: Any, *_: Any) -> Any:
        file = frame.f_code.co_filename
        if file not in self.tracers:
            self.tracers[file] = self._tracer(_absolute(file)) if file.endswith(".py") else None
        return self.tracers[file]

    def _tracer(self, path: str) -> Any:
        if not self.is_wanted(path):
            return None
        note = self.seen.setdefault(path, set()).add

        def on_event(frame: Any, event: str, _: Any) -> Any:
            if event == "line":
                note(frame.f_lineno)
            return on_event

        return on_event

    def is_displaced(self) -> bool:
        return _in_main_thread() and sys.gettrace() != self._on_call

    def lines(self) -> dict[str, list[int]]:
        return {path: list(lines) for path, lines in self.seen.copy().items()}


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class _Recorder:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.stem = f"{plan['folder']}/{os.urandom(8).hex()}"
        self.problem = ""
        self.tracer: _CoveragePy | _PlainTracer
        try:
            self.tracer = _CoveragePy(plan)
        except Exception:
            self.tracer = _PlainTracer(plan)

    def save(self) -> None:
        lines = {}
        if self.tracer.is_displaced():
            self.problem = "the command runs a tracer of its own, such as coverage.py or a debugger"
        try:
            lines = self.tracer.lines()
        except Exception as error:
            self.problem = f"coverage.py failed: {error!r}"
        # A forked child has a file of its own, and a process that is killed leaves no half of one.
        path = f"{self.stem}-{_pid()}"
        file = _open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        _write(file, _encode({"lines": lines, "problem": self.problem}).encode())
        _close(file)
        _replace(path, f"{path}.json")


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
