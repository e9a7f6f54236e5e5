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


@route("GET", f"{REPO}/branches/{{branch+}}", "contents:read")
def get_branch(request, repo, branch):
    sha, names, url = found(repo.branches.get(branch)), repo.required_checks["protection"], repo.url
    commit = {"url": url, "author": None, "committer": None, "message": "", "comment_count": 0}
    commit["tree"] = {"sha": sha, "url": url}
    links = {"url": url, "html_url": repo.html_url, "comments_url": url}
    checks = [{"context": name, "app_id": None} for name in names]
    return {
        "name": branch,
        "commit": {"sha": sha, "node_id": "C_1", "commit": commit, "author": None, "committer": None, "parents": []}
        | links,
        "_links": {"self": url, "html": repo.html_url},
        "protected": bool(names),
        "protection": {"enabled": bool(names), "required_status_checks": {"contexts": names, "checks": checks}},
        "protection_url": url,
    }


@route("GET", f"{REPO}/rules/branches/{{branch+}}", "metadata:read")
def list_branch_rules(request, repo, branch):
    checks = [{"context": name} for name in repo.required_checks["ruleset"]]
    parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": False}
    rules = [{"type": "deletion"}, {"type": "required_status_checks", "parameters": parameters}] if checks else []
    return paginate(request, rules, dict)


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
