"""The bot starts a job exactly when that job will find something to run."""

import json

import pytest

from tests.bot.harness import hosted_bot

PROJECT = '[project]\nname = "demo"\nversion = "1"\n'
DECODE = """
[tool.pawl.bench.decode]
command = "sh run.sh"
warmup = 0
metrics.speed = { better = "higher" }
paths = ["kernels/**"]
"""
PREFILL = DECODE.replace("decode", "prefill")
FILES = {"pyproject.toml": PROJECT + DECODE, "run.sh": """echo '{"speed": 1}' > "$PAWL_OUT" """}
BUMPED = PROJECT.replace('"1"', '"2"')


def benchmarks_run(bot, pull):
    """None if the bot started no job."""
    bot.label(pull, "run-bench")
    if not bot.repo.dispatches:
        assert "affects none" in str(bot.replies(pull))
        return None
    [run] = bot.repo.dispatches
    run.play()
    return [benchmark["name"] for benchmark in json.loads(run.uploaded["result.json"])["benchmarks"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BUMPED + DECODE, None),
        (PROJECT + DECODE + 'margin = "9%"\n', ["decode"]),
        (PROJECT + DECODE + PREFILL, ["prefill"]),
    ],
    ids=["another table", "an edited benchmark", "a new benchmark"],
)
def test_a_change_to_pyproject_alone(github, tmp_path, text, expected):
    with hosted_bot(github, "server", tmp_path / "mirrors", FILES) as bot:
        assert benchmarks_run(bot, bot.open({"pyproject.toml": text})) == expected
