"""How often a profile names a planted cause, and what reading traces costs.

    python -m scripts.benchmarks.profiles planted TRACE... [--trials N] [--pairs N] [--noise TIMES] [--seed N]
    python -m scripts.benchmarks.profiles noise TRACE...
    python -m scripts.benchmarks.profiles speed BASE_FOLDER HEAD_FOLDER [--hta PYTHON]
    python -m scripts.benchmarks.profiles memory TRACE [--megabytes N]

Each TRACE is one of PyTorch's, gzipped. `docs/accuracy.md` names the public ones. PYTHON has HolisticTraceAnalysis.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from array import array
from collections import Counter
from copy import copy
from pathlib import Path
from statistics import median

import numpy as np

from pawlbot.profiles.comparison import compare
from pawlbot.profiles.events import Lane
from pawlbot.profiles.formats import kineto
from pawlbot.profiles.formats.json_arrays import JsonArrays
from pawlbot.profiles.host import Host
from pawlbot.profiles.merging import profile_of
from pawlbot.profiles.model import IDLE, ProfiledPair

# Standard deviations of a logarithm. All but the launches' have heavy tails.
MACHINE, KERNEL, LAUNCH, HOST, COLLECTIVE = 0.02, 0.02, 0.05, 0.10, 0.15
NOISE_OF_KIND = {"communication": COLLECTIVE, "synchronisation": HOST}
SLOW_RUNS = 1 / 8  # in which everything takes 10 to 30% longer
FAULTS = ("slower kernel", "slower kernel", "replaced kernel", "host stall")
HTA = """
import sys
from hta.trace_diff import DeviceType, TraceDiff
TraceDiff.compare_traces(sys.argv[1], sys.argv[2], device_type=DeviceType.GPU)
"""
MEASURER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Recording:
    """A real trace, which is played again with each stretch of its GPU's timeline at another speed."""

    def __init__(self, file):
        with gzip.open(file, "rt") as stream:
            arrays = JsonArrays(stream, list[kineto.KinetoEvent])
            arrays.seek([kineto.KEY])
            self.trace = kineto.read_events(arrays.items())
        self.frames = list(self.trace.labels)
        self.gpu = max(self.trace.devices.values(), key=lambda lane: len(lane.start)).columns()
        lanes = [lane.columns() for lane in (*self.trace.threads.values(), *self.trace.devices.values())]
        ends = [min(lane.start.min() for lane in lanes), max(lane.end.max() for lane in lanes)]
        host = Host(self.trace)
        self.steps, waits = host.steps, host.waits()
        self.edges = np.unique(np.concatenate((self.gpu.start, self.gpu.end, waits.start, waits.end, ends)))
        # What sets the pace of each stretch: a kernel if one runs, else a copy or a collective, else a call
        # that synchronises, else -1 for the host.
        self.pace = np.full(len(self.edges) - 1, -1)
        start, end, labels, _ = map(np.concatenate, zip(waits, self.gpu, strict=True))
        spans = zip(self.edges.searchsorted(start), self.edges.searchsorted(end), labels, strict=True)
        for first, last, label in sorted(spans, key=lambda span: self.frames[span[2]].kind == "kernel"):
            self.pace[first:last] = label
        self.times = profile_of(self.trace).sources["gpu"].by_frame()

    def run(self, rng, noise, slower=None, factor=1, rename=False):
        sizes = np.array([NOISE_OF_KIND.get(frame.kind, KERNEL) for frame in self.frames] + [HOST])
        by_name = np.exp(noise * sizes * heavy_tailed(rng, len(sizes)))
        if slower:
            by_name[self.trace.labels.get(slower, -1)] *= factor
        machine = np.exp(noise * MACHINE * heavy_tailed(rng)) * (
            rng.uniform(1.1, 1.3) if rng.random() < SLOW_RUNS else 1
        )
        stretch = machine * by_name[self.pace] * rng.lognormal(0, noise * LAUNCH, len(self.pace))
        warped = np.append(0, np.cumsum(np.diff(self.edges) * stretch))
        trace = copy(self.trace)
        trace.threads, trace.devices = (
            {key: self._warp(lane, warped) for key, lane in lanes.items()} for lanes in (trace.threads, trace.devices)
        )
        if rename:
            trace.labels = {f._replace(name="rewritten") if f == slower else f: n for f, n in trace.labels.items()}
        return profile_of(trace)

    def _warp(self, lane, warped):
        new = Lane()
        new.start, new.end = (
            array("d", np.interp(each, self.edges, warped).tobytes()) for each in (lane.start, lane.end)
        )
        new.label, new.correlation = lane.label, lane.correlation
        return new

    def fault(self, rng):
        """A kind of fault, its frame, and the factor on that frame which adds 5 to 10% to the whole."""
        whole, kind = sum(self.times.values()), rng.choice(FAULTS)
        kernels = [frame for frame, time in self.times.items() if frame.kind == "kernel" and time > whole / 200]
        frame = IDLE if kind == "host stall" else kernels[rng.integers(len(kernels))]
        return kind, frame, 1 + rng.uniform(0.05, 0.10) * whole / self.times[frame]


def heavy_tailed(rng, size=None):
    """Student's t with four degrees of freedom, scaled to a standard deviation of 1."""
    return rng.standard_t(4, size) / np.sqrt(2)


def blames_anything(diff):
    return any(row.blamed for table in (diff, *diff.others) for row in table.rows)


def planted(options):
    rng, recordings = np.random.default_rng(options.seed), list(map(Recording, options.traces))
    tally = Counter()
    for trial in range(options.trials):
        recording = recordings[trial % len(recordings)]
        kind, frame, factor = recording.fault(rng)
        replaced = kind == "replaced kernel"
        base, same = ([recording.run(rng, options.noise) for _ in range(options.pairs)] for _ in range(2))
        head = [recording.run(rng, options.noise, frame, factor, replaced) for _ in range(options.pairs)]
        rows = compare(list(map(ProfiledPair, base, head))).rows
        name = "rewritten" if replaced else frame.name
        blamed = [row.name for row in rows if row.blamed]
        tally["ranks first"] += rows[0].name == name
        tally[f"{kind}: trials"] += 1
        tally[f"{kind}: ranks first"] += rows[0].name == name
        tally["is the first blamed"] += blamed[:1] == [name]
        tally["another is blamed too, or instead"] += bool(set(blamed) - {name})
        tally["replaced kernel: shown beside the old"] += any(row.formerly == (frame.name,) for row in rows)
        identical = compare(list(map(ProfiledPair, base, same)))
        tally["blame on identical code"] += blames_anything(identical)
        if rows[0].name != name:
            print(f"missed: {kind} in {options.traces[trial % len(recordings)].name}; first is {rows[0].name[:50]}")
    print(f"{options.trials} trials of {options.pairs} pairs, at {options.noise} times the noise")
    for outcome, count in sorted(tally.items()):
        print(f"{count:5}  {outcome}")


def noise(options):
    """How much a kernel's time differs from step to step in real traces, to hold the simulated noise against."""
    for file in options.traces:
        recording, spreads = Recording(file), {"kernel": [], "communication": []}
        gpu, steps, whole = recording.gpu, recording.steps.number, sum(recording.times.values())
        for label, frame in enumerate(recording.frames):
            lengths = (gpu.end - gpu.start)[gpu.label == label][gpu.start[gpu.label == label].argsort()]
            if frame.kind in spreads and recording.times.get(frame, 0) > whole / 200 and len(lengths) % steps == 0:
                spreads[frame.kind].append(np.log(lengths.reshape(steps, -1).sum(axis=1)).std(ddof=1))
        print(file.name, f"{steps} steps", *(f"{kind} {median(each):.1%}" for kind, each in spreads.items() if each))


def measured(*command):
    """Wall seconds, CPU seconds and peak megabytes. A small process starts it, since a fork inherits the peak."""
    began = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-S", "-c", MEASURER, *map(os.fspath, command)])
    return time.perf_counter() - began, *map(float, output.split())


def show(title, *command, runs=1):
    wall, cpu, peak = map(median, zip(*(measured(*command) for _ in range(runs)), strict=True))
    print(f"{title}: {wall:.2f} s, {cpu:.2f} s of CPU, {peak:.0f} MB")


def speed(options):
    show("Pawl", sys.executable, "-m", "pawlbot", "profile", "diff", options.base, options.head, runs=3)
    if options.hta:
        show("Holistic Trace Analysis", options.hta, "-c", HTA, options.base, options.head, runs=3)


def memory(options):
    """Repeats a real trace's events, later each time, until the file is large enough."""
    events = [event for event in json.load(gzip.open(options.trace))["traceEvents"] if event["ph"] != "M"]  # noqa: SIM115
    period = max(event["ts"] + event.get("dur", 0) for event in events) - min(event["ts"] for event in events)
    launches = [event["args"] for event in events if "correlation" in event.get("args", ())]
    numbers = max(launch["correlation"] for launch in launches)
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        file.write('{"traceEvents": [{}')
        while file.tell() < options.megabytes * 10**6:
            file.write("," + json.dumps(events)[1:-1])
            for event in events:
                event["ts"] += period
            for launch in launches:
                launch["correlation"] += numbers
        file.write("]}")
        file.flush()
        show(
            f"{file.tell() / 1e6:,.0f} MB a side",
            sys.executable,
            "-m",
            "pawlbot",
            "profile",
            "diff",
            file.name,
            file.name,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {each: commands.add_parser(each.__name__) for each in (planted, noise, speed, memory)}
    for command, own in parsers.items():
        own.set_defaults(command=command)
    for command in (planted, noise):
        parsers[command].add_argument("traces", nargs="+", type=Path)
    for option, default in {"--trials": 200, "--pairs": 6, "--noise": 1.0, "--seed": 1}.items():
        parsers[planted].add_argument(option, type=type(default), default=default)
    for argument in ("base", "head", "--hta"):
        parsers[speed].add_argument(argument)
    parsers[memory].add_argument("trace")
    parsers[memory].add_argument("--megabytes", type=int, default=1074)
    options = parser.parse_args()
    options.command(options)


if __name__ == "__main__":
    main()
