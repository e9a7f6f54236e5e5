"""Commands that have no input."""

from timing.measuring import PAWL, repeat
from timing.table import Row, Target


def rows(plan):
    cost = repeat(5 * plan.runs, [PAWL, "--help"])
    yield Row("`pawl --help`", "", cost, targets=(Target(1000 * cost.wall, "<", 150, " ms"),))
    for command in ("gate --help", "schema"):
        yield Row(f"`pawl {command}`", "", repeat(plan.runs, [PAWL, *command.split()]))
