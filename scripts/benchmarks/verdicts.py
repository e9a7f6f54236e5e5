"""Simulate the cases that mislead a simple rule: noisy guards, reused servers, rare slow runs and the margin's edge.

python -m scripts.benchmarks.verdicts [--trials N]
"""

import argparse
import random
from collections import Counter
from math import exp
from statistics import fmean

from pawlbot.bench.judging import Findings, verdict_of
from pawlbot.bench.pairs import RunPair
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import RUNS_ON_A_REUSED_SERVER
from pawlbot.config.loading import parse_config
from pawlbot.estimates import Spread


def outcome(settings, draw, noise=None):
    """The verdict on one number, which is a guard if `settings` say so. `draw` gives a pair from the seeds so far."""
    benchmark = parse_config(f'[bench.b]\ncommand = "b"\n{settings}'.encode()).bench["b"]

    def once(rng):
        findings, seeds = Findings(benchmark, noise={"x": noise} if noise else {}), []
        while not seeds or not (findings.is_settled() or len(seeds) == benchmark.budget.pairs):
            seed = findings.seed_to_repeat(seeds)
            seeds.append(rng.randrange(2**31) if seed is None else seed)
            readings = ({"x": Reading(value, "", "lower", not settings)} for value in draw(rng, seeds))
            findings.pairs.append(RunPair(*readings))
        metrics = findings.metrics()
        return (metrics[0].verdict if metrics else verdict_of([], findings.guards())), len(seeds)

    return once


def normal(noise, factor=1):
    return lambda rng, _: (100 * exp(rng.gauss(0, noise)), 100 * factor * exp(rng.gauss(0, noise)))


def boots(rng, _):
    runs = range(RUNS_ON_A_REUSED_SERVER)
    return [exp(rng.gauss(0, 0.03)) * fmean(rng.gauss(1, 0.003) for _ in runs) for _ in range(2)]


def slow_seeds(rng, seeds):
    """In both of these the first run is a slow one, so that one is seen."""
    return normal(0.005, 10 if seeds[-1] % 7 == seeds[0] % 7 else 1)(rng, seeds)


def slow_runs(rng, seeds):
    return normal(0.005, 10 if len(seeds) == 1 or not rng.randrange(7) else 1)(rng, seeds)


TOLERANCE, LIMIT = 'guards.x.tolerance = "5%"', "guards.x.max = 100"
CASES = {
    "Guard, 8% noise, 5% tolerance: identical code": outcome(TOLERANCE, normal(0.08)),
    "The same guard, 5% worse": outcome(TOLERANCE, normal(0.08, 1.05)),
    "The same guard, 20% worse": outcome(TOLERANCE, normal(0.08, 1.2)),
    "Guard, 2% noise, 5% tolerance: identical code": outcome(TOLERANCE, normal(0.02)),
    "`max`, 8% noise: 10% under it": outcome(LIMIT, normal(0.08, 0.9)),
    "`max`, 8% noise: 10% over it": outcome(LIMIT, normal(0.08, 1.1)),
    "Reused server, 3% between boots: identical code": outcome("", boots),
    "Ten times slower on one seed in seven": outcome("", slow_seeds),
    "Ten times slower in one run in seven, at random": outcome("", slow_runs),
    "Right on the margin, 1% noise": outcome("", normal(0.01, 1.03)),
    "The same, with that noise remembered": outcome("", normal(0.01, 1.03), Spread(2 * 0.01**2, 30)),
}


def shares(case, trials):
    """The share of each verdict, and the mean pairs."""
    outcomes = [case(random.Random(trial)) for trial in range(trials)]
    counts = Counter(verdict for verdict, _ in outcomes)
    return Counter({verdict: count / trials for verdict, count in counts.items()}), fmean(n for _, n in outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    print("| Case | `same`, or held | Inconclusive | A change, or broken | Mean pairs |\n|---|--:|--:|--:|--:|")
    for name, case in CASES.items():
        found, pairs = shares(case, trials)
        cells = found["same"] + found["pass"], found["inconclusive"], found["better"] + found["worse"] + found["fail"]
        print(f"| {name} | {' | '.join(f'{cell:.1%}' for cell in cells)} | {pairs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
