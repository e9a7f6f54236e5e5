"""One source's runs on both sides, brought to the same amount of work and the same names."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from pawlbot.profiles.model import Frame, Timings

_SAME_RATE = 0.07
_MOST_AGREE = 0.7
_SAME_WORK = 0.01


class Runs(NamedTuple):
    """Pair by pair."""

    base: Sequence[Timings]
    head: Sequence[Timings]

    @property
    def all(self) -> list[Timings]:
        return [*self.base, *self.head]

    def scaled(self, factors: Iterable[float]) -> "Runs":
        """Each run of `all` times its factor."""
        runs = [_scaled(run, factor, None) for run, factor in zip(self.all, factors, strict=True)]
        return Runs(runs[: len(self.base)], runs[len(self.base) :])

    def renamed(self, base: Mapping[Frame, Frame], head: Mapping[Frame, Frame]) -> "Runs":
        return Runs(
            [_scaled(run, 1, base) for run in self.base] if base else self.base,
            [_scaled(run, 1, head) for run in self.head] if head else self.head,
        )


def mean_of(runs: Sequence[Timings]) -> Timings:
    """Calls are the median of the runs that count them."""
    mean, counts = Timings(), defaultdict(list)
    for run in runs:
        for stack, time in run.own.items():
            mean.own[stack] += time / len(runs)
        for frame, calls in run.calls.items():
            counts[frame].append(calls)
    mean.calls.update({frame: median(calls) for frame, calls in counts.items()})
    return mean


def for_equal_work(runs: Runs, *, infer: bool) -> tuple[Runs, float | None]:
    """Times for one step or unit of work. Also how much more work the head's runs did, if that had to be inferred."""
    alike = len({run.per for run in runs.all}) == 1
    counts = [run.count if alike else 1 for run in runs.all]
    per = runs.base[0].per if alike else "run"
    rates = [1.0] * len(counts)
    if infer and per != "step":
        rates = [_rate(run, runs.base[0]) * counts[0] / count or 1 for run, count in zip(runs.all, counts, strict=True)]
    equal = runs.scaled(1 / (count * rate) for count, rate in zip(counts, rates, strict=True))
    for run in equal.all:
        run.per = per
    more = median(rates[len(runs.base) :]) / median(rates[: len(runs.base)])
    return equal, more if abs(more - 1) > _SAME_WORK else None


def _rate(run: Timings, reference: Timings) -> float:
    """How many times as often most kernels or operators were called, or 0 if they don't agree.

    Two windows of equal length hold different amounts of work, and the slower side seems to have faster kernels.
    """
    shared = [frame for frame, calls in reference.calls.items() if calls and run.calls.get(frame)]
    # A kernel that ran once belongs to start-up, and says nothing of how long the loop went on.
    repeated = [frame for frame in shared if max(run.calls[frame], reference.calls[frame]) > 1]
    ratios = {frame: run.calls[frame] / reference.calls[frame] for frame in repeated}
    if len(ratios) < 2:
        return 0
    typical = median(ratios.values())
    agreeing = [ratio for ratio in ratios.values() if abs(ratio / typical - 1) <= _SAME_RATE]
    return median(agreeing) if len(agreeing) > _MOST_AGREE * len(ratios) else 0


def _scaled(run: Timings, factor: float, aliases: Mapping[Frame, Frame] | None) -> Timings:
    scaled = Timings(unit=run.unit, per=run.per, tick=run.tick * factor)
    scaled.add(run, factor, aliases)
    return scaled
