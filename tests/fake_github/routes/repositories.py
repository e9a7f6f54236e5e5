"""Repositories, their collaborators and their label definitions."""

from tests.fake_github import shapes
from tests.fake_github.routing import REPO, Response, found, paginate, require, route

_LEGACY_PERMISSION = {"maintain": "write", "triage": "read"}


@route("GET", REPO, "metadata:read")
def get_repository(request, repo):
    return shapes.repository(repo) | {"network_count": 0, "subscribers_count": 0}


@route("GET", f"{REPO}/collaborators/{{username}}/permission", "metadata:read")
def get_permission(request, repo, username):
    role = repo.role(username)
    return {
        "permission": _LEGACY_PERMISSION.get(role, role),
        "role_name": "" if role == "none" else role,
        "user": shapes.user(request.github, username) | {"role_name": role},
    }


@route("GET", f"{REPO}/labels", "issues:read|pull_requests:read")
def list_labels(request, repo):
    return paginate(request, repo.labels, lambda name: shapes.label(repo, name))


@route("GET", f"{REPO}/labels/{{name}}", "issues:read|pull_requests:read")
def get_label(request, repo, name):
    found(repo.labels.get(name))
    return shapes.label(repo, name)


@route("POST", f"{REPO}/labels", "issues:write|pull_requests:write")
def create_label(request, repo):
    asked = request.json
    require(asked["name"].lower() not in map(str.lower, repo.labels), "already_exists")
    require(len(asked.get("description") or "") <= 100, "description is too long (maximum is 100 characters)")
    repo.labels[asked["name"]] = {"color": asked.get("color", "ededed"), "description": asked.get("description")}
    return Response(201, shapes.label(repo, asked["name"]))


@route("GET", "/users/{username}", "token")
def get_user(request, username):
    counts = dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0)
    profile = dict.fromkeys(("name", "company", "blog", "location", "email", "hireable", "bio"))
    dates = dict.fromkeys(("created_at", "updated_at"), shapes.LONG_AGO)
    return shapes.user(request.github, username) | counts | profile | dates
