"""Reading what `hooks/pawl_calls.py` wrote during one run of the suite."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.difftest.calls.watching import WatchedFunction
from pawlbot.difftest.hooks.pawl_snapshot import CUT
from pawlbot.errors import PawlError
from pawlbot.jsondiff.reading import parse_stream
from pawlbot.jsondiff.values import Object
from pawlbot.results.common import SideName

Subject = int | str  # a watched function's number, or the name of a file

_UNREAD_FOLDER = "*"
_MOST_DEPTH = 50


@dataclass(eq=False)
class Call:
    """A call of a function. A file is one too, with its content as the result."""

    subject: Subject
    result: Any
    style: str = ""  # plain or async, and whether a generator
    inputs: Object = field(default_factory=dict)
    changes: Object = field(default_factory=dict)  # the arguments that it changed, as it left them
    yields: list[Any] = field(default_factory=list)
    raises: Any = None
    warns: Any = field(default_factory=list)
    defaulted: Collection[str] = ()  # the inputs that hold a default which is another on the other side
    start: int = 0  # its place among the test's calls
    end: int | None = 0  # the place of the first call that began after it ended. None if it never did
    cut: bool = False

    @cached_property
    def key(self) -> str:
        return json.dumps([self.style, self.inputs], sort_keys=True)

    @cached_property
    def effect(self) -> str:
        return json.dumps([self.result, self.raises, self.warns, self.yields, self.changes], sort_keys=True)


@dataclass
class CaseRecord:
    calls: dict[Subject, list[Call]] = field(default_factory=lambda: defaultdict(list))
    counts: Counter[Subject] = field(default_factory=Counter)  # with the calls that were not recorded
    path: str = ""  # of the test's file
    failed: bool = False
    seconds: float = 0
    chance: int = 0  # the state of the global random generators, if the test drew from them

    @property
    def passed(self) -> bool:
        return self.seconds > 0 and not self.failed  # only pytest's own process reports a time

    def calls_of(self, subject: Subject) -> list[Call]:
        """That a test left no such file is a record too."""
        if isinstance(subject, str) and not self.counts[subject] and not self.counts[_UNREAD_FOLDER]:
            self.counts[subject], self.calls[subject] = 1, [Call(subject, "<no such file>")]
        return self.calls.get(subject, [])


@dataclass
class RunRecord:
    cases: dict[str, CaseRecord] = field(default_factory=lambda: defaultdict(CaseRecord))
    unwatched: set[int] = field(default_factory=set)  # functions in modules that another import hook compiled

    def count(self, subject: Subject) -> int:
        return sum(case.counts[subject] for case in self.cases.values())


@without_cycle_collection()
def read_records(path: Path, functions: Sequence[WatchedFunction], side: SideName) -> RunRecord:
    run = RunRecord()
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(json.JSONDecodeError):  # a process was killed as it wrote
            entry = json.loads(line)
            run.unwatched.update(entry["unwatched"])
            _add(run.cases[entry["name"]], entry, functions, side)
    return run


def _add(case: CaseRecord, entry: Object, functions: Sequence[WatchedFunction], side: SideName) -> None:
    offset = case.counts.total()  # the test's other processes have places of their own
    for place, row in enumerate(entry["calls"], start=offset):
        unit, end = row.pop("unit"), row.pop("end", None)
        call = Call(unit, row.pop("result", None), start=place, end=None if end is None else end + offset, **row)
        _mark_defaults(call, functions[unit], side)
        case.calls[unit].append(call)
    for name, text in entry["files"].items():
        case.counts[name] += 1
        if text is not None:
            case.calls[name].append(Call(name, _content(name, text)))
    case.counts.update({int(unit): count for unit, count in entry["counts"].items()})
    case.path = case.path or entry["path"]
    case.failed |= not entry["passed"]
    case.seconds += entry["seconds"]
    case.chance += entry["chance"]


def _mark_defaults(call: Call, function: WatchedFunction, side: SideName) -> None:
    """A call that leaves an optional parameter alone is the same call on both sides."""
    left = [name for name, default in function.own_defaults[side].items() if call.inputs.get(name, CUT) == default]
    call.defaulted = [name for name in left if name in function.shared_parameters]
    for name in set(left) - function.shared_parameters:
        del call.inputs[name]


def _content(name: str, text: str) -> Any:
    """A file that is not JSON after all, or is nested very deeply, is compared as text."""
    try:
        stream = parse_stream(text.encode(), name)
    except PawlError:
        return text
    if _is_too_deep(stream.values):
        return text
    return stream.values if stream.is_lines else stream.values[0]


def _is_too_deep(level: list[Any]) -> bool:
    for _ in range(_MOST_DEPTH):
        containers = (it.values() if type(it) is dict else it for it in level if type(it) in (dict, list))
        level = [inner for container in containers for inner in container]
    return bool(level)
