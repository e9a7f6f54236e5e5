"""What `pawl explore` itself costs, around a benchmark that only prints a number, and reading its ledger."""

import json
from itertools import cycle

from timing.measuring import PAWL, measure, repeat
from timing.projects import new_repository
from timing.table import Row, Target

CONFIG = """
[bench.speed]
command = "sh run.sh {args}"
metrics.speed.better = "higher"

[explore.tune]
bench = "speed"
grid.--level = %s
"""
# One variant is a winner. The noise comes from the process id, and is about 1%.
RUN = """
speed=$((1000 + $$ * 7919 % 31))
case "$*" in *level?3) speed=$((speed + 200));; esac
echo "{\\"speed\\": $speed}" >"$PAWL_OUT"
echo >>COUNTER
"""


def rows(plan):
    for _, variants in plan.scaled(8, 40):
        ledger = plan.scratch / f"ledger-{variants}.jsonl"
        yield from _round(plan, variants, ledger)
    for size, count in plan.scaled(100, 5000):
        longer = _repeated(ledger, count)
        yield Row("`ledger show`", f"{count:,} rows", repeat(plan.runs_at(size), [PAWL, "ledger", "show", longer]))


def _round(plan, variants, ledger):
    counter = ledger.with_suffix(".runs")
    files = {"pawl.toml": CONFIG % list(range(variants)), "run.sh": RUN.replace("COUNTER", str(counter))}
    folder, command = new_repository(plan.scratch, files), [PAWL, "explore", "--ledger", ledger]
    yield Row("`explore --plan`", f"{variants} variants", measure([*command, "--plan"], folder))
    cost = measure(command, folder)
    runs = len(counter.read_bytes())
    resumed = measure(command, folder)
    target = Target(1000 * (cost.wall - resumed.wall) / runs, "<", 20, " ms a run, with the command")
    yield Row(f"A round of {runs:,} runs", f"{variants} variants", cost, targets=(target,))
    yield Row("The same again, from its ledger", f"{variants} variants", resumed)


def _repeated(ledger, count):
    """A real round's rows again and again, each under another name."""
    longer, real = ledger.with_name("longer.jsonl"), [json.loads(line) for line in ledger.read_bytes().splitlines()]
    numbered = zip(range(1, count + 1), cycle(real))
    longer.write_text("".join(json.dumps(row | {"id": n, "name": f"v{n}"}) + "\n" for n, row in numbered))
    return longer
