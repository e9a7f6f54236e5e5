"""A regression's issue, from its opening to its end."""

import asyncio
import os
import random

import pytest

from pawlbot.bot.reconcile import reconcile
from pawlbot.git.repository import HISTORY_BRANCH
from pawlbot.github.client import GitHub
from tests.bot.history import nights
from tests.bot.history.nights import DAY, WATCHED, answer, commit, events, next_runs, night, regress, state_in


def test_one_issue_names_the_cause_and_closes_itself(start_bot):
    bot = start_bot("serverless", WATCHED | {"pawl.toml": WATCHED["pawl.toml"] + '[bench.prefill]\ncommand = "true"\n'})
    mark, pull = bot.repo.head, regress(bot)
    (issue,) = bot.repo.issues.values()
    assert issue.title == "2 benchmarks got worse on the default branch"
    command = f"pawl bench decode --base {mark[:12]} --head {pull.merge_commit[:12]}"
    for expected in (f"/commit/{pull.merge_commit}", f"/pull/{pull.number})", "−9.0% to −7.0%", command):
        assert expected in issue.body
    assert "`gather_kv`" in issue.body
    for outcome in ("worse", "inconclusive"):
        commit(bot)
        night(bot, outcome)
    assert (issue.state, issue.comments) == ("open", [])
    night(bot)
    assert issue.state == "closed" and "The speed is back" in issue.comments[0].body
    (said,) = pull.notified("developer")
    assert f"/issues/{issue.number})" in said and len(bot.repo.issues) == 1


def test_only_a_writer_with_a_reason_moves_the_mark(start_bot, mode):
    bot = start_bot(mode, WATCHED)
    pull = regress(bot)
    (issue,) = bot.repo.issues.values()
    assert "`/pawl accept` needs write access" in bot.say(issue, "/pawl accept fine", user="triager")
    assert not bot.say(issue, "/pawl accept fine", user="contributor")
    assert "with a reason" in bot.say(issue, "/pawl accept")
    issue.edit_comment(issue.comment("Hm"), "/pawl accept fine")
    commit(bot)
    (under_way,) = next_runs(bot)
    assert issue.state == "open" and "edited" in issue.comments[-1].body
    bot.say(issue, "/pawl accept Exact, @all")
    accepted = nights.stored(bot)[-1]
    assert (issue.state, accepted["by"], accepted["note"]) == ("closed", "maintainer", "Exact, @all")
    assert issue.comments[-1].body.endswith("Exact, `@all`")
    answer(bot, under_way, "worse")  # against the old mark
    (series,) = state_in(*next_runs(bot)).series
    assert (series.mark.commit, series.regressions, len(bot.repo.issues)) == (pull.merge_commit, (), 1)


@pytest.mark.parametrize("how", ["close", "delete", "transfer"])
def test_an_issue_that_is_put_away_comes_back_once(start_bot, github, how):
    bot = start_bot("server", WATCHED)
    pull, elsewhere = regress(bot), [github.create_repository("acme/other")] if how == "transfer" else []
    for expected in (1, 0):
        commit(bot)
        (began_before,) = next_runs(bot) if how == "close" and expected else [None]
        getattr(list(bot.repo.issues.values())[-1], how)(*elsewhere)
        if began_before:
            answer(bot, began_before, "worse")
            assert bot.repo.issues[2].state == "closed"
            commit(bot)
        night(bot, "worse")
        here = [each for each in bot.repo.issues.values() if not (each.deleted or each.moved_to)]
        assert sum(each.state == "open" for each in here) == expected
    assert all(each.updated == each.created for repo in elsewhere for each in repo.issues.values())
    assert len(pull.bot_comments) == 1


@pytest.mark.parametrize("issues", ["off", "not allowed"])
def test_without_issues_a_check_and_the_pull_request_stand_in(start_bot, github, issues):
    github.app.permissions = github.app.permissions | {"issues": "write" if issues == "off" else "read"}
    bot = start_bot("server", WATCHED)
    bot.repo.has_issues = issues != "off"
    pull = regress(bot)
    check = bot.repo.checks_on(bot.repo.head)["Pawl history"]
    assert (check.conclusion, check.title) == ("failure", "decode got worse on the default branch: tokens_per_s −8.0%")
    assert "`/pawl accept REASON` here" in pull.bot_comments[0].body
    if issues == "off":
        bot.repo.has_issues = True
        next_runs(bot)
        assert len(bot.repo.issues) == 1
    else:
        bot.say(pull, "/pawl accept worth it")
        assert events(bot)[-1] == "accepted"
    assert bot.repo.checks_on(bot.repo.head)["Pawl history"].conclusion == "success"


class Killed(BaseException):
    pass


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
def test_two_writers_kills_rewinds_and_lag_lose_and_double_nothing(start_bot, github, monkeypatch, seed):
    bot, chance, write = start_bot("server", WATCHED), random.Random(seed), GitHub._write
    github.faults.listing_lag = github.faults.run_lag = 20

    async def write_and_die(self, method, url, *rest):
        answered = await write(self, method, url, *rest)
        if not url.endswith(("/trees", "/commits", "/access_tokens")) and chance.random() < 0.3:
            raise Killed
        return answered

    async def look():
        try:
            await reconcile(bot.source.history(), bot.services)
        except Killed:
            return

    async def looks(count):
        await asyncio.gather(*(look() for _ in range(count)))

    def until(condition):
        for step in range(1, 60):
            github.advance(130 if step % 20 else DAY)  # three kills before a dispatch cost that night's run
            if (tip := bot.repo.branches.get(HISTORY_BRANCH)) and chance.random() < 0.15:
                bot.repo.set_branch(
                    HISTORY_BRANCH, bot.repo.store.git("rev-parse", "-q", "--verify", f"{tip}~", accept=(0, 1)) or None
                )
            bot._run(looks(chance.choice((1, 2))))
            if found := condition():
                return found
        raise AssertionError("The bot never got there")

    def measure(outcome, *culprits):
        github.advance(DAY)
        run, *twins = until(lambda: [each for each in bot.repo.dispatches if each.status == "queued"])
        assert twins == []
        nights.upload(run, nights.records_for(run, outcome, culprits))
        until(lambda: run.request["head"] in [record["head"] for record in nights.stored(bot)])

    monkeypatch.setattr(GitHub, "_write", write_and_die)
    measure("same")
    pull = bot.repo.open_pull({"kernels/decode.cu": "slow\n"})
    measure("worse", pull.merge())
    until(lambda: pull.bot_comments)
    (issue,) = bot.repo.issues.values()
    issue.comment("/pawl accept worth it")
    until(lambda: issue.state == "closed")
    monkeypatch.undo()
    next_runs(bot)
    assert events(bot) == ["started", "checked", "accepted"] and len(bot.repo.dispatches) == 2
    assert (len(bot.repo.issues), len(issue.bot_comments), len(pull.bot_comments)) == (1, 1, 1)
