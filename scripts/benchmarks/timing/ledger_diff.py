"""`pawl ledger diff` on made-up records, the head shuffled. deepdiff is told the key; Pawl has to find it."""

import json
import math
import random
import sys
from importlib.util import find_spec

from timing.measuring import PAWL, measure
from timing.table import Row, Target, beside

PEER = """
import json, sys
from deepdiff import DeepDiff
base, head = ([json.loads(line) for line in open(path)] for path in sys.argv[1:])
print(DeepDiff(base, head, group_by="id").to_json())
"""
EDITS = {
    "1% of values change": lambda number, row: row | {"outcome": "keep"} if number % 100 == 0 else row,
    "Every row gains fields": lambda _, row: row | {"stage": "trial", "workspace": None},
    "Every row changes": lambda _, row: row | {"gain": row["gain"] + 0.01},
}


def rows(plan):
    files = base, head = plan.scratch / "base.jsonl", plan.scratch / "head.jsonl"
    for size, count in plan.scaled(1000, 100_000):
        _write(base, map(_row, range(count)))
        for index, (case, edit) in enumerate(EDITS.items()):
            if index and size == "tenfold" and not plan.full:
                break
            _write(head, (edit(number, _row(number)) for number in random.Random(0).sample(range(count), count)))
            cost, note = measure([PAWL, "ledger", "diff", *files]), ""
            if find_spec("deepdiff") and (size == "small" or (size == "large" and (plan.full or not index))):
                note = beside("deepdiff", measure([sys.executable, "-c", PEER, *files], statuses=(0,)), cost)
            targets = (Target(cost.wall, "<", 3, " s"),) if size == "large" else ()
            yield Row(case, f"{count:,} rows a side", cost, note, targets)


def _row(number):
    gain = math.sin(number) / 50
    launch = {"batch": number % 64, "args": ["--threads", str(number % 8)]}
    return {"id": f"v{number}", "outcome": "revert", "gain": gain, "runs": 6, "error": None, "launch": launch}


def _write(path, records):
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
