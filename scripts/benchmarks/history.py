"""Replay timing series through `pawl history record`'s checks, beside Otava and asv where those are installed.

    python scripts/benchmarks/history.py FOLDER [--trials N] [--seed TEXT] [--story NAME]... [--no-peers]

FOLDER is as for `decision.py`. Each run takes the next time of one machine. Pawl checks every tenth commit, with the
default budget and margin, and the peers get one run of every commit. No warm-ups are counted.
"""

import argparse
import random
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import bisecting
from decision import machines_in, series_in

from pawlbot.bench.judging import Findings
from pawlbot.bench.memory import NoiseMemory
from pawlbot.bench.pairs import RunPair, balanced_orders
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import Benchmark
from pawlbot.definitions.benchmarks import BenchmarkDefinition
from pawlbot.history.causes import MOST_RUNS
from pawlbot.history.check import check, confirming_budget
from pawlbot.history.logbook import Logbook
from pawlbot.results.bench import BenchmarkResult
from pawlbot.results.history import HistoryState, Lesson, Mark, SeriesKey

EVERY = 10
WINDOW = 100  # the commits of one trial
UNCHANGED_COMMITS = 5000
STEP, STEP_AT = 0.05, 71
CREEP, CREEP_FROM = 0.001, 41  # which comes to 6% at the last commit
BUILD_RUNS = 10
BISECTED_ONE_IN = 10  # a long search takes seconds to replay
BENCHMARK = Benchmark(command="true")
KEY = SeriesKey("replay", "recorded")


def unchanged(_):
    return 1


def step(commit):
    return 1 + STEP * (commit >= STEP_AT)


def creep(commit):
    return 1 + CREEP * max(commit - CREEP_FROM + 1, 0)


class Branch:
    """One machine's times, and a story that gives each commit's true time."""

    def __init__(self, machines, story, rng):
        [times] = rng.choices(machines, weights=map(len, machines))
        start = rng.randrange(len(times))
        self._times = cycle(times[start:] + times[:start])
        self._orders = balanced_orders(rng)
        self.story, self.runs = story, 0
        self.logbook = Logbook(HistoryState(), lambda record: None)
        self.logbook.add(replace(self.logbook.draft(KEY, "started", "0"), mark=Mark(commit="0"), outcome="same"))

    def run(self, commit):
        self.runs += 1
        return next(self._times) * self.story(commit)

    def record(self, head):
        series, lessons = self.logbook.state.find(KEY), []

        def compare(mark, *, confirming):
            findings = Findings(
                replace(BENCHMARK, budget=confirming_budget(BENCHMARK.budget)) if confirming else BENCHMARK
            )
            if not confirming:
                findings.noise = NoiseMemory(None, BenchmarkDefinition("", BENCHMARK), series.lessons).noise()
            self._take_pairs(findings, mark, head)
            lessons.append(Lesson(machine="", noise=findings.spreads(0), pair_seconds=0, other_seconds=0))
            return BenchmarkResult(name="", verdict="pass", metrics=tuple(findings.metrics()))

        found = check(series, str(head), compare, 0)
        draft = replace(self.logbook.draft(KEY, "checked", str(head)), lesson=lessons[0])
        self.logbook.add(found.filling(draft))
        return found

    def _take_pairs(self, findings, mark, head):
        commits, ratios = {"base": int(mark.commit), "head": head}, {"base": mark.ratios.get("time", 1), "head": 1}
        while not findings.pairs or not (
            findings.is_settled() or len(findings.pairs) >= findings.benchmark.budget.pairs
        ):
            times = {side: self.run(commits[side]) * ratios[side] for side in next(self._orders)}
            findings.pairs.append(RunPair(*({"time": Reading(times[side], "s", "lower")} for side in RunPair._fields)))


def pawl(branch):
    """The commits at which it opened a regression."""
    alerts = []
    for head in range(EVERY, WINDOW + 1, EVERY):
        if branch.record(head).opened:
            alerts.append(head)
            if branch.story(head) > 1:
                break
    return alerts


def otava(branch):
    from otava.analysis import compute_change_points

    points, _ = compute_change_points([branch.run(commit) for commit in range(1, WINDOW + 1)])
    return [point.index + 1 for point in points if point.stats.mean_2 > point.stats.mean_1]


def asv(branch):
    from asv.step_detect import detect_regressions, detect_steps

    steps = detect_steps([branch.run(commit) for commit in range(1, WINDOW + 1)])
    return [after + 1 for _, after, *_ in detect_regressions(steps, threshold=0.05)[2] or ()]


def trials_of(method, machines, story, seed, count):
    """Each trial's alerts, and its branch."""
    branches = [Branch(machines, story, random.Random(f"{seed} {trial}")) for trial in range(count)]
    return [(method(branch), branch) for branch in branches]


def false_alerts(method, machines, seed, _):
    trials = trials_of(method, machines, unchanged, seed, UNCHANGED_COMMITS // WINDOW)
    runs = fmean(branch.runs for _, branch in trials) / WINDOW * EVERY
    return f"{sum(len(alerts) for alerts, _ in trials)} alerts in {UNCHANGED_COMMITS:,} commits; {runs:.0f} runs in ten"


def steps_found(method, machines, seed, count):
    """A peer's alert counts if it is within two commits of the step, since nothing bisects after it."""
    trials = trials_of(method, machines, step, seed, count)
    if method is not pawl:
        return f"{fmean(any(abs(at - STEP_AT) <= 2 for at in alerts) for alerts, _ in trials):.1%} in 30 commits"
    first = fmean(any(STEP_AT <= at < STEP_AT + EVERY for at in alerts) for alerts, _ in trials)
    ever = fmean(any(at >= STEP_AT for at in alerts) for alerts, _ in trials)
    return f"{ever:.1%} in three checks, {first:.1%} at the first"


def creep_found(method, machines, seed, count):
    trials = trials_of(method, machines, creep, seed, count)
    found = [(alerts[-1], branch) for alerts, branch in trials if alerts and alerts[-1] >= CREEP_FROM]
    words = f"{len(found)} of {count} by 6%"
    if method is not pawl or not found:
        return words
    return f"{words}, at {fmean(creep(at) - 1 for at, _ in found):.1%} on average"


def creep_named(method, machines, seed, count):
    """A peer can only name a commit, which for creep is always wrong."""
    if method is not pawl:
        return "never gradual"
    rng = random.Random(seed)
    trials = trials_of(method, machines, creep, seed, max(count // BISECTED_ONE_IN, 1))
    answers = Counter(bisected(machines, alerts[-1], rng) if alerts else "not found" for alerts, _ in trials)
    return ", ".join(f"{times} {answer}" for answer, times in answers.most_common())


def bisected(machines, head, rng):
    """What the search calls the creep, from the mark to the commit found slower, with all the nights that it gets."""
    slowdowns = {commit: creep(commit) / creep(commit - 1) - 1 for commit in range(1, head + 1)}
    with patch.object(bisecting, "DEFAULT_MOST_RUNS", MOST_RUNS):
        answer = bisecting.pawl(bisecting.Machine(machines, slowdowns, rng, head), rng, BUILD_RUNS)
    return "blamed a commit" if isinstance(answer, tuple) else answer or "unfinished"


STORIES = {"unchanged": false_alerts, "step": steps_found, "creep": creep_found, "gradual": creep_named}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=100, help="for each series, of the step and of the creep")
    parser.add_argument("--seed", default="report")
    parser.add_argument("--story", action="append", choices=STORIES)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    series = {name: machines_in(path) for name, path in series_in(options.folder).items()}
    peers = [] if options.no_peers else [peer for peer in (otava, asv) if find_spec(peer.__name__)]
    print("| Story | Method | Series | Result |\n|---|---|---|---|")
    for story in options.story or STORIES:
        for method in (pawl, *peers):
            for name, machines in series.items():
                result = STORIES[story](method, machines, f"{options.seed} {story} {name}", options.trials)
                print(f"| {story} | {method.__name__} | {name} | {result} |", flush=True)


if __name__ == "__main__":
    main()
