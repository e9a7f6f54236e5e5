"""A small project, changes to it, and results for its runs."""

from tests.bot.harness import Bot

POLICY = """
[gate.limits]
cyclomatic-complexity = 3

[rules]
dead-code = "off"

[bench.decode]
command = "true"
paths = ["kernels/**"]

[explore.tune]
bench = "decode"
variants = [{ name = "graphs", env = { GRAPHS = "1" } }]
"""


def function(name, complexity):
    branches = "".join(f"    if {name}_value == {case}:\n        return {case}\n" for case in range(complexity - 1))
    return f"def {name}({name}_value):\n{branches}    return -1\n"


PROJECT = {"pawl.toml": POLICY, "app.py": function("route", 1), "kernels/decode.cu": "v1\n", "README.md": "A project\n"}
KERNEL = {"kernels/decode.cu": "v2\n"}
OTHER_KERNEL = {"kernels/decode.cu": "v3\n"}
DOCS = {"README.md": "A good project\n"}
DEBT = {"app.py": function("route", 5)}


def with_policy(extra, files=PROJECT):
    return files | {"pawl.toml": POLICY + extra}


def result_of(run, verdict="pass", **fields):
    request = run.request
    result = {"schema": 1, "kind": request["verb"], "verdict": verdict}
    result["commits"] = {"base": request["base"], "head": request["head"]}
    if request["verb"] == "bench":
        change = -0.077 if verdict == "fail" else 0.0
        metric = {
            "name": "tokens_per_s",
            "verdict": "worse" if change else "same",
            "better": "higher",
            "change": change,
        }
        metric |= {"interval": [change - 0.01, change + 0.01], "base": 100.0, "head": 100.0 * (1 + change)}
        result["benchmarks"] = [{"name": "decode", "verdict": verdict, "metrics": [metric]}]
    if request["verb"] == "difftest":
        result |= {"names": request.get("names", []), "tests": {"base_ran": 1, "head_ran": 1}}
    return result | ({"name": "tune"} if request["verb"] == "explore" else {}) | fields


def start_run(bot: Bot, files=KERNEL, **details):
    """Open a pull request and label it. Returns it with its workflow run."""
    pull = bot.open(files, **details)
    bot.label(pull, "run-bench")
    return pull, bot.repo.dispatches[-1]


def finish(bot: Bot, pull, run, verdict="pass", files=None, **fields):
    run.complete(result_of(run, verdict, **fields), files)
    bot.hear_of_runs(pull)
