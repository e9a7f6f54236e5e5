"""Small projects to run and to gate, and a dispatch that stands for the bot's."""

import json

from pawlbot.admin.workflows import workflow_files
from pawlbot.results.common import to_json
from pawlbot.results.runs import RUN_WORKFLOW, RunRequest
from tests.fake_github.runs import FakeRun, run_title

# The "speed" is a number in a file, so that verdicts don't depend on the machine's load.
MEASURED = {
    "pawl.toml": """
        [bench.speed]
        command = "sh run.sh {args}"
        warmup = 0
        metrics.speed = { better = "higher" }

        [explore.tune]
        bench = "speed"
        variants = [{ name = "fast", args = "--fast" }]

        [difftest.probes.speed]
        command = "cat speed"
        """,
    "run.sh": """
        speed=$(cat speed)
        [ "$1" != --fast ] || speed=$((speed * 2))
        echo "{\\"speed\\": $speed}" >"$PAWL_OUT"
        """,
    "speed": "100\n",
}


def tangled(name, branches):
    """A function of cyclomatic complexity `branches` + 1, and a use of it."""
    tests = "".join(f"    if x == {number}:\n        return '{name}{number}'\n" for number in range(branches))
    return f"def {name}(x):\n{tests}    return None\n\n\nprint({name}(1))\n"


def measured_project(github, files=None, mode="server", source=None):
    return github.create_repository(files=MEASURED | workflow_files(mode, source) | (files or {}), private=True)


def dispatch(pull, verb="bench", **fields):
    repo = pull.repo
    known = {"nonce": f"n{len(repo.runs)}", "base": pull.merge_base, "head": pull.head, "policy": repo.head}
    request = RunRequest(verb=verb, pull_request=pull.number, **known | fields)
    inputs = {"request": to_json(request), "runner": '["self-hosted", "gpu"]', "timeout-minutes": "10"}
    title = run_title(repo.read(f".github/workflows/{RUN_WORKFLOW}"), inputs, "")
    return FakeRun(repo, RUN_WORKFLOW, "pawl[bot]", title=title, inputs=inputs, branch=repo.default_branch)


def result_of(run):
    assert run.artifacts, run.log
    return json.loads(run.uploaded["result.json"])
