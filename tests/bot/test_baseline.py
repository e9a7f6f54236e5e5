"""The bot's pull request for the baseline file."""

import pytest

from pawlbot.code.paths import BASELINE_FILE
from pawlbot.gate.baseline.file import Place, format_baseline, parse_baseline
from tests.bot.samples import DEBT, DOCS, PROJECT, function

OLD = Place("cyclomatic-complexity", "old.py", "old")
ROUTE = Place("cyclomatic-complexity", "app.py", "route")
INDEBTED = PROJECT | {"old.py": function("old", 9), BASELINE_FILE: format_baseline({OLD: 9})}


@pytest.fixture
def bot(start_bot, mode):
    return start_bot(mode, INDEBTED)


def own_pulls(bot):
    return [pull for pull in bot.repo.pulls.values() if pull.branch == "pawl/baseline"]


def proposed(bot):
    return parse_baseline(bot.repo.read(BASELINE_FILE, "pawl/baseline").encode())


def test_one_pull_request_tightens_records_waived_growth_and_reports_the_rest(bot):
    bot.repo.push("main", {"old.py": function("old", 6)})
    bot.settle()
    assert proposed(bot) == {OLD: 6}

    waived = bot.open(DEBT)
    bot.label(waived, "baseline-raise")
    waived.merge("squash")
    bot.repo.push("main", {"sneaked.py": function("sneaked", 8)})
    bot.settle()
    [pull] = own_pulls(bot)
    assert proposed(bot) == {OLD: 6, ROUTE: 5}
    assert pull.checks["Pawl"].conclusion == "success"
    check = bot.repo.checks_on(bot.repo.head)["Pawl baseline"]
    assert check.conclusion == "failure"
    assert "sneaked" in check.summary
    assert "sneaked" in pull.body

    bot.settle()
    bot.github.calls.clear()
    bot.sweep()
    assert not bot.github.writes
    pull.merge()
    bot.settle()
    assert own_pulls(bot) == [pull]


def test_it_is_closed_when_needless_and_stays_closed_when_declined(start_bot):
    bot = start_bot("server", INDEBTED)
    for complexity in (6, 9, 7):
        bot.repo.push("main", {"old.py": function("old", complexity)})
        bot.settle()
    assert [pull.state for pull in own_pulls(bot)] == ["closed", "open"]
    own_pulls(bot)[1].close()
    bot.repo.push("main", DOCS)
    bot.settle()
    assert len(own_pulls(bot)) == 2

    theirs = bot.repo.push("pawl/baseline", {"notes.txt": "Mine\n"})
    bot.repo.push("main", {"old.py": function("old", 5)})
    bot.settle()
    assert bot.repo.branches["pawl/baseline"] == theirs
    assert "leaves it alone" in bot.repo.checks_on(bot.repo.head)["Pawl baseline"].summary


def test_a_refusal_to_open_it_is_reported(start_bot):
    bot = start_bot("serverless", INDEBTED)
    bot.repo.actions_may_open_pulls = False
    bot.repo.push("main", {"old.py": function("old", 6)})
    bot.settle()
    assert "could not be updated" in bot.repo.checks_on(bot.repo.head)["Pawl baseline"].title


def test_a_push_that_a_rule_refuses_is_reported_once(start_bot):
    bot = start_bot("serverless", INDEBTED)
    bot.github.faults.fail("POST .*/git/refs", 422, times=float("inf"))
    bot.repo.push("main", {"old.py": function("old", 6)})
    bot.settle()
    assert "refused the push" in bot.repo.checks_on(bot.repo.head)["Pawl baseline"].summary
    bot.github.calls.clear()
    bot.sweep()
    assert not bot.github.writes


def test_every_kind_of_waived_debt_is_recorded(start_bot):
    copied = function("original", 8).replace("== ", "> ")
    files = {"pawl.toml": '[gate]\nruff = ["F"]\n', "first.py": copied + "\n\noriginal(1)\n"}
    bot = start_bot("server", files | {BASELINE_FILE: format_baseline({})})
    change = {
        "second.py": copied + "\n\noriginal(2)\n",
        "left.py": "import os\nimport sys\nimport right\n\n\ndef _unused():\n    return right\n",
        "right.py": "import left\n\nprint(left)\n",
    }
    pull = bot.open(change)
    bot.label(pull, "baseline-raise")
    pull.merge()
    bot.settle()
    assert {place.metric for place in proposed(bot)} >= {"duplicate-code", "import-cycle", "dead-code", "ruff:F401"}
    assert bot.repo.checks_on(bot.repo.head)["Pawl baseline"].conclusion == "success"


def test_its_commits_are_signed_and_signed_off(bot):
    for complexity in (7, 6):
        bot.repo.push("main", {"old.py": function("old", complexity)})
        bot.repo.rules |= {"signatures", "sign-off"}
        bot.settle()
        [pull] = own_pulls(bot)
        assert (proposed(bot), pull.broken_rules) == ({OLD: complexity}, set())


def test_work_that_is_pushed_to_its_branch_meanwhile_is_not_overwritten(start_bot):
    bot = start_bot("server", INDEBTED)
    bot.repo.push("main", {"old.py": function("old", 7)})
    bot.settle()
    bot.github.faults.on("POST .*/git/commits", lambda: bot.repo.push("pawl/baseline", {"notes.txt": "Mine\n"}))
    bot.repo.push("main", {"old.py": function("old", 6)})
    bot.settle()
    assert bot.repo.read("notes.txt", "pawl/baseline") == "Mine\n"
