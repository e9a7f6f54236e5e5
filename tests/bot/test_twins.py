"""A check belongs to a commit, which several pull requests can have for a head."""

import pytest

from pawlbot.github.errors import UnknownOutcomeError
from tests.bot.samples import DEBT, DOCS, KERNEL, POLICY, PROJECT, finish
from tests.bot.test_verdicts import verdict


def stack(bot, part1=DEBT):
    """`part2` fails against the default branch for its parent's debt, and passes against that parent."""
    bot.repo.push("part1", part1)
    bot.repo.push("part2", DOCS, start="part1")
    return bot.open(None, branch="part2")


def test_the_commit_shows_the_worst_and_names_it(bot):
    failing = stack(bot)
    passing = bot.open(None, branch="part2", base="part1")
    assert (verdict(passing), passing.checks["Pawl"].title[:3]) == ("failure", f"#{failing.number}:")
    bot.github.calls.clear()
    bot.sweep()
    assert not bot.github.writes
    passing.close()
    bot.settle()
    assert (verdict(failing), failing.checks["Pawl"].title.startswith("#")) == ("failure", False)


@pytest.mark.parametrize("heard", [True, False])
@pytest.mark.parametrize(
    "leave", [lambda pull: pull.close(), lambda pull: pull.push(KERNEL), lambda pull: pull.retarget("part1")]
)
def test_it_is_worked_out_again_when_the_worst_leaves(bot, leave, heard):
    bot.repo.push("part1", DEBT)
    bot.repo.set_branch("copy", bot.repo.push("part2", DOCS, start="part1"))
    passing = bot.open(None, branch="part2", base="part1")
    failing = bot.open(None, branch="copy")
    assert verdict(passing) == "failure"
    leave(failing)
    if not heard:
        bot.lose_events()
    bot.settle() if heard else bot.sweep()
    assert (verdict(passing), bot.pending_checks) == ("success", [])


def test_two_looks_at_once_end_with_the_worst(server_bot):
    failing = stack(server_bot)
    server_bot.label(failing, "baseline-raise")
    passing = server_bot.open(None, branch="part2", base="part1")
    assert verdict(passing) == "success"
    failing.unlabel("baseline-raise")
    passing.edit(body="Edited.")
    server_bot.look_at_once([failing, passing])
    server_bot.lose_events()
    server_bot.sweep()
    assert verdict(passing) == "failure"


def test_a_twin_that_is_older_than_the_listing_counts(server_bot):
    failing = stack(server_bot)
    server_bot.repo.push("other", KERNEL)
    for number in range(100):
        server_bot.repo.set_branch(f"other-{number}", server_bot.repo.branches["other"])
        server_bot.repo.open_pull(None, branch=f"other-{number}")
    server_bot.lose_events()
    server_bot.open(None, branch="part2", base="part1")
    assert verdict(failing) == "failure"


def test_a_runs_check_is_the_worst_too(bot):
    slow = stack(bot, KERNEL)
    bot.label(slow, "run-bench")
    finish(bot, slow, bot.repo.dispatches[-1], "fail")
    unaffected = bot.open(None, branch="part2", base="part1")
    assert unaffected.checks["Pawl bench"].conclusion == "failure"
    slow.close()
    bot.settle()
    assert unaffected.checks["Pawl bench"].conclusion == "success"


def test_a_verdict_that_changes_back_while_checks_are_listed_late_is_the_newest(server_bot):
    pull = server_bot.open(DEBT)
    server_bot.github.faults.listing_lag = 20
    server_bot.label(pull, "baseline-raise")
    assert verdict(pull) == "success"
    pull.unlabel("baseline-raise")
    server_bot.settle()
    assert verdict(pull) == "failure"


def look_alone(bot, pull):
    bot.tick()
    bot.look_at_once([pull])


def assert_a_failed_look_leaves_nothing_pending(bot, pull):
    bot.github.faults.fail("POST .*/check-runs", after_effect=True)
    with pytest.raises(UnknownOutcomeError):
        look_alone(bot, pull)
    assert "waiting for its verdict" in pull.checks["Pawl"].title
    pull.push({"docs/last.md": "last\n"})
    bot.settle()
    bot.sweep()
    assert bot.pending_checks == []


def test_the_wait_for_a_twin_that_is_unjudged_at_two_heads_is_ended(server_bot):
    stack(server_bot)
    passing = server_bot.open(None, branch="part2", base="part1")
    passing.push({"docs/one.md": "one\n"})
    look_alone(server_bot, passing)
    passing.push({"docs/two.md": "two\n"})
    assert_a_failed_look_leaves_nothing_pending(server_bot, passing)


def test_the_wait_for_a_twin_that_a_waiver_uncovers_is_ended(start_bot):
    bot = start_bot("server", PROJECT | {"pawl.toml": POLICY.partition("[bench")[0]})
    failing = stack(bot)
    bot.repo.open_pull(None, branch="part2", base="part1")
    look_alone(bot, failing)
    bot.tick()
    failing.comment("/pawl waive baseline-raise as agreed")
    assert_a_failed_look_leaves_nothing_pending(bot, failing)
