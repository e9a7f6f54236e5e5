"""Replay timing series through Pawl's decision rule, beside its peers' rules.

    python scripts/benchmarks/decision.py [FOLDER] [--trials N] [--synthetic] [--no-peers]

FOLDER holds `.txt` files of consecutive times, one a line, and `.csv` files of throughputs with the columns
`value`, `starttime` and `VM_id`. Without a folder, or with --synthetic, noise of several shapes is generated.
"""

import argparse
import csv
import random
import sys
from collections import defaultdict
from math import exp, sin
from pathlib import Path
from statistics import fmean, median

from pawlbot.bench.decision import DEFAULT_MOST_PAIRS, Rule, decide

WINDOW = max(2 * DEFAULT_MOST_PAIRS, 40)
SLOWDOWNS = (0, 0.05, 0.10)


def series_in(folder):
    """The files of recorded times, by name."""
    return {path.stem: path for path in sorted(folder.iterdir()) if path.suffix in (".csv", ".txt")}


def machines_in(path):
    """Each machine's consecutive times."""
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix == ".txt":
        return [[float(word) for word in text.split()]]
    by_machine = defaultdict(list)
    for row in sorted(csv.DictReader(text.splitlines()), key=lambda row: row["starttime"]):
        by_machine[row["VM_id"]].append(1 / float(row["value"]))
    return [times for times in by_machine.values() if len(times) >= WINDOW]


def recorded(path):
    """A source of windows: consecutive times from one machine, starting anywhere. None if no machine has enough."""
    machines = machines_in(path)

    def window(rng):
        [times] = rng.choices(machines, weights=map(len, machines))
        start = rng.randrange(len(times) - WINDOW + 1)
        return times[start : start + WINDOW]

    return window if machines else None


def independent(draw):
    return lambda rng: [exp(draw(rng)) for _ in range(WINDOW)]


def wandering(rng):
    level, times = 0, []
    for _ in range(WINDOW):
        level += rng.gauss(0, 0.02)
        times.append(exp(level + rng.gauss(0, 0.02)))
    return times


def bursts(rng):
    busy, times = False, []
    for _ in range(WINDOW):
        busy = rng.random() < (0.7 if busy else 0.06)
        times.append(exp(rng.gauss(0, 0.02) + busy * rng.uniform(0.1, 0.4)))
    return times


def cycling(rng):
    phase = rng.uniform(0, 7)
    return [exp(0.1 * sin(phase + run / 5) + rng.gauss(0, 0.01)) for run in range(WINDOW)]


def one_wild_run(rng):
    times = independent(lambda rng: rng.gauss(0, 0.007))(rng)
    times[rng.randrange(6)] *= 10
    return times


SYNTHETIC = {
    "normal 0.3%": independent(lambda rng: rng.gauss(0, 0.003)),
    "normal 1%": independent(lambda rng: rng.gauss(0, 0.01)),
    "heavy tails 0.5%": independent(lambda rng: rng.gauss(0, 0.005) / (rng.gammavariate(1.5, 2 / 3)) ** 0.5),
    "one wild run": one_wild_run,
    "steady drift": lambda rng: [exp(0.004 * run + rng.gauss(0, 0.005)) for run in range(WINDOW)],
    "second run 5% faster": lambda rng: [exp(rng.gauss(0, 0.005) - 0.05 * (run % 2)) for run in range(WINDOW)],
    "normal 4%": independent(lambda rng: rng.gauss(0, 0.04)),
    "normal 20%": independent(lambda rng: rng.gauss(0, 0.2)),
    "skewed 5%": independent(lambda rng: rng.expovariate(20)),
    "two speeds, 8% apart": independent(lambda rng: rng.gauss(0, 0.01) + 0.08 * (rng.random() < 0.5)),
    "random walk": wandering,
    "bursts": bursts,
    "slow cycle": cycling,
}


def compare(times, factor, rng, noise=None):
    """Pawl's decision on these times, with the head's multiplied by `factor`, and each side's values."""
    base, head, rule = [], [], Rule(margin=0.03)
    while True:
        pair = len(base)
        if pair % 2 == 0:
            flip = rng.randrange(2)
        head_first = (pair + flip) % 2
        base.append(times[2 * pair + head_first])
        head.append(times[2 * pair + 1 - head_first] * factor)
        decision = decide(base, head, "lower", rule, noise)
        if decision.stop:
            return decision, base, head


def pawl(times, factor, rng):
    """Each rule gives whether it reported a change, whether that was a slowdown, and the runs it took."""
    decision, base, _ = compare(times, factor, rng)
    return decision.verdict in ("better", "worse"), decision.verdict == "worse", 2 * len(base)


def _rank_test(times, factor):
    from scipy.stats import mannwhitneyu

    base, head = times[0:20:2], [time * factor for time in times[1:20:2]]
    return mannwhitneyu(base, head).pvalue, median(head) / median(base)


def asv(times, factor, _):
    chance, ratio = _rank_test(times, factor)
    changed = chance < 0.002 and max(ratio, 1 / ratio) > 1.1
    return changed, changed and ratio > 1, 20


def benchstat(times, factor, _):
    chance, ratio = _rank_test(times, factor)
    return chance < 0.05, chance < 0.05 and ratio > 1, 20


def pyperf(times, factor, _):
    from scipy.stats import ttest_ind

    test = ttest_ind([time * factor for time in times[20:40]], times[:20])
    return test.pvalue < 0.05, test.pvalue < 0.05 and test.statistic > 0, 40


def github_action_benchmark(times, factor, _):
    slower = times[1] * factor / times[0] > 2
    return slower, slower, 1


def replay(rule, window, trials):
    """The share of alarms on identical code and of each slowdown caught, and the mean runs for each."""
    shares, runs = [], []
    for slowdown in SLOWDOWNS:
        rng = random.Random(f"{slowdown}")
        outcomes = [rule(window(rng), 1 + slowdown, rng) for _ in range(trials)]
        shares.append(fmean(slower if slowdown else changed for changed, slower, _ in outcomes))
        runs.append(fmean(taken for _, _, taken in outcomes))
    return shares, runs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--synthetic", action="store_true")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    sources = {name: recorded(path) for name, path in series_in(options.folder).items()} if options.folder else {}
    if options.synthetic or not options.folder:
        sources |= SYNTHETIC
    rules = [pawl] if options.no_peers else [pawl, asv, benchstat, pyperf, github_action_benchmark]
    print("| Series | Rule | Alarms on identical code | 5% caught | 10% caught | Mean runs at 0 / 5 / 10% |")
    print("|---|---|--:|--:|--:|--:|")
    for name, window in sources.items():
        if not window:
            print(f"{name}: no machine has {WINDOW} runs", file=sys.stderr)
            continue
        for rule in rules:
            shares, runs = replay(rule, window, options.trials)
            cells = [*(f"{share:.1%}" for share in shares), " / ".join(f"{mean:.1f}" for mean in runs)]
            print(f"| {name} | {rule.__name__.replace('_', '-')} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
