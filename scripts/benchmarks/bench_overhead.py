"""What `pawl bench` itself costs: for each run, for each comparison, and after a cancel.

    python scripts/benchmarks/bench_overhead.py [REPOSITORY]...

The benchmark copies a ready-made result, so nearly all of the time is Pawl's. Each comparison is timed with few and
with many warm-ups: the slope is the cost of a run, less that of the bare command, and the rest is the comparison's.
For each REPOSITORY, the time of one checkout is shown too.
"""

import argparse
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pawlbot.git.repository import open_repository
from pawlbot.runner.checkout import Checkout, Recipe
from pawlbot.runner.session import open_session

BENCH = [sys.executable, "-m", "pawlbot", "bench", "--format", "json"]
COPY = 'cp result.json "$PAWL_OUT"'
REPEATS = 3


def cost(action: Callable[[], object]) -> tuple[float, float]:
    """The least wall time, and the least CPU time of child processes, over a few tries."""
    walls, cpus = [], []
    for _ in range(REPEATS):
        started, spent = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        action()
        walls.append(time.perf_counter() - started)
        cpus.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - spent)
    return min(walls), min(cpus)


def make_repository(folder: Path, metrics: int, settings: str) -> Path:
    root = Path(tempfile.mkdtemp(dir=folder))
    (root / "result.json").write_text(json.dumps({f"metric_{number}": 1.5 for number in range(metrics)}))
    (root / "pawl.toml").write_text(f'[bench.copy]\nmetrics."*".better = "lower"\n{settings}\n')
    author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-qb", "main"], ["add", "."], [*author, "commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)
    return root


def comparison_cost(folder: Path, metrics: int, warmup: int) -> tuple[int, tuple[float, float]]:
    root = make_repository(folder, metrics, f"command = '{COPY}'\nwarmup = {warmup}")
    runs = json.loads(subprocess.run(BENCH, cwd=root, capture_output=True, check=True).stdout)["benchmarks"][0]["runs"]
    return runs, cost(lambda: subprocess.run(BENCH, cwd=root, capture_output=True, check=True))


def overhead_row(folder: Path, metrics: int) -> str:
    (few, cheap), (many, dear) = (comparison_cost(folder, metrics, warmup) for warmup in (0, 50))
    root, env = make_repository(folder, metrics, ""), os.environ | {"PAWL_OUT": str(folder / "out.json")}
    bare = cost(lambda: subprocess.run(COPY, shell=True, cwd=root, env=env, check=True))
    slopes = [(high - low) / (many - few) for low, high in zip(cheap, dear, strict=True)]
    per_run = [1000 * (slope - own) for slope, own in zip(slopes, bare, strict=True)]
    fixed = [total - few * slope for total, slope in zip(cheap, slopes, strict=True)]
    return f"| {metrics:,} | {per_run[0]:.1f} ms | {per_run[1]:.1f} ms | {fixed[0]:.2f} s | {fixed[1]:.2f} s |"


def cancel_seconds(folder: Path) -> float:
    """The worst case: the command and its teardown both hang, and both ignore SIGTERM."""
    stubborn, marker = 'trap "" TERM; sleep 600', folder / "started"
    root = make_repository(folder, 1, f"command = 'touch {marker}; {stubborn}'\nteardown = '{stubborn}'")
    with subprocess.Popen(BENCH, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as pawl:
        while not marker.exists() and pawl.poll() is None:
            time.sleep(0.05)
        started = time.perf_counter()
        pawl.send_signal(signal.SIGINT)
    return time.perf_counter() - started


def checkout_seconds(path: Path) -> float:
    with open_repository(path) as repository, open_session() as session:
        commit = repository.resolve("HEAD")
        return cost(lambda: Checkout(session, repository, "base", commit, Recipe()))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", metavar="REPOSITORY", nargs="*", type=Path)
    repositories = parser.parse_args().repositories
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PAWL_CACHE_DIR"] = f"{scratch}/cache"
        print("| Metrics | A run | A run, CPU | A comparison | A comparison, CPU |\n|--:|--:|--:|--:|--:|")
        for metrics in (1, 200, 2000):
            print(overhead_row(Path(scratch), metrics), flush=True)
        print(f"\nFrom SIGINT to exit, at worst: {cancel_seconds(Path(scratch)):.1f} s")
        for path in repositories:
            print(f"One checkout of {path}: {checkout_seconds(path):.2f} s")


if __name__ == "__main__":
    main()
