"""One run's processes, GPUs and ranks as one profile."""

from collections import defaultdict
from collections.abc import Sequence

from pawlbot.errors import PawlError
from pawlbot.profiles.device import Gpus
from pawlbot.profiles.events import Trace
from pawlbot.profiles.host import Host
from pawlbot.profiles.model import WAITING, Frame, Profile, Timings
from pawlbot.results.profile import Source


def profile_of(trace: Trace) -> Profile:
    profile = Profile(notes=trace.notes)
    if not trace.labels:
        return profile
    host = Host(trace)
    gpus = Gpus(host)
    if busy := [timings for lane in trace.devices.values() if (timings := gpus.timings(lane.columns())).own]:
        profile.sources["gpu"] = _slowest_of(busy)
    if any((operators := host.timings()).own.values()):
        profile.sources["operators"] = operators
    return profile


def merged(parts: Sequence[Profile]) -> Profile:
    by_source: defaultdict[Source, list[Timings]] = defaultdict(list)
    for part in parts:
        for source, timings in part.sources.items():
            by_source[source].append(timings)
    sources = {
        source: _summed(timings) if source in ("python", "stacks") else _slowest_of(timings)
        for source, timings in by_source.items()
    }
    return Profile(sources, list(dict.fromkeys(note for part in parts for note in part.notes)))


def _summed(processes: Sequence[Timings]) -> Timings:
    if len({timings.unit for timings in processes}) > 1:
        raise PawlError("Some folded stacks of one run count samples, and others microseconds.")
    total = Timings(unit=processes[0].unit, tick=max(timings.tick for timings in processes))
    for timings in processes:
        total.add(timings)
    return total


def _slowest_of(ranks: Sequence[Timings]) -> Timings:
    """Work counts where it takes longest, and waiting on the rank that the others wait for.

    A mean would blame communication for one rank's slow kernel, since the others spend that time in a collective.
    """
    if len(ranks) == 1:
        return ranks[0]
    pace = max(ranks, key=lambda rank: (rank.per == "step", rank.count))
    scales = [pace.count / rank.count if rank.per == pace.per else 1 for rank in ranks]
    times = [
        {f: time * scale for f, time in rank.by_frame().items()} for rank, scale in zip(ranks, scales, strict=True)
    ]
    chosen = _deciding_ranks(times)
    slowest = Timings(per=pace.per, count=pace.count)
    for index, (rank, scale) in enumerate(zip(ranks, scales, strict=True)):
        slowest.own.update({stack: time * scale for stack, time in rank.own.items() if chosen[stack[-1]] == index})
        slowest.calls.update({f: calls * scale for f, calls in rank.calls.items() if chosen.get(f) == index})
    return slowest


def _deciding_ranks(times: Sequence[dict[Frame, float]]) -> dict[Frame, int]:
    ranks = range(len(times))
    awaited = min(ranks, key=lambda rank: _slack(times[rank]))
    return {
        frame: awaited if frame.kind in WAITING else max(ranks, key=lambda rank: times[rank].get(frame, -1))
        for frame in set().union(*times)
    }


def _slack(times: dict[Frame, float]) -> tuple[bool, float, float]:
    """Least for the rank that communicates but waits least in it, or else for the busiest."""
    collective = [time for frame, time in times.items() if frame.kind == "communication"]
    return not collective, sum(collective), -sum(time for frame, time in times.items() if frame.kind not in WAITING)
