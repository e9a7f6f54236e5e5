"""A look can die after any write, and listings can lag."""

import pytest

from tests.bot.samples import DOCS, KERNEL, OTHER_KERNEL, PROJECT, result_of


@pytest.mark.parametrize(("mode", "period", "lag"), [("server", 1, 0), ("server", 2, 8), ("serverless", 3, 8)])
def test_dying_after_writes_repeats_and_loses_nothing(start_bot, monkeypatch, mode, period, lag):
    bot = start_bot(mode, PROJECT)
    bot.github.faults.listing_lag = bot.github.faults.run_lag = lag
    write, writes = bot.services.github._write, []

    async def write_then_die(*request, **options):
        answer = await write(*request, **options)
        if not request[1].endswith(("/reactions", "/cancel")):  # repeated by every look that has not finished
            writes.append(request)
            if len(writes) % period == 0:
                raise SystemError
        return answer

    monkeypatch.setattr(bot.services.github, "_write", write_then_die)
    pull = bot.repo.open_pull(KERNEL, fork=True)
    bot.tick()
    pull.label("run-bench")
    pull.comment("/pawl help")
    bot.settle_despite(SystemError)
    [run] = bot.repo.dispatches
    run.start()
    pull.push(DOCS)
    bot.settle_despite(SystemError)
    run.complete(result_of(run, "fail"))
    bot.settle_despite(SystemError)
    assert (pull.checks["Pawl"].conclusion, pull.checks["Pawl bench"].conclusion) == ("success", "failure")

    pull.comment(f"/pawl bench {pull.head}")
    bot.settle_despite(SystemError)
    pull.push(OTHER_KERNEL)
    bot.settle_despite(SystemError)
    assert [run.conclusion for run in bot.repo.dispatches] == ["success", "cancelled"]
    assert (len(pull.bot_comments), pull.labels, bot.pending_checks) == (3, [], [])
