"""Today's bot takes over the records and the inboxes that the release left."""

import sqlite3
from contextlib import closing

import pytest

from tests.fake_github.records import Check, Comment, IssueEvent
from tests.fake_github.runs import FakeRun
from tests.released import stored
from tests.support.postgres import running_cluster
from tests.support.repo import invoke_pawl
from tests.support.server import Server


def plant(github, name, mode):
    """The pull request as the release left it, and its run, which has ended since."""
    state = stored.json_in(f"record/{name}.json")
    github.advance(state["now"] - 60 - github.now())
    with stored.fixed_dates():
        repo = github.create_repository(files=stored.project_files(mode))
        pull = stored.open_indebted_pull(repo)
    assert pull.head == state["head"]
    while github.next_id() < 2000:  # past the stored ids
        pass
    repo.id = state["repository"]
    for label in state["labels"]:
        pull.label(label)
    github.hooks.take()
    pull.events = [IssueEvent(**fields) for fields in state["events"]]
    pull.comments = [Comment(pull=pull, **fields) for fields in state["comments"]]
    repo.comments = {comment.id: comment for comment in pull.comments}
    repo.checks = [Check(**fields) for fields in state["checks"]]
    github.advance(120)
    run_id = state["run"].pop("id")
    run = FakeRun(repo, **state["run"])
    run.id = run_id
    run.complete(stored.json_in(f"record/{name}-result.json"))
    pull.edit(title="A title that has the change judged again")
    return pull


def assert_taken_over(pull, comments):
    report, bench = pull.bot_comments
    assert [report, bench] == comments
    assert (pull.checks["Pawl"].conclusion, pull.checks["Pawl bench"].conclusion) == ("success", "failure")
    assert "`baseline-raise` from `maintainer`" in report.body
    assert "counted before the split" in report.body
    assert "−20.0%" in bench.body
    assert len(pull.repo.dispatches) == 1
    assert all(check.conclusion for check in pull.repo.checks)


def test_a_server_keeps_the_waivers_of_a_signed_record_and_finishes_its_run(github, tmp_path):
    pull = plant(github, "signed", "server")
    comments = pull.bot_comments
    with Server(github, tmp_path) as server:
        server.wait_until_idle()
        assert_taken_over(pull, comments)
        pull.comment("/pawl bench " + pull.head)
        github.wait_for(lambda: len(pull.repo.dispatches) == 2)
    assert pull.repo.dispatches[1].inputs.keys() == pull.repo.dispatches[0].inputs.keys()


def test_a_job_keeps_the_waivers_of_an_unsigned_record_and_finishes_its_run(github, tmp_path):
    pull = plant(github, "unsigned", "serverless")
    comments = pull.bot_comments
    env = pull.repo.actions_environment() | {"PAWL_CACHE_DIR": str(tmp_path)}
    outcome = invoke_pawl("reconcile", "--pr", pull.number, cwd=tmp_path, env=env)
    assert outcome.status == 0, outcome.stderr
    assert_taken_over(pull, comments)


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, github, tmp_path):
    """The stored inbox, restored. None for SQLite."""
    dump = (stored.V1 / f"inbox/{request.param}.sql").read_text().replace("https://github.example", github.url)
    if request.param == "sqlite":
        (tmp_path / "data").mkdir()
        with closing(sqlite3.connect(tmp_path / "data/inbox.sqlite3")) as database:
            database.executescript(dump)
        yield None
        return
    with running_cluster() as cluster:
        url = cluster.new_database()
        cluster.execute(url, f"SELECT 1; {dump}")
        yield url


def test_every_waiting_job_is_carried_out(github, tmp_path, database_url):
    github.advance(stored.WRITTEN_AT - github.now())
    repos = stored.inbox_repositories(github)
    github.advance(60)
    github.hooks.take()
    github.faults.fail("GET /app/installations$", 403, times=float("inf"))  # so that no sweep can do a job's work

    def undone():
        done = {name: any(check.conclusion for check in repo.checks) for name, repo in repos.items()}
        done["labelled"] = repos["labelled"].dispatches
        done["push"] = any(call.path.startswith("/repos/acme/push/pulls") for call in github.calls)
        done["baseline"] = "pawl/baseline" in repos["baseline"].branches
        return [name for name in done if not done[name]]

    with Server(github, tmp_path, database_url=database_url) as server:
        try:
            github.wait_for(lambda: not undone())
        except AssertionError:
            pytest.fail(f"Not carried out: {undone()}\n{server.log}")
    assert {entry["job"] for entry in server.logged("job failed")} <= {"sweep"}, server.log
    assert repos["labelled"].dispatches[0].request["head"] == repos["labelled"].pulls[1].head
