"""One run's recording: the folder from which its Pythons load the sampler, and what their records come to."""

import heapq
import shutil
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pawlbot.profiles.sampling.records import SampledFunction, SampledStack, SourceNames, records_in
from pawlbot.profiles.sampling.timeline import LoadWindow, Spent, divide_time
from pawlbot.runner.import_hook import STARTUP_FOLDER, STARTUP_MODULE

FOLDED_FILE = "samples.python.folded"


class PythonRecording:
    """Give `folder` to `Checkout.command` as `startup`. It takes samples, unless it is `counting` calls."""

    def __init__(self, parent: Path, names: SourceNames, *, counting: bool = False) -> None:
        self.folder = parent / STARTUP_FOLDER
        self._names = names
        self._windows: list[LoadWindow] = []
        self._calls_under_load: Counter[SampledFunction] = Counter()
        self.folder.mkdir()
        shutil.copy(Path(__file__).with_name(f"{STARTUP_MODULE}.py"), self.folder)
        if counting:
            (self.folder / "count-calls").touch()

    @contextmanager
    def under_load(self) -> Iterator[None]:
        """For a server, which must have been left alone for `QUIET_MICROSECONDS`. Only these spans then count."""
        before, start = self._all_calls(), _now()
        yield
        self._windows.append(LoadWindow(start, _now()))
        self._calls_under_load += self._all_calls() - before

    def spent(self) -> Spent:
        processes = [record.ticks() for record in records_in(self.folder, "*.journal", self._names)]
        return divide_time(heapq.merge(*processes, key=lambda tick: tick.time), self._windows or None)

    def calls(self) -> Counter[SampledFunction]:
        return self._calls_under_load if self._windows else self._all_calls()

    def _all_calls(self) -> Counter[SampledFunction]:
        return sum((record.calls() for record in records_in(self.folder, "*.counts", self._names)), Counter())


def folded(microseconds: Mapping[SampledStack, float], tick: float) -> str:
    """Folded stacks, as `pawl profile diff` and speedscope read them. `tick` is what one sample weighs."""
    lines = [
        f"# pawl: microseconds, tick={max(round(tick), 1)}, python 0",  # speedscope wants a count on every line
        *(f"{';'.join(map(_frame, stack))} {round(weight)}" for stack, weight in microseconds.items() if weight >= 1),
    ]
    return "\n".join(lines) + "\n"


def _frame(function: SampledFunction) -> str:
    return f"{function.name} ({function.path}:{function.line})".replace(";", ",")


def _now() -> int:
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC) // 1000
