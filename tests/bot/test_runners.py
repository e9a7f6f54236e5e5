"""One request, measured on each of a benchmark's runners, with one comment and one check."""

import json

import pytest

from tests.bot.samples import KERNEL, POLICY, PROJECT, finish, start_run
from tests.bot.test_required_runs import benchmark, required

H100, MI300 = ["self-hosted", "h100"], ["self-hosted", "mi300"]
BOTH = POLICY.replace("[bench.decode]", f"[bench.decode]\nrunners = {json.dumps([H100, MI300])}")


@pytest.fixture
def bot(start_bot, mode):
    return start_bot(mode, PROJECT | {"pawl.toml": BOTH})


def sent(bot):
    return [(json.loads(run.inputs["runner"]), run.request["names"]) for run in bot.repo.dispatches]


def finish_last(bot, pull, *verdicts):
    for verdict in verdicts:
        finish(bot, pull, bot.repo.dispatches[-1], verdict)


def test_one_label_measures_on_each_runner_and_is_green_only_after_all(bot):
    pull, _ = start_run(bot)
    finish_last(bot, pull, "pass")
    assert (sent(bot), required(pull)) == ([(H100, ["decode"]), (MI300, ["decode"])], "waiting")
    finish_last(bot, pull, "pass")
    text = bot.text(pull, "bench")
    assert (required(pull), len(bot.repo.dispatches), bot.pending_checks) == ("green", 2, [])
    assert (text.count("1 unchanged, on h100"), text.count("1 unchanged, on mi300")) == (1, 1)
    bot.push(pull, {"README.md": "Better\n"})
    assert (bot.text(pull, "bench"), required(pull)) == (text, "green")


@pytest.mark.parametrize("ending", ["result", "death"])
def test_whoever_asked_is_notified_once_and_of_every_runners_report(start_bot, ending):
    bot = start_bot("server", PROJECT | {"pawl.toml": BOTH})
    pull, _ = start_run(bot)
    finish_last(bot, pull, "pass")
    bot.github.calls.clear()
    bot.look(pull)
    assert (pull.notified("maintainer"), [call for call in bot.github.calls if "artifacts" in call.path]) == ([], [])
    if ending == "result":
        finish_last(bot, pull, "pass")
    else:
        bot.repo.dispatches[-1].start()
        bot.repo.dispatches[-1].finish("failure")
        bot.hear_of_runs(pull)
    [news] = pull.notified("maintainer")
    assert ("@maintainer" in news, "1 unchanged, on h100" in news, "mi300" in news) == (True, True, True)


def test_a_pass_on_one_runner_hides_no_failure_on_another(bot):
    pull, _ = start_run(bot)
    finish_last(bot, pull, "fail", "pass")
    assert (required(pull), pull.checks["Pawl bench"].title) == ("red", "Benchmarks: decode on h100 failed")
    bot.say(pull, "/pawl waive bench:decode it is worth it")
    assert required(pull) == "green"


def test_a_cancelled_request_is_not_green_and_a_retry_goes_on_from_there(bot):
    pull, _ = start_run(bot)
    finish_last(bot, pull, "pass")
    bot.say(pull, "/pawl cancel")
    assert required(pull) != "green"
    bot.say(pull, "/pawl retry")
    finish_last(bot, pull, "pass")
    assert ([runner for runner, _ in sent(bot)], required(pull)) == ([H100, MI300, MI300], "green")


def test_each_runner_resumes_only_its_own_result(bot):
    pull, _ = start_run(bot)
    finish_last(bot, pull, "inconclusive", "pass")
    first, second = bot.repo.dispatches
    bot.say(pull, "/pawl retry")
    finish_last(bot, pull, "pass", "pass")
    assert [run.request["resume_from"] for run in bot.repo.dispatches] == [None, None, first.id, second.id]
    assert required(pull) == "green"


def test_each_runner_has_its_own_queue(bot):
    first, run = start_run(bot)
    second = bot.open({"kernels/other.cu": "v1\n"})
    bot.label(second, "run-bench")
    assert len(bot.repo.dispatches) == 1
    finish(bot, first, run)
    bot.sweep()
    places = {(run.request["pull_request"], run.inputs["runner"]) for run in bot.repo.dispatches[1:]}
    assert places == {(first.number, json.dumps(MI300)), (second.number, json.dumps(H100))}


def test_a_change_cannot_choose_its_runners(bot):
    own = BOTH.replace("mi300", "prod") + '[bench.new]\ncommand = "true"\nrunners = [["prod"]]\n'
    pull = bot.open(KERNEL | {"pawl.toml": own})
    bot.label(pull, "baseline-raise")
    bot.label(pull, "run-bench")
    finish_last(bot, pull, "pass", "pass")
    assert sent(bot) == [(H100, ["decode"]), (MI300, ["decode"]), (["self-hosted", "gpu"], ["new"])]


def test_an_edited_harness_needs_a_waiver_and_not_a_retry(start_bot, mode):
    bot = start_bot(mode, PROJECT)
    pull, run = start_run(bot)
    edited = benchmark("decode", 0.04, 0.02, harness_edits=["benchmarks/run.py"])
    finish(bot, pull, run, "inconclusive", benchmarks=[edited])
    text = bot.text(pull, "bench")
    assert (required(pull), "/pawl waive bench:decode" in text) == ("waiting", True)
    assert not any(advice in text.lower() for advice in ("retry", "/pawl bench"))
    bot.say(pull, "/pawl waive bench:decode same work")
    assert required(pull) == "green"
