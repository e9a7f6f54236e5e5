"""What the rules for broken code block in real history, and whether they catch real faults where those came in.

    python scripts/benchmarks/faults.py REPOSITORY [--commits 100] [--skip 0]
    python scripts/benchmarks/faults.py REPOSITORY --fixes COMMIT...

The first form prints every blocker in a run of merges, for a reader to judge. The second undoes each fix to see which
faults it mended, then looks among the earlier commits that edit the same name for one that is blocked for that fault.
"""

import argparse
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pawlbot.code.change import Change
from pawlbot.git.comparison import compare
from pawlbot.git.repository import Repository, open_repository
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.references import broken_code, missing_file

MOST_SUSPECTS = 6


def blockers(repository: Repository, commit: str, *, undone: bool = False) -> list[ReviewFinding]:
    comparison = compare(repository, f"{commit}^", commit)
    if undone:
        comparison = replace(comparison, base=comparison.head, base_tip=comparison.head, head=comparison.base)
    review = Review(Change(comparison))
    return [found for rule in (broken_code, missing_file) for found in rule.findings(review) if found.blocking]


def commits(repository: Repository, *options: str) -> list[str]:
    return repository.git("log", "--first-parent", "--min-parents=1", "--format=%h", *options).decode().split()


def suspects(repository: Repository, fix: str, path: str, name: str) -> Iterator[str]:
    """The latest commits before the fix that edit the name in its file, then the file, then the name anywhere."""
    options = (f"--max-count={MOST_SUSPECTS}", "--no-patch", f"{fix}^")
    yield from commits(repository, *options, f"-G{name}", "--", path)
    yield from commits(repository, *options, "--", path)
    yield from commits(repository, *options, f"-G{name}", "--", "*.py")


def origin_of(repository: Repository, fix: str, fault: ReviewFinding) -> str | None:
    name = re.sub(r"\.(__init__|forward)$", "", fault.subject).rpartition(".")[2]
    for commit in suspects(repository, fix, str(fault.path), name):
        if any(found.subject == fault.subject for found in blockers(repository, commit)):
            return commit
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--fixes", nargs="+", default=[])
    options = parser.parse_args()
    with open_repository(options.repository) as repository:
        for fix in options.fixes:
            for fault in blockers(repository, fix, undone=True):
                print(fix, fault.subject, "blocked at", origin_of(repository, fix, fault) or "no commit tried")
        merges = () if options.fixes else commits(repository, f"-{options.commits}", f"--skip={options.skip}", "HEAD")
        for commit in merges:
            for found in blockers(repository, commit):
                print(commit, found.rule, f"{found.path}:{found.line}", found.problem)


if __name__ == "__main__":
    main()
