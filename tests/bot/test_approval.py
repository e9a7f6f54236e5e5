"""Who can run what, and at which commit."""

import json
from dataclasses import replace

import pytest

from pawlbot.bot import record_line
from pawlbot.errors import PawlError
from tests.bot.samples import DOCS, KERNEL, OTHER_KERNEL, POLICY, PROJECT, finish, start_run, with_policy


def heads_run(bot):
    return [run.request["head"] for run in bot.repo.dispatches]


@pytest.mark.parametrize("fork", [False, True])
def test_a_label_means_one_run_of_that_commit(bot, fork):
    pull = bot.open(KERNEL, fork=fork)
    pull.label("run-bench")
    events = bot.take_events()
    bot.settle(events)
    [run] = bot.repo.dispatches
    assert (run.request["head"], run.request["base"], run.branch) == (pull.head, bot.repo.head, "main")
    assert json.loads(run.inputs["runner"]) == ["self-hosted", "gpu"]
    assert (pull.labels, pull.required("Pawl bench")) == ([], "pending")

    finish(bot, pull, run, "fail")
    assert "7.7%" in bot.text(pull, "bench")
    assert pull.checks["Pawl bench"].conclusion == "failure"
    bot.settle(events)
    assert len(bot.repo.dispatches) == 1
    assert len(pull.bot_comments) == 2


def test_running_needs_write_access_and_others_cannot_cancel(bot):
    pull = bot.open(KERNEL, fork=True)
    bot.label(pull, "run-bench", user="triager")
    assert "needs write access" in bot.say(pull, f"/pawl bench {pull.head}", user="contributor")
    assert (bot.repo.dispatches, pull.labels) == ([], [])
    bot.label(pull, "run-bench")
    assert "needs write access" in bot.say(pull, "/pawl cancel", user="reader")
    assert not bot.repo.dispatches[0].cancel_requested


@pytest.mark.parametrize("fork", [False, True])
def test_a_push_between_approval_and_dispatch_never_runs(bot, fork):
    pull = bot.open(KERNEL, fork=fork)
    pull.label("run-bench")
    pull.comment(f"/pawl explore {pull.head}")
    pull.comment("/pawl difftest")
    bot.tick()
    pull.push(OTHER_KERNEL)
    bot.settle(bot.take_events()[::-1])
    assert bot.repo.dispatches == []
    assert [f"{pull.head}\n```" in reply for reply in bot.replies(pull)] == [True] * 3


@pytest.mark.parametrize("origin", ["label", "comment"])
def test_a_push_in_the_same_second_never_runs_though_it_is_judged_before_the_approval_is_listed(bot, origin):
    pull = bot.open(KERNEL)
    bot.tick()
    bot.github.faults.listing_lag = 5
    bot.github.advance(10 - bot.github.now() % 1)
    pull.label("run-bench") if origin == "label" else pull.comment("/pawl bench")
    pull.push(OTHER_KERNEL)
    bot.lose_events()
    bot.look(pull)
    assert bot.repo.dispatches == []
    assert f"/pawl bench {pull.head}" in bot.replies(pull)[-1]


def test_a_push_and_then_a_command_run_the_new_commit(bot):
    pull = bot.open(KERNEL)
    pull.push(OTHER_KERNEL)
    bot.tick()
    bot.say(pull, "/pawl bench decode")
    assert heads_run(bot) == [pull.head]
    assert bot.repo.dispatches[0].request["names"] == ["decode"]


def test_a_command_on_a_fork_names_the_full_commit(bot):
    pull = bot.open(KERNEL, fork=True)
    assert "full one" in bot.say(pull, f"/pawl bench {pull.head[:12]}")
    offered = bot.say(pull, "/pawl bench").split("```")[1].strip()
    assert (offered, bot.repo.dispatches) == (f"/pawl bench {pull.head}", [])
    bot.say(pull, offered)
    assert heads_run(bot) == [pull.head]


def test_a_forks_label_without_its_event_is_asked_for_again_until_the_event_comes(server_bot):
    pull = server_bot.open(KERNEL, fork=True)
    pull.label("run-bench")
    late = server_bot.take_events()
    server_bot.sweep()
    assert (server_bot.repo.dispatches, pull.labels) == ([], [])
    assert f"/pawl bench {pull.head}" in server_bot.replies(pull)[0]
    server_bot.settle(late)
    assert heads_run(server_bot) == [pull.head]


def test_a_wake_runs_title_approves_nothing(start_bot):
    bot = start_bot("serverless", PROJECT)
    pull = bot.open(KERNEL, fork=True)
    pull.label("run-bench")
    bot.repo.runs.pop()  # the fork's own wake workflow ignores the label
    bot.tick()
    pull.push(OTHER_KERNEL)
    pull.label("documentation")
    bot.repo.runs[-1].title = f"labeled {pull.number} {pull.head} run-bench"
    bot.settle()
    assert (bot.repo.dispatches, pull.labels) == ([], ["documentation"])


def test_talk_is_not_a_command_and_nothing_unrelated_disturbs_a_run(bot):
    pull, run = start_run(bot)
    pull.comment("> /pawl cancel\n\n```\n/pawl cancel\n```\nWhy not /pawl cancel?")
    pull.comment("/pawl cancel", user="helper[bot]")
    pull.edit_comment(pull.comment("Thanks"), "/pawl cancel")
    pull.label("documentation")
    bot.github.calls.clear()
    bot.settle()
    bot.sweep()
    assert not run.cancel_requested
    [reply] = bot.replies(pull)
    assert "edited comment" in reply
    assert {call.route.rpartition("/")[2] for call in bot.github.writes} <= {"comments", "{comment_id}"}


def test_a_command_gets_a_reaction_and_a_typo_a_suggestion(bot):
    pull = bot.open(DOCS)
    assert "Did you mean `/pawl bench`?" in bot.say(pull, "/pawl bnech")
    assert [reaction.content for reaction in pull.comments[0].reactions] == ["eyes"]
    reply = bot.say(pull, "/pawl bench decod\r\n/pawl bench\r\n/pawl retry\r\n/pawl help")
    for expected in ("Did you mean `decode`?", "affects none", "nothing to retry", "/pawl waive KEY REASON"):
        assert expected in reply
    assert bot.repo.dispatches == []


def test_outsiders_get_a_bounded_number_of_replies(server_bot):
    pull = server_bot.open(DOCS)
    for _ in range(12):
        pull.comment("/pawl bench", user="contributor")
    server_bot.settle()
    assert len(server_bot.replies(pull)) == 5
    assert server_bot.say(pull, "/pawl help")


def test_runners_and_ceilings_are_the_default_branchs(start_bot):
    bot = start_bot("server", with_policy('\n[bot.bench]\nrunner = ["h100"]\ntimeout = "45m"\n'))
    _, run = start_run(bot, KERNEL | {"pawl.toml": POLICY + '\n[bot.bench]\nrunner = ["b200"]\ntimeout = "2d"\n'})
    assert (run.inputs["runner"], run.inputs["timeout-minutes"]) == ('["h100"]', "45")
    assert (run.request["policy"], run.request["labels"]) == (bot.repo.head, [])


@pytest.mark.parametrize("fork", [False, True])
def test_running_on_every_push_never_applies_to_forks(start_bot, fork):
    bot = start_bot("server", with_policy("\n[bot.bench]\nevery-push = true\n"))
    pull, run = start_run(bot, fork=fork)
    bot.push(pull, OTHER_KERNEL)
    bot.look(pull)
    assert run.cancel_requested
    assert heads_run(bot) == [run.request["head"]] + ([] if fork else [pull.head])


def test_only_the_bots_own_unedited_record_counts(server_bot):
    other, run = start_run(server_bot)
    pull = server_bot.repo.open_pull(OTHER_KERNEL, fork=True)
    copied = server_bot.comment(other).body
    pull.comment(copied, user="contributor")
    server_bot.settle()
    pull.edit_comment(server_bot.comment(pull), copied, user="developer")
    server_bot.look(pull)
    assert server_bot.comment(pull, "bench") is None
    assert (server_bot.repo.dispatches, run.cancel_requested) == ([run], False)


def test_an_unsigned_record_cannot_approve_a_forks_commit(start_bot):
    bot = start_bot("serverless", PROJECT)
    first, run = start_run(bot, fork=True)
    pull = bot.open(KERNEL, fork=True)
    bot.label(pull, "run-bench")
    pull.push(OTHER_KERNEL)
    comment, place = bot.comment(pull), f"{bot.repo.id}/{pull.number}"
    record = record_line.decode(comment.body, b"", place)
    waiting = record.runs["bench"]
    waiting = replace(
        waiting, grant=replace(waiting.grant, commit=pull.head), request=replace(waiting.request, head=pull.head)
    )
    comment.body = record_line.encode(replace(record, runs={"bench": waiting}), b"", place)
    finish(bot, first, run)
    assert bot.repo.dispatches == [run]
    assert "not approved" in bot.text(pull, "bench")


def test_deleting_the_record_does_not_replay_old_commands(server_bot):
    pull = server_bot.open(KERNEL)
    server_bot.say(pull, "/pawl bench")
    finish(server_bot, pull, server_bot.repo.dispatches[0])
    server_bot.github.advance(700)
    pull.delete_comment(server_bot.comment(pull))
    server_bot.settle()
    assert server_bot.comment(pull)
    assert len(server_bot.repo.dispatches) == 1


def test_a_newer_record_is_left_alone(server_bot):
    pull = server_bot.open(KERNEL)
    comment = server_bot.comment(pull)
    comment.body = newer = comment.body.replace("record v1", f"record v{record_line.VERSION + 1}")
    [problem] = server_bot.look(pull, expect_problems=True)
    assert "Upgrade Pawl" in problem
    assert comment.body == newer


def test_after_a_failed_look_a_wait_for_evidence_is_not_prolonged_by_the_bots_own_writes(server_bot):
    bot, github = server_bot, server_bot.github
    pull = bot.open(KERNEL)
    pull.label("run-bench", user="triager")
    github.advance(2)
    pull.comment(f"/pawl bench {pull.head}")
    github.faults.fail("POST .*/check-runs", 500)
    with pytest.raises(PawlError, match="may have taken effect"):
        bot.look_at_once([pull])
    github.calls.clear()
    started = github.now()
    bot.look(pull)
    assert pull.labels == []
    assert github.now() - started < 300
    assert sum(call.method == "PATCH" and "/comments/" in call.path for call in github.writes) <= 4
