"""Pull requests."""

from tests.fake_github import shapes
from tests.fake_github.routing import REPO, ApiError, Response, found, paginate, require, route

_PULL = f"{REPO}/pulls/{{pull_number}}"
_FILE_STATUS = {"A": "added", "D": "removed"}


@route("GET", f"{REPO}/pulls", "pull_requests:read")
def list_pulls(request, repo):
    query = {"state": "open", "sort": "created"} | request.query

    def wanted(pull):
        facts = {"state": pull.state, "base": pull.base_ref, "head": f"{pull.source.owner}:{pull.branch}"}
        return all(query.get(name, "all") in ("all", value) for name, value in facts.items())

    descending = query.get("direction", "desc" if query["sort"] == "created" else "asc") == "desc"
    pulls = sorted(filter(wanted, repo.pulls.values()), key=lambda p: getattr(p, query["sort"]), reverse=descending)
    return paginate(request, pulls, shapes.listed_pull)


@route("GET", _PULL, "pull_requests:read|contents:read")
def get_pull(request, repo, pull_number):
    return shapes.full_pull(found(repo.pulls.get(pull_number)))


@route("GET", f"{REPO}/commits/{{commit_sha}}/pulls", "pull_requests:read")
def list_pulls_of_commit(request, repo, commit_sha):
    """Like GitHub, this doesn't find a fork's open pull request."""
    pulls = [p for p in repo.pulls.values() if p.merge_commit == commit_sha or (p.head, p.source) == (commit_sha, repo)]
    return paginate(request, pulls, shapes.listed_pull)


@route("POST", f"{REPO}/pulls", "pull_requests:write")
def create_pull(request, repo):
    asked = request.json
    if request.token.kind == "actions" and not repo.actions_may_open_pulls:
        raise ApiError(403, "GitHub Actions is not permitted to create or approve pull requests.")
    branch, base = asked["head"].rpartition(":")[2], asked["base"]
    require(branch in repo.branches and base in repo.branches, "head or base is invalid")
    twins = [
        p for p in repo.pulls.values() if (p.state, p.source, p.branch, p.base_ref) == ("open", repo, branch, base)
    ]
    require(not twins, f"A pull request already exists for {repo.owner}:{branch}.")
    head = repo.branches[branch]
    require(repo.store.merge_base(repo.branches[base], head) != head, f"No commits between {base} and {branch}")
    pull = repo.open_pull(branch=branch, base=base, user=request.user, **_texts(asked))
    return Response(201, shapes.full_pull(pull, computed=False))


@route("PATCH", _PULL, "pull_requests:write")
def update_pull(request, repo, pull_number):
    pull, asked = found(repo.pulls.get(pull_number)), request.json
    if texts := _texts(asked):
        pull.edit(user=request.user, **texts)
    if asked.get("base", pull.base_ref) != pull.base_ref:
        pull.retarget(asked["base"], user=request.user)
    if asked.get("state", pull.state) != pull.state:
        (pull.close if pull.state == "open" else pull.reopen)(user=request.user)
    return shapes.full_pull(pull)


@route("GET", f"{_PULL}/files", "pull_requests:read")
def list_files(request, repo, pull_number):
    pull = found(repo.pulls.get(pull_number))

    def shape(file):
        path, letter, additions, deletions = file
        return {
            "filename": path,
            "status": _FILE_STATUS.get(letter, "modified"),
            "sha": None,
            "additions": additions,
            "deletions": deletions,
            "changes": additions + deletions,
            **dict.fromkeys(("blob_url", "raw_url", "contents_url"), f"{repo.url}/contents/{path}"),
        }

    return paginate(request, repo.store.changed_files(pull.merge_base, pull.head)[:3000], shape)


def _texts(asked):
    require(len(asked.get("body") or "") <= 65536, "Body is too long (maximum is 65536 characters)")
    return {name: asked[name] for name in ("title", "body") if name in asked}
