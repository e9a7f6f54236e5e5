"""Records the calls of the watched functions, and the JSON files that each test leaves. One line is one test."""

from __future__ import annotations

import atexit
import builtins
import json
import os
import sys
import warnings
import weakref
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from time import process_time
from types import CoroutineType
from typing import TYPE_CHECKING, Any
from zlib import crc32

if TYPE_CHECKING:
    from pawlbot.difftest.hooks import pawl_rewrite
    from pawlbot.difftest.hooks.pawl_snapshot import LAZY, MOST_ITEMS, MOST_VALUES, Spelling, ValueSnapshot
else:
    import pawl_rewrite
    from pawl_snapshot import LAZY, MOST_ITEMS, MOST_VALUES, Spelling, ValueSnapshot

PLAN_VARIABLE = "PAWL_CALLS_PLAN"

# Work is counted in values read. A process starts with some to spend, and earns more as its tests use the CPU.
_FIRST_CREDIT = 60_000
_CREDIT_PER_SECOND = 30_000
_MOST_PER_TEST = 150_000
_COST_OF_A_CALL = 15
_MOST_CALLS = 500  # of one function in one test
_MOST_FILES = 20
_MOST_FILE_BYTES = 1 << 20
_MOST_BYTES_OF_ALL_FILES = 32 << 20
_APPENDING = os.O_WRONLY | os.O_APPEND | os.O_CREAT
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_IMMUTABLE = {id(cls) for cls in (type(None), bool, int, float, complex, str, bytes)}

# Held here, because tests replace such things.
_open, _write, _close, _pid = os.open, os.write, os.close, os.getpid
_encode, _frame = json.JSONEncoder().encode, sys._getframe


class _TestRecord:
    def __init__(self, name: str, allowance: float) -> None:
        self.name = name
        self.path = ""  # of its file, in the checkout. Its name has the path from pytest's root
        self.allowance = allowance
        self.cost = 0
        self.calls: list[dict[str, Any]] = []
        self.counts: dict[int, int] = {}  # also of the calls that were not recorded
        self.files: dict[str, str | None] = {}  # None for one past the bounds
        self.passed = True
        self.seconds = 0.0


class _Unrecorded:
    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: Any) -> None:
        pass


class _OpenCall(_Unrecorded):
    def __init__(self, recorder: _CallRecorder, test: _TestRecord, frame: int, row: dict[str, Any]) -> None:
        self.recorder, self.test, self.frame, self.row = recorder, test, frame, row
        self.arguments: dict[str, Any] = {}
        self.yield_cost = 0
        self.caught = _caught_warnings()
        self.caught_before = len(self.caught)

    def read(self, value: Any) -> Any:
        snapshot = ValueSnapshot(self.recorder.spelling)
        read = snapshot.of(value)
        self.test.cost += snapshot.cost
        if snapshot.was_cut:
            self.row["cut"] = True
        return read

    def receive(self, name: str, value: Any) -> None:
        self.row["inputs"][name] = self.read(value)
        if id(type(value)) not in _IMMUTABLE:
            try:
                self.arguments[name] = weakref.ref(value)
            except TypeError:
                self.arguments[name] = lambda: value

    def add_yield(self, value: Any) -> None:
        if len(self.row["yields"]) < MOST_ITEMS and self.yield_cost < MOST_VALUES:
            before = self.test.cost
            self.row["yields"].append(self.read(value))
            self.yield_cost += self.test.cost - before
        else:
            self.row["cut"] = True

    def __exit__(self, kind: Any, error: Any, _: Any) -> None:
        self.recorder.open.pop(self.frame, None)
        arguments, self.arguments = self.arguments, {}
        # When an abandoned generator is closed is up to the garbage collector.
        if kind is GeneratorExit or kind is RecursionError or self.test is not self.recorder.test:
            return
        self.row["end"] = len(self.test.calls)
        if kind is not None:
            self.row.pop("result", None)
            self.row["raises"] = self.read(error)
        if len(self.caught) > self.caught_before and self.row["style"] == "FunctionDef":  # nothing else ran meanwhile
            self.row["warns"] = self.read(_spelled(self.caught[self.caught_before :]))
        for name, reference in arguments.items():
            value = reference()
            if value is not None and (after := self.read(value)) != self.row["inputs"][name]:
                self.row["changes"][name] = after


def _caught_warnings() -> list[Any]:
    """The list in which pytest, or the test, collects them."""
    caught = getattr(getattr(warnings, "_showwarnmsg_impl", None), "__self__", None)
    return caught if type(caught) is list else []


def _spelled(caught: list[Any]) -> list[str]:
    """Without the garbage collector's, and without repeats, which Python drops by their line."""
    own = (it for it in caught if it.category is not ResourceWarning and isinstance(it.message, Warning))
    return sorted({f"{it.category.__name__}: {text}" for it in own for text in it.message.args if type(text) is str})


def _is_compiling() -> bool:
    """Whether `torch.compile` is reading the function, and would compile the recorder into it."""
    compiler = sys.modules.get("torch.compiler")
    return hasattr(compiler, "is_dynamo_compiling") and compiler.is_dynamo_compiling() is True  # type: ignore[union-attr]


class _Delegate:
    """Stands between `yield from` and its iterator. It has `send`, `throw` and `close` only if that has."""

    def __init__(self, iterator: Any, call: _OpenCall) -> None:
        self._iterator, self._call = iterator, call

    def __iter__(self) -> _Delegate:
        return self

    def __next__(self) -> Any:
        return self._noted(next(self._iterator))

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._iterator, name)
        return (lambda *arguments: self._noted(member(*arguments))) if name in ("send", "throw") else member

    def _noted(self, value: Any) -> Any:
        self._call.add_yield(value)
        return value


class _CallRecorder:
    """The edited functions call `enter`, `returning`, `yielding` and `delegating`."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.units = {unit["id"]: unit for units in plan["files"].values() for unit in units}
        self.spelling = Spelling(plan)
        self.open: dict[int, _OpenCall] = {}  # by the id of the frame
        self.test = _TestRecord("", 0)  # between tests, calls are only counted
        self.unwatched: list[int] = []
        self.spent = 0
        self.pid = _pid()

    def __reduce__(self) -> Any:
        """For a function that is pickled with its globals, as joblib and Ray do."""
        return getattr, (builtins, pawl_rewrite.RECORDER)

    def enter(self, unit: int, style: str, *values: Any) -> _Unrecorded:
        if _is_compiling():
            return _Unrecorded()
        test = self.test
        count = test.counts[unit] = test.counts.get(unit, 0) + 1
        if count > _MOST_CALLS or test.cost >= test.allowance or not self.units[unit]["recorded"]:
            return _Unrecorded()
        test.cost += _COST_OF_A_CALL
        row = {"unit": unit, "style": style, "inputs": {}, "result": None, "yields": [], "changes": {}}
        call = _OpenCall(self, test, id(_frame(1)), row)
        for position, name in enumerate(self.units[unit]["parameters"].values()):
            call.receive(name, values[position])
        test.calls.append(row)
        self.open[call.frame] = call
        return call

    def returning(self, value: Any) -> Any:
        if not _is_compiling() and (call := self.open.get(id(_frame(1)))):
            call.row["result"] = call.read(value)
            if call.row["result"] in LAZY:
                call.row["cut"] = True
        return value

    def yielding(self, value: Any) -> Any:
        if not _is_compiling() and (call := self.open.get(id(_frame(1)))):
            call.add_yield(value)
        return value

    def delegating(self, source: Any) -> Any:
        call = None if _is_compiling() else self.open.get(id(_frame(1)))
        return _Delegate(iter(source), call) if call and type(source) is not CoroutineType else source

    def begin(self, name: str) -> None:
        self.finish()
        credit = _FIRST_CREDIT + _CREDIT_PER_SECOND * process_time() - self.spent
        self.test = _TestRecord(name, min(_MOST_PER_TEST, credit / 2) if self.plan["is_first"] else _MOST_PER_TEST)

    def finish(self, chance: int = 0) -> None:
        test, self.test = self.test, _TestRecord("", 0)
        self.spent += test.cost
        # A forked child would repeat what its parent has recorded.
        if (test.name or test.counts or self.unwatched) and _pid() == self.pid:
            # Other threads may still add to the record.
            calls = [{**row, "changes": dict(row["changes"])} for row in test.calls[:]]
            line = {**vars(test), "calls": calls, "counts": dict(test.counts), "chance": chance}
            # Opened anew, since a program may close every descriptor and use the number for a file of its own.
            with suppress(OSError):
                file = _open(f"{self.plan['folder']}/records", _APPENDING)
                _write(file, f"{_encode({**line, 'unwatched': self.unwatched})}\n".encode())
                _close(file)
            self.unwatched = []


class _TestBoundaries:
    """A pytest plugin."""

    def __init__(self, recorder: _CallRecorder, name_of: Any) -> None:
        self.recorder, self.name_of = recorder, name_of
        self.chance: dict[str, int] = {}
        self.bytes_left = _MOST_BYTES_OF_ALL_FILES

    def pytest_runtest_protocol(self, item: Any) -> None:
        self.recorder.begin(self.name_of(item))
        self.recorder.test.path = str(getattr(item, "path", "")).replace(f"{self.recorder.spelling.checkout}/", "", 1)
        if not self.recorder.plan["is_first"]:
            _seed(crc32(self.recorder.test.name.encode(errors="replace")))
        self.chance = _state_of_chance()

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.recorder.test.passed &= report.passed
        self.recorder.test.seconds += getattr(report, "duration", 0)

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        if call.when == "call":  # before the teardown, which may remove the folder
            fixtures = getattr(item, "funcargs", None) or {}
            if folder := fixtures.get("tmp_path") or fixtures.get("tmpdir"):
                self._read_files(folder)

    def _read_files(self, folder: Any) -> None:
        files, spelling = self.recorder.test.files, self.recorder.spelling
        try:
            found = sorted(
                path for path in Path(folder).rglob("*.*[jJ][sS][oO][nN]*") if path.suffix.lower() in _JSON_SUFFIXES
            )
            for number, path in enumerate(filter(Path.is_file, found)):
                size = path.stat().st_size
                fits = number < _MOST_FILES and size <= min(_MOST_FILE_BYTES, self.bytes_left)
                self.bytes_left -= size if fits else 0
                text = spelling.text(path.read_bytes().decode(errors="replace")) if fits else None
                files[str(path.relative_to(folder))] = text
        except Exception:  # the test's mocks of the file system are still in place
            files["*"] = None

    def pytest_runtest_logfinish(self) -> None:
        state = _state_of_chance() if self.recorder.test.calls or self.recorder.test.files else self.chance
        self.recorder.finish(sum(number for name, number in state.items() if number != self.chance.get(name)))


def _state_of_chance() -> dict[str, int]:
    """Of the global random generators. It differs between runs after a test that draws from one without a seed."""
    state = {}
    with suppress(Exception):  # mocked, or replaced by another kind
        if random := sys.modules.get("random"):
            state["random"] = hash(random._inst.getstate()[1])
        if numpy := sys.modules.get("numpy.random.mtrand"):
            _, key, position, *_ = numpy.get_state()
            state["numpy"] = crc32(key.tobytes()) + position
        if torch := sys.modules.get("torch"):
            devices = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
            state["torch"] = sum(crc32(bytes(it.tolist())) for it in [torch.get_rng_state(), *devices])
    return state


def _seed(seed: int) -> None:
    """Gives both sides the same random inputs, in a run whose failures are not counted."""
    with suppress(Exception):
        import_module("random").seed(seed)
        if "numpy" in sys.modules:
            import_module("numpy.random").seed(seed)
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seed)


def start() -> None:
    """Only pytest, and the Pythons that its tests start, can say which test a call belongs to."""
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
    is_suite = "PAWL_PYTEST_PLAN" in os.environ
    if not (is_suite or test):
        return
    recorder = _CallRecorder(json.loads(Path(os.environ[PLAN_VARIABLE]).read_bytes()))
    setattr(builtins, pawl_rewrite.RECORDER, recorder)
    pawl_rewrite.install(recorder.plan["files"], lambda units: recorder.unwatched.extend(it["id"] for it in units))
    if not is_suite:
        recorder.begin(test)
    atexit.register(recorder.finish)


def attach(config: Any, name_of: Any) -> None:
    if recorder := getattr(builtins, pawl_rewrite.RECORDER, None):
        config.pluginmanager.register(_TestBoundaries(recorder, name_of))
