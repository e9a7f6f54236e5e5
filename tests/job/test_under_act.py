"""The very workflow files that users get, run by `act` against the fake GitHub."""

import re

from pawlbot.admin.workflows import workflow_files
from tests.job.act import ROOT, SOURCE, Act, in_loopback_namespace
from tests.job.projects import dispatch, measured_project, result_of, tangled
from tests.support.repo import invoke_pawl

ENTERPRISE_UPLOAD = ROOT / "bot/run/enterprise/action.yml"
VARIABLES = {"PAWL_REPOSITORY": SOURCE.repository, "PAWL_COMMIT": SOURCE.commit}


def last_event(github, name):
    return [event for event in github.hooks.events if event.name == name][-1].payload


@in_loopback_namespace
def test_the_gate_workflow(github, tmp_path):
    project = github.create_repository(files=workflow_files("gate"), private=True)
    pull = project.open_pull({"debt.py": tangled("route", 22)}, fork=True)
    act = Act(project, tmp_path)

    unset = act.run("pawl-gate.yml", "pull_request", last_event(github, "pull_request"))
    assert unset.returncode
    assert "Set the repository variables" in unset.stdout
    assert github.git_calls == []

    failed = act.run("pawl-gate.yml", "pull_request", last_event(github, "pull_request"), variables=VARIABLES)
    assert failed.returncode
    assert "::error file=debt.py,line=1" in failed.stdout, failed.stdout
    assert "Summary - ### " in failed.stdout
    assert (act.stand_ins / "saved/facts").exists(), failed.stdout

    project.push("main", workflow_files("gate", SOURCE))
    pull.label("baseline-raise")
    pull.push({"notes": "x"})
    waived = act.run("pawl-gate.yml", "pull_request", last_event(github, "pull_request"))
    assert waived.returncode == 0, waived.stdout
    assert "verdict=waived" in waived.stdout


@in_loopback_namespace
def test_the_run_workflow_with_a_server(github, tmp_path):
    pull = measured_project(github, source=SOURCE).open_pull({"speed": "80\n"}, fork=True)
    first, twin, broken = dispatch(pull, nonce="twice"), dispatch(pull, nonce="twice"), dispatch(pull, head="1" * 40)
    act = Act(pull.repo, tmp_path)

    done = act.run_dispatch(first)
    assert done.returncode == 0, done.stdout
    assert [artifact.name for artifact in first.artifacts] == ["pawl-result", "pawl-logs"]
    assert result_of(first)["benchmarks"][0]["metrics"][0]["verdict"] == "worse"

    done = act.run_dispatch(twin)
    assert (done.returncode, twin.artifacts) == (0, []), done.stdout
    assert "Measure" not in done.stdout

    assert act.run_dispatch(broken).returncode
    assert "Cannot fetch" in result_of(broken)["error"]


@in_loopback_namespace
def test_with_no_server_on_enterprise_a_run_hands_its_report_to_the_bots_workflow(enterprise_github, tmp_path):
    project = measured_project(enterprise_github, mode="serverless", source=SOURCE)
    pull = project.open_pull({"speed": "80\n"})
    enterprise_github.advance(2)
    pull.comment(f"/pawl bench {pull.head}")
    act = Act(project, tmp_path)

    def run_bot(run_id=1):
        env = project.actions_environment("workflow_dispatch", run_id=run_id) | {"PAWL_CACHE_DIR": str(tmp_path / "c")}
        assert invoke_pawl("reconcile", cwd=tmp_path, env=env).status == 0

    run_bot()
    (run,) = project.dispatches

    done = act.run_dispatch(run)
    assert done.returncode == 0, done.stdout
    assert re.search(r"Run Main actions/upload-artifact@(\w+)", done.stdout)[1] in ENTERPRISE_UPLOAD.read_text()
    assert [artifact.name for artifact in run.artifacts] == ["pawl-result", "pawl-logs"]
    run.finish()
    (handed_over,) = [each for each in project.runs if each.workflow == "pawl-bot.yml"]
    run_bot(handed_over.id)
    assert "1 slower" in pull.bot_comments[-1].body, pull.bot_comments[-1].body.partition("\n")[2]
    assert project.runs[-1] is handed_over


@in_loopback_namespace
def test_the_whole_loop_with_no_server(github, tmp_path):
    project = measured_project(github, mode="serverless", source=SOURCE)
    project.bot_triggers()
    pull = project.open_pull({"speed": "80\n", "debt.py": tangled("route", 22)}, fork=True)
    act = Act(project, tmp_path)

    def run_bot():
        (event,) = project.bot_triggers()
        done = act.run("pawl-bot.yml", event.name, event.payload)
        assert done.returncode == 0, done.stdout

    assert act.run("pawl-wake.yml", "pull_request", last_event(github, "pull_request")).returncode == 0
    run_bot()
    assert "`route`" in pull.bot_comments[0].body

    calls = len(github.calls)
    pull.comment("Looks slow.")
    assert act.run("pawl-bot.yml", "issue_comment", last_event(github, "issue_comment")).returncode == 0
    assert len(github.calls) == calls

    pull.comment(f"/pawl bench {pull.head}")
    run_bot()
    (run,) = project.dispatches
    done = act.run_dispatch(run)
    assert done.returncode == 0, done.stdout
    assert "1 slower" in pull.bot_comments[-1].body, done.stdout
    assert [pull.required(name) for name in ("Pawl", "Pawl bench", "Pawl difftest")] == [
        "failure",
        "failure",
        "expected",
    ]
