"""What an administrator sees: Actions' settings, variables, runners, and creating an App from a manifest."""

import base64
import json
import secrets
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlencode

from nacl.public import PrivateKey, SealedBox

from tests.fake_github import shapes
from tests.fake_github.routing import REPO, Response, found, paginate, require, route

_ADMIN = "administration:read"
_PERMISSIONS = f"{REPO}/actions/permissions"
_GROUPS = "/orgs/{org}/actions/runner-groups"
_SECRETS_KEY = PrivateKey.generate()
_DATES = {"created_at": shapes.LONG_AGO, "updated_at": shapes.LONG_AGO}


@dataclass
class Runner:
    name: str
    labels: tuple = ("self-hosted", "Linux", "GPU")
    status: str = "online"


@dataclass
class RunnerGroup:
    runners: list
    workflows: list = field(default_factory=list)  # none means any
    public: bool = True


@route("GET", _PERMISSIONS, _ADMIN)
def get_permissions(request, repo):
    return {"enabled": repo.actions_enabled, "allowed_actions": "selected" if repo.allowed_actions else "all"}


@route("GET", f"{_PERMISSIONS}/selected-actions", _ADMIN)
def get_allowed_actions(request, repo):
    return found(repo.allowed_actions)


@route("GET", f"{_PERMISSIONS}/access", _ADMIN)
def get_actions_access(request, repo):
    require(repo.private, "Access policy only applies to internal and private repositories.")
    return {"access_level": repo.actions_access}


@route("GET", f"{_PERMISSIONS}/workflow", _ADMIN)
def get_workflow_permissions(request, repo):
    return {"default_workflow_permissions": "read", "can_approve_pull_request_reviews": repo.actions_may_open_pulls}


@route("GET", f"{_PERMISSIONS}/fork-pr-contributor-approval", _ADMIN)
def get_public_fork_policy(request, repo):
    require(not repo.private, "Fork PR approval is not allowed for private repositories.")
    return {"approval_policy": "all_external_contributors" if repo.forks_need_approval else "first_time_contributors"}


@route("GET", f"{_PERMISSIONS}/fork-pr-workflows-private-repos", _ADMIN)
def get_private_fork_policy(request, repo):
    require(repo.private, "Fork PR workflow settings are not allowed for public repositories.")
    return {
        "run_workflows_from_fork_pull_requests": True,
        "send_write_tokens_to_workflows": False,
        "send_secrets_and_variables": False,
        "require_approval_for_fork_pr_workflows": repo.forks_need_approval,
    }


@route("GET", f"{REPO}/actions/variables/{{name}}", _ADMIN)
def get_variable(request, repo, name):
    return {"name": name, "value": found(repo.variables.get(name))} | _DATES


@route("GET", f"{REPO}/actions/organization-variables", _ADMIN)
def list_organization_variables(request, repo):
    return paginate(request, [], key="variables")


@route("GET", f"{REPO}/actions/secrets", _ADMIN)
@route("GET", f"{REPO}/actions/organization-secrets", _ADMIN)
def list_secrets(request, repo):
    names = repo.organization_secrets if "organization-" in request.path else repo.secrets
    return paginate(request, names, lambda name: {"name": name} | _DATES, key="secrets")


@route("GET", f"{REPO}/actions/secrets/public-key", _ADMIN)
def get_public_key(request, repo):
    return {"key_id": "1", "key": base64.b64encode(bytes(_SECRETS_KEY.public_key)).decode()}


@route("PUT", f"{REPO}/actions/secrets/{{secret_name}}", _ADMIN)
def set_secret(request, repo, secret_name):
    sealed = base64.b64decode(request.json["encrypted_value"])
    repo.secrets[secret_name] = SealedBox(_SECRETS_KEY).decrypt(sealed).decode()
    return Response(201, {})


@route("GET", f"{REPO}/actions/workflows/{{workflow_id}}", "actions:read")
def get_workflow(request, repo, workflow_id):
    path = f".github/workflows/{workflow_id}"
    found(repo.read(path))
    state = "disabled_inactivity" if workflow_id in repo.disabled_workflows else "active"
    links = dict.fromkeys(("url", "html_url", "badge_url"), f"{repo.url}/actions/workflows/{workflow_id}")
    return {"id": shapes.number_of(path), "node_id": path, "name": path, "path": path, "state": state} | links | _DATES


@route("GET", f"{REPO}/actions/runners", _ADMIN)
def list_runners(request, repo):
    return paginate(request, repo.runners, _runner, key="runners")


@route("GET", _GROUPS, "token")
def list_runner_groups(request, org):
    def shape(numbered):
        number, group = numbered
        return {
            "id": number,
            "name": f"group {number}",
            "visibility": "all",
            "default": number == 1,
            "inherited": False,
            "runners_url": f"{request.github.api_url}{request.path}/{number}/runners",
            "allows_public_repositories": group.public,
            "restricted_to_workflows": bool(group.workflows),
            "selected_workflows": group.workflows,
        }

    return paginate(request, enumerate(found(request.github.runner_groups.get(org)), 1), shape, key="runner_groups")


@route("GET", f"{_GROUPS}/{{runner_group_id}}/runners", "token")
def list_group_runners(request, org, runner_group_id):
    return paginate(request, request.github.runner_groups[org][runner_group_id - 1].runners, _runner, key="runners")


def _runner(runner):
    labels = [{"name": label} for label in runner.labels]
    identity = {"id": shapes.number_of(runner.name), "name": runner.name}
    return identity | {"os": "linux", "status": runner.status, "busy": False, "labels": labels}


@route("POST", "/settings/apps/new", "nothing", api=False)
@route("POST", "/organizations/{org}/settings/apps/new", "nothing", api=False)
def confirm_manifest(request, org=None):
    """The maintainer presses "Create" at once."""
    manifest = json.loads(parse_qs(request.content.decode())["manifest"][0])
    require(manifest["url"] and manifest["hook_attributes"]["url"] and len(manifest["name"]) <= 34, "bad manifest")
    code = secrets.token_hex()
    request.github.manifests[code] = manifest
    answer = urlencode({"code": code, "state": request.query["state"]})
    return Response(302, b"", {"Location": f"{manifest['redirect_url']}?{answer}"})


@route("POST", "/app-manifests/{code}/conversions", "nothing")
def convert_manifest(request, code):
    manifest, app = found(request.github.manifests.pop(code, None)), request.github.app
    app.permissions, app.events = manifest["default_permissions"], manifest["default_events"]

    credentials = {
        "client_id": "id",
        "client_secret": "secret",
        "webhook_secret": app.webhook_secret,
        "pem": app.private_key,
    }
    return Response(201, shapes.app(request.github, app.login) | credentials)
