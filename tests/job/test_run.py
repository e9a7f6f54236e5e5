"""`pawl job fetch` and `pawl job measure`, as real processes against the fake GitHub."""

import base64
import json
import signal

import psutil
import pytest

from pawlbot.job.folder import JobFolder
from tests.fake_github.runner import Runner
from tests.job.projects import MEASURED, dispatch, measured_project, result_of
from tests.support.repo import invoke_pawl


def before_measuring(commands):
    return {"run.sh": f"{commands}\n{MEASURED['run.sh']}"}


def fetch_in_process(run):
    runner = Runner(run)
    env = runner.env | {"GITHUB_TOKEN": runner.token, "PAWL_REQUEST": run.inputs["request"]}
    outcome = invoke_pawl("job", "fetch", runner.folder, cwd=run.github.folder, env=env)
    return runner, outcome


def test_a_benchmark_measures_the_approved_commit_not_the_newest(github):
    pull = measured_project(github).open_pull({"speed": "80\n"}, fork=True)
    run = dispatch(pull)
    pull.push({"speed": "200\n"})
    run.play()
    result = result_of(run)
    assert (run.conclusion, result["verdict"]) == ("success", "fail")
    assert result["benchmarks"][0]["metrics"][0]["change"] == pytest.approx(-0.2)
    assert (result["commits"]["base"], result["commits"]["head"]) == (run.request["base"], run.request["head"])
    assert run.uploaded["request.json"] == run.inputs["request"]
    assert "<svg" in run.uploaded["report.html"]


def test_the_measured_code_finds_no_token(github, tmp_path):
    seen = tmp_path / "seen"
    # Its own environment, and the environment and command line of each ancestor up to the test.
    looking = f"""
        env >>{seen}; cat .git/config >>{seen}; git describe --tags >>{seen}
        pid=$$
        while [ "$pid" != {psutil.Process().pid} ]; do
          cat /proc/$pid/environ /proc/$pid/cmdline >>{seen}
          pid=$(awk '/^PPid/ {{ print $2 }}' /proc/$pid/status)
        done"""
    project = measured_project(github, before_measuring(looking))
    project.store.set_ref("refs/tags/v1.2", project.head)
    runner = Runner(dispatch(project.open_pull({"notes": "x"})))
    assert (runner.fetch(), runner.measure()) == (0, 0), runner.run.log
    readable = seen.read_bytes() + runner.run.log.encode()
    readable += b"".join(path.read_bytes() for path in runner.folder.rglob("*") if path.is_file())
    assert b"job\0measure" in readable
    assert b"v1.2-1-g" in readable
    assert runner.token.encode() not in readable
    assert base64.b64encode(f"x-access-token:{runner.token}".encode()) not in readable


def test_measuring_refuses_to_start_beside_a_token(github):
    runner, _ = fetch_in_process(dispatch(measured_project(github).open_pull({"notes": "x"})))
    outcome = invoke_pawl("job", "measure", runner.folder, cwd=github.folder, env={"GITHUB_TOKEN": runner.token})
    assert outcome.status == 2
    assert "GITHUB_TOKEN is set" in (runner.folder / "artifact/result.json").read_text()


def test_a_duplicate_is_dropped_even_pages_later_and_through_an_outage(github):
    pull = measured_project(github).open_pull({"notes": "x"})
    first = dispatch(pull, nonce="twice")
    for _ in range(101):
        dispatch(pull)
    second = dispatch(pull, nonce="twice")
    assert Runner(first).admit()
    github.faults.fail("GET .*/runs$")
    second.play()
    assert not second.reached_gpu
    assert f"run {first.id} has the same request" in second.log


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"head": "main"}, "only a full commit id"),
        ({"head": "--upload-pack=x"}, "only a full commit id"),
        ({"head": "1" * 40}, "Cannot fetch"),
        ({"schema": 2}, "`schema`"),
    ],
)
def test_a_request_that_cannot_be_fetched_leaves_its_reason(github, fields, cause):
    runner, outcome = fetch_in_process(dispatch(measured_project(github).open_pull({"notes": "x"}), **fields))
    runner.upload()
    assert outcome.status == 2
    assert cause in result_of(runner.run)["error"]


def test_a_failed_fetch_is_tried_again(github):
    github.faults.fail("GIT ")
    _, outcome = fetch_in_process(dispatch(measured_project(github).open_pull({"notes": "x"})))
    assert outcome.status == 0, outcome.stderr


def test_an_unknown_name_is_an_error_result(github):
    run = dispatch(measured_project(github).open_pull({"notes": "x"}), names=("sped",))
    run.play()
    assert run.conclusion == "failure"
    assert "Did you mean `speed`?" in result_of(run)["error"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_job_that_is_ended_still_has_an_artifact(github, tmp_path, number):
    waiting = tmp_path / "waiting"
    pull = measured_project(github).open_pull(before_measuring(f"echo $$ >{waiting}; exec sleep 200"))
    runner, _ = fetch_in_process(dispatch(pull))
    with runner.start_measuring() as process:
        sleeper = psutil.Process(int(github.wait_for(lambda: waiting.exists() and waiting.read_text())))
        process.send_signal(number)
    runner.upload()
    result = result_of(runner.run)
    assert (result["verdict"], result["kind"]) == ("error", "bench" if number == signal.SIGINT else "error")
    github.wait_for(lambda: not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE)


def test_the_time_ceiling_is_the_policys(github):
    project = measured_project(github)
    generous = MEASURED["pawl.toml"] + '[bot.bench]\ntimeout = "100h"\n'
    pull = project.open_pull({"pawl.toml": generous, **before_measuring("sleep 200")})
    project.push("main", {"pawl.toml": generous.replace("100h", "2s")})
    run = dispatch(pull)
    run.play()
    assert result_of(run)["verdict"] in ("error", "inconclusive", "fail")  # the last if the base ran in time


def test_explore_resumes_from_the_earlier_runs_ledger(github):
    pull = measured_project(github).open_pull({"notes": "x"})
    first = dispatch(pull, "explore")
    first.play()
    assert result_of(first)["kept"] == ["fast"]
    second = dispatch(pull, "explore", resume_from=first.id)
    second.play()
    assert second.uploaded["ledger.jsonl"].startswith(first.uploaded["ledger.jsonl"])
    assert result_of(second)["runs"] < result_of(first)["runs"]


@pytest.mark.parametrize("content", [None, b"not a zip", {"other": ""}, {"ledger.jsonl": "damaged\n"}])
def test_a_ledger_that_is_gone_or_damaged_is_left_behind(github, content):
    pull = measured_project(github).open_pull({"notes": "x"})
    earlier = dispatch(pull, "explore")
    earlier.upload(content or b"").expired = content is None
    runner, outcome = fetch_in_process(dispatch(pull, "explore", resume_from=earlier.id))
    assert (outcome.status, "Starting a new ledger" in outcome.stderr) == (0, True)
    assert not (runner.folder / "artifact/ledger.jsonl").exists()


def test_a_benchmark_adds_to_an_inconclusive_result_and_keeps_no_noise(github, tmp_path, monkeypatch):
    monkeypatch.setenv("PAWL_CACHE_DIR", str(tmp_path / "cache"))
    project = measured_project(github)
    project.push(
        "main", {"pawl.toml": project.read("pawl.toml").replace("warmup = 0", 'warmup = 0\nbudget.time = "1ms"')}
    )
    pull, earlier, pairs = project.open_pull({"notes": "x"}), None, []
    for _ in range(4):
        run = dispatch(pull, resume_from=earlier)
        run.play()
        earlier = run.id
        pairs += [(each["pairs"], each["verdict"]) for each in result_of(run)["benchmarks"]]
    assert pairs == [(1, "inconclusive"), (2, "inconclusive"), (3, "pass"), (1, "inconclusive")]
    assert [(tmp_path / "cache" / name).exists() for name in ("work", "noise")] == [True, False]


def test_difftest(github):
    run = dispatch(measured_project(github).open_pull({"speed": "80\n"}), "difftest", names=("speed",))
    run.play()
    assert [(probe["name"], probe["identical"]) for probe in result_of(run)["probes"]] == [("speed", False)]
    assert json.loads(run.uploaded["request.json"])["verb"] == "difftest"


def test_a_change_cannot_raise_a_benchmarks_run_counts(github):
    project = measured_project(github)
    greedy = project.read("pawl.toml").replace("warmup = 0", "warmup = 50\nbudget.runs = 2000")
    run = dispatch(project.open_pull({"pawl.toml": greedy, "speed": "80\n"}))
    run.play()
    assert 0 < result_of(run)["benchmarks"][0]["runs"] <= 60


def test_the_default_branch_is_fetched_under_its_name(github):
    pull = measured_project(github).open_pull({"speed": "80\n"})
    runner, _ = fetch_in_process(dispatch(pull))
    assert (JobFolder(runner.folder).clone / "refs/heads/main").read_text().strip() == pull.repo.head
