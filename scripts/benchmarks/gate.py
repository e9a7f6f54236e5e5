"""Time `pawl gate` beside the chain of tools that it replaces, as whole processes.

python scripts/benchmarks/gate.py REPOSITORY... [--jscpd PATH] [--changes 5] [--runs 3]

radon, vulture, ruff and complexipy come with Pawl. Get jscpd with `npm install jscpd`. The chain runs once over the
head tree. A typical pull request is the median of the latest commits that change exactly five Python files. Each
repository is cloned into a scratch folder first. Peak memory is that of the whole process tree.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

PAWL = [sys.executable, "-m", "pawlbot"]
FILES_IN_A_TYPICAL_CHANGE = 5
SAMPLE_SECONDS = 0.02


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def start(command, folder, cache):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PAWL_CACHE_DIR": str(cache), "PATH": path}
    return psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def tree_memory(process):
    """Proportional set size where there is one, since forked workers share most of their pages."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            info = member.memory_full_info()
            total += getattr(info, "pss", info.rss)
    return total


def measure(command, folder, runs, *, cache=None, statuses=(0, 1)):
    """The median of `runs`, each with an empty cache unless one is given. Memory is sampled in a run of its own."""
    with tempfile.TemporaryDirectory() as empty:
        process, peak = start(command, folder, cache or Path(empty, "memory")), 0
        while process.poll() is None:
            peak = max(peak, tree_memory(process))
            time.sleep(SAMPLE_SECONDS)
        walls, cpus = [], []
        for run in range(runs):
            began, cpu = time.perf_counter(), children_cpu()
            if (status := start(command, folder, cache or Path(empty, str(run))).wait()) not in statuses:
                sys.exit(f"`{' '.join(command)}` exited {status} in {folder}")
            walls.append(time.perf_counter() - began)
            cpus.append(children_cpu() - cpu)
    return Cost(median(walls), median(cpus), peak / 2**20)


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def typical_changes(folder, count):
    found = []
    for commit in git(folder, "rev-list", "--first-parent", "--min-parents=1", "--max-count=2000", "HEAD").split():
        changed = git(folder, "diff", "--name-only", f"{commit}^", commit, "--", "*.py").splitlines()
        found += [commit] * (len(changed) == FILES_IN_A_TYPICAL_CHANGE)
        if len(found) == count:
            break
    return found


def time_chain(folder, jscpd, runs):
    chain = {
        "radon": (["radon", "cc", "."], (0,)),
        "vulture": (["vulture", "."], (0, 1, 3)),
        "ruff": (["ruff", "check", "--isolated", "--no-cache", "--select=F,B", "."], (0, 1)),
        "complexipy": (["complexipy", "--quiet", "."], (0, 1)),
        "jscpd": ([jscpd, "--format", "python", "--min-lines", "10", "--silent", "."], (0,)),
    }
    return {name: measure(command, folder, runs, statuses=statuses) for name, (command, statuses) in chain.items()}


def time_pawl(folder, scratch, changes, runs):
    commands = [
        [*PAWL, "gate", "--base", f"{commit}^", "--head", commit] for commit in typical_changes(folder, changes)
    ]
    rows = {}
    for state, cache in (("empty", None), ("warm", scratch / "cache")):
        if costs := sorted(measure(command, folder, runs, cache=cache) for command in commands):
            rows[f"pull request, {state} cache"] = costs[len(costs) // 2]
            rows[f"  slowest of {len(costs)}, {state} cache"] = costs[-1]
    (folder / "pawl-baseline.txt").unlink(missing_ok=True)
    start([*PAWL, "baseline", "update"], folder, scratch / "cache").wait()
    rows["whole tree, empty cache"] = measure([*PAWL, "baseline", "check"], folder, runs)
    rows["whole tree, warm cache"] = measure([*PAWL, "baseline", "check"], folder, runs, cache=scratch / "cache")
    return rows


def compare(repository, arguments):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "clone")
        git(scratch, "clone", "--quiet", "--shared", str(repository), str(folder))
        lines = sum(file.read_bytes().count(b"\n") for file in folder.rglob("*.py") if file.is_file())
        pawl = time_pawl(folder, Path(scratch), arguments.changes, arguments.runs)
        peers = time_chain(folder, arguments.jscpd, arguments.runs)
    walls, cpus, memories = zip(*peers.values(), strict=True)
    chain = Cost(sum(walls), sum(cpus), max(memories))
    print(f"\n{repository}: {lines:,} lines of Python, {os.cpu_count()} cores")
    print(f"{'':<30}{'Wall s':>8}{'CPU s':>8}{'Peak MB':>9}{'× chain':>9}")
    for name, cost in (peers | {"the chain": chain} | pawl).items():
        ratio = f"{chain.wall / cost.wall:.1f}" if name in pawl else ""
        print(f"{name:<30}{cost.wall:>8.2f}{cost.cpu:>8.2f}{cost.megabytes:>9.0f}{ratio:>9}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--jscpd", default="jscpd")
    parser.add_argument("--changes", type=int, default=5)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if not (jscpd := shutil.which(arguments.jscpd)):
        parser.error("jscpd was not found. Run `npm install jscpd`, and pass --jscpd node_modules/.bin/jscpd")
    arguments.jscpd = str(Path(jscpd).absolute())
    for repository in arguments.repositories:
        compare(repository.resolve(), arguments)


if __name__ == "__main__":
    main()
