"""A benchmark run adds to the one before, and says what it may spend."""

from tests.bot.samples import KERNEL, PROJECT, finish, start_run


def test_a_retry_resumes_the_last_run_of_the_same_commit_only(bot):
    pull, first = start_run(bot)
    finish(bot, pull, first, "inconclusive")
    bot.say(pull, "/pawl retry")
    finish(bot, pull, bot.repo.dispatches[1], "inconclusive")
    pull.push(dict.fromkeys(KERNEL, "v3\n"))
    bot.settle()
    bot.say(pull, f"/pawl bench {pull.head}")
    assert [run.request["resume_from"] for run in bot.repo.dispatches] == [None, first.id, None]


def test_a_cancelled_run_is_resumed(bot):
    pull, first = start_run(bot)
    first.start()
    bot.say(pull, "/pawl cancel")
    bot.say(pull, "/pawl retry")
    assert bot.repo.dispatches[1].request["resume_from"] == first.id


def test_the_waiting_comment_estimates_time_and_cost(bot):
    priced = PROJECT["pawl.toml"].replace("[bench.decode]", "[bench.decode]\n    budget.cost-per-hour = 6")
    bot.repo.push("main", {"pawl.toml": priced})
    pull, first = start_run(bot)
    assert "It can take up to 3.0 h, which costs about 18.00." in bot.text(pull, "bench")
    first.start()
    bot.github.advance(1200)
    finish(bot, pull, first, "inconclusive")
    bot.say(pull, "/pawl retry")
    assert "The last run took 20 min, which costs about 2.00." in bot.text(pull, "bench")
