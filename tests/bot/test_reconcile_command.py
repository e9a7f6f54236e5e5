"""`pawl reconcile`, as an Actions job runs it."""

from pawlbot.admin.workflows import workflow_files
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.gate.baseline.file import format_baseline
from tests.bot.samples import DEBT, DOCS, PROJECT, start_run
from tests.support.repo import invoke_pawl


def test_one_job_handles_its_event_and_those_of_jobs_that_never_ran(github, tmp_path):
    repo = github.create_repository(files=workflow_files("serverless") | PROJECT, installed=False)
    pulls = [repo.open_pull(DOCS), repo.open_pull(DEBT, fork=True)]
    event = repo.bot_triggers()[-1]
    env = repo.actions_environment(event.name, event.payload) | {"PAWL_RECORD_KEY": "", "PAWL_CACHE_DIR": str(tmp_path)}
    outcome = invoke_pawl("reconcile", cwd=tmp_path, env=env)
    assert outcome.status == 0, outcome.stderr
    assert [pull.checks["Pawl"].conclusion for pull in pulls] == ["success", "failure"]
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert env["GITHUB_TOKEN"] not in outcome.stdout + outcome.stderr + stored.decode("latin-1")

    outcome = invoke_pawl("reconcile", "--pr", 99, cwd=tmp_path, env=env)
    assert (outcome.status, outcome.stderr) == (2, "pawl: acme/project has no pull request 99.\n")


def test_a_push_during_a_run_costs_twelve_calls_in_all(start_bot, tmp_path):
    bot = start_bot("serverless", PROJECT | {BASELINE_FILE: format_baseline({})})
    pull, run = start_run(bot, fork=True)
    run.start()
    pull.push(DOCS)
    [event] = bot.take_events()
    env = bot.repo.actions_environment(event.name, event.payload) | {"PAWL_CACHE_DIR": str(tmp_path / "cache")}
    bot.github.calls.clear()
    assert invoke_pawl("reconcile", cwd=tmp_path, env=env).status == 0
    assert (len(bot.github.calls) <= 12, pull.checks["Pawl bench"].status) == (True, "in_progress")


def test_outside_actions_it_says_what_is_missing(tmp_path):
    outcome = invoke_pawl("reconcile", cwd=tmp_path)
    assert outcome.status == 2
    assert "GITHUB_TOKEN is not set" in outcome.stderr


def test_a_job_that_gets_no_secrets_touches_no_record(github, tmp_path):
    repo = github.create_repository(files=workflow_files("serverless") | PROJECT)
    repo.open_pull(DEBT)
    env = repo.actions_environment("push") | {"GITHUB_ACTOR": "dependabot[bot]"}
    assert (invoke_pawl("reconcile", cwd=tmp_path, env=env).status, github.calls) == (0, [])
