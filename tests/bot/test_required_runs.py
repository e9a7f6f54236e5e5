"""A run's check can be required: it is green only when all that the change affects has passed or is accepted."""

import pytest

from pawlbot.bot import record as records
from pawlbot.bot import record_line
from pawlbot.gate.baseline.file import format_baseline
from tests.bot.samples import DOCS, KERNEL, OTHER_KERNEL, POLICY, PROJECT, finish, start_run, with_policy
from tests.bot.test_recovery import delete

TWO = with_policy('\n[bench.prefill]\ncommand = "true"\npaths = ["kernels/**"]\n')


def benchmark(name, change, spread=0.01, **fields):
    """A change past the margin of 3% fails, and an interval that reaches past it is inconclusive."""
    verdict = "worse" if change + spread < -0.03 else "inconclusive" if abs(change) + spread > 0.03 else "same"
    metric = {"name": "speed", "verdict": verdict, "better": "higher", "change": change, "base": 100.0}
    metric |= {"interval": [change - spread, change + spread], "head": 100.0 * (1 + change)}
    verdict = {"worse": "fail", "same": "pass"}.get(verdict, verdict)
    return {"name": name, "verdict": verdict, "metrics": [metric]} | fields


def measure(bot, pull, *benchmarks):
    assert not bot.say(pull, "/pawl bench " + " ".join(each["name"] for each in benchmarks))
    verdict = min((each["verdict"] for each in benchmarks), key=["fail", "inconclusive", "waived", "pass"].index)
    finish(bot, pull, bot.repo.dispatches[-1], verdict, benchmarks=list(benchmarks))


def required(pull, name="Pawl bench"):
    """Green, red for a failure, or waiting for someone."""
    if not (check := pull.checks.get(name)):
        return "waiting"
    assert check.conclusion != "neutral"
    return {"success": "green", "failure": "red"}.get(check.conclusion, "waiting")


def test_a_change_that_affects_nothing_passes_and_one_that_does_is_told_what_to_do(start_bot, mode):
    bot = start_bot(mode, with_policy('\n[bench.all]\ncommand = "true"\n\n[difftest]\nsetup = "true"\n'))
    pull = bot.open(DOCS)
    assert {name: required(pull, name) for name in pull.checks} == dict.fromkeys(
        ["Pawl", "Pawl bench", "Pawl explore", "Pawl difftest"], "green"
    )
    pull.push({"app.py": "print(1)\n"})
    bot.github.calls.clear()
    bot.settle()
    assert len(bot.github.calls) <= 12
    assert ({required(pull, name) for name in pull.checks}, len(pull.bot_comments)) == ({"green"}, 1)
    assert {pull.required("Pawl bench"), pull.required("Pawl difftest")} == {"expected"}
    assert "a maintainer can comment `/pawl bench` or `/pawl difftest`." in bot.text(pull)
    bot.say(pull, "/pawl bench")
    assert "a maintainer can comment `/pawl difftest`." in bot.text(pull)


@pytest.mark.parametrize("where", ["protection", "ruleset"])
def test_a_check_that_is_required_asks_for_its_run(bot, where):
    bot.repo.required_checks[where] = ["Tests", "Pawl bench"]
    pull = bot.open(KERNEL)
    assert (required(pull), pull.checks["Pawl bench"].title) == (
        "waiting",
        "Benchmarks: decode not run. Comment /pawl bench",
    )
    assert "Pawl explore" not in pull.checks


def test_a_merge_group_without_a_record_gets_no_check_that_only_waits(server_bot):
    group = server_bot.open(KERNEL, user="renovate[bot]").enqueue()
    server_bot.settle()
    assert list(server_bot.repo.checks_on(group.head)) == ["Pawl"]


@pytest.mark.parametrize(
    ("status", "message", "is_posted"),
    [(403, "Upgrade to GitHub Pro to enable this feature.", False), (404, "Not Found", False), (403, "No", True)],
)
def test_rules_that_are_kept_secret_may_require_the_check(server_bot, status, message, is_posted):
    server_bot.github.faults.fail("GET .*/rules/branches/", status, message=message)
    assert ("Pawl bench" in server_bot.open(KERNEL).checks) == is_posted


def test_a_push_after_a_pass_turns_nothing_red_that_is_not_required(server_bot):
    pull = server_bot.open(KERNEL)
    measure(server_bot, pull, benchmark("decode", 0))
    server_bot.push(pull, OTHER_KERNEL)
    assert (list(pull.checks), "not run" in server_bot.text(pull, "bench")) == (["Pawl"], True)


def test_a_change_to_the_baseline_alone_needs_no_run(start_bot):
    bot = start_bot("server", with_policy('\n[bench.all]\ncommand = "true"\n\n[difftest]\nsetup = "true"\n'))
    pull = bot.open({"pawl-baseline.txt": format_baseline({})})
    assert (required(pull), required(pull, "Pawl difftest")) == ("green", "green")


def test_a_failure_stands_until_changed_code_passes_or_the_change_is_undone(bot):
    pull = bot.open(KERNEL)
    slow = pull.head
    measure(bot, pull, benchmark("decode", -0.16))
    bot.push(pull, DOCS | {"pawl.toml": POLICY + "# Again\n"})
    assert required(pull) == "red"
    measure(bot, pull, benchmark("decode", 0))
    assert (required(pull), "16.0% worse" in bot.text(pull, "bench")) == ("red", True)

    bot.push(pull, OTHER_KERNEL)
    measure(bot, pull, benchmark("decode", 0))
    assert required(pull) == "green"
    bot.repo.set_branch(pull.branch, slow)
    bot.settle()
    assert required(pull) == "red"
    bot.push(pull, DOCS | {"kernels/decode.cu": PROJECT["kernels/decode.cu"]})
    assert required(pull) == "green"


def test_editing_the_readme_does_not_shed_the_failure_of_a_benchmark_without_paths(start_bot):
    bot = start_bot("server", PROJECT | {"pawl.toml": '[bench.decode]\ncommand = "true"\n'})
    pull = bot.open(KERNEL)
    measure(bot, pull, benchmark("decode", -0.16))
    for files in (DOCS, OTHER_KERNEL):
        bot.push(pull, files)
        assert required(pull) == "red"


def cancelled(bot, pull):
    bot.say(pull, "/pawl bench")
    bot.say(pull, "/pawl cancel", user="developer")


def reopened(bot, pull):
    for step in (pull.close, pull.reopen):
        step()
        bot.settle()


def retargeted_and_back(bot, pull):
    bot.repo.set_branch("other", bot.repo.head)
    for base in ("other", "main"):
        pull.retarget(base)
        bot.settle()


def deleting(*names):
    def move(bot, pull):
        delete(bot, pull, *names)
        bot.settle()

    return move


@pytest.mark.parametrize(
    "move",
    [cancelled, reopened, retargeted_and_back, deleting("record"), deleting("bench"), deleting("record", "bench")],
)
def test_nothing_else_gives_the_same_code_a_second_try(server_bot, move):
    pull = server_bot.open(KERNEL)
    measure(server_bot, pull, benchmark("decode", -0.16))
    move(server_bot, pull)
    assert required(pull) == "red"
    measure(server_bot, pull, benchmark("decode", 0))
    assert required(pull) == "red"


def test_nor_does_another_pull_request_with_the_same_code(bot):
    first = bot.open(KERNEL)
    measure(bot, first, benchmark("decode", -0.16))
    first.close()
    again, changed = bot.open(KERNEL | DOCS), bot.open(OTHER_KERNEL)
    for pull in (again, changed):
        measure(bot, pull, benchmark("decode", 0))
    assert (required(again), required(changed)) == ("red", "green")
    assert f"for pull request {first.number}" in bot.text(again, "bench")


def test_a_failure_outside_the_benchmarks_paths_stands_too(server_bot):
    pull = server_bot.open({"app.py": "print(1)\n"})
    measure(server_bot, pull, benchmark("decode", -0.16))
    server_bot.push(pull, {"app.py": "print(2)\n"})
    assert required(pull) == "red"
    measure(server_bot, pull, benchmark("decode", 0))
    assert required(pull) == "green"


def test_results_add_up_by_benchmark(start_bot, mode):
    bot = start_bot(mode, TWO)
    pull = bot.open(KERNEL)
    measure(bot, pull, benchmark("decode", -0.16))
    measure(bot, pull, benchmark("prefill", 0))
    assert required(pull) == "red"
    assert "| `decode` | failed: `speed` 16.0% worse |" in bot.text(pull, "bench")

    bot.push(pull, OTHER_KERNEL)
    measure(bot, pull, benchmark("decode", 0))
    assert (required(pull), f"/pawl bench prefill {pull.head}" in bot.text(pull, "bench")) == ("waiting", True)
    measure(bot, pull, benchmark("prefill", 0))
    assert required(pull) == "green"


def test_a_failed_difftest_is_not_cleared_by_running_part_of_it(start_bot):
    bot = start_bot("server", with_policy('\n[difftest.probes.cli]\ncommand = "true"\n'))
    pull = bot.open(KERNEL)
    for command, verdict in (("/pawl difftest tests", "fail"), ("/pawl difftest cli", "pass")):
        bot.say(pull, command)
        finish(bot, pull, bot.repo.dispatches[-1], verdict)
    assert required(pull, "Pawl difftest") == "red"
    bot.say(pull, "/pawl waive difftest:tests that case is flaky")
    assert required(pull, "Pawl difftest") == "green"


def test_an_inconclusive_result_passes_only_if_it_rules_out_a_slowdown(server_bot):
    pull = server_bot.open(KERNEL)
    measure(server_bot, pull, benchmark("decode", -0.02, 0.05))
    assert (required(pull), "Retry, or waive" in pull.checks["Pawl bench"].title) == ("waiting", True)
    guard = {"name": "loss", "held": False, "base": 1.0, "head": 1.1}
    measure(server_bot, pull, benchmark("decode", 0.04, 0.05, guards=[guard]))
    assert required(pull) == "waiting"
    measure(server_bot, pull, benchmark("decode", 0.04, 0.05))
    assert required(pull) == "green"


def test_a_waiver_accepts_a_slowdown_up_to_what_was_measured(bot):
    pull = bot.open(KERNEL)
    assert "no result to accept" in bot.say(pull, "/pawl waive bench:decode in advance")
    measure(bot, pull, benchmark("decode", -0.16))
    assert "Did you mean `bench:decode`?" in bot.say(pull, "/pawl waive bench:decod a typo")
    command = pull.comment("/pawl waive bench:decode it is exact now")
    bot.settle()
    assert required(pull) == "green"
    assert "Accepted by `maintainer`: “it is exact now”" in bot.text(pull, "bench")

    bot.push(pull, OTHER_KERNEL)
    assert required(pull) == "waiting"
    measure(bot, pull, benchmark("decode", -0.165))
    assert required(pull) == "green"
    delete(bot, pull, "record")
    bot.settle()
    assert required(pull) == "green"
    pull.delete_comment(command)
    bot.settle()
    assert required(pull) == "red"


@pytest.mark.parametrize(
    "worse",
    [
        benchmark("decode", -0.18),
        benchmark("decode", -0.1, guards=[{"name": "loss", "held": False, "base": 1.0, "head": 9.0}]),
    ],
)
def test_a_waiver_does_not_cover_a_worse_result_that_was_not_shown_yet(server_bot, worse):
    pull = server_bot.open(KERNEL)
    measure(server_bot, pull, benchmark("decode", -0.16))
    server_bot.say(pull, "/pawl bench")
    pull.comment("/pawl waive bench:decode intended")
    finish(server_bot, pull, server_bot.repo.dispatches[-1], "fail", benchmarks=[worse])
    assert (required(pull), server_bot.replies(pull)) == ("red", [])


def test_what_baseline_raise_let_through_goes_with_it(server_bot):
    pull = server_bot.open(KERNEL)
    measure(server_bot, pull, benchmark("decode", -0.16))
    server_bot.label(pull, "baseline-raise")
    measure(server_bot, pull, benchmark("decode", 0, verdict="waived"))
    assert required(pull) == "green"
    pull.unlabel("baseline-raise")
    server_bot.settle()
    assert required(pull) == "red"


def test_the_merge_queue_gets_what_stands(bot):
    docs, slow, accepted = bot.open(DOCS), bot.open(KERNEL), bot.open({"kernels/new.cu": "v1\n"})
    for pull in (slow, accepted):
        measure(bot, pull, benchmark("decode", -0.16))
    measure(bot, slow, benchmark("decode", 0))
    bot.say(accepted, "/pawl waive bench:decode intended")
    groups = [docs.enqueue()]
    groups += [accepted.enqueue(after=groups[-1])]
    groups += [slow.enqueue(after=groups[-1])]
    bot.settle()
    conclusions = [bot.repo.checks_on(group.head)["Pawl bench"].conclusion for group in groups]
    assert conclusions == ["success", "success", "failure"]


def test_a_record_with_results_is_closed_to_the_release_and_a_large_one_fits(server_bot):
    pull, run = start_run(server_bot)
    assert server_bot.comment(pull).body.startswith(f"{record_line.MARKER}v1 ")
    many = [benchmark(f"{records.digest(number)}", -0.1 - number / 1000) for number in range(300)]
    finish(server_bot, pull, run, "fail", benchmarks=[benchmark("decode", -0.16), *many])
    assert server_bot.comment(pull).body.startswith(f"{record_line.MARKER}v2 ")
    assert (required(pull), "rejected" in server_bot.text(pull, "bench")) == ("red", False)


def test_a_record_of_statuses_is_closed_to_the_release_which_would_take_them_for_check_runs(start_bot):
    bot = start_bot("serverless", PROJECT)
    pull, _ = start_run(bot)
    assert bot.comment(pull).body.startswith(f"{record_line.MARKER}v2 ")
