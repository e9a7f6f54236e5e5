"""Time every command on a small input, a large one and ten times the large one, and print Markdown tables.

    python scripts/benchmarks/speed.py [TOPIC]... --small REPO --large REPO [--large REPO] [--jscpd PATH]

A REPO is a local clone of a Python project, and is only read. The large ones should have 500,000 lines or more. The
first is also the source of the tenfold one, and the others serve only the gate and the baseline.

Each time is of a whole process, with bytecode compiled. A typical pull request is a recent commit that changes five
Python files, with 5,000 to 12,000 lines between them if the project is large. A warm cache has seen its base, but not
the change. GitHub is the tests' fake, on loopback. The peers are optional: `npm install jscpd` completes the chain of
radon, vulture, ruff and complexipy, and `pip install deepdiff junitparser` adds the others.
The exit status is 1 if a target was missed, and 2 if a case could not be timed.
"""

import argparse
import shutil
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))  # for the fake GitHub

from timing.measuring import prepare_environment
from timing.plan import SIZES, Plan
from timing.table import hardware, print_header, print_row

TOPICS = {
    "startup": "Starting",
    "gate": "A typical pull request",
    "baseline": "The whole tree",
    "review": "The review of large changes",
    "bench": "Benchmarks: Pawl's own time",
    "history": "History and bisecting: Pawl's own time",
    "profile": "Comparing profiles",
    "explore": "Explore: Pawl's own time",
    "ledger-diff": "Ledger diff",
    "difftest": "Difftest: Pawl's own time",
    "actions": "Actions, setup and doctor",
    "server": "The server",
}
NEED_A_REPOSITORY = {"gate", "baseline", "actions", "server"}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("topics", metavar="TOPIC", nargs="*", default=list(TOPICS), help=f"{', '.join(TOPICS)} (default: all)")
    for size in ("small", "large"):
        add(f"--{size}", metavar="REPO", type=lambda path: Path(path).absolute(), action="append", default=[])
    add("--exclude", metavar="PATTERN", action="append", default=[], help="files with syntax newer than this Python")
    add("--sizes", nargs="+", choices=SIZES, default=SIZES, help="(default: all)")
    add("--changes", type=int, default=3, help="typical pull requests; their median counts (default: 3)")
    add("--runs", type=int, default=3, help="of each quick case; their median counts (default: 3)")
    add("--full", action="store_true", help="add the slow cases, such as the chain, `init` and a run's job at tenfold")
    add("--jscpd", metavar="PATH", default="jscpd")
    add("--postgres", action="store_true", help="give the server a throw-away PostgreSQL for its inbox")
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"no such topic: {', '.join(sorted(unknown))}. Choose from {', '.join(TOPICS)}")
    if not options.small + options.large and (needy := NEED_A_REPOSITORY & set(options.topics)):
        parser.error(f"give --small or --large for: {', '.join(sorted(needy))}")
    if missing := [str(path) for path in options.small + options.large if not path.is_dir()]:
        parser.error(f"no such folder: {', '.join(missing)}")
    options.jscpd = (found := shutil.which(options.jscpd)) and str(Path(found).absolute())
    return vars(options)


def run_topic(topic, plan):
    """Print its table, and return its exit status. One topic's failure costs the others nothing."""
    started, status = time.perf_counter(), 0
    print_header(TOPICS[topic])
    try:
        for row in import_module(f"timing.{topic.replace('-', '_')}").rows(plan):
            print_row(row)
            status |= not all(target.met for target in row.targets)
    except Exception:
        traceback.print_exc()
        print("\n**This table is incomplete: a case failed.**")
        status = 2
    print(f"{topic} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    return status


def main():
    options = parse_arguments()
    topics = options.pop("topics")
    print(hardware())
    if not options["jscpd"] and {"gate", "baseline"} & set(topics):
        print("\njscpd was not found, so the chain and the targets that depend on it are left out.")
    with tempfile.TemporaryDirectory(prefix="pawl-speed-") as scratch:
        plan = Plan(Path(scratch), **options)
        prepare_environment(plan.scratch)
        return max([run_topic(topic, plan) for topic in topics])


if __name__ == "__main__":
    sys.exit(main())
