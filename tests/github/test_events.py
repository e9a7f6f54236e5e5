"""Events with any one field nulled or dropped, as the bot and the gate Action read them."""

import json

import pytest

from pawlbot.admin.workflows import workflow_files
from pawlbot.bot.events import concerns_of
from pawlbot.bot.subjects import Subject
from pawlbot.errors import PawlError
from pawlbot.job.event import read_subject
from pawlbot.results.common import to_json
from pawlbot.results.loading import parse
from tests.fake_github.fixtures import checked_github
from tests.support.extras import need_file

REPOSITORY = ("repository", "repository.full_name")
# The only fields without which the subject cannot be told. A pull request's event says each thing twice.
NEEDED = {
    "pull_request": (),
    "issue_comment": (*REPOSITORY, "issue", "issue.number"),
    "pull_request_review": ("pull_request", "pull_request.number"),
    "pull_request_review_comment": ("pull_request", "pull_request.number"),
    "push": (*REPOSITORY, "ref"),
    "merge_group": (*REPOSITORY, "merge_group", "merge_group.head_ref", "merge_group.head_sha"),
    "workflow_run": (*REPOSITORY, "workflow_run", "workflow_run.display_title"),
    "check_run": (*REPOSITORY, "check_run", "check_run.external_id"),
}
NEEDED_IN_QUEUE = (*REPOSITORY, "workflow_run", "workflow_run.head_branch", "workflow_run.head_sha")


def damaged(data, depth=3):
    """Each field's path, with a copy of `data` in which it is null, and one from which it is missing."""
    for key, value in data.items():
        yield key, data | {key: None}
        yield key, {other: kept for other, kept in data.items() if other != key}
        if isinstance(value, dict) and depth > 1:
            yield from ((f"{key}.{path}", data | {key: inner}) for path, inner in damaged(value, depth - 1))


def places(concerns):
    return {(each.source.name, each.kind, each.number, each.branch, each.commit) for each in concerns.subjects}


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """One relevant event of each kind and action, which the fake has checked against GitHub's description."""
    with checked_github(tmp_path_factory.mktemp("github")) as github:
        repo = github.create_repository(files={"a.py": "", **workflow_files("serverless")})
        pull = repo.open_pull({"b.py": ""}, body="Why.")
        pull.label("baseline-raise")
        pull.unlabel("baseline-raise")
        pull.delete_comment(pull.comment("/pawl bench"))
        pull.review("/pawl bench")
        pull.review_comment("/pawl bench")
        pull.enqueue()
        button = {"action": "rerequested", "check_run": {"id": 5, "external_id": "pawl/1/gate//0"}}
        around = {key: github.hooks.events[-1].payload[key] for key in ("repository", "installation", "sender")}
        every = [(event.name, event.payload) for event in github.hooks.events] + [("check_run", button | around)]
    return {
        (name, data.get("action"), data.get("workflow_run", {}).get("event")): data
        for name, data in every
        if concerns_of(name, data).subjects
    }


def test_whenever_the_subject_can_still_be_told_it_is_looked_at_and_otherwise_that_is_said(events):
    assert {name for name, _, _ in events} == set(NEEDED)
    for (name, _, trigger), data in events.items():
        whole = concerns_of(name, data)
        for path, copy in damaged(data):
            concerns = concerns_of(name, copy)
            if path == "review.body":  # which is how GitHub says that a review has no words
                assert not concerns.subjects and not concerns.problem
            elif path not in (NEEDED_IN_QUEUE if trigger == "merge_group" else NEEDED[name]):
                assert places(concerns) >= places(whole) and not concerns.problem, (name, path)
            else:
                assert f"`{name}` event has no usable" in concerns.problem, (name, path)
                assert [each.kind for each in concerns.subjects] == ([] if path in REPOSITORY else ["sweep"])


def test_a_label_is_bound_to_a_commit_only_by_an_event_that_has_every_fact(events):
    data = events["pull_request", "labeled", None]
    [whole] = concerns_of("pull_request", data).subjects
    assert (whole.labelled.commit, whole.labelled.sender) == (data["pull_request"]["head"]["sha"], "maintainer")
    bound = {concerns_of("pull_request", copy).subjects[0].labelled for _, copy in damaged(data)}
    assert bound == {whole.labelled, None}


@pytest.mark.parametrize(
    ("key", "changes"),
    [
        (("pull_request", "labeled", None), {"label": {"name": "bug"}}),
        (("pull_request", "opened", None), {"action": "assigned"}),
        (("issue_comment", "created", None), {"comment": {"body": "Thanks"}}),
        (("issue_comment", "created", None), {"issue": {"number": 2, "html_url": "https://host/a/pull/issues/2"}}),
        (("workflow_run", "completed", "pull_request"), {"workflow_run": {"path": ".github/workflows/ci.yml"}}),
    ],
)
def test_an_event_that_says_it_is_irrelevant_costs_nothing(events, key, changes):
    concerns = concerns_of(key[0], events[key] | changes)
    assert not concerns.subjects and not concerns.problem


@pytest.mark.parametrize("key", [("pull_request", "labeled", None), ("merge_group", "checks_requested", None)])
def test_the_gate_judges_the_same_commits_or_says_that_it_cannot(events, key, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_EVENT_NAME", key[0])
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))

    def commits(data):
        (tmp_path / "event.json").write_text(json.dumps(data))
        try:
            subject = read_subject()
        except PawlError as error:
            return "refused" if "does not name" in str(error) else error
        return subject.head, subject.base, subject.base_branch

    whole = commits(events[key])
    assert whole != "refused" and {commits(copy) for _, copy in damaged(events[key], 2)} == {whole, "refused"}


def test_githubs_own_examples_give_subjects_that_survive_the_inbox():
    kinds = set()
    for event in json.loads(need_file("openapi/webhook-examples.json").read_text()):
        for data in event["examples"]:
            for subject in concerns_of(event["name"], data).subjects:
                assert parse(Subject, to_json(subject), "inbox") == subject
                kinds.add(subject.kind)
    assert kinds >= {"pull", "push", "merge-group"}


@pytest.mark.parametrize("wrong", [[], {}, "x", -1, 1e400, True, 10**30, "\ud800"])
def test_a_field_of_the_wrong_type_crashes_nothing(events, wrong):
    for (name, _, _), data in events.items():
        copies = [data | {key: wrong} for key in data]
        copies += [data | {key: dict.fromkeys(value, wrong)} for key, value in data.items() if isinstance(value, dict)]
        for subject in (each for copy in (wrong, *copies) for each in concerns_of(name, copy).subjects):
            assert parse(Subject, to_json(subject), "inbox") == subject
