"""Where a change's time went: the reduced table that leaves the runner, and the result of `pawl profile diff`."""

from typing import Annotated, Literal

from annotated_types import Ge, Interval, MaxLen

from pawlbot.results.common import Data, Result

MAX_ROWS = 100
MAX_NAME = 300
MAX_NAMES = 5
MAX_FLAME_BOXES = 400
MAX_FLAME_DEPTH = 60
MAX_NOTES = 10

# In the order in which they explain a slowdown. Each covers the same time from another side, so they never add up.
Source = Literal["gpu", "operators", "stacks", "python"]
RowKind = Literal["kernel", "copy", "communication", "synchronisation", "idle", "overlap", "operator", "function"]
Per = Literal["step", "unit of work", "run"]
TimeUnit = Literal["seconds", "samples"]

Name = Annotated[str, MaxLen(MAX_NAME)]
Amount = Annotated[float, Interval(ge=0, le=1e30)]
Signed = Annotated[float, Interval(ge=-1e30, le=1e30)]


class RowPlace(Data):
    """Where a row's code is at the head."""

    path: Name
    line: Annotated[int, Ge(1)]
    edited: bool = False


class ProfileRow(Data):
    """One kernel, function or kind of waiting. Times are without its callees', for one of the table's `per`."""

    name: Name
    kind: RowKind
    base: Signed  # below zero only for the time that overlapping kernels save
    head: Signed
    interval: tuple[Signed, Signed] | None = None  # of head / base − 1. None for one pair, and for a new row
    added_interval: tuple[Signed, Signed] | None = None  # of head − base. None for one pair
    blamed: bool = False
    calls: tuple[Amount, Amount] | None = None  # on the base and the head, where the trace counts them
    with_callees: tuple[Amount, Amount] | None = None
    formerly: Annotated[tuple[Name, ...], MaxLen(MAX_NAMES)] = ()  # what it replaced, or its name before the change
    alongside: Annotated[tuple[Name, ...], MaxLen(MAX_NAMES)] = ()  # the rest of the replacement, counted in this row
    file: Name = ""  # as the trace has it
    place: RowPlace | None = None
    edited_caller: Name = ""  # for a row that is not edited: the function at `place`, under which its time rose
    library_call: Name = ""  # sampled Python counts libraries as their caller's own time. This one added the most

    @property
    def added(self) -> float:
        return self.head - self.base


class FlameBox(Data):
    """A frame with all that it calls. Boxes are listed depth first."""

    name: Name
    depth: Annotated[int, Interval(ge=0, le=MAX_FLAME_DEPTH)]
    base: Amount
    head: Amount


class ProfileTable(Data):
    source: Source
    unit: TimeUnit = "seconds"
    per: Per = "run"
    base: Amount  # of all rows, the unlisted too
    head: Amount
    rows: Annotated[tuple[ProfileRow, ...], MaxLen(MAX_ROWS)] = ()  # the most added time first
    common_change: Signed | None = None  # set when most rows got slower together, by about this share
    unlisted: Annotated[int, Ge(0)] = 0  # rows that changed less
    flame: Annotated[tuple[FlameBox, ...], MaxLen(MAX_FLAME_BOXES)] = ()


class ProfileDiff(ProfileTable):
    """The table that best explains the change, with those of the other sources."""

    pairs: Annotated[int, Ge(1)]
    others: Annotated[tuple[ProfileTable, ...], MaxLen(3)] = ()
    notes: Annotated[tuple[Annotated[str, MaxLen(1000)], ...], MaxLen(MAX_NOTES)] = ()


class ProfileResult(ProfileDiff, Result):
    """It explains and never judges, so it always passes."""

    kind: Literal["profile"] = "profile"
    verdict: Literal["pass"] = "pass"
