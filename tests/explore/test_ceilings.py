"""A pull request can't raise what its runs may spend."""

import json

import pytest

from pawlbot.config.explore import Round, RoundLimits
from pawlbot.definitions.rounds import within_policy
from tests.bot.harness import hosted_bot
from tests.explore.test_on_github import PROJECT


@pytest.mark.parametrize("name", ["tune", "renamed"])
def test_ceilings_and_prices_are_the_trusted_ones_unless_the_change_is_stricter(name):
    trusted = {"tune": Round(bench="b", budget=RoundLimits(runs=10, time=60, cost=5, cost_per_run=1))}
    proposed = Round(bench="b", budget=RoundLimits(runs=99, time=30), max_pairs=500)
    held = Round(bench="b", budget=RoundLimits(runs=10, time=30, cost=5, cost_per_run=1))
    assert within_policy(name, proposed, trusted) == held
    assert within_policy(name, proposed, {}) == proposed


def test_a_new_round_cannot_take_the_missing_ceiling_of_each_old_one():
    by_runs, by_time = (Round(bench="b", budget=budget) for budget in (RoundLimits(runs=10), RoundLimits(time=60)))
    trusted = {"r": by_runs, "s": by_time}
    assert within_policy("new", Round(bench="b"), trusted) == by_time
    assert within_policy("new", by_runs, trusted) == by_runs


def test_a_real_job_keeps_to_the_default_branchs_budget_runner_and_timeout(github, tmp_path):
    def configured(runs, extra=""):
        return {"pawl.toml": f"{PROJECT['pawl.toml']}budget.runs = {runs}\n{extra}"}

    with hosted_bot(github, "server", tmp_path / "mirrors", PROJECT | configured(20)) as bot:
        pull = bot.open(configured(999, '[bot.explore]\ntimeout = "99h"\nrunner = ["big"]\n') | {"graphs": "30\n"})
        bot.label(pull, "run-explore")
        [run] = bot.repo.dispatches
        assert (run.inputs["timeout-minutes"], json.loads(run.inputs["runner"])) == ("180", ["self-hosted", "gpu"])
        run.play()
        bot.settle()
        assert 0 < json.loads(run.uploaded["result.json"])["runs"] <= 20
        assert "baseline-raise" in bot.text(pull, "explore")
