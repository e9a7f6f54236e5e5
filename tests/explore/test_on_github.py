"""`run-explore` from the label to the comment: the real bot, and the real `pawl job` as its runner."""

import json

from tests.bot.harness import hosted_bot

PROJECT = {
    "pawl.toml": """
        [bench.decode]
        command = "sh decode.sh {args}"
        warmup = 0
        metrics.tokens_per_s = { better = "higher" }

        [explore.tune]
        bench = "decode"
        args = "--batch 8"
        variants = [
          { name = "big-batch", args = "--batch 32" },
          { name = "graphs", env = { CUDA_GRAPHS = "1" } },
        ]
        """,
    "decode.sh": """
        echo "{\\"tokens_per_s\\": $((100 + $2 + ${CUDA_GRAPHS:-0} * $(cat graphs)))}" > "$PAWL_OUT"
        """,
    "graphs": "20\n",
}
WINNER = "```\nexport CUDA_GRAPHS=1\nsh decode.sh --batch 32\n```"


def play(bot, pull):
    """The latest run's result, and the comment on it without its footer."""
    run = bot.repo.dispatches[-1]
    run.play()
    bot.hear_of_runs(pull)
    return json.loads(run.uploaded["result.json"]), bot.text(pull, "explore").rpartition("<sub>")[0].strip()


def test_the_comment_ends_with_the_winner_and_a_later_run_resumes(github, tmp_path):
    with hosted_bot(github, "server", tmp_path / "mirrors", PROJECT) as bot:
        pull = bot.open({"notes": "harmless\n"})
        bot.label(pull, "run-explore")
        result, comment = play(bot, pull)
        assert (result["kept"], pull.checks["Pawl explore"].conclusion) == (["big-batch", "graphs"], "success")
        assert "the best stack is as good as before" in comment and comment.endswith(WINNER)

        bot.say(pull, "/pawl explore tune")
        result, comment = play(bot, pull)
        assert (len(bot.repo.dispatches), result["runs"]) == (2, 0) and comment.endswith(WINNER)

        bot.push(pull, {"graphs": "0\n"})
        bot.label(pull, "run-explore")
        result, comment = play(bot, pull)
        assert {variant["cause"] for variant in result["diff"]["base"]["variants"]} == {"ledger"}
        assert pull.checks["Pawl explore"].conclusion == "failure" and "verdict flipped" in comment
        assert comment.endswith("```\nsh decode.sh --batch 32\n```")
