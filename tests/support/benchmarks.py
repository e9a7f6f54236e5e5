"""Benchmarks whose results are committed files, so that every verdict is known in advance."""

import json
from textwrap import dedent

SPEED = 'metrics.speed = { better = "higher" }'
COPY = 'cp result.json "$PAWL_OUT"'


def config(*settings, command=COPY, name="demo"):
    return "\n".join([f"[bench.{name}]", f"command = {json.dumps(command)}", *map(dedent, settings), ""])


def change(repo, base, head, *settings, command=COPY):
    """Commit a benchmark that reports `base` on main and `head` on a branch."""
    files = {"pawl.toml": config(*settings, command=command), "result.json": json.dumps(base)}
    repo.change(files, {"result.json": json.dumps(head)})


def bench(repo, *arguments, **options):
    """The exit status, and the only benchmark's result."""
    outcome = repo.pawl("bench", "--format", "json", *arguments, **options)
    assert "benchmarks" in outcome.json, outcome.stderr
    (benchmark,) = outcome.json["benchmarks"]
    return outcome.status, benchmark


def verdicts(benchmark):
    return {metric["name"]: metric["verdict"] for metric in benchmark["metrics"]}


def classed(benchmark):
    return tuple(benchmark["failure"][key] for key in ("side", "stage", "error", "cause"))
