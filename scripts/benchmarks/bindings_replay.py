"""Try `stale-binding` on a real repository.

    python scripts/benchmarks/bindings_replay.py REPO [--planted N] [--seed N]

First it reviews each commit that removes a line with a registration, and prints the findings, to be labelled.
Then it renames registered names at the tip, one at a time, among those that some Python file has after a dot.
"""

import argparse
import random
import re
from collections import Counter
from pathlib import Path

from pawlbot.code.change import Change
from pawlbot.code.cpp.language import CPP
from pawlbot.code.cpp.registrations import REGISTRATIONS
from pawlbot.errors import PawlError
from pawlbot.git.comparison import compare_commits
from pawlbot.git.overlay import scratch_file, with_files
from pawlbot.git.repository import open_repository
from pawlbot.review.context import Review
from pawlbot.review.references import stale_binding


def change_of(repository, base, head):
    return Change(compare_commits(repository, base, head, base_tip=base, policy=base))


def real(repository, tip):
    log = ("log", "--first-parent", "--no-renames", "--format=%H %P", "-s", r"-G\.def|\.impl\(|EXPORT_TYPED", tip)
    paths = (f"*{suffix}" for suffix in (".cpp", ".cc", ".cu", ".h", ".hpp", ".cuh"))
    tally = Counter()
    for commit, *parents in map(str.split, repository.git(*log, "--", *paths).decode().splitlines()):
        try:
            found = list(stale_binding.findings(Review(change_of(repository, parents[0], commit)))) if parents else []
        except PawlError:  # a blob that the clone lacks
            tally["unreadable"] += 1
            continue
        tally["commits"] += 1
        for finding in {finding.key: finding for finding in found}.values():
            tally["blockers" if finding.blocking else "notes"] += 1
            print(commit[:9], finding.blocking, f"{finding.path}:{finding.line}", finding.problem)
    return tally


def used_names(head):
    registered = head.derive(REGISTRATIONS, filter(CPP.owns, head.tree))
    names = sorted(
        {(row.name, path) for path in registered for row in registered[path] if row.role != "implementation"}
    )
    python = "\n".join(head.sources(path for path in head.tree if path.endswith(".py")).values())
    attributes = set(re.findall(r"\.(\w+)", python))
    return [(name, path) for name, path in names if name in attributes]


def planted(repository, tip, count, seed):
    head = change_of(repository, tip, tip).head
    used = used_names(head)
    tally = Counter()
    for name, path in random.Random(seed).sample(used, min(count, len(used))):
        text = re.sub(rf'("(?:\w+::)?|_FUNC\(){name}\b', rf"\1{name}_v2", head.sources([path])[path])
        renamed = with_files(repository, tip, {path: scratch_file(repository, text.encode())})
        found = list(stale_binding.findings(Review(change_of(repository, tip, renamed))))
        outcome = "blocked" if any(finding.blocking for finding in found) else "noted" if found else "silent"
        tally[outcome] += 1
        if outcome != "blocked":
            print(outcome, name, path)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--planted", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with open_repository(options.repository) as repository:
        tip = repository.resolve("HEAD")
        print("Real commits:", dict(real(repository, tip)))
        print("Planted renames:", dict(planted(repository, tip, options.planted, options.seed)))


if __name__ == "__main__":
    main()
