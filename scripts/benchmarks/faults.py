"""What the rules for broken code block in real history, and whether they catch real faults where those came in.

    python scripts/benchmarks/faults.py REPOSITORY... [--commits 100] [--skip 0]
    python scripts/benchmarks/faults.py REPOSITORY... --listed

The first form prints every blocker in a run of merges, for a reader to judge. The second looks for a blocker that names
each fault in `faults.txt`. A row there has a project, the commit that brought the fault in, its fix, and the name at
fault. A clone's folder must have the project's name.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from pawlbot.code.change import Change
from pawlbot.git.comparison import compare
from pawlbot.git.repository import Repository, open_repository
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.references import broken_code, missing_file


def blockers(repository: Repository, commit: str) -> list[ReviewFinding]:
    review = Review(Change(compare(repository, f"{commit}^", commit)))
    return [found for rule in (broken_code, missing_file) for found in rule.findings(review) if found.blocking]


def described(found: ReviewFinding) -> str:
    return f"{found.rule} {found.path}:{found.line} {found.problem}"


def in_merges(repository: Repository, count: int, skip: int) -> Iterator[str]:
    log = ("log", "--first-parent", "--min-parents=1", "--format=%h", f"-{count}", f"--skip={skip}", "HEAD")
    for commit in repository.git(*log).decode().split():
        yield from (f"{commit} {described(found)}" for found in blockers(repository, commit))


def listed(repository: Repository, folder: Path) -> Iterator[str]:
    rows = map(str.split, Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines())
    for project, origin, _, name in rows:
        if project.endswith(f"/{folder.name}"):
            naming = (found for found in blockers(repository, origin) if re.search(rf"\b{name}\b", found.problem))
            yield f"{project} {origin} {name}: {next(map(described, naming), 'missed')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--listed", action="store_true")
    options = parser.parse_args()
    for folder in map(Path.resolve, options.repositories):
        with open_repository(folder) as repository:
            lines = (
                listed(repository, folder) if options.listed else in_merges(repository, options.commits, options.skip)
            )
            for line in lines:
                print(line)


if __name__ == "__main__":
    main()
