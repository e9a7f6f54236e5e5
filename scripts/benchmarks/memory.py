"""Replay one comparison after another on a machine, each with the noise that those before it left.

    python -m scripts.benchmarks.memory [FOLDER] [--trials N]

FOLDER is as for `decision.py`. Without it, noise of several shapes is generated.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from pawlbot.bench.memory import KEPT_COMPARISONS, recent_noise
from pawlbot.estimates import spread_of
from scripts.benchmarks.decision import SLOWDOWNS, SYNTHETIC, WINDOW, compare, independent, machines_in, series_in

LEARNING = 3  # comparisons on each machine that teach, and are not counted
# Tripling does most harm where it takes the noise from under the margin to over it.
SHAPES = {f"normal {size:.1%}": independent(lambda rng, s=size: rng.gauss(0, s)) for size in (0.005, 0.008, 0.015)}


def along(machines, rng):
    """Histories of recorded noise. Each is a function from the runs used so far to the next window, or to None."""
    while True:
        [times] = rng.choices(machines, weights=map(len, machines))
        rest = times[rng.randrange(len(times) - WINDOW + 1) :]
        yield lambda used, rest=rest: rest[used : used + WINDOW] if used + WINDOW <= len(rest) else None


def generated(shape, rng):
    while True:
        yield lambda _: shape(rng)


def replay(histories, trials, rng):
    """The verdicts and runs for each slowdown, and the verdicts had the noise tripled just before."""
    usual, tripled = defaultdict(list), defaultdict(list)
    while len(usual[0]) < trials:
        window, used, spreads = next(histories), 0, []
        while len(spreads) < KEPT_COMPARISONS and (times := window(used)):
            slowdown, noise = rng.choice(SLOWDOWNS), recent_noise(spreads)
            decision, base, head = compare(times, 1 + slowdown, rng, noise)
            if len(spreads) >= LEARNING:
                usual[slowdown].append((decision.verdict, 2 * len(base)))
                if slowdown < SLOWDOWNS[-1]:
                    tripled[slowdown].append(compare([time**3 for time in times], 1 + slowdown, rng, noise)[0].verdict)
            used += 2 * len(base)
            spreads.insert(0, spread_of(base, head))
    return summary(usual, tripled)


def summary(usual, tripled):
    return {
        "alarms": fmean(verdict in ("better", "worse") for verdict, _ in usual[0]),
        "caught": [fmean(verdict == "worse" for verdict, _ in usual[size]) for size in SLOWDOWNS[1:]],
        "runs": [fmean(runs for _, runs in usual[size]) for size in SLOWDOWNS],
        "tripled alarms": fmean(verdict in ("better", "worse") for verdict in tripled[0]),
        "tripled misses": fmean(verdict in ("better", "same") for verdict in tripled[SLOWDOWNS[1]]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--trials", type=int, default=2000)
    options, rng = parser.parse_args(), random.Random(0)
    if options.folder:
        sources = {name: along(machines_in(path), rng) for name, path in series_in(options.folder).items()}
    else:
        sources = {name: generated(shape, rng) for name, shape in (SHAPES | SYNTHETIC).items()}
    print("| Series | Alarms / 5% caught / 10% caught | Mean runs | Tripled: alarms | Tripled: 5% passed |")
    print("|---|---|---|--:|--:|")
    for name, histories in sources.items():
        found = replay(histories, options.trials, rng)
        shares = " / ".join(f"{share:.1%}" for share in (found["alarms"], *found["caught"]))
        runs = " / ".join(f"{mean:.1f}" for mean in found["runs"])
        print(
            f"| {name} | {shares} | {runs} | {found['tripled alarms']:.1%} | {found['tripled misses']:.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
