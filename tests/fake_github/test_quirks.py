"""The ways in which GitHub surprises a bot, each of which the fake must have."""

import pytest

from pawlbot.admin.workflows import workflow_files
from tests.fake_github.auth import EARLIER_WORKFLOW_PERMISSIONS
from tests.fake_github.test_fake_github import DISPATCH, as_app, call

GROUPED = """\
on:
  pull_request:
concurrency:
  group: gate-${{ github.event.pull_request.number }}
  cancel-in-progress: false
jobs:
  gate:
    name: Gate
"""


@pytest.fixture
def pull(github):
    return github.create_repository(files=workflow_files("serverless")).open_pull({"a.py": "x = 1\n"})


def post_check(pull, conclusion):
    call(pull.repo, "POST", "/check-runs", json={"name": "Pawl", "head_sha": pull.head, "conclusion": conclusion})


def post_status(pull, state, token=None):
    return call(pull.repo, "POST", f"/statuses/{pull.head}", token, json={"context": "Pawl", "state": state})


def test_a_later_run_hides_a_check_made_with_the_actions_token_but_no_status(pull):
    post_check(pull, "success")
    assert pull.required("Pawl") == "success"
    pull.label("bug")
    post_check(pull, "success")
    assert pull.required("Pawl") == "expected"
    post_status(pull, "success")
    pull.edit(title="Better")
    assert pull.required("Pawl") == "success"


def test_a_check_and_a_status_of_one_name_must_both_pass_and_belong_to_the_commit(pull):
    as_app(pull.repo).create_check_run("Pawl", pull.head, conclusion="neutral")
    pull.repo.push("release", {"b": "1\n"})
    twin = pull.repo.open_pull(branch=pull.branch, base="release")
    for state, shown in [("pending", "pending"), ("error", "failure"), ("success", "success")]:
        post_status(pull, state)
        assert pull.required("Pawl") == twin.required("Pawl") == shown
    assert post_status(pull, "failure", pull.repo.actions_token(EARLIER_WORKFLOW_PERMISSIONS)).status_code == 403
    assert pull.checks["Pawl"].conclusion == "success"


def test_the_newest_of_the_runs_that_start_together_can_be_replaced(github):
    repo = github.create_repository(files={".github/workflows/pawl-gate.yml": GROUPED})
    with repo.at_once(order=lambda runs: [runs[0], runs[2], runs[1]]):
        pull = repo.open_pull({"a": "1\n"})
        pull.label("bug")
        pull.label("docs")
    assert [run.conclusion for run in repo.runs] == ["success", "success", "cancelled"]
    assert pull.required("Gate") == "expected"


def test_a_new_comment_can_look_edited(pull):
    seen = as_app(pull.repo).get_pull(1).get_issue_comment(pull.comment("Hello", late=True).id)
    assert (seen.updated_at - seen.created_at).seconds == 1


def test_a_new_run_cannot_be_cancelled_and_enterprise_lists_its_artifacts_at_its_end(enterprise_github):
    repo = enterprise_github.create_repository(files=workflow_files("server"))
    enterprise_github.faults.queue_lag = 30
    call(repo, "POST", "/actions/workflows/pawl-run.yml/dispatches", json=DISPATCH)
    (run,) = repo.dispatches
    run.upload({"result.json": "{}"})
    for answer, listed in [(409, 0), (202, 1)]:
        assert call(repo, "POST", f"/actions/runs/{run.id}/cancel").status_code == answer
        assert call(repo, "GET", f"/actions/runs/{run.id}/artifacts").json()["total_count"] == listed
        enterprise_github.advance(30)


def test_github_signs_only_a_bots_commit_with_no_author_of_its_own(project):
    project.require("signatures", "sign-off")
    tree = call(project, "POST", "/git/trees", json={"tree": [{"path": "a", "mode": "100644", "content": "1"}]}).json()
    bot = call(project, "GET", f"{project.github.api_url}/users/github-actions[bot]").json()
    trailer = f"Signed-off-by: {bot['login']} <{bot['id']}+{bot['login']}@users.noreply.github.com>"

    def propose(branch, **fields):
        commit = call(project, "POST", "/git/commits", json={"tree": tree["sha"], "parents": [project.head], **fields})
        made = call(project, "POST", "/git/refs", json={"ref": f"refs/heads/{branch}", "sha": commit.json()["sha"]})
        return project.open_pull(branch=branch).broken_rules if made.ok else "refused"

    assert propose("a", message="Change", author={"name": "Pawl", "email": "pawl@example.com"}) == "refused"
    assert propose("b", message="Change") == {"sign-off"}
    assert propose("c", message=f"Change\n\n{trailer}") == set()


def test_reviews_and_their_comments(pull):
    seen, before = as_app(pull.repo).get_pull(1), pull.head
    pull.push({"a.py": "x = 2\n"})
    pull.review("Fine", "APPROVED", commit=before)
    comment = pull.review_comment("Why?", path="a.py")
    pull.convert_to_draft()
    assert [(each.body, each.commit_id) for each in seen.get_reviews()] == [("Fine", before), ("", pull.head)]
    seen.get_review_comments()[0].create_reaction("eyes")
    assert [each.content for each in comment.reactions] == ["eyes"]
    pull.delete_review_comment(comment)
    assert list(seen.get_review_comments()) == []


def test_a_comment_notifies_those_who_take_part_and_an_edit_only_whom_it_newly_mentions(pull):
    pull.comment("Hello")
    report = pull.comment("Waiting for `@admin`", user="pawl[bot]")
    pull.edit_comment(report, "Done, @admin")
    pull.edit_comment(report, "Done again, @admin")
    assert pull.notified("developer") == pull.notified("maintainer") == ["Waiting for `@admin`"]
    assert pull.notified("admin") == ["Done, @admin"]
