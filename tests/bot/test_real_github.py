"""Where GitHub is less tidy than one would expect."""

from tests.bot.samples import DEBT, DOCS, KERNEL, OTHER_KERNEL, PROJECT, finish, start_run
from tests.fake_github.auth import EARLIER_WORKFLOW_PERMISSIONS


def use_token(bot, permissions):
    """As if the workflow file were edited."""
    for token in bot.github.tokens.values():
        if token.kind == "actions":
            token.permissions = permissions | {"metadata": "read"}


def test_a_required_check_outlasts_later_labels_and_edits(bot):
    pull = bot.open(DEBT | KERNEL)
    assert (pull.required("Pawl"), pull.required("Pawl bench") == "success") == ("failure", False)
    assert [note["path"] for check in bot.repo.checks for note in check.annotations] == ["app.py"]
    bot.label(pull, "baseline-raise")
    bot.label(pull, "run-bench")
    assert pull.required("Pawl bench") == "pending"
    finish(bot, pull, bot.repo.dispatches[0])
    pull.edit(title="Another title")
    bot.settle()
    assert (pull.required("Pawl"), pull.required("Pawl bench")) == ("success", "success")
    assert {check.name for check in bot.repo.checks}.isdisjoint(status.name for status in bot.repo.statuses)


def test_workflows_without_the_permission_get_check_runs_until_a_push_after_they_have_it(start_bot):
    bot = start_bot("serverless", PROJECT)
    use_token(bot, EARLIER_WORKFLOW_PERMISSIONS)
    pull = bot.open(DOCS)
    pull.push(DEBT)
    bot.github.calls.clear()
    bot.settle()
    assert len(bot.github.calls) <= 12
    assert (pull.checks["Pawl"].conclusion, bot.repo.statuses) == ("failure", [])

    use_token(bot, EARLIER_WORKFLOW_PERMISSIONS | {"statuses": "write"})
    bot.label(pull, "baseline-raise")
    assert (pull.checks["Pawl"].conclusion, bot.repo.statuses) == ("success", [])
    bot.push(pull, KERNEL)
    assert pull.checks["Pawl"] in bot.repo.statuses


def test_a_new_comment_may_look_updated(server_bot):
    pull = server_bot.open(KERNEL)
    server_bot.say(pull, "/pawl bench", late=True)
    assert len(server_bot.repo.dispatches) == 1


def test_a_run_that_is_not_queued_yet_is_cancelled_once_it_is(bot):
    bot.github.faults.queue_lag = 30
    pull, run = start_run(bot)
    bot.push(pull, OTHER_KERNEL)
    assert run.conclusion == "cancelled"
