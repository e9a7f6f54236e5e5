"""Check the decision rule's correction for repeated looks, with intervals that are computed apart from Pawl's.

    python scripts/benchmarks/error_rate.py [--pairs TOTAL] [--resumed]

This is the worst case: normal noise, no margin, and an alarm at any look at any metric counts.
"""

import argparse

import numpy as np
from scipy.special import stdtrit

from pawlbot.bench.decision import LEAST_PAIRS_FOR_A_CHANGE, Rule

BUDGETS = (4, 12, 30, 100, 300)
METRICS = (1, 10, 100)
RESUMED = 8
BATCH = 10_000


def estimates(base, head):
    """The two estimates for each row of pairs: centre, standard error and degrees of freedom."""
    pairs, differences = base.shape[1], head - base
    mean = differences.mean(axis=1)
    yield mean, differences.std(axis=1, ddof=1) / pairs**0.5, pairs - 1
    if pairs < 7:
        yield mean, np.sqrt((base.var(axis=1, ddof=1) + head.var(axis=1, ddof=1)) / pairs), 2 * pairs - 2
        return
    middle = np.sort(differences, axis=1)[:, pairs // 5 : -(pairs // 5)]
    kept, winsorized = middle.shape[1], np.clip(differences, middle[:, :1], middle[:, -1:])
    yield middle.mean(axis=1), np.sqrt(winsorized.var(axis=1) * pairs / kept / (kept - 1)), kept - 1


def alarm_shares(budget, length, rng):
    """For one batch of comparisons of one metric, at the level for each number of metrics."""
    base, head = rng.standard_normal((2, BATCH, length))
    alarmed = np.zeros((len(METRICS), BATCH), dtype=bool)
    for pairs in range(LEAST_PAIRS_FOR_A_CHANGE, length + 1):
        levels = np.array([[Rule(0, budget, metrics, pairs=pairs).level] for metrics in METRICS])
        (centre, reach), (other_centre, other_reach) = (
            (abs(centre), -stdtrit(freedom, levels / 2) * error)
            for centre, error, freedom in estimates(base[:, :pairs], head[:, :pairs])
        )
        alarmed |= np.where(reach <= other_reach, centre > reach, other_centre > other_reach)
    return alarmed.mean(axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", type=int, default=30_000_000, help="how many to simulate for each budget")
    parser.add_argument("--resumed", action="store_true", help=f"go on to {RESUMED} times each budget")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    print(f"| Budget in pairs | Comparisons | {' | '.join(f'Metrics: {metrics}' for metrics in METRICS)} |")
    print("|--:" * (2 + len(METRICS)) + "|")
    for budget in BUDGETS[:3] if options.resumed else BUDGETS:
        length = budget * (RESUMED if options.resumed else 1)
        batches = max(options.pairs // length // BATCH, 1)
        shares = np.mean([alarm_shares(budget, length, rng) for _ in range(batches)], axis=0)
        cells = [f"{1 - (1 - share) ** metrics:.1%}" for share, metrics in zip(shares, METRICS, strict=True)]
        print(f"| {budget} | {batches * BATCH:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
