"""Seeded explore rounds through the real round code, with default settings. Only the benchmark's runs are simulated.

python scripts/benchmarks/explore.py [--rounds N]
"""

import argparse
import random
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from math import prod
from statistics import fmean

from pawlbot.config.explore import Round, RoundLimits, Variant
from pawlbot.explore.budget import Budget, Meter
from pawlbot.explore.launch import Launches
from pawlbot.explore.ledger.file import Ledger
from pawlbot.explore.ledger.journal import Journal
from pawlbot.explore.round import run_round
from pawlbot.explore.sampling import BudgetedSampler, MeasuredRun
from pawlbot.explore.search.session import RoundSession
from pawlbot.explore.sides import ExploredSide, explore_both, verdict_of
from pawlbot.explore.variants import declared_variants
from pawlbot.results.explore import Provenance

MARGIN = 0.03
FLAGS = [f"--v{number}" for number in range(8)]
# Name, the worth of each variant that has any, one run's noise, and the budget in runs.
GRIDS = [
    ("Eight useless variants", [], 0.01, None),
    ("Eight useless variants, 3% noise", [], 0.03, None),
    ("Two worth 5% among eight", [0.05, 0.05], 0.01, None),
    ("Two worth 5% among eight, 3% noise", [0.05, 0.05], 0.03, None),
    ("One worth 10% among eight, 24 runs", [0.10], 0.01, 24),
    ("Eight useless variants, 24 runs", [], 0.01, 24),
    ("Three worth 2% among eight", [0.02, 0.02, 0.02], 0.01, None),
]
# The same for a `grid` of eight flags, where a gain can need several of them.
TOGETHER = [
    ("Useless", [], 0.01, None),
    ("Useless, 3% noise", [], 0.03, None),
    ("Two worth 5% each", [0.05, 0.05], 0.01, None),
    ("Two worth 5% each, 3% noise", [0.05, 0.05], 0.03, None),
    ("Two worth 100% only together", [(1.0, 2)], 0.01, None),
    ("Two worth 100% only together, 3% noise", [(1.0, 2)], 0.03, None),
    ("Two worth 100% only together, 120 runs", [(1.0, 2)], 0.01, 120),
    ("Two worth 10% only together", [(0.1, 2)], 0.01, None),
]
# Name, whether one of two winners loses its gain, one run's noise, and the budget in runs.
CHANGES = [
    ("Harmless", False, 0.01, None),
    ("Harmless, 3% noise", False, 0.03, None),
    ("Harmless, 120 runs", False, 0.01, 120),
    ("One winner loses its gain", True, 0.01, None),
    ("One winner loses its gain, 120 runs", True, 0.01, 120),
]


@dataclass
class SimulatedRig:
    worth: dict  # a flag, or several that are all needed, to the gain
    noise: float
    rng: random.Random
    objective = "speed"
    better = "higher"
    warmup = 1

    def true_speed(self, launch):
        return prod(1 + gain for flags, gain in self.worth.items() if set(flags.split()) <= set(launch.args))

    def prepare(self, seconds):
        pass

    def run(self, launch, *_, **__):
        return MeasuredRun({"speed": self.true_speed(launch) * self.rng.gauss(1, self.noise)})

    def guards(self, base, head, kind, rule):
        return []


def side_of(config, rig, sampler, *, side="head", ledger=None, holdout=None):
    launches = Launches(config, {})
    provenance = Provenance(
        commit="", code=side, device="simulated", driver="", benchmark="", holdout="", threshold=MARGIN, pawl=""
    )
    journal = Journal(ledger or Ledger([]), "simulated", side, provenance)
    session = RoundSession(config, MARGIN, launches, rig, holdout, sampler, journal)
    return ExploredSide(session, declared_variants(config, launches), None)


def play(config, rig, sampler, ask=None, **options):
    return run_round(*side_of(config, rig, sampler, **options)._replace(ask=ask))


def grid_of(budget):
    variants = [Variant(name=flag, args=(flag,)) for flag in FLAGS]
    return Round(bench="simulated", variants=variants, budget=RoundLimits(runs=budget))


def simulate_change(loses_one, noise, budget, rounds):
    """The verdicts of `--base`, and its mean runs. Two variants are worth 5% at the base."""
    config, verdicts, runs = grid_of(budget), Counter(), []
    for seed in range(rounds):
        rng, meter = random.Random(seed), Meter(config.budget)
        sampler, winners = (
            BudgetedSampler(Budget.of(meter), rng),
            [variant.name for variant in rng.sample(config.variants, 2)],
        )
        sides = (
            side_of(config, SimulatedRig(dict.fromkeys(names, 0.05), noise, rng), sampler, side=side)
            for side, names in (("base", winners), ("head", winners[loses_one:]))
        )
        verdicts[verdict_of(*explore_both(*sides, "leaders", MARGIN, is_new=False))] += 1
        runs.append(meter.runs)
    return verdicts, fmean(runs)


def placed(gains, rng):
    """Each gain, or (gain, flags that it needs), on flags chosen at random."""
    needs = [each if isinstance(each, tuple) else (each, 1) for each in gains]
    flags = iter(rng.sample(FLAGS, sum(count for _, count in needs)))
    return {" ".join(islice(flags, count)): gain for gain, count in needs}


def simulate(gains, noise, budget, rounds, **as_grid):
    """Shares of rounds, and the mean runs. With `max_combinations`, the flags are a `grid`."""
    config = grid_of(budget)
    if as_grid:
        config = replace(config, variants=[], grid={flag: [True] for flag in FLAGS}, **as_grid)
    found, useless, covered, runs = [], [], [], []
    for seed in range(rounds):
        rng = random.Random(f"{gains} {noise} {budget} {seed}")
        worth = placed(gains, rng)
        real = set(" ".join(worth).split())
        rig = SimulatedRig(worth, noise, rng)
        meter = Meter(config.budget)
        result = play(config, rig, BudgetedSampler(Budget.of(meter), random.Random(seed)))
        found.append(real <= set(result.launch.args))
        useless.append(bool(set(result.launch.args) - real))
        runs.append(meter.runs)
        if result.gain:
            low, high = result.gain.interval
            covered.append(low <= rig.true_speed(result.launch) - 1 <= high)
    return {
        "found": fmean(found) if gains else None,
        "useless": fmean(useless),
        "covered": fmean(covered) if gains and covered else None,
        "runs": fmean(runs),
        "most runs": max(runs),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=2000)
    rounds = parser.parse_args().rounds
    print("| Grid | All real ones found | A useless one kept | Interval covers the true gain | Mean runs |")
    print("|---|--:|--:|--:|--:|")
    for name, gains, noise, budget in GRIDS:
        figures = simulate(gains, noise, budget, rounds)
        shares = [figures[key] for key in ("found", "useless", "covered")]
        cells = ["" if share is None else f"{share:.1%}" for share in shares]
        print(f"| {name} | {' | '.join(cells)} | {figures['runs']:.1f} |", flush=True)
    print("\n| Eight flags | All real ones found | A useless one kept | Mean runs |\n|---|--:|--:|--:|")
    for name, *grid in TOGETHER:
        both = [simulate(*grid, rounds // 4, max_combinations=most) for most in (0, None)]
        cells = [
            " / ".join(format(figures[key], style) for figures in both if figures[key] is not None)
            for key, style in (("found", ".1%"), ("useless", ".1%"), ("runs", ".0f"))
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("\n| Change | Passes | Inconclusive | Fails | Mean runs |\n|---|--:|--:|--:|--:|")
    for name, *change in CHANGES:
        verdicts, runs = simulate_change(*change, rounds // 4)
        cells = [f"{verdicts[each] / verdicts.total():.1%}" for each in ("pass", "inconclusive", "fail")]
        print(f"| {name} | {' | '.join(cells)} | {runs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
