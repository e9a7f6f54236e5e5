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
    for size, count in plan.scaled(1000, 100_000):
        _write(plan.scratch / "base.jsonl", map(_row, range(count)))
        for index, case in enumerate(EDITS):
            if plan.full or size != "tenfold" or index == 0:
                yield _compare(plan, size, count, case, with_peer=plan.full or size == "small" or index == 0)


def _compare(plan, size, count, case, *, with_peer):
    files = plan.scratch / "base.jsonl", plan.scratch / "head.jsonl"
    _write(files[1], (EDITS[case](number, _row(number)) for number in random.Random(0).sample(range(count), count)))
    cost, note = measure([PAWL, "ledger", "diff", *files]), ""
    if with_peer and size != "tenfold" and find_spec("deepdiff"):
        note = beside("deepdiff", measure([sys.executable, "-c", PEER, *files], statuses=(0,)), cost)
    targets = (Target(cost.wall, "<", 3, " s"),) if size == "large" else ()
    return Row(case, f"{count:,} rows a side", cost, note, targets)


def _row(number):
    gain = math.sin(number) / 50
    launch = {"batch": number % 64, "args": ["--threads", str(number % 8)]}
    return {"id": f"v{number}", "outcome": "revert", "gain": gain, "runs": 6, "error": None, "launch": launch}


def _write(path, records):
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
