import re

import pytest

from tests.bot.samples import DEBT, DOCS, PROJECT, function
from tests.bot.test_verdicts import verdict

MORE_DEBT = {"app.py": function("route", 6)}


def settings(count):
    return {"settings.cu": "".join(f"int setting_{n} = {n};\n" for n in range(count))}


def test_a_label_covers_the_debt_that_was_there_until_it_is_given_again(bot):
    pull = bot.open(DEBT, fork=True)
    bot.label(pull, "baseline-raise")
    assert verdict(pull) == "success"
    assert "`baseline-raise` from `maintainer`" in bot.text(pull)
    bot.push(pull, MORE_DEBT)
    assert verdict(pull) == "failure"

    pull.unlabel("baseline-raise")
    pull.label("baseline-raise", user="admin")
    bot.lose_events()
    bot.sweep()
    assert verdict(pull) == "success"
    pull.unlabel("baseline-raise")
    bot.settle()
    assert verdict(pull) == "failure"


def test_debt_pushed_just_after_the_label_is_not_covered(bot):
    pull = bot.open(DEBT, fork=True)
    pull.label("baseline-raise")
    bot.tick()
    pull.push(MORE_DEBT)
    bot.settle(bot.take_events()[::-1])
    assert verdict(pull) == "failure"
    assert "needs a new waiver" in bot.text(pull)


def test_retargeting_does_not_stretch_a_waiver_over_the_parents_debt(server_bot):
    server_bot.repo.push("parent", {"parent.py": function("inherited", 9)})
    pull = server_bot.open(DEBT, base="parent")
    server_bot.label(pull, "baseline-raise")
    pull.retarget("main")
    server_bot.settle()
    assert [note["path"] for note in pull.checks["Pawl"].annotations if note["annotation_level"] == "failure"] == [
        "parent.py"
    ]
    server_bot.say(pull, "/pawl waive baseline-raise both go in together")
    assert verdict(pull) == "success"


def test_a_triager_cannot_waive(bot):
    pull = bot.open(DEBT)
    bot.label(pull, "baseline-raise", user="triager")
    assert (verdict(pull), pull.labels) == ("failure", [])
    assert "needs write access" in bot.replies(pull)[0]


def test_waive_dismisses_one_finding_at_its_present_value(bot):
    pull = bot.open(DEBT)
    key = key_in_report(bot, pull)
    assert key in bot.say(pull, f"/pawl waive {key[:-1]} typo")
    assert not bot.say(pull, f"/pawl waive `{key}` a plain dispatch table, @admin agrees")
    assert verdict(pull) == "success"
    assert "a plain dispatch table, `@admin` agrees" in bot.text(pull)
    bot.push(pull, MORE_DEBT)
    assert verdict(pull) == "failure"


def test_a_review_finding_stays_waived_until_the_command_is_deleted(server_bot):
    pull = server_bot.open(DOCS, body="Updates `kernels/missing_file.py`.")
    assert verdict(pull) == "failure"
    key = re.search(r"absent-name:\w+", server_bot.text(pull))[0]
    assert "needs a key and a reason" in server_bot.say(pull, f"/pawl waive {key}")
    command = pull.comment(f"/pawl waive {key} it is generated")
    server_bot.settle()
    assert verdict(pull) == "success"
    pull.delete_comment(command)
    server_bot.settle()
    assert verdict(pull) == "failure"


def test_a_sweep_notices_that_a_waivers_command_was_deleted(bot):
    pull = bot.open(DEBT)
    command = pull.comment("/pawl waive baseline-raise for now")
    bot.settle()
    assert verdict(pull) == "success"
    pull.delete_comment(command)
    bot.lose_events()
    bot.sweep()
    assert verdict(pull) == "failure"


def test_a_size_exception_holds_until_the_change_grows_by_a_quarter(server_bot):
    pull = server_bot.open(settings(1200))
    assert verdict(pull) == "failure"
    server_bot.say(pull, "/pawl waive size-exception one generated table")
    server_bot.push(pull, settings(1450))
    assert verdict(pull) == "success"
    assert "one generated table" in server_bot.text(pull)
    server_bot.push(pull, settings(1550))
    assert verdict(pull) == "failure"


def test_a_waiver_given_anew_right_after_a_push_covers_that_push(start_bot):
    bot = start_bot("serverless", PROJECT)
    pull = bot.open(DEBT)
    bot.label(pull, "baseline-raise")
    pull.push(MORE_DEBT)
    bot.tick()
    pull.unlabel("baseline-raise")
    bot.label(pull, "baseline-raise")
    assert verdict(pull) == "success"


def start_a_second(bot):
    bot.github.advance(10 - bot.github.now() % 1)


def waive(pull, origin, key="baseline-raise"):
    pull.label(key) if origin == "label" else pull.comment(f"/pawl waive {key} for now")


def key_in_report(bot, pull):
    return re.search(r"`(cyclomatic-complexity:\S+)`", bot.text(pull))[1]


def assert_asked_again(bot, pull):
    assert (verdict(pull), pull.labels) == ("failure", [])
    assert ["was not applied" in reply for reply in bot.replies(pull)] == [True]


@pytest.mark.parametrize("lag", [0, 5])
def test_a_label_given_again_does_not_cover_a_push_in_the_same_second(bot, lag):
    pull = bot.open(DEBT)
    bot.label(pull, "baseline-raise")
    start_a_second(bot)
    bot.github.faults.listing_lag = lag
    pull.unlabel("baseline-raise")
    pull.label("baseline-raise")
    pull.push(MORE_DEBT)
    bot.settle(bot.take_events()[-1:])
    bot.github.advance(100)
    bot.sweep()
    assert_asked_again(bot, pull)


def test_a_force_push_back_in_the_same_second_is_not_covered(bot):
    pull = bot.open(MORE_DEBT)
    worse = pull.head
    pull.push(DEBT)
    start_a_second(bot)
    waive(pull, "comment")
    bot.repo.set_branch(pull.branch, worse)
    bot.settle()
    assert_asked_again(bot, pull)


def test_a_key_covers_what_its_author_could_see_though_a_push_is_judged_first(bot):
    pull = bot.open(DEBT)
    seen = pull.head
    bot.github.faults.listing_lag = 8
    waive(pull, "comment", key_in_report(bot, pull))
    bot.tick()
    bot.push(pull, MORE_DEBT)
    assert (verdict(pull), f"at {seen[:7]}" in bot.text(pull)) == ("failure", True)
    bot.push(pull, DEBT)
    assert verdict(pull) == "success"


def test_a_key_from_the_report_of_an_earlier_commit_is_asked_for_again(bot):
    pull = bot.open(DEBT)
    pull.push(MORE_DEBT)
    bot.tick()
    waive(pull, "comment", key_in_report(bot, pull))
    bot.settle()
    assert_asked_again(bot, pull)


@pytest.mark.parametrize("origin", ["label", "comment"])
@pytest.mark.parametrize("pushed", [True, False])
def test_a_waiver_on_a_closed_pull_request_counts_only_if_the_page_showed_the_head(bot, origin, pushed):
    pull = bot.open(DEBT)
    for step in (pull.close, lambda: pushed and pull.push(MORE_DEBT), lambda: waive(pull, origin), pull.reopen):
        step()
        bot.tick()
    bot.settle()
    if pushed:
        assert_asked_again(bot, pull)
    else:
        assert verdict(pull) == "success"


@pytest.mark.parametrize(("origin", "lag"), [("label", 0), ("comment", 0), ("comment", 13)])
def test_a_waiver_that_is_read_after_retargeting_is_asked_for_again(bot, origin, lag):
    bot.repo.push("parent", {"parent.py": function("inherited", 9)})
    pull = bot.open(DEBT, base="parent")
    bot.github.faults.listing_lag = lag
    waive(pull, origin)
    bot.tick()
    pull.retarget("main")
    bot.settle()
    assert_asked_again(bot, pull)
