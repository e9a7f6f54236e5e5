"""When the default branch is measured, and what becomes of the records."""

import json
from dataclasses import replace
from pathlib import Path

from pawlbot.bench.identity import describe_device
from pawlbot.bot.events import titled_run
from pawlbot.bot.history import briefings
from pawlbot.git.repository import HISTORY_BRANCH, open_repository
from pawlbot.github.record_key import dated_key
from pawlbot.history.definition import defined_at
from pawlbot.history.records import files_of
from pawlbot.results.history import Mark
from tests.bot.history import nights
from tests.bot.history.nights import WATCHED, answer, commit, events, hear, next_runs, night, records_for, state_in
from tests.bot.samples import KERNEL, PROJECT, finish, result_of, start_run
from tests.fake_github.runner import Runner

TWO_RUNNERS = '[bench.prefill]\ncommand = "true"\nrunners = [["self-hosted", "GPU"], ["mi300"]]\n'


def with_two_runners():
    return WATCHED | {"pawl.toml": WATCHED["pawl.toml"] + TWO_RUNNERS}


def test_it_runs_once_configured_when_the_branch_has_changed_and_the_time_has_come(start_bot, mode):
    bot = start_bot(mode, PROJECT)

    def calls_of_a_sweep():
        bot.github.calls.clear()
        bot.sweep()
        return sum(call.method == "GET" for call in bot.github.calls)

    while_off = calls_of_a_sweep()
    assert (bot.repo.dispatches, HISTORY_BRANCH in bot.repo.branches) == ([], False)
    bot.repo.push("main", WATCHED)
    bot.settle()
    (run,) = bot.repo.dispatches
    assert (run.request["head"], run.request["names"]) == (bot.repo.head, ["decode"])
    assert run.title.startswith("Pawl bench for the default branch (")
    answer(bot, run)
    assert events(bot) == ["started"] and nights.stored(bot)[0]["signature"]
    bot.looks.clear()
    bot.settle()
    assert bot.looks == []  # its own pushes wake nothing
    assert (next_runs(bot), calls_of_a_sweep()) == ([], while_off)
    commit(bot)
    bot.settle()
    answer(bot, bot.repo.dispatches[1])
    commit(bot)
    bot.settle()
    assert len(bot.repo.dispatches) == 2
    (run,) = next_runs(bot)
    bot.repo.push("main", PROJECT)
    bot.sweep()
    assert run.cancel_requested and not bot.repo.issues


def test_it_shares_the_queue_and_goes_last(start_bot):
    bot = start_bot("server", WATCHED)
    first, first_run = start_run(bot)
    bot.sweep()
    second, _ = start_run(bot, {"kernels/decode.cu": "v3\n"})
    tip = bot.repo.push("main", {"README.md": "New\n"})
    finish(bot, first, first_run)
    assert [run.request["pull_request"] for run in bot.repo.dispatches] == [first.number, second.number]
    finish(bot, second, bot.repo.dispatches[1])
    own = bot.repo.dispatches[2]
    assert (own.request["pull_request"], own.request["head"]) == (0, tip)
    bot.label(first, "run-bench")
    assert len(bot.repo.dispatches) == 3 and "the default branch" in bot.say(first, "/pawl status")
    answer(bot, own)
    assert bot.repo.dispatches[3].request["pull_request"] == first.number


def test_each_runner_goes_by_itself_and_a_long_state_takes_several_runs(start_bot, monkeypatch):
    monkeypatch.setattr(briefings, "_MOST_CHARACTERS", 1)
    bot = start_bot("server", with_two_runners())
    gpu, mi300 = next_runs(bot)
    assert [(run.measure.labels, run.request["names"]) for run in (gpu, mi300)] == [
        (["gpu", "self-hosted"], ["decode"]),
        (["mi300"], ["prefill"]),
    ]
    answer(bot, gpu)
    answer(bot, bot.repo.dispatches[2])
    assert [(record["benchmark"], record["runner"][0]) for record in nights.stored(bot)] == [
        ("decode", "gpu"),
        ("prefill", "gpu"),
    ]
    bot.repo.push("main", WATCHED)
    bot.settle()
    assert mi300.cancel_requested and events(bot)[-1] == "removed"


def test_bad_records_are_not_signed_and_three_such_nights_get_one_issue(start_bot):
    bot = start_bot("server", WATCHED)
    night(bot)
    pull = bot.repo.open_pull(KERNEL)
    pull.merge()
    for forged in ({"mark": Mark(commit=pull.head)}, {"benchmark": "other"}, {"event": "allowed"}):
        assert not bot.repo.issues
        (run,) = next_runs(bot)
        nights.upload(run, [replace(record, **forged) for record in records_for(run)])
        hear(bot)
    (issue,) = bot.repo.issues.values()
    assert events(bot) == ["started"] and "A job can't write one of the kind `allowed`" in issue.body
    assert next_runs(bot) == []
    bot.say(issue, "/pawl retry")
    answer(bot, bot.repo.dispatches[-1], "inconclusive")
    assert (issue.state, issue.comments[1:]) == ("open", []) and "It was inconclusive" in issue.body
    answer(bot, *next_runs(bot))
    assert issue.state == "closed" and len(bot.repo.issues) == 1


def test_what_others_do_to_the_branch_loses_nothing_and_counts_for_nothing(start_bot):
    bot = start_bot("server", WATCHED)
    first = night(bot)
    earlier, mark = bot.repo.branches[HISTORY_BRANCH], first.request["head"]
    commit(bot)
    run = night(bot)
    records = nights.stored(bot)
    for tip in (None, earlier, bot.repo.head):
        bot.repo.set_branch(HISTORY_BRANCH, tip)
        bot.settle()
        assert nights.stored(bot) == records and len(bot.repo.dispatches) == 2
    by_hand = replace(records_for(run)[0], sequence=9, event="accepted", mark=Mark(commit=commit(bot)))
    bot.repo.push(HISTORY_BRANCH, files_of([by_hand]) | {"bot/state": "0\n{}\n"})
    (run,) = next_runs(bot)
    assert [series.mark.commit for series in state_in(run).series] == [mark]
    bot.repo.push("main", KERNEL, start=mark)
    bot.sweep()
    assert run.cancel_requested and bot.repo.dispatches[-1].request["head"] == bot.repo.head


def test_getting_a_key_keeps_the_records(start_bot):
    bot = start_bot("serverless", WATCHED)
    night(bot)
    bot.services = replace(bot.services, record_key=dated_key(bot.github.now()).encode())
    for _ in range(2):
        commit(bot)
        night(bot)
    assert events(bot) == ["started", "checked", "checked"]


def test_without_the_right_to_push_nothing_runs_and_a_check_says_why(start_bot, github):
    github.app.permissions = github.app.permissions | {"contents": "read"}
    bot = start_bot("server", WATCHED)
    assert next_runs(bot) == next_runs(bot) == []
    (check,) = bot.repo.checks
    assert (check.name, check.conclusion) == ("Pawl history", "failure") and "`contents: write`" in check.summary
    github.app.permissions = github.app.permissions | {"contents": "write"}
    assert len(next_runs(bot)) == 1 and bot.repo.checks_on(bot.repo.head)["Pawl history"].conclusion == "success"


def test_a_merged_waiver_is_allowed_once_even_after_its_artifact_has_expired(start_bot):
    bot = start_bot("server", WATCHED)
    night(bot)
    pulls = []
    for verdicts in (["fail"], ["fail", "pass"]):  # the second undoes its slowdown after the waiver
        pull, run = start_run(bot, {f"kernels/{len(pulls)}.cu": "slow\n"})
        benchmarks = [each | {"machine": nights.DEVICE} for each in result_of(run, "fail")["benchmarks"]]
        finish(bot, pull, run, "fail", benchmarks=benchmarks)
        assert not bot.say(pull, "/pawl waive bench:decode it is more exact")
        if "pass" in verdicts:
            bot.push(pull, KERNEL)
            bot.label(pull, "run-bench")
            finish(bot, pull, bot.repo.dispatches[-1])
        run.artifacts[0].expired = True
        pulls.append(pull)
    bot.github.advance(30 * nights.DAY)
    merges = [pull.merge() for pull in pulls]
    run = night(bot)
    assert [(each.commit, each.device, each.ratios) for each in state_in(run).allowances] == [
        (merges[0], nights.DEVICE, {"tokens_per_s": 0.923})
    ]
    commit(bot)
    night(bot)
    assert events(bot).count("allowed") == 1


def test_a_pull_requests_job_remembers_the_noise_of_the_records(start_bot):
    script = 'echo "{\\"tokens_per_s\\": 100.$((PAWL_SEED % 3))$(cat step)}" > "$PAWL_OUT"\n'
    policy = '[bench.b]\ncommand = "sh b.sh"\nmetrics.tokens_per_s.better = "higher"\n[bot.history]\nevery = "1d"\n'
    bot = start_bot("server", {"pawl.toml": policy, "b.sh": script, "step": "1"})
    (run,) = next_runs(bot)
    with open_repository(bot.repo.store.path) as repository:
        definition = defined_at(repository, bot.repo.head, "b").digest
    lesson = replace(nights.LESSON, machine=describe_device(())[0], noise={"tokens_per_s": (1e-6, 30)})
    nights.upload(run, [replace(each, definition=definition, lesson=lesson) for each in records_for(run)])
    hear(bot)
    runner = Runner(start_run(bot, {"step": "2"})[1])
    assert (runner.fetch(), runner.measure()) == (0, 0), runner.run.log
    (benchmark,) = json.loads((runner.folder / "artifact/result.json").read_text())["benchmarks"]
    assert benchmark["metrics"][0]["remembered_noise"]


def test_the_first_releases_run_workflow_carries_it_and_the_report_job_takes_the_result(start_bot, repo):
    path = ".github/workflows/pawl-run.yml"
    earlier = (Path(__file__).parents[2] / f"released/v1/init/serverless/{path}.txt").read_text()
    bot = start_bot("serverless", WATCHED | {path: earlier})
    (run,) = next_runs(bot)
    assert titled_run(run.title) == (0, run.request["nonce"])
    nights.upload(run, records_for(run))
    outcome = repo.pawl("reconcile", "--pr", "0", env=bot.repo.actions_environment("workflow_dispatch", run_id=run.id))
    assert (outcome.status, events(bot)) == (0, ["started"]), outcome.stderr
