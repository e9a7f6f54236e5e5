"""Replay timing series through `pawl bisect`'s search, beside the rules of `asv find` and Pinpoint.

    python scripts/benchmarks/bisecting.py FOLDER [--trials N] [--seed TEXT] [--story NAME]... [--drift SIZE]

FOLDER is as for `decision.py`. A trial plants a story in 64 commits, and each run of a commit takes the next time of
one machine. No method's warm-ups are counted.
"""

import argparse
import random
from collections import Counter
from functools import lru_cache
from itertools import accumulate, cycle, pairwise
from math import exp, log, log1p
from pathlib import Path
from statistics import fmean, median

from decision import machines_in, series_in

from pawlbot.bench.pairs import balanced_orders
from pawlbot.history.bisect.belief import PairDifference
from pawlbot.history.bisect.choice import Workshop
from pawlbot.history.bisect.options import DEFAULT_MOST_RUNS
from pawlbot.history.bisect.search import SearchTerms, next_move, to_discard

COMMITS = 64
MARGIN = 0.03


def steps(*sizes):
    """A story gives each commit's slowdown, and the right answer."""

    def story(rng):
        places = rng.sample(range(1, COMMITS + 1), len(sizes))
        return dict(zip(places, sizes, strict=True)), tuple(sorted(places)) or "no-difference"

    return story


def creep(_):
    return dict.fromkeys(range(1, COMMITS + 1), 0.001), "gradual"


def lumpy_creep(rng):
    return dict.fromkeys(rng.sample(range(1, COMMITS + 1), 12), 0.008), "gradual"


def reverted(rng):
    """A larger slowdown comes and goes."""
    real, *others = rng.sample(range(1, COMMITS + 1), 3)
    return {real: 0.1, min(others): 0.3, max(others): 1 / 1.3 - 1}, (real,)


STORIES = {
    "5%": steps(0.05),
    "10%": steps(0.1),
    "two": steps(0.1, 0.1),
    "creep": creep,
    "lumps": lumpy_creep,
    "reverted": reverted,
    "nothing": steps(),
}


class Machine:
    def __init__(self, machines, slowdowns, rng, commits=COMMITS):
        [times] = rng.choices(machines, weights=map(len, machines))
        start = rng.randrange(len(times))
        self._times = cycle(times[start:] + times[:start])
        self._levels = list(accumulate(log1p(slowdowns.get(commit, 0)) for commit in range(commits + 1)))
        self.last = commits
        self.ready, self.runs, self.builds = [], 0, 0

    def run(self, commit):
        """The logarithm of its time."""
        if commit not in self.ready:
            self.ready.append(commit)
            self.builds += 1
        self.runs += 1
        return log(next(self._times)) + self._levels[commit]

    def ten_runs(self, commit):
        return [self.run(commit) for _ in range(10)]


def drifting(machines, size):
    rng = random.Random(0)
    walks = ([*accumulate(rng.gauss(0, size) for _ in times)] for times in machines)
    return [
        [time * exp(level) for time, level in zip(*both, strict=True)] for both in zip(machines, walks, strict=True)
    ]


def pawl(machine, rng, build_runs):
    pairs, orders = [], balanced_orders(rng)
    while True:
        move = next_move(SearchTerms(machine.last, MARGIN), pairs, Workshop(machine.ready, (), build_runs / 2))
        if move.answer:
            return tuple(move.belief.points[gap + 1] for gap in move.answer.gaps) or move.answer.kind
        if machine.runs >= DEFAULT_MOST_RUNS:
            return None
        for commit in to_discard(move, machine.ready):
            machine.ready.remove(commit)
        sides = dict(zip(("base", "head"), move.probe, strict=True))
        times = {side: machine.run(sides[side]) for side in next(orders)}
        pairs.append(PairDifference(*move.probe, times["head"] - times["base"]))


def asv_find(machine, *_):
    """Ten runs of each commit, once. It keeps the half over which the median rises more."""
    low, high = 0, COMMITS
    results = {}
    while high - low > 1:
        middle = (low + high) // 2
        for commit in (low, middle, high):
            if commit not in results:
                results[commit] = median(machine.ten_runs(commit))
        first_half = results[middle] - results[low] >= results[high] - results[middle]
        low, high = (low, middle) if first_half else (middle, high)
    return (high,)


def pinpoint(machine, *_):
    """It halves wherever a rank test tells neighbours apart, and adds runs to both while the test is unsure."""
    results = {0: machine.ten_runs(0), COMMITS: machine.ten_runs(COMMITS)}
    while machine.runs < 2 * DEFAULT_MOST_RUNS:
        commits = sorted(results)
        chances = {ends: chance_of_alike(*(tuple(results[commit]) for commit in ends)) for ends in pairwise(commits)}
        different = [ends for ends, chance in chances.items() if chance <= 0.01]
        wanted = {(low + high) // 2 for low, high in different if high - low > 1} | set(in_doubt(chances, results))
        if not wanted:
            return tuple(high for _, high in different) or "no-difference"
        for commit in sorted(wanted):
            results.setdefault(commit, []).extend(machine.ten_runs(commit))
    return None


@lru_cache(maxsize=256)
def chance_of_alike(before, after):
    """Its runs are not paired, so a test alone would take the slightest drift for a change."""
    from scipy.stats import mannwhitneyu

    chance = mannwhitneyu(before, after).pvalue
    return chance if abs(median(after) - median(before)) > MARGIN / 2 else 1


def in_doubt(chances, results):
    """With no difference yet between the ends, they get every run that is allowed."""
    for ends, chance in chances.items():
        fewest = min(ends, key=lambda commit: len(results[commit]))
        if 0.01 < chance <= (0.2 if len(results) > 2 else 1) and len(results[fewest]) < 60:
            yield fewest


METHODS = {method.__name__: method for method in (pawl, asv_find, pinpoint)}


def grade(answer, truth):
    """To name an innocent commit is wrong, and so is to deny that a cause is there. To name only some is neither."""
    if answer == truth:
        return "right"
    partial = isinstance(answer, tuple) and isinstance(truth, tuple) and set(answer) < set(truth)
    return "open" if answer is None or partial else "wrong"


def replay(method, machines, story, seed, options):
    grades, runs, builds = Counter(), [], []
    for trial in range(options.trials):
        rng = random.Random(f"{seed} {trial}")
        slowdowns, truth = story(rng)
        machine = Machine(machines, slowdowns, rng)
        grades[grade(method(machine, rng, options.build_runs), truth)] += 1
        runs.append(machine.runs)
        builds.append(machine.builds)
    return grades["right"] / options.trials, grades["wrong"] / options.trials, fmean(runs), fmean(builds)


def show(story, series, method, figures):
    right, wrong, runs, builds = figures
    print(
        f"| {story} | {series} | {method.__name__} | {right:.1%} | {wrong:.1%} | {runs:.0f} | {builds:.1f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=100, help="for each story and series")
    parser.add_argument("--seed", default="report")
    parser.add_argument("--story", action="append", choices=STORIES)
    parser.add_argument("--build-runs", type=float, default=10, help="how many runs take as long as a build")
    parser.add_argument(
        "--drift", type=float, default=0, help="add a random walk with steps of this size, such as 0.02"
    )
    parser.add_argument("--method", action="append", choices=METHODS)
    options = parser.parse_args()
    series = {name: drifting(machines_in(path), options.drift) for name, path in series_in(options.folder).items()}
    print("| Story | Series | Method | Right | Wrong | Runs | Builds |\n|---|---|---|--:|--:|--:|--:|")
    for story in options.story or STORIES:
        for method in map(METHODS.get, options.method or METHODS):
            rows = []
            for name, machines in series.items():
                rows.append(replay(method, machines, STORIES[story], f"{options.seed} {story} {name}", options))
                show(story, name, method, rows[-1])
            show(story, "all", method, map(fmean, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
