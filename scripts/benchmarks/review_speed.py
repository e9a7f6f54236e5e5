"""What the review adds to the gate's time, and how it copes with the largest inputs.

    python scripts/benchmarks/review_speed.py REPOSITORY [--changes 10] [--runs 3] [--no-large]

A typical pull request is a recent commit that touches 3 to 8 Python files, with its own message as the description.
Each figure is a whole process, as in the Action, which runs both on one `Change`.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

JUDGE = """
import sys
from pathlib import Path
from pawlbot.cli.common import open_comparison
from pawlbot.code.change import Change
from pawlbot.gate.run import run_gate
from pawlbot.report.render import render

commit, with_review = sys.argv[1], sys.argv[2] == "both"
with open_comparison(commit + "^", commit, None) as comparison:
    change = Change(comparison)
    render(run_gate(change), "markdown")
    if with_review:
        from pawlbot.review.request import ReviewRequest
        from pawlbot.review.run import run_review

        render(run_review(change, change.config, ReviewRequest(description=sys.stdin.read())), "markdown")
"""
LONGEST_DESCRIPTION = 65_000
REPEATED = (
    "Adds `ghost_{n}` in `pkg/gone_{n}.py`, removes `step_{n}` and is +{n}/-7 lines. ",
    "`Class{n}.run_{n}` and `m{n}.x_y`, ",
    "`step_{n}` is {n} lines, complexity 9 → {n}. ",
    "a_b ", "a/", "1,", "+1 ", "net ", "complexity ", "the new ",
    "`", '"', "[", "[a](", "*a ", "> ", "- ", "<!--", "|a", "\n", " ",
)  # fmt: skip


def git(folder: Path, *arguments: str) -> str:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")
    return subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True, check=True).stdout


def timed(arguments: list[str], folder: Path, cache: str, description: str) -> tuple[float, float]:
    """Wall and CPU seconds."""
    cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    environment = os.environ | {"PAWL_CACHE_DIR": cache}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, input=description, text=True, capture_output=True
    )
    if done.stderr or done.returncode > 1:
        sys.exit(done.stderr)
    return time.perf_counter() - wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def typical_commits(folder: Path) -> Iterator[str]:
    for commit in git(folder, "rev-list", "--no-merges", "--min-parents=1", "-500", "HEAD").split():
        paths = git(folder, "diff", "--name-only", f"{commit}^", commit).splitlines()
        if 3 <= sum(path.endswith(".py") for path in paths) <= 8:
            yield commit


def compare_with_gate(folder: Path, changes: int, runs: int) -> None:
    rows: dict[tuple[str, str], list[list[float]]] = {}
    for _, commit in zip(range(changes), typical_commits(folder), strict=False):
        message = git(folder, "log", "-1", "--format=%B", commit)
        samples: dict[tuple[str, str], list[tuple[float, float]]] = {}
        for what in ("gate", "both") * runs:
            with tempfile.TemporaryDirectory() as cache:
                for state in ("cold", "warm"):
                    samples.setdefault((state, what), []).append(
                        timed(["-c", JUDGE, commit, what], folder, cache, message)
                    )
        for key, times in samples.items():
            rows.setdefault(key, []).append([min(column) for column in zip(*times, strict=True)])
    print("| Cache | Clock | Gate | Gate and review | Median ratio | Worst ratio |\n|---|---|--:|--:|--:|--:|")
    for state in ("cold", "warm"):
        for column, clock in enumerate(("wall", "CPU")):
            gate, both = ([row[column] for row in rows[state, what]] for what in ("gate", "both"))
            ratios = [together / alone for alone, together in zip(gate, both, strict=True)]
            times = f"{statistics.median(gate):.2f} s | {statistics.median(both):.2f} s"
            print(f"| {state} | {clock} | {times} | {statistics.median(ratios):.2f} | {max(ratios):.2f} |")


def large_change(folder: Path, files: int) -> None:
    """Every module renames a function and changes a signature that the next one uses."""
    git(folder, "init", "--quiet")
    (folder / "pkg").mkdir()
    for name, parameters in (("old", "a"), ("new", "a, b")):
        for n in range(files):
            uses = f"from pkg.m{(n + 1) % files} import old_{(n + 1) % files}, step_{(n + 1) % files}\n"
            body = f"    x = a + {n}\n    return step_{(n + 1) % files}(x)\n"
            (folder / f"pkg/m{n}.py").write_text(
                f"{uses}def {name}_{n}(a):\n{body}def step_{n}({parameters}):\n    return a\n"
            )
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--message", name)


def largest_inputs() -> None:
    print("\n| Files | Description: 65,000 characters of | Wall | CPU |\n|--:|---|--:|--:|")
    review = ["-m", "pawlbot", "review", "--base", "HEAD^", "--head", "HEAD", "--description", "-"]
    for files, pieces in ((100, REPEATED[:1]), (1000, REPEATED[:3]), (5, REPEATED[3:])):
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
            large_change(Path(folder), files)
            for piece in pieces:
                text = "".join(piece.format(n=n) for n in range(LONGEST_DESCRIPTION))[:LONGEST_DESCRIPTION]
                wall, cpu = timed(review, Path(folder), cache, text)
                print(f"| {files:,} | {piece[:24]!r} | {wall:.2f} s | {cpu:.2f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--changes", type=int, default=10, help="typical pull requests to time")
    parser.add_argument("--runs", type=int, default=3, help="of each; the quickest counts")
    parser.add_argument("--no-large", action="store_true", help="leave out the largest inputs")
    options = parser.parse_args()
    if options.changes:
        compare_with_gate(options.repository, options.changes, options.runs)
    if not options.no_large:
        largest_inputs()


if __name__ == "__main__":
    main()
