"""A look can die after any write, and listings can lag."""

from collections import Counter

import pytest

from tests.bot.samples import DOCS, KERNEL, OTHER_KERNEL, PROJECT, result_of


@pytest.mark.parametrize(("mode", "deaths", "lag"), [("server", 1, 0), ("server", 2, 8), ("serverless", 1, 8)])
def test_dying_after_writes_repeats_and_loses_nothing(start_bot, monkeypatch, mode, deaths, lag):
    bot = start_bot(mode, PROJECT)
    bot.github.faults.listing_lag = bot.github.faults.run_lag = lag
    write, writes = bot.services.github._write, Counter()

    async def write_then_die(method, url, *rest, **options):
        answer = await write(method, url, *rest, **options)
        writes[method, url] += 1
        if writes[method, url] <= deaths:
            raise SystemError
        return answer

    def settle():
        writes.clear()
        bot.settle_despite(SystemError)

    monkeypatch.setattr(bot.services.github, "_write", write_then_die)
    pull = bot.repo.open_pull(KERNEL, fork=True)
    bot.tick()
    pull.label("run-bench")
    pull.comment("/pawl help")
    settle()
    [run] = bot.repo.dispatches
    run.start()
    pull.push(DOCS)
    settle()
    run.complete(result_of(run, "fail"))
    settle()
    assert (pull.checks["Pawl"].conclusion, pull.checks["Pawl bench"].conclusion) == ("success", "failure")

    pull.comment(f"/pawl bench {pull.head}")
    settle()
    pull.push(OTHER_KERNEL)
    settle()
    assert [run.conclusion for run in bot.repo.dispatches] == ["success", "cancelled"]
    assert (len(pull.bot_comments), pull.labels, bot.pending_checks) == (3, [], [])


def test_an_approval_of_a_push_that_lands_during_a_look_runs(server_bot):
    pull = server_bot.open(KERNEL, fork=True)
    server_bot.github.faults.on("GET .*/1/comments", lambda: pull.comment(f"/pawl bench {pull.push(OTHER_KERNEL)}"))
    server_bot.look(pull)
    assert ([run.request["head"] for run in server_bot.repo.dispatches], server_bot.replies(pull)) == ([pull.head], [])


def test_a_reply_with_an_unknown_outcome_is_not_posted_again_while_the_listing_lags(server_bot):
    pull = server_bot.open(KERNEL)
    server_bot.github.faults.listing_lag = 8
    server_bot.github.faults.fail("POST .*/issues/1/comments", after_effect=True)
    server_bot.github.calls.clear()
    assert server_bot.say(pull, "/pawl help")
    assert [call.method for call in server_bot.github.writes if call.path.endswith("/1/comments")] == ["POST"]
