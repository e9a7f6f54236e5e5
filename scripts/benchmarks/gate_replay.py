"""Replay real commits through the gate, each against its first parent, and count what would have blocked.

python scripts/benchmarks/gate_replay.py REPOSITORY... [--commits 100] [--skip 0] [--findings FILE]

The findings file has one blocking finding a line, with the code that it points at, for labelling as right or wrong.
"""

import argparse
import json
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from pawlbot.code.change import Change
from pawlbot.errors import PawlError
from pawlbot.gate.run import run_gate
from pawlbot.git.comparison import compare
from pawlbot.git.repository import open_repository


def replay(folder, commits, skip, cache):
    """Yields each commit with its blocking findings, or with None if Pawl refused to judge it."""
    with open_repository(folder) as repository:
        options = ["--first-parent", "--min-parents=1", f"--max-count={commits}", f"--skip={skip}"]
        history = repository.git("rev-list", *options, repository.resolve("HEAD"), "--", "*.py").decode().split()
    for commit in history:
        with open_repository(folder) as repository:
            change = Change(compare(repository, f"{commit}^", commit), cache)
            try:
                findings = run_gate(change).findings
            except PawlError as error:
                print(f"{folder.name} {commit[:9]}: {error}")
                yield commit, None
            else:
                yield commit, [asdict(found) | {"code": code_at(change, found)} for found in findings if found.blocking]


def code_at(change, found):
    lines = change.head.sources([found.path]).get(found.path, "").split("\n")
    return lines[(found.line or 1) - 1].strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=100, help="that touch Python, a repository")
    parser.add_argument("--skip", type=int, default=0, help="newest commits to pass over")
    parser.add_argument("--findings", type=Path)
    arguments = parser.parse_args()
    rows = []
    print(f"{'Repository':<16}{'Commits':>8}{'Refused':>9}{'Blocked':>9}  Blocking findings")
    with tempfile.TemporaryDirectory() as cache:
        for folder in map(Path.resolve, arguments.repositories):
            results = dict(replay(folder, arguments.commits, arguments.skip, Path(cache)))
            found = [{"repository": folder.name, "commit": c} | f for c in results for f in results[c] or ()]
            refused, blocked = list(results.values()).count(None), sum(map(bool, results.values()))
            counts = ", ".join(f"{n} {metric}" for metric, n in Counter(f["metric"] for f in found).most_common())
            print(f"{folder.name:<16}{len(results):>8}{refused:>9}{blocked:>9}  {counts}", flush=True)
            rows += found
    if arguments.findings:
        arguments.findings.write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
