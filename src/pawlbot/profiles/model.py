"""What one run's traces come to, whatever their format."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pawlbot.errors import PawlError
from pawlbot.results.profile import Per, RowKind, Source, TimeUnit


class Frame(NamedTuple):
    kind: RowKind
    name: str  # without template arguments and generated suffixes
    path: str = ""  # as the trace has it


Stack = tuple[Frame, ...]  # the outermost first

IDLE = Frame("idle", "GPU idle")
OVERLAP = Frame("overlap", "overlap of kernels")
# These rise whenever something else is slow.
WAITING: tuple[RowKind, ...] = ("communication", "synchronisation", "idle", "overlap")


class NotATrace(PawlError):
    """A file of some other kind, as opposed to a damaged trace. In a folder it is passed over."""


@dataclass
class Timings:
    """The time of one source, by the stack that it was spent in."""

    unit: TimeUnit = "seconds"
    per: Per = "run"
    own: defaultdict[Stack, float] = field(default_factory=lambda: defaultdict(float))
    calls: defaultdict[Frame, float] = field(default_factory=lambda: defaultdict(float))  # where they are counted
    count: float = 1  # how many of `per` the times and calls cover
    tick: float = 0  # what one sample weighs, or 0 where times are measured

    def by_frame(self) -> dict[Frame, float]:
        """Each frame's own time, wherever it was called from."""
        totals: defaultdict[Frame, float] = defaultdict(float)
        for stack, time in self.own.items():
            totals[stack[-1]] += time
        return totals

    def with_callees(self) -> dict[Frame, float]:
        totals: defaultdict[Frame, float] = defaultdict(float)
        for stack, time in self.own.items():
            for frame in set(stack):
                totals[frame] += time
        return totals

    def add(self, other: "Timings", factor: float = 1, aliases: Mapping[Frame, Frame] | None = None) -> None:
        """Adds a multiple of the other's times and calls, with some frames under other names."""
        for stack, time in other.own.items():
            self.own[tuple(map(aliases.get, stack, stack)) if aliases else stack] += time * factor
        for frame, calls in other.calls.items():
            self.calls[aliases.get(frame, frame) if aliases else frame] += calls * factor


@dataclass
class Profile:
    sources: dict[Source, Timings] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class ProfiledPair(NamedTuple):
    base: Profile
    head: Profile
