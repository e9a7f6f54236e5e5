"""A green check must not outlast what it rests on: the base, the policy, or in a merge queue the waivers and runs."""

from unittest.mock import AsyncMock

import pytest

from tests.bot.samples import DEBT, DOCS, KERNEL, POLICY, function
from tests.bot.test_required_runs import benchmark, measure, required

DAY = 86400
CODE = {"other.py": function("other", 1)}


@pytest.mark.parametrize(("files", "days"), [(DOCS, 3), (CODE, 9)], ids=["no comment", "an old comment"])
def test_an_idle_pull_request_is_charged_for_what_its_base_drops(bot, files, days):
    start = bot.repo.head
    bot.repo.push("part1", DEBT)
    pull = bot.open(files, base="part1")
    assert pull.required("Pawl") == "success"
    bot.github.advance(days * DAY)
    bot.repo.set_branch("part1", start)
    bot.settle()
    bot.sweep()
    assert pull.required("Pawl") == "failure"


def test_a_new_policy_reaches_open_pull_requests(bot):
    pull = bot.open(CODE)
    assert required(pull) == "green"
    bot.repo.push("main", {"pawl.toml": POLICY + '\n[bench.other]\ncommand = "true"\npaths = ["other.py"]\n'})
    bot.settle()
    assert required(pull) == "waiting"


def test_a_withdrawn_waiver_reaches_the_merge_queue(bot):
    pull = bot.open(DEBT)
    bot.label(pull, "baseline-raise")
    group = pull.enqueue()
    bot.settle()
    assert bot.repo.checks_on(group.head)["Pawl"].conclusion == "success"
    pull.unlabel("baseline-raise")
    bot.settle()
    assert bot.repo.checks_on(group.head)["Pawl"].conclusion == "failure"


def test_a_sweep_rechecks_a_merge_group_that_a_look_did_not_get_to(server_bot, monkeypatch):
    pull = server_bot.open(DEBT)
    server_bot.label(pull, "baseline-raise")
    group = pull.enqueue()
    server_bot.settle()
    monkeypatch.setattr("pawlbot.bot.pull.act._merge_groups", AsyncMock(return_value=[]))
    pull.unlabel("baseline-raise")
    server_bot.settle()
    assert server_bot.repo.checks_on(group.head)["Pawl"].conclusion == "success"
    server_bot.sweep()
    assert server_bot.repo.checks_on(group.head)["Pawl"].conclusion == "failure"


def test_a_new_failure_reaches_the_merge_queue(server_bot):
    pull = server_bot.open(KERNEL)
    measure(server_bot, pull, benchmark("decode", 0))
    group = pull.enqueue()
    server_bot.settle()
    assert server_bot.repo.checks_on(group.head)["Pawl bench"].conclusion == "success"
    measure(server_bot, pull, benchmark("decode", -0.2))
    assert server_bot.repo.checks_on(group.head)["Pawl bench"].conclusion == "failure"
