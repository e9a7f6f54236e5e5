"""Time `pawl ledger diff` on generated records, beside deepdiff when that is installed.

    python scripts/benchmarks/ledger_diff.py [--rows 10000 100000 1000000] [--peer-limit 100000]

Each time is of a whole process, from its start to its printed result. deepdiff is told the key; Pawl has to find it.
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

PEER = """
import json, sys
from deepdiff import DeepDiff
base, head = ([json.loads(line) for line in open(path)] for path in sys.argv[1:])
print(DeepDiff(base, head, group_by="id").to_json())
"""


def row(number):
    gain = math.sin(number) / 50
    launch = {"batch": number % 64, "args": ["--threads", str(number % 8)]}
    return {"id": f"v{number}", "outcome": "revert", "gain": gain, "runs": 6, "error": None, "launch": launch}


EDITS = {
    "1% of values change": lambda number, row: row | {"outcome": "keep"} if number % 100 == 0 else row,
    "every row gains fields": lambda _, row: row | {"stage": "trial", "workspace": None},
    "every row changes": lambda _, row: row | {"gain": row["gain"] + 0.01},
}


def measure(command):
    """Wall seconds, CPU seconds and peak megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"failed: {command}")
    return f"{time.perf_counter() - started:7.2f} {usage.ru_utime + usage.ru_stime:7.2f} {usage.ru_maxrss >> 10:6}"


def write(path, rows):
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--peer-limit", type=int, default=100_000, help="the most rows to give deepdiff")
    options = parser.parse_args()
    print(f"{'rows':>9}  {'the head, shuffled':24}{'tool':18}{'wall s':>7} {'CPU s':>7} {'MB':>6}")
    with tempfile.TemporaryDirectory() as folder:
        base, head = Path(folder, "base.jsonl"), Path(folder, "head.jsonl")
        pawl = [sys.executable, "-m", "pawlbot", "ledger", "diff", base, head]
        for count in options.rows:
            tools = {"pawl": pawl, "pawl, as JSON": [*pawl, "--format", "json"]}
            if find_spec("deepdiff") and count <= options.peer_limit:
                tools["deepdiff"] = [sys.executable, "-c", PEER, base, head]
            write(base, map(row, range(count)))
            for case, edit in EDITS.items():
                write(head, (edit(number, row(number)) for number in random.Random(0).sample(range(count), count)))
                for tool, command in tools.items():
                    print(f"{count:9,}  {case:24}{tool:18}{measure(command)}", flush=True)


if __name__ == "__main__":
    main()
