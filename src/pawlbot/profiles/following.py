"""Gives one name to what the change renamed, moved or replaced, so that it is one row and not a gain and a loss."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import isclose
from typing import NamedTuple

from pawlbot.profiles.edits import EditedFunctions
from pawlbot.profiles.events import STEP_MARKS
from pawlbot.profiles.model import Frame, Timings
from pawlbot.profiles.sides import Runs, mean_of

_REPLACEABLE = ("kernel", "communication", "function", "operator")
_MOST_CANDIDATES = 150
_LEAST_SHARE = 0.002
# Evidence that one replaced the other adds up, with the share of words that their names have in common.
_ENOUGH = 0.5
_SAME_CALLER = 0.5
_ONLY_CANDIDATES = 0.5
_SAME_CALLS = 0.3
_BOTH_MULTIPLY_MATRICES = 0.4
_MATRIX_PRODUCT = re.compile(r"gemm|gemv|matmul|nvjet|^Cijk", re.IGNORECASE)  # each library has its own words
_LIKE_TIME = 3  # a function that is so many times longer or shorter is other work


class Kin(NamedTuple):
    formerly: list[Frame]
    alongside: list[Frame]


class _TimedFrame(NamedTuple):
    frame: Frame
    time: float
    calls: float
    caller: Frame | None
    words: set[str]


def follow(runs: Runs, edits: EditedFunctions) -> tuple[Runs, dict[Frame, Kin]]:
    before, after = _frames(runs.base), _frames(runs.head)
    renamed = _moved(before - after, after - before) | edits.followed(before, after)
    runs = runs.renamed(renamed, {})
    lineage = {new: Kin([old], []) for old, new in renamed.items() if old.name != new.name}
    gone, arrived = _candidates(runs.base, after), _candidates(runs.head, _frames(runs.base))
    aliases: dict[Frame, Frame] = {}
    for olds, (new, *others) in _replacements(gone, arrived):
        lineage[new] = Kin(olds, others)
        aliases |= dict.fromkeys([*olds, *others], new)
    return runs.renamed(aliases, aliases), lineage


def _frames(runs: Iterable[Timings]) -> set[Frame]:
    return {frame for run in runs for stack in run.own for frame in stack}


def _moved(gone: set[Frame], arrived: set[Frame]) -> dict[Frame, Frame]:
    """Namesakes in another file, as all are when each side was profiled in a checkout of its own."""
    moved: dict[Frame, Frame] = {}
    for kept in (3, 2, 1, 0):  # parts of the path, from its end
        olds, news = _by_ending(gone - moved.keys(), kept), _by_ending(arrived - set(moved.values()), kept)
        moved |= {old[0]: news[key][0] for key, old in olds.items() if len(old) == len(news.get(key, ())) == 1}
    return moved


def _by_ending(frames: Iterable[Frame], kept: int) -> dict[tuple[str, ...], list[Frame]]:
    groups = defaultdict(list)
    for frame in frames:
        groups[frame.kind, frame.name, *frame.path.split("/")[::-1][:kept]].append(frame)
    return dict(groups)


def _candidates(runs: Sequence[Timings], other_side: set[Frame]) -> list[_TimedFrame]:
    """What only this side has, the longest first."""
    mean = mean_of(runs)
    times, least = mean.by_frame(), _LEAST_SHARE * sum(mean.own.values())
    callers = {stack[-1]: stack[-2:-1] for stack in sorted(mean.own, key=mean.own.__getitem__)}
    frames = [f for f, time in times.items() if f not in other_side and f.kind in _REPLACEABLE and time > least]
    return [
        _TimedFrame(
            frame,
            times[frame],
            mean.calls.get(frame, 0),
            next((caller for caller in callers[frame] if caller not in STEP_MARKS), None),
            set(re.findall(r"[a-z]{2,}", re.sub("(?<=[a-z])(?=[A-Z])", " ", frame.name).lower())) - {"kernel"},
        )
        for frame in sorted(frames, key=lambda frame: (-times[frame], frame))[:_MOST_CANDIDATES]
    ]


def _replacements(gone: list[_TimedFrame], arrived: list[_TimedFrame]) -> list[tuple[list[Frame], list[Frame]]]:
    """The likeliest pairs, each joined by what is left over and resembles it: kernels get fused, and split."""
    alone = _ONLY_CANDIDATES if len(gone) == len(arrived) == 1 else 0
    scored = [(_likeness(old, new, alone), old, new) for old in gone for new in arrived]
    likely = sorted((each for each in scored if each[0] >= _ENOUGH), key=lambda each: -each[0])
    group_of: dict[Frame, int] = {}
    for _, old, new in likely:
        if old.frame not in group_of and new.frame not in group_of:
            group_of[old.frame] = group_of[new.frame] = len(group_of)
    for _, old, new in likely:
        if (old.frame in group_of) != (new.frame in group_of):
            group_of[old.frame] = group_of[new.frame] = group_of.get(old.frame, group_of.get(new.frame, 0))

    def members(candidates: list[_TimedFrame], group: int) -> list[Frame]:
        return [each.frame for each in candidates if group_of.get(each.frame) == group]

    return [(members(gone, group), members(arrived, group)) for group in sorted(set(group_of.values()))]


def _likeness(old: _TimedFrame, new: _TimedFrame, alone: float) -> float:
    if old.frame.kind != new.frame.kind:
        return 0
    likeness = alone + len(old.words & new.words) / max(1, len(old.words | new.words))
    if old.calls and isclose(old.calls, new.calls, rel_tol=0.01):
        likeness += _SAME_CALLS
    if old.frame.kind in ("function", "operator"):
        # A caller has many callees, so having the same one is only a precondition.
        return likeness if old.caller == new.caller and 1 / _LIKE_TIME < new.time / old.time < _LIKE_TIME else 0
    if old.caller and old.caller == new.caller:
        likeness += _SAME_CALLER
    if _MATRIX_PRODUCT.search(old.frame.name) and _MATRIX_PRODUCT.search(new.frame.name):
        likeness += _BOTH_MULTIPLY_MATRICES
    return likeness
