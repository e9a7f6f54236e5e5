"""What one run's traces come to, whatever their format."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from pawlbot.results.profile import Per, RowKind, Source, TimeUnit


class Frame(NamedTuple):
    kind: RowKind
    name: str  # without template arguments and generated suffixes
    path: str = ""  # as the trace has it


Stack = tuple[Frame, ...]  # the outermost first


@dataclass
class Timings:
    """The time of one source, by the stack that it was spent in."""

    unit: TimeUnit = "seconds"
    per: Per = "run"
    own: defaultdict[Stack, float] = field(default_factory=lambda: defaultdict(float))
    calls: Counter[Frame] = field(default_factory=Counter)  # empty where the source does not count them
    count: float = 1  # how many of `per` the times and calls cover
    tick: float = 0  # what one sample weighs, or 0 where times are measured


@dataclass
class Profile:
    sources: dict[Source, Timings] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class ProfiledPair(NamedTuple):
    base: Profile
    head: Profile
