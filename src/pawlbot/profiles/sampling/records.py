"""Reading what `pawl_startup.py` wrote in each process."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

_INSTALLED = ("/site-packages/", "/dist-packages/")
_DAEMON = re.compile(r"\t(daemon\d+) ?(\d*)")
STDLIB = "<stdlib>/"
PACKAGES = "site-packages/"


class SampledFunction(NamedTuple):
    name: str
    path: str  # the same on both sides. The project's own are written from the repository's root
    line: int

    @property
    def is_the_projects(self) -> bool:
        return not self.path.startswith(("<", PACKAGES))


SampledStack = tuple[SampledFunction, ...]  # the outermost first


class ThreadState(NamedTuple):
    stack: SampledStack
    position: int  # the line in the innermost function
    load: float  # the part of the time in which it had a CPU, less any in which it queued for one
    presence: float  # the part of the time in which it did not queue
    endless: bool = False  # it is a daemon, and was still in this function when its process ended


class Tick(NamedTuple):
    """How one process's threads and waiting tasks changed at `time`. None is for one that ended."""

    time: int  # microseconds
    changes: dict[str, ThreadState | None]


@dataclass(frozen=True)
class SourceNames:
    """Gives a file the same name in either checkout."""

    checkout: Path
    import_roots: Sequence[Path] = ()

    def of(self, file: str, cwd: str, stdlib: str) -> str:
        if file.startswith("<"):
            module = file.removeprefix("<frozen ").removesuffix(">").replace(".", "/")
            return f"{STDLIB}{module}.py" if file.startswith("<frozen ") else file
        path = Path(cwd, file).resolve()
        if marker := next((each for each in _INSTALLED if each in str(path)), None):
            return self._installed(str(path).rpartition(marker)[2])
        for folder, prefix in ((Path(stdlib).resolve(), STDLIB), (self.checkout.resolve(), "")):
            if path.is_relative_to(folder):
                return f"{prefix}{path.relative_to(folder)}"
        return f"<elsewhere>/{path.name}"

    def _installed(self, file: str) -> str:
        """`setup` may have installed a copy of the project."""
        source = next((root / file for root in self.import_roots if (root / file).is_file()), None)
        return str(source.relative_to(self.checkout)) if source else PACKAGES + file


class ProcessRecord:
    def __init__(self, folder: Path, name: str, names: SourceNames) -> None:
        self._folder = folder
        self._name = name
        self._names = names
        self._functions: dict[int, SampledFunction] = {}

    def ticks(self) -> Iterator[Tick]:
        """A sample stands for the time since the one before, so that is when its changes take effect."""
        stacks: list[SampledStack] = []
        previous, alive, endless = 0, set[str](), self._daemons_at_the_end()
        for kind, *fields in self._entries():
            if kind == "S":
                stacks.append(tuple(self._functions[int(number)] for number in fields))
                continue
            time = int(fields[0])
            changes = {
                f"{thread} of {self._name}": _state(numbers, stacks, max(time - previous, 1), endless.get(thread))
                for thread, *numbers in map(str.split, fields[1:])
            }
            alive.update(changes)
            if previous:
                yield Tick(previous, changes)
            previous = time
        yield Tick(previous, dict.fromkeys(alive))

    def calls(self) -> Counter[SampledFunction]:
        counts = array("Q", (self._folder / f"{self._name}.counts").read_bytes())
        for _ in self._entries():
            pass
        found: Counter[SampledFunction] = Counter()
        for number, function in self._functions.items():
            found[function] += counts[number] if number < len(counts) else 0
        return found

    def _daemons_at_the_end(self) -> dict[str, str]:
        """The number of each one's last stack, which is empty if it ended before its process did."""
        return {thread: stack for line in self._lines() for thread, stack in _DAEMON.findall(line)}

    def _entries(self) -> Iterator[list[str]]:
        """Its stacks and samples. The functions that they name are noted on the way."""
        folders, paths = [], dict[str, str]()
        for line in self._lines():
            kind, *fields = entry = line.split("\t")
            if kind == "P":
                folders = fields
            elif kind == "F":
                number, name, first_line, file = line.split("\t", 4)[1:]
                if file not in paths:
                    paths[file] = self._names.of(file, folders[0], folders[-1])
                self._functions[int(number)] = SampledFunction(name, paths[file], int(first_line))
            else:
                yield entry

    def _lines(self) -> Iterator[str]:
        """A process that was killed may have left half a line."""
        for file in sorted(self._folder.glob(f"{self._name}.*.journal"), key=lambda path: int(path.suffixes[0][1:])):
            yield from file.read_bytes().partition(b"\0")[0].decode(errors="replace").split("\n")[:-1]


def _state(numbers: list[str], stacks: Sequence[SampledStack], elapsed: int, last: str | None) -> ThreadState | None:
    if not numbers:
        return None
    stack, position, used, queued = map(int, numbers)
    present = max(elapsed - queued, 1)
    return ThreadState(stacks[stack], position, used / present, present / elapsed, numbers[0] == last)


def records_in(folder: Path, pattern: str, names: SourceNames) -> list[ProcessRecord]:
    """The processes that left a file which matches `pattern`."""
    processes = {file.name.partition(".")[0] for file in folder.glob(pattern)}
    return [ProcessRecord(folder, name, names) for name in sorted(processes)]
