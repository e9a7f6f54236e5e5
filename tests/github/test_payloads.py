import json

import pytest
from pydantic import AliasPath

from pawlbot.github import payloads
from pawlbot.github.errors import GitHubError
from tests.fake_github import shapes
from tests.support.extras import need_file

SCHEMAS = {
    payloads.ActivityPayload: ["activity"],
    payloads.ArtifactPayload: ["artifact"],
    payloads.CheckRunPayload: ["check-run"],
    payloads.CommentPayload: ["issue-comment"],
    payloads.DeliveryPayload: ["hook-delivery-item"],
    payloads.InstallationPayload: ["installation"],
    payloads.IssueEventPayload: ["issue-event"],
    payloads.PermissionPayload: ["repository-collaborator-permission"],
    payloads.PullPayload: ["pull-request", "pull-request-simple"],
    payloads.ReactionPayload: ["reaction"],
    payloads.RepositoryPayload: ["repository", "full-repository"],
    payloads.WorkflowJobPayload: ["job"],
    payloads.WorkflowRunPayload: ["workflow-run"],
}


def test_no_model_demands_a_field_that_github_may_leave_out_or_null():
    schemas = json.loads(need_file("openapi/rest.json").read_bytes())["components"]["schemas"]

    def check(model, schema, where):
        for name, field in model.model_fields.items():
            inner = schema
            for key in field.validation_alias.path if isinstance(field.validation_alias, AliasPath) else [name]:
                if not field.is_required():
                    break
                assert key in inner["required"], f"{where}.{name} can be absent"
                inner = inner["properties"][key]
                inner = schemas[inner["$ref"].rpartition("/")[2]] if "$ref" in inner else inner
                assert not inner.get("nullable"), f"{where}.{name} can be null"
            if field.is_required() and hasattr(field.annotation, "model_fields"):
                check(field.annotation, inner, f"{where}.{name}")

    for model, names in SCHEMAS.items():
        for name in names:
            check(model, schemas[name], name)


def test_a_deleted_account_and_a_deleted_fork_are_read(project):
    data = shapes.listed_pull(project.open_pull({"a.py": ""}, title="Add a"))
    pull = payloads.PullPayload.read(data | {"user": None, "head": data["head"] | {"repo": None}, "new": {}})
    assert (pull.user.login, pull.user.is_person, pull.from_fork) == ("ghost", False, True)
    assert (pull.description, pull.repository.full_name, pull.merged_at) == ("Add a\n\n", "acme/project", None)
    with pytest.raises(GitHubError, match=r"unexpected form \(PullPayload\.head\.sha: Field required"):
        payloads.PullPayload.read(data | {"head": {"ref": "a"}})


def test_a_null_on_the_way_to_a_nested_field_gives_its_default():
    check = payloads.CheckRunPayload.read({"id": 1, "head_sha": "a", "status": "queued", "app": None})
    assert (check.app_slug, check.external_id) == ("", "")
