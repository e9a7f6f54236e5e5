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


def test_what_the_default_branch_has_changed_since_is_not_the_changes_doing(github, tmp_path):
    with hosted_bot(github, "server", tmp_path / "mirrors", FILES) as bot:
        pull = bot.open({"pyproject.toml": BUMPED + DECODE})
        bot.repo.push("main", {"pyproject.toml": PROJECT + DECODE + 'margin = "9%"\n'})
        assert benchmarks_run(bot, pull) is None


def test_a_benchmark_that_a_stacks_parent_adds_runs_for_its_child(github, tmp_path):
    with hosted_bot(github, "server", tmp_path / "mirrors", FILES) as bot:
        bot.repo.push("parent", {"pyproject.toml": PROJECT + DECODE + PREFILL.replace("kernels", "prompts")})
        assert benchmarks_run(bot, bot.open({"prompts/long": "text"}, base="parent")) == ["prefill"]
