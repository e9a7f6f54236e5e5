"""GitHub's JSON, with only the fields that Pawl reads."""

from datetime import UTC, datetime
from functools import lru_cache

REPOSITORY = {"id": 1, "full_name": "acme/project", "default_branch": "main"}
FORK = {"id": 2, "full_name": "author/project"}


@lru_cache(4096)
def moment(seconds):
    return datetime.fromtimestamp(int(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def pull(world, pull):
    source = REPOSITORY if world.setting.source == "own" else FORK
    return {
        "number": pull.number,
        "html_url": f"https://github.example/acme/project/pull/{pull.number}",
        "state": "open" if pull.open else "closed",
        "draft": world.setting.draft,
        "user": user("author"),
        "head": {"ref": pull.branch, "sha": pull.head, "repo": source},
        "base": {"ref": pull.base, "sha": world.branches[pull.base], "repo": REPOSITORY},
        "labels": [{"name": name} for name in pull.labels],
        "comments": len(pull.comments),
        "created_at": moment(pull.created),
        "updated_at": moment(pull.updated),
    }


def bench_result(request, measurements):
    verdicts = {each.verdict for each in measurements}
    return {
        "schema": 1,
        "kind": "bench",
        "verdict": next((each for each in ("error", "fail", "inconclusive") if each in verdicts), "pass"),
        "commits": {"base": request["base"], "head": request["head"]},
        "names": request["names"],
        "benchmarks": [_benchmark(each) for each in measurements],
    }


def _benchmark(measurement):
    result = {"name": measurement.benchmark, "verdict": measurement.verdict, "runs": 6}
    if measurement.verdict == "error":
        return result
    slowdown, unsure = measurement.slowdown, measurement.verdict == "inconclusive"
    # The metric is a time. An inconclusive interval ends at the slowdown, and the others are close around it.
    interval = [-0.1, slowdown] if unsure else [slowdown - 0.005, slowdown + 0.005]
    change = sum(interval) / 2
    verdict = {"pass": "same", "fail": "worse", "inconclusive": "inconclusive"}[measurement.verdict]
    metric = {"name": "seconds", "verdict": verdict, "better": "lower", "change": change, "interval": interval}
    return result | {"metrics": [metric | {"base": 1.0, "head": 1 + change}]}
