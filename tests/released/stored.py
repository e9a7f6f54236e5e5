"""Reading the fixtures, and rebuilding the repositories that they were written for.

Stored records and jobs name commits, so the files, authors and dates here must stay as they are.
"""

import json
from collections import defaultdict
from itertools import count
from pathlib import Path
from unittest.mock import patch

from tests.fake_github import gitstore

V1 = Path(__file__).parent / "v1"
WRITTEN_AT = 1_735_689_600  # the start of 2025
_POLICY = """
    [gate.limits]
    cyclomatic-complexity = 3

    [rules]
    dead-code = "off"

    [bench.decode]
    command = "true"
    paths = ["kernels/**"]
    """


def files_in(folder):
    """A stored project. Each file has an extra `.txt`, so that no tool takes it for part of Pawl."""
    root = V1 / folder
    return {path.relative_to(root).as_posix().removesuffix(".txt"): path.read_text() for path in root.rglob("*.txt")}


def json_in(name):
    return json.loads((V1 / name).read_text())


def tangled(branches):
    return "def route(x):\n" + "".join(f"    if x == {n}:\n        return {n}\n" for n in range(branches))


def fixed_dates():
    return patch.object(gitstore, "_commit_times", defaultdict(lambda: count(WRITTEN_AT)))


def project_files(mode):
    return files_in(f"init/{mode}") | {"pawl.toml": _POLICY, "app.py": tangled(1), "kernels/decode.cu": "v1\n"}


def open_indebted_pull(repo):
    files = {"app.py": tangled(4), "kernels/decode.cu": "v2\n"}
    return repo.open_pull(files, fork=True, body="Adds `fee_table()` to `app.py`. The diff is +90/-1 lines.")


def inbox_repositories(github):
    """One repository for each waiting job, so that no job can do another's work."""
    names = ("opened", "labelled", "rerun", "failed", "push", "merge-group", "baseline", "sweep")
    files = project_files("server") | {"pawl-baseline.txt": "cyclomatic-complexity app.py::route 9\n"}
    with fixed_dates():
        repos = {name: github.create_repository(f"acme/{name}", files, private=True) for name in names}
        for name, repo in repos.items():
            if name != "baseline":
                repo.open_pull({"kernels/decode.cu": "v2\n"})
    repos["labelled"].pulls[1].label("run-bench")
    queued = repos["merge-group"].pulls[1]
    queued.repo.set_branch(f"gh-readonly-queue/main/pr-1-{queued.base}", queued.head)
    return repos
