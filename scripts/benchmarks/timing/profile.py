"""`pawl profile diff` on made-up folded stacks, six runs a side. `profiles.py` times real GPU traces."""

import random
import tempfile
from pathlib import Path

from timing.measuring import PAWL, measure
from timing.table import Row

RUNS = 6
DEPTH = 20


def rows(plan):
    for _, count in plan.scaled(200, 5000):
        folder, rng = Path(tempfile.mkdtemp(dir=plan.scratch)), random.Random(0)
        stacks = [_stack(rng, count) for _ in range(count)]
        for side, slowdown in (("base", 1), ("head", count // 10)):
            (folder / side).mkdir()
            for run in range(RUNS):
                samples = (rng.randint(90, 110) * (1 if n else slowdown) for n in range(count))
                (folder / side / f"{run}.folded").write_text("".join(map("{} {}\n".format, stacks, samples)))
        for form in ("text", "html"):
            cost = measure([PAWL, "profile", "diff", "base", "head", "--format", form], folder, statuses=(0,))
            yield Row(f"`profile diff`, as {form}", f"{count:,} stacks a run", cost)


def _stack(rng, count):
    """Stacks share their roots, and fan out towards their leaves."""
    frames = (rng.randrange(1 + count * depth**4 // DEPTH**4 // 5) for depth in range(DEPTH))
    return ";".join(f"step_{depth}_of{number} (pkg/m{number % 50}.py:{depth})" for depth, number in enumerate(frames))
