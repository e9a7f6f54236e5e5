"""What earlier comparisons showed of a benchmark on this machine: its noise, and how long it takes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from pawlbot.bench.identity import definition_hash, digest
from pawlbot.config.bench import BenchBudget
from pawlbot.definitions.benchmarks import BenchmarkDefinition
from pawlbot.errors import PawlError
from pawlbot.estimates import Spread, combined
from pawlbot.files import write_atomically
from pawlbot.results.common import to_json
from pawlbot.results.history import Lesson
from pawlbot.results.loading import parse

KEPT_COMPARISONS = 40
# The latest comparisons count, up to this many degrees of freedom.
ENOUGH_FREEDOM = 30
# A long comparison counts for no more than this. It is long because it met a wild run, as often as not.
MOST_FREEDOM_EACH = 10
_TIMED_COMPARISONS = 5


class Pace(NamedTuple):
    pair_seconds: float
    other_seconds: float


def recent_noise(spreads: Sequence[Spread]) -> Spread:
    """The noise to expect, from that of earlier comparisons, the latest first."""
    recent: list[Spread] = []
    for spread in spreads:
        if sum(each.freedom for each in recent) >= ENOUGH_FREEDOM:
            break
        recent.append(Spread(spread.variance, min(spread.freedom, MOST_FREEDOM_EACH)))
    return combined(recent)


class NoiseMemory:
    """One benchmark's lessons, under one definition. Without a folder it keeps nothing for later commands.

    `recorded` are lessons from the history, the latest first. They count after the folder's own.
    """

    def __init__(self, folder: Path | None, definition: BenchmarkDefinition, recorded: Sequence[Lesson] = ()) -> None:
        self.latest: Lesson | None = None  # that this command learnt
        self._recorded = recorded
        runs_alike = definition_hash(replace(definition.benchmark, budget=BenchBudget()))
        self._file = folder and folder / f"{digest([definition.name, runs_alike])}.json"

    def noise(self, machine: str | None = None) -> Mapping[str, Spread]:
        """By metric. The machine is by default the one that was last used."""
        lessons = [*self._lessons(), *self._recorded]
        lessons = [lesson for lesson in lessons if lesson.machine == (machine or lessons[0].machine)]
        return {
            name: recent_noise([Spread(*lesson.noise[name]) for lesson in lessons if name in lesson.noise])
            for name in {name for lesson in lessons for name in lesson.noise}
        }

    def pace(self) -> Pace | None:
        latest = self._lessons()[:_TIMED_COMPARISONS]
        if not latest:
            return None
        return Pace(median(each.pair_seconds for each in latest), median(each.other_seconds for each in latest))

    def learn(self, lesson: Lesson) -> None:
        self.latest = lesson
        if self._file:
            with suppress(OSError, ValueError):  # a full disk or a variance past all bounds must not lose the result
                self._file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._file, to_json([lesson, *self._lessons()][:KEPT_COMPARISONS]).encode())

    def _lessons(self) -> list[Lesson]:
        """The latest first. A damaged file is forgotten, like anything else in the cache."""
        try:
            return parse(list[Lesson], self._file.read_bytes(), "The memory") if self._file else []
        except (OSError, PawlError):
            return []
