"""What runs that count calls add to sampled ones: the numbers of calls, and which code is start-up."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isclose

from pawlbot.bench.pairs import RunPair
from pawlbot.bench.profiling.runs import CountedRun
from pawlbot.profiles.edits import is_library
from pawlbot.profiles.model import Frame, Profile, ProfiledPair

_SAME_COUNT = 0.001


def runs_for_a_fixed_time(pair: ProfiledPair) -> bool:
    """Whether the sides did different amounts of work."""
    return len({timings.count for profile in pair for timings in profile.sources.values()}) > 1


def with_counts(pairs: Sequence[ProfiledPair], counted: Sequence[RunPair[CountedRun]]) -> Sequence[ProfiledPair]:
    if not counted:
        return pairs
    base, head = _steady_rates(counted)
    loop = set().union(*map(_in_the_loop, counted))
    return [ProfiledPair(_counted(pair.base, base, loop), _counted(pair.head, head, loop)) for pair in pairs]


def _in_the_loop(pair: RunPair[CountedRun]) -> set[Frame]:
    """The project's functions whose calls follow the amount of work, where that differs between the sides.

    The rest is start-up, which would seem to grow when divided by the slower side's smaller work.
    """
    if pair.base.work == pair.head.work:
        return set()
    base, head = (_rates(run._replace(work=1)) for run in pair)
    return {frame for frame in base.keys() | head.keys() if base[frame] != head[frame] and not is_library(frame)}


def _counted(profile: Profile, rates: Mapping[Frame, float], loop: set[Frame]) -> Profile:
    timings = profile.sources["python"]
    looping = {stack: time for stack, time in timings.own.items() if not loop.isdisjoint(stack)}
    calls = {frame: rate * timings.count for frame, rate in rates.items()}
    counted = replace(timings, own=defaultdict(float, looping or timings.own), calls=defaultdict(float, calls))
    return Profile({"python": counted}, profile.notes)


def _steady_rates(pairs: Sequence[RunPair[CountedRun]]) -> RunPair[dict[Frame, float]]:
    """Those that came out the same each time, on both sides. A count that depends on timing proves nothing."""
    first, *others = (RunPair(_rates(pair.base), _rates(pair.head)) for pair in pairs)
    unsteady = {
        frame
        for other in others
        for one, another in zip(first, other, strict=True)
        for frame in one.keys() | another.keys()
        if not isclose(one[frame], another[frame], rel_tol=_SAME_COUNT)
    }
    return RunPair(*({frame: rate for frame, rate in side.items() if frame not in unsteady} for side in first))


def _rates(run: CountedRun) -> defaultdict[Frame, float]:
    """Calls for one unit of work, or for the run."""
    rates: defaultdict[Frame, float] = defaultdict(float)
    for function, count in run.calls.items():
        rates[Frame("function", function.name, function.path)] += count / run.work
    return rates
