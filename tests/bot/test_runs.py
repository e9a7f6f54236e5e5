"""A run's life: the queue, pushes, and every way of ending."""

import json

import pytest

from tests.bot.samples import DOCS, KERNEL, OTHER_KERNEL, PROJECT, finish, result_of, start_run


def state(pull, name="Pawl bench"):
    return pull.checks[name].conclusion or pull.checks[name].status


def test_requests_wait_their_turn_and_show_their_place(bot):
    first, run = start_run(bot)
    second, third = bot.open(OTHER_KERNEL, fork=True), bot.open({"kernels/new.cu": "v1\n"})
    bot.label(second, "run-explore")
    bot.label(third, "run-bench")
    assert bot.repo.dispatches == [run]
    assert "place 1" in bot.text(second, "explore")
    assert "place 2" in bot.text(third, "bench")

    finish(bot, first, run)
    assert [run.request["pull_request"] for run in bot.repo.dispatches] == [first.number, second.number]
    assert "place 1" in bot.text(third, "bench")
    second.close()
    bot.settle()
    assert bot.repo.dispatches[1].cancel_requested
    ended = "cancelled" if bot.mode == "server" else "failure"  # a status has fewer states
    assert (state(second, "Pawl explore"), bot.repo.dispatches[2].request["head"]) == (ended, third.head)


def test_two_looks_at_once_do_not_share_one_runner(server_bot):
    pulls = [server_bot.open(KERNEL), server_bot.open(OTHER_KERNEL)]
    for pull in pulls:
        pull.label("run-bench")
    server_bot.look_at_once(pulls)
    server_bot.sweep()
    assert len(server_bot.repo.dispatches) == 1


def test_only_a_push_that_changes_what_is_measured_cancels(bot):
    pull, run = start_run(bot)
    run.start()
    bot.repo.push("main", {"kernels/other.cu": "v1\n"})
    pull.merge_base_branch()
    bot.settle()
    pull.push(DOCS)
    bot.github.calls.clear()
    bot.settle()
    assert len(bot.github.calls) <= 12
    assert (run.cancel_requested, state(pull)) == (False, "in_progress")
    assert len(bot.pending_checks) == 1

    run.slow_to_cancel = True
    pull.push(OTHER_KERNEL)
    bot.github.calls.clear()
    bot.settle()
    assert len(bot.github.calls) <= 12
    assert (run.cancel_requested, bot.pending_checks) == (True, [])
    assert f"/pawl bench {pull.head}" in bot.text(pull, "bench")

    bot.label(pull, "run-bench")
    finish(bot, pull, bot.repo.dispatches[1])
    finish(bot, pull, run, "fail")
    assert state(pull) == "success"
    assert "7.7%" not in bot.text(pull, "bench")


@pytest.mark.parametrize("verdict", ["pass", "fail"])
def test_a_result_that_a_push_overtook_leaves_later_pushes_cheap(bot, verdict):
    pull, run = start_run(bot)
    run.complete(result_of(run, verdict))
    bot.push(pull, OTHER_KERNEL)
    for files in (DOCS, {"kernels/decode.cu": "later\n"}):
        pull.push(files)
        bot.github.calls.clear()
        bot.settle()
        assert len(bot.github.calls) <= 12


def test_a_result_follows_harmless_pushes_and_is_marked_stale_by_others(bot):
    pull, run = start_run(bot)
    finish(bot, pull, run, "fail")
    run.artifacts[0].expired = True
    bot.push(pull, DOCS)
    assert state(pull) == "failure"
    assert "stale" not in bot.text(pull, "bench")
    bot.push(pull, OTHER_KERNEL)
    text = bot.text(pull, "bench")
    assert text.startswith("### Benchmarks: stale")
    assert run.request["head"][:7] in text
    assert "7.7%" in text
    assert state(pull) == "failure"


def test_retargeting_takes_away_a_runs_green_check(server_bot):
    server_bot.repo.push("parent", KERNEL)
    pull, run = start_run(server_bot, OTHER_KERNEL, base="parent")
    finish(server_bot, pull, run)
    pull.retarget("main")
    server_bot.settle()
    assert state(pull) == "action_required"


def no_runner(bot, run):
    bot.github.advance(2 * 3600 + 60)


def fails_early(bot, run):
    run.end_measuring("skipped")
    run.finish("failure")


def stopped_while_queued(bot, run):
    run.cancel()


def dies(bot, run):
    run.start()
    run.finish("failure")


def uploads_nothing(bot, run):
    run.start()
    run.finish()


def hangs(bot, run):
    run.start()
    bot.sweep()
    bot.github.advance(4 * 3600)


def other_commits(bot, run):
    run.complete(result_of(run, commits={"base": run.request["base"], "head": "0" * 40}))


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (no_runner, "the runner never started"),
        (fails_early, "before it asked for a runner"),
        (stopped_while_queued, "interrupted"),
        (dies, "the runner died"),
        (uploads_nothing, "uploaded nothing"),
        (hangs, "timed out"),
        (other_commits, "other commits"),
    ],
)
def test_the_check_always_ends_and_offers_a_retry(bot, mishap, message):
    pull, run = start_run(bot, fork=True)
    mishap(bot, run)
    bot.sweep()
    assert (state(pull), bot.pending_checks, run.status) == ("failure", [], "completed")
    assert message in bot.text(pull, "bench")
    assert "/pawl retry" in bot.text(pull, "bench")
    if mishap is dies:
        bot.say(pull, "/pawl retry")
        assert (bot.repo.dispatches[1].request["head"], bot.pending_checks) == (pull.head, [pull.checks["Pawl bench"]])


def test_the_retry_button_works_once_and_cancel_stops_the_run(server_bot):
    pull, run = start_run(server_bot)
    dies(server_bot, run)
    server_bot.settle()
    pressed = server_bot.repo.press(pull.checks["Pawl bench"], "retry")
    server_bot.settle()
    server_bot.say(pull, "/pawl cancel")
    server_bot.settle([pressed])
    assert [run.conclusion for run in server_bot.repo.dispatches] == ["failure", "cancelled"]
    assert state(pull) == "cancelled"


def test_a_missing_workflow_is_explained(server_bot):
    server_bot.repo.push("main", {".github/workflows/pawl-run.yml": None})
    pull = server_bot.open(KERNEL)
    server_bot.label(pull, "run-bench")
    assert state(pull) == "failure"
    assert "pawl-run.yml" in server_bot.text(pull, "bench")


def test_a_final_job_reports_while_its_run_is_still_going(start_bot):
    bot = start_bot("serverless", PROJECT)
    pull, run = start_run(bot)
    run.start()
    run.upload({"request.json": run.inputs["request"], "result.json": json.dumps(result_of(run))})
    run.end_measuring()
    bot.look(pull)
    assert (state(pull), run.status) == ("success", "in_progress")


@pytest.mark.parametrize(("took_effect", "lag"), [(True, 30), (True, 90), (False, 0)])
def test_a_dispatch_with_an_unknown_outcome_reaches_a_gpu_once(server_bot, took_effect, lag):
    pull = server_bot.open(KERNEL)
    server_bot.github.faults.run_lag = lag
    server_bot.github.faults.fail("POST .*/dispatches", after_effect=took_effect)
    server_bot.label(pull, "run-bench")
    server_bot.github.advance(200)
    server_bot.sweep()
    first, *duplicates = server_bot.repo.dispatches
    assert [(run.request["nonce"], run.conclusion) for run in duplicates] == [(first.request["nonce"], "cancelled")] * (
        lag > 60
    )
    finish(server_bot, pull, first)
    assert state(pull) == "success"


@pytest.mark.parametrize("run_details", ["ignored", "refused"])
def test_older_servers_do_not_tell_the_runs_id(server_bot, run_details):
    server_bot.github.run_details = run_details
    pull, run = start_run(server_bot)
    finish(server_bot, pull, run)
    assert (state(pull), server_bot.repo.dispatches) == ("success", [run])


def test_explore_resumes_from_the_last_ledger(server_bot):
    pull = server_bot.open(KERNEL)
    server_bot.label(pull, "run-explore")
    [first] = server_bot.repo.dispatches
    finish(server_bot, pull, first, files={"ledger.jsonl": "{}\n"})
    server_bot.say(pull, "/pawl explore tune")
    assert [run.request["resume_from"] for run in server_bot.repo.dispatches] == [None, first.id]
    assert "Earlier result" in server_bot.text(pull, "explore")


def test_the_review_holds_the_description_to_the_difftest(bot):
    pull = bot.open({"app.py": "def route(route_value):\n    return -2\n"}, body="No observable change.")
    assert state(pull, "Pawl") == "success"
    bot.label(pull, "run-difftest")
    [run] = bot.repo.dispatches
    assert run.inputs["runner"] == '["ubuntu-latest"]'
    probe = {"name": "cli", "identical": False, "differs": True, "outcome": "different"}
    finish(bot, pull, run, probes=[probe | {"changes": [{"name": "stdout", "summary": "1 line differs"}]}])
    assert state(pull, "Pawl") == "failure"
    assert "undeclared-effect" in bot.text(pull)


def test_a_real_job_answers_the_bots_request(start_bot):
    command = """command = 'echo "{\\\"speed\\\": $(cat kernels/speed)}" > $PAWL_OUT'"""
    policy = f"[bench.decode]\n{command}\nmetrics.speed = {{ better = 'higher' }}\n"
    bot = start_bot("server", {"pawl.toml": policy, "kernels/speed": "100"})
    pull, run = start_run(bot, {"kernels/speed": "80"})
    run.play()
    bot.settle()
    assert (state(pull), "−20.0%" in bot.text(pull, "bench")) == ("failure", True), bot.text(pull, "bench")
