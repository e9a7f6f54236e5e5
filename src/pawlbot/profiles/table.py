"""One source's comparison, from its runs to the bounded table."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from pawlbot.profiles.blame import Blame, RowChange
from pawlbot.profiles.edits import EditedFunctions, is_library
from pawlbot.profiles.flame import flame_boxes
from pawlbot.profiles.following import Kin, follow
from pawlbot.profiles.model import WAITING, Frame, Stack, Timings
from pawlbot.profiles.names import shown
from pawlbot.profiles.sides import Runs, mean_of
from pawlbot.results.profile import MAX_NAMES, MAX_ROWS, ProfileRow, ProfileTable, Source

_EXPLAINED_ROWS = 10
_MOST_WAITING_ROWS = 20
_LARGEST_CHANGE = 1e6


class SourceComparison:
    def __init__(self, source: Source, runs: Runs, edits: EditedFunctions) -> None:
        self._source, self._place = source, cache(edits.place)
        self._owner = cache(_in_project) if source == "python" else _innermost
        runs, self._lineage = follow(runs, edits)
        self._first = runs.base[0]
        times = [self._by_owner(run) for run in runs.all]
        self._frames = sorted(set().union(*times))
        base, head = np.split(np.array([[run.get(frame, 0) for frame in self._frames] for run in times], float), 2)
        waiting = np.array([frame.kind in WAITING for frame in self._frames])
        self._judgement = Blame(base, head, waiting, max(run.tick for run in runs.all))
        steadied = runs.scaled((1 / self._judgement.speeds).tolist())
        self._base = replace(mean_of(steadied.base), calls=mean_of(runs.base).calls)
        self._head = replace(mean_of(steadied.head), calls=mean_of(runs.head).calls)
        self._with_callees = self._base.with_callees(), self._head.with_callees()

    @property
    def tests(self) -> int:
        """How many of its rows could be blamed."""
        return self._judgement.tests

    def table(self, level: float) -> ProfileTable:
        judgement, listed = self._judgement, self._listed()
        changes = judgement.changes(listed, level)
        rows = [self._row(self._frames[index], change) for index, change in zip(listed, changes, strict=True)]
        for rank, index in enumerate(listed):
            if rows[rank].added > 0 and (rank < _EXPLAINED_ROWS or rows[rank].blamed):
                rows[rank] = self._explained(rows[rank], self._frames[index])
        return ProfileTable(
            source=self._source,
            unit=self._first.unit,
            per=self._first.per,
            base=max(0.0, float(judgement.base.sum())),
            head=max(0.0, float(judgement.head.sum())),
            rows=tuple(rows),
            common_change=judgement.common_change and min(judgement.common_change, _LARGEST_CHANGE),
            unlisted=len(self._frames) - len(rows),
            flame=flame_boxes(self._base, self._head),
        )

    def _by_owner(self, run: Timings) -> dict[Frame, float]:
        totals: defaultdict[Frame, float] = defaultdict(float)
        for stack, time in run.own.items():
            totals[stack[self._owner(stack)]] += time
        return totals

    def _listed(self) -> list[int]:
        """The rows that changed most either way, and the kinds of waiting, with the most added time first."""
        added = self._judgement.head - self._judgement.base
        by_size = np.lexsort((-self._judgement.head, -abs(added))).tolist()
        waiting = [index for index in by_size if self._frames[index].kind in WAITING][:_MOST_WAITING_ROWS]
        listed = list(dict.fromkeys([*waiting, *by_size]))[:MAX_ROWS]
        return sorted(listed, key=lambda index: (-added[index], -self._judgement.head[index]))

    def _row(self, frame: Frame, change: RowChange) -> ProfileRow:
        formerly, alongside = self._lineage.get(frame, Kin([], []))
        before, after = (max(0.0, side.get(frame, 0)) for side in self._with_callees)
        has_base = change.base > abs(change.head) / _LARGEST_CHANGE
        return ProfileRow(
            name=shown(frame.name),
            kind=frame.kind,
            base=change.base,
            head=change.head,
            interval=_relative(change.added, change.base) if change.added and has_base else None,
            added_interval=change.added,
            # A thread that waits longer for the GPU is a symptom. The GPU's table has the cause.
            blamed=change.blamed and not (self._source == "operators" and frame.kind == "synchronisation"),
            calls=self._calls(frame),
            with_callees=(before, after) if frame.kind in ("function", "operator") else None,
            formerly=_names(formerly),
            alongside=_names(alongside),
            file=shown(frame.path),
            place=self._place(frame),
        )

    def _calls(self, frame: Frame) -> tuple[float, float] | None:
        """A side that lacks the frame called it 0 times. One that has it and no count did not count."""
        before, after = (
            side.calls.get(frame, None if frame in times else 0.0)
            for side, times in zip((self._base, self._head), self._with_callees, strict=True)
        )
        return None if before is None or after is None or not (before or after) else (before, after)

    def _explained(self, row: ProfileRow, frame: Frame) -> ProfileRow:
        added: defaultdict[Stack, float] = defaultdict(float)
        for sign, side in ((-1, self._base), (1, self._head)):
            for stack, time in side.own.items():
                if stack[self._owner(stack)] == frame:
                    added[stack] += sign * time
        if library := _holding_most(added, lambda stack: stack[self._owner(stack) :][1:2]):
            row = replace(row, library_call=shown(library.name))
        if row.place and row.place.edited:
            return row
        if caller := _holding_most(added, lambda stack: filter(self._is_edited, reversed(stack))):
            return replace(row, edited_caller=shown(caller.name), place=self._place(caller))
        return row

    def _is_edited(self, frame: Frame) -> bool:
        """A module's code counts only as a row of its own: a script is at the root of every stack."""
        place = self._place(frame)
        return bool(place and place.edited and frame.name != "<module>")


def _innermost(stack: Stack) -> int:
    return len(stack) - 1


def _in_project(stack: Stack) -> int:
    """A function that newly calls `deepcopy` is the cause, and `copy.py` is not."""
    return next((depth for depth in reversed(range(len(stack))) if not is_library(stack[depth])), len(stack) - 1)


def _holding_most(added: dict[Stack, float], choices: Callable[[Stack], Iterable[Frame]]) -> Frame | None:
    """The frame, if any, that is the first choice for over half of the added time."""
    totals: defaultdict[Frame | None, float] = defaultdict(float)
    for stack, time in added.items():
        totals[next(iter(choices(stack)), None)] += time
    most = max(totals, key=totals.__getitem__, default=None)
    return most if totals[most] > sum(added.values()) / 2 > 0 else None


def _relative(added: tuple[float, float], base: float) -> tuple[float, float]:
    low, high = added
    return max(low / base, -1), min(high / base, _LARGEST_CHANGE)


def _names(frames: list[Frame]) -> tuple[str, ...]:
    return tuple(shown(frame.name) for frame in frames[:MAX_NAMES])
