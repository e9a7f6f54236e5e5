"""Someone deletes the bot's comments."""

import re
from dataclasses import replace

import pytest

from pawlbot.bot import record_line
from tests.bot.samples import DEBT, DOCS, KERNEL, OTHER_KERNEL, PROJECT, finish, function, start_run


def delete(bot, pull, *names):
    for name in names:
        pull.delete_comment(bot.comment(pull, name))


def measured(bot, files):
    """A pull request whose benchmarks have a comment of their own."""
    pull, run = start_run(bot, files)
    finish(bot, pull, run)
    return pull


def test_runs_and_the_queue_outlive_the_record(bot):
    pull, waiting = measured(bot, KERNEL), measured(bot, OTHER_KERNEL)
    bot.say(pull, "/pawl bench")
    [run] = bot.repo.dispatches[2:]
    run.start()
    bot.label(waiting, "run-bench")
    delete(bot, pull, "record")
    delete(bot, waiting, "record")
    bot.settle()
    assert (bot.repo.dispatches[2:], run.cancel_requested) == ([run], False)

    finish(bot, pull, run, "fail")
    assert (pull.checks["Pawl bench"].conclusion, bot.repo.dispatches[3].request["head"]) == ("failure", waiting.head)
    delete(bot, pull, "record")
    bot.push(pull, OTHER_KERNEL)
    assert re.match(r"(?s)### Benchmarks: stale.*7\.7%", bot.text(pull, "bench"))
    assert len(bot.repo.dispatches) == 4


@pytest.mark.parametrize("deleted", [["record"], ["record", "bench"]])
@pytest.mark.parametrize(
    "then", [lambda pull: pull.push(OTHER_KERNEL), lambda pull: pull.close()], ids=["push", "close"]
)
def test_no_run_is_orphaned_and_every_check_ends(server_bot, deleted, then):
    pull = measured(server_bot, KERNEL)
    server_bot.label(pull, "run-bench")
    run = server_bot.repo.dispatches[-1]
    run.start()
    delete(server_bot, pull, *deleted)
    then(pull)
    server_bot.settle()
    assert (run.cancel_requested, server_bot.pending_checks) == (True, [])


@pytest.mark.parametrize("had_copy", [True, False])
def test_a_run_without_a_sound_copy_is_stopped_and_says_so(server_bot, had_copy):
    pull = measured(server_bot, KERNEL) if had_copy else server_bot.open(KERNEL)
    server_bot.label(pull, "run-bench")
    run = server_bot.repo.dispatches[-1]
    if had_copy:
        pull.edit_comment(server_bot.comment(pull, "bench"), "<!-- pawl:bench -->\nRunning", user="developer")
    delete(server_bot, pull, "record")
    server_bot.settle()
    assert (run.cancel_requested, server_bot.pending_checks) == (True, [])
    assert "no longer followed" in server_bot.text(pull, "bench")


def test_waivers_come_back_for_the_commit_that_they_were_given_at(bot):
    pull = bot.open(DEBT)
    key = re.search(r"`(cyclomatic-complexity:\S+)`", bot.text(pull))[1]
    bot.say(pull, "/pawl waive baseline-raise refused", user="triager")
    bot.say(pull, f"/pawl waive {key} a plain table")
    bot.push(pull, DOCS)
    delete(bot, pull, "record")
    bot.settle()
    assert (pull.checks["Pawl"].conclusion, len(bot.replies(pull))) == ("success", 1)
    assert "a plain table" in bot.text(pull)

    delete(bot, pull, "record")
    bot.push(pull, {"app.py": function("route", 6)})
    assert pull.checks["Pawl"].conclusion == "failure"


def test_a_sweep_judges_again_what_the_first_release_could_not(start_bot):
    bot = start_bot("serverless", PROJECT)
    pull = bot.open(KERNEL)
    comment, place = bot.comment(pull), f"{bot.repo.id}/{pull.number}"
    record = record_line.decode(comment.body, b"", place)
    older = replace(record, judged=replace(record.judged, inputs="its own", verdict="error"), own_checks=None)
    comment.body = f"{record_line.encode(older, b'', place)}\nPawl could not judge this change"
    bot.sweep()
    assert "Gate: passed" in bot.text(pull)
