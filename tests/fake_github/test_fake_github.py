"""The fake, through an independent client and real git."""

import hashlib
import hmac
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import github as pygithub
import pytest
import requests

from pawlbot.admin.workflows import workflow_files
from tests.fake_github.routing import Request, Response, find_route
from tests.support.extras import need_file

QUICK = {"seconds_between_requests": 0, "seconds_between_writes": 0, "retry": None}
INSTALLED = {"id": 1, "node_id": "I_1"}
REQUEST = {"verb": "bench", "pull_request": 1, "nonce": "abc"}
DISPATCH = {"ref": "main", "inputs": {"request": json.dumps(REQUEST), "runner": '["gpu"]', "timeout-minutes": "5"}}


def as_app(repo):
    app = repo.github.app
    auth = pygithub.Auth.AppAuth(app.id, app.private_key).get_installation_auth(repo.installation.id)
    return pygithub.Github(auth=auth, base_url=repo.github.api_url, **QUICK).get_repo(repo.full_name)


def call(repo, method, path, token=None, headers=(), **options):
    headers = {"Authorization": f"Bearer {token or repo.actions_token()}", **dict(headers)}
    return requests.request(method, path if "://" in path else repo.url + path, headers=headers, **options)


@pytest.fixture
def receiver(github):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(202)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        github.hooks.url = f"http://127.0.0.1:{server.server_port}/webhook"
        yield received
        server.shutdown()


@pytest.mark.parametrize("fixture", ["github", "enterprise_github"])
def test_a_pull_requests_whole_life(request, fixture):
    github = request.getfixturevalue(fixture)
    project = github.create_repository(files={"a.py": "x = 1\n", **workflow_files("serverless")})
    project.push("release", {"old.txt": "old\n"})
    pull = project.open_pull({"a.py": "x = 2\n", "é b.py": "y = 1\n"}, fork=True, body="Why")
    pull.push({"c.py": "z = 1\n"}, start=pull.base)
    pull.label("run-bench", user="triager")
    pull.edit(title="Better")
    pull.retarget("release")
    pull.retarget("main")
    pull.mark_ready()
    said = pull.comment("/pawl bench")
    repo = as_app(project)
    seen = repo.get_pull(1)
    assert (seen.head.sha, seen.head.repo.full_name, seen.mergeable) == (pull.head, "contributor/project", True)
    assert [file.filename for file in seen.get_files()] == ["c.py"]
    assert (repo.get_collaborator_permission("triager"), repo.get_collaborator_permission("maintainer")) == (
        "read",
        "write",
    )

    seen.get_issue_comment(said.id).create_reaction("eyes")
    seen.create_issue_comment("first").edit("second")
    seen.remove_from_labels("run-bench")
    assert [(comment.user, comment.body) for comment in pull.bot_comments] == [("pawl[bot]", "second")]
    assert [event.event for event in seen.get_issue_events()][:2] == ["head_ref_force_pushed", "labeled"]
    assert [entry.event for entry in seen.as_issue().get_timeline()].count("commented") == 2

    button = {"label": "Retry", "identifier": "retry", "description": "Run again"}
    note = {"path": "c.py", "start_line": 1, "end_line": 1, "annotation_level": "failure", "message": "Too long"}
    output = {"title": "Gate", "summary": "Failed", "annotations": [note]}
    check = repo.create_check_run("pawl", pull.head, output=output, actions=[button])
    check.edit(conclusion="failure", output=output)
    assert (pull.checks["pawl"].status, len(list(check.get_annotations()))) == ("completed", 2)
    project.press(pull.checks["pawl"], "retry")
    project.press(pull.checks["pawl"])
    assert call(project, "GET", f"/commits/{pull.head}/check-runs").json()["total_count"] == 1

    group = pull.enqueue()
    queued = call(project, "GET", "/git/matching-refs/heads/gh-readonly-queue/").json()
    assert [ref["object"]["sha"] for ref in queued] == [group.head]
    activity = call(project, "GET", f"{pull.source.url}/activity?ref=refs/heads/{pull.branch}").json()
    assert activity[0]["after"] == pull.head
    pull.close()
    pull.reopen()
    pull.delete_comment(said)
    pull.merge("squash")
    assert project.read("c.py") == "z = 1\n"
    assert [each.merged_at is not None for each in repo.get_pulls(state="closed")] == [True]
    assert {event.name for event in project.bot_triggers()} == {"push", "workflow_run", "issue_comment"}
    github.uninstall(project)


def test_a_conflicting_pull_request_starts_no_workflow(github):
    project = github.create_repository(files={"a": "1\n", **workflow_files("serverless")})
    pull = project.open_pull({"a": "2\n"})
    project.push("main", {"a": "3\n"})
    pull.label("run-bench")
    assert [run.title for run in project.runs] == [f"opened 1 {pull.head}"]
    assert call(project, "GET", "/pulls/1").json()["mergeable"] is False


def test_runs_and_artifacts(github, project):
    path = "/actions/workflows/pawl-run.yml"
    github.faults.run_lag = 30
    assert call(project, "POST", f"{path}/dispatches", json=DISPATCH).status_code == 204
    details = call(project, "POST", f"{path}/dispatches", json=DISPATCH | {"return_run_details": True}).json()
    first, second = project.dispatches
    assert (details["workflow_run_id"], first.title) == (second.id, "Pawl bench for pull request 1 (abc)")
    assert call(project, "GET", f"{path}/runs").json()["total_count"] == 0
    github.advance(30)
    assert call(project, "GET", f"{path}/runs").json()["total_count"] == 2
    for wrong in ({"ref": project.head}, {"inputs": {"other": "1"}}):
        assert call(project, "POST", f"{path}/dispatches", json=DISPATCH | wrong).status_code == 422

    assert (first.waits_for_twin, second.waits_for_twin) == (False, True)
    first.complete({"verdict": "pass"})
    assert not second.waits_for_twin
    second.play()
    assert (first.reached_gpu, second.reached_gpu) == (True, False)
    run = as_app(project).get_workflow_run(first.id)
    assert [(job.name, job.conclusion) for job in run.jobs()] == [("admit", "success"), ("measure", "success")]
    assert not run.cancel()
    (artifact,) = run.get_artifacts()
    assert call(project, "GET", artifact.archive_download_url).content == first.artifacts[0].content
    first.artifacts[0].expired = True
    assert call(project, "GET", artifact.archive_download_url).status_code == 410


def test_tokens_expire_and_are_confined(github, project):
    other = github.create_repository("other/secret", {"a": "1"}, private=True)
    path = f"{github.api_url}/app/installations/{project.installation.id}/access_tokens"
    assert call(project, "POST", path).status_code == 401
    token = call(project, "POST", path, github.app.jwt(), json={"permissions": {"checks": "read"}}).json()["token"]
    assert call(project, "GET", "", token).status_code == 200
    assert call(project, "POST", "/check-runs", token, json={}).status_code == 403
    assert call(other, "GET", "", token).status_code == 404
    github.advance(3600)
    assert call(project, "GET", "", token).status_code == 401


def test_limits_pages_and_etags(github, project):
    pull = project.open_pull({"a": "1"})
    for number in range(31):
        pull.comment(str(number))
    assert call(project, "POST", "/issues/1/comments", json={"body": "x" * 65537}).status_code == 422
    too_big = {"name": "c", "head_sha": pull.head, "output": {"title": "t", "summary": "é" * 32768}}
    assert call(project, "POST", "/check-runs", json=too_big).status_code == 422
    page = call(project, "GET", "/issues/1/comments")
    last = call(project, "GET", page.links["next"]["url"])
    assert (len(page.json()), [comment["body"] for comment in last.json()]) == (30, ["30"])
    again = call(project, "GET", "/issues/1/comments", headers={"If-None-Match": page.headers["ETag"]})
    assert (again.status_code, again.headers["X-RateLimit-Used"]) == (304, last.headers["X-RateLimit-Used"])
    github.quota = int(again.headers["X-RateLimit-Used"])
    limited = call(project, "GET", "")
    assert (limited.status_code, limited.headers["X-RateLimit-Remaining"]) == (403, "0")


def test_a_failure_may_come_after_the_effect(github, project):
    pull = project.open_pull({"a": "1"})
    github.faults.fail("POST .*/comments")
    github.faults.fail("POST .*/comments", 0, after_effect=True)
    assert call(project, "POST", "/issues/1/comments", json={"body": "lost"}).status_code == 502
    with pytest.raises(requests.ConnectionError):
        call(project, "POST", "/issues/1/comments", json={"body": "kept"})
    assert [comment.body for comment in pull.comments] == ["kept"]


def test_git_needs_a_token_and_a_push_reaches_the_pull_request(github, project, repo):
    pull = project.open_pull({"a": "1"})

    def git(token, *arguments):
        url = project.clone_url.replace("://", f"://x:{token}@")
        return subprocess.run(["git", arguments[0], url, *arguments[1:]], cwd=repo.path, capture_output=True).returncode

    reader = project.actions_token({"contents": "read"})
    assert git("wrong", "fetch", pull.head)
    assert not git(reader, "fetch", "refs/pull/1/head:work")
    repo.switch("work")
    commit = repo.commit({"a": "2"})
    assert git(reader, "push", f"work:{pull.branch}")
    assert git(project.actions_token(), "push", "work:refs/pull/1/head")
    assert not git(project.actions_token(), "push", f"work:{pull.branch}")
    assert pull.head == commit


def test_commits_and_pull_requests_through_the_api(project):
    repo = as_app(project)
    parent = repo.get_git_commit(project.head)
    entry = pygithub.InputGitTreeElement("new.txt", "100644", "blob", content="new\n")
    commit = repo.create_git_commit("Add", repo.create_git_tree([entry], parent.tree), [parent])
    repo.create_git_ref("refs/heads/tighten", commit.sha)
    repo.create_pull("main", "tighten", title="Tighten").edit(body="Why")
    assert repo.get_contents("new.txt", "tighten").decoded_content == b"new\n"
    with pytest.raises(pygithub.GithubException, match="already exists"):
        repo.create_pull("main", "tighten", title="Again")


def test_deliveries_are_signed_and_a_lost_one_can_be_sent_again(github, project, receiver):
    github.faults.dropped = 1
    project.push("main", {"a": "1"})
    github.hooks.flush()
    assert receiver == []
    path = f"{github.api_url}/app/hook/deliveries"
    (lost,) = [each for each in call(project, "GET", path, github.app.jwt()).json() if each["status"] != "OK"]
    assert call(project, "POST", f"{path}/{lost['id']}/attempts", github.app.jwt()).status_code == 202
    github.hooks.flush()
    ((headers, body),) = receiver
    assert headers["X-GitHub-Delivery"] == lost["guid"]
    assert headers["X-Hub-Signature-256"] == "sha256=" + hmac.new(b"webhook-secret", body, hashlib.sha256).hexdigest()


def test_deliveries_can_be_repeated_and_reordered(github, project, receiver):
    github.faults.repeated = github.faults.reordered = 1
    github.hooks.hold()
    sent = [github.hooks.emit("push", github.hooks.events[0].payload | {"installation": INSTALLED}) for _ in range(8)]
    github.hooks.flush()
    assert sorted(headers["X-GitHub-Delivery"] for headers, _ in receiver) == sorted(2 * [each.guid for each in sent])
    assert [each.event for each in github.hooks.deliveries[-16:] if not each.redelivery] != sent


def test_the_limit_on_creating_content(github, project):
    project.open_pull({"a": "1"})
    github.faults.creation_limits = {3600: 2}
    answers = [call(project, "POST", "/issues/1/comments", json={"body": "x"}) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [201, 201, 403]
    github.advance(int(answers[2].headers["Retry-After"]))
    assert call(project, "POST", "/issues/1/comments", json={"body": "x"}).status_code == 201


def test_the_contract_notices_wrong_traffic(github, project):
    need_file("openapi/rest.json")
    route, _ = find_route("POST", "/repos/a/b/issues/1/comments", api=True)

    def check(sent, status, answered):
        return github.contract.check_call(route, Request(github, "", "", {}, {}, sent), Response(status, answered))

    assert "Request" in check(b'{"body": 1}', 201, {})
    assert "Response" in check(b'{"body": "text"}', 201, {})
    assert "never answers" in check(b'{"body": "text"}', 200, {})
    push = github.hooks.events[0].payload
    assert "created" in github.contract.check_event("push", push | {"created": "yes"})
