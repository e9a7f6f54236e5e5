"""Play seeded histories of pull requests against the bot, in memory, and hold each check to an oracle.

    python scripts/benchmarks/histories.py [--count N] [--seed FIRST] [--show N]

A history that goes wrong is shrunk and printed. `--count 1 --seed N` repeats it.
"""

import argparse
import gc
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from timing.table import markdown_row

from tests.bot.model.contact import without_git
from tests.bot.model.histories import describe, history_of, problem_in


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first history")
    parser.add_argument("--show", type=int, default=3, help="how many to print of each kind of problem")
    options = parser.parse_args()
    tally, problems, moves = Counter(), Counter(), 0
    gc.set_threshold(100_000)  # histories make much short-lived garbage
    with without_git():
        for seed in range(options.seed, options.seed + options.count):
            history = history_of(seed)
            moves += len(history.moves)
            if problem := problem_in(history, tally):
                problems[problem.kind] += 1
                if problems[problem.kind] <= options.show:
                    print(describe(seed), end="\n\n", flush=True)
    rows = [
        ("Histories", options.count),
        ("Moves", moves),
        *((f"`{check}` had to be {owed}", count) for (check, owed), count in sorted(tally.items())),
        ("Problems", problems.total()),
        *((f"  {kind}", count) for kind, count in sorted(problems.items())),
        ("CPU seconds", round(time.process_time())),
    ]
    print(markdown_row("What", "Count"), "|---|--:|", *(markdown_row(*row) for row in rows), sep="\n")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
