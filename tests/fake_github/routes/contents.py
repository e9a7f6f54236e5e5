"""Files, refs, trees and commits, through the API instead of git."""

import base64

from tests.fake_github import merge_box, shapes
from tests.fake_github.routing import REPO, Response, found, paginate, require, route


@route("GET", f"{REPO}/contents/{{path+}}", "contents:read")
def get_file(request, repo, path):
    commit = repo.resolve(request.query.get("ref", repo.default_branch))
    content = found(repo.store.read(commit, path))
    url = f"{repo.url}/contents/{path}"
    return {
        "type": "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "size": len(content),
        "encoding": "base64",
        "content": base64.encodebytes(content).decode(),
        "sha": repo.store.git("rev-parse", f"{commit}:{path}"),
        **dict.fromkeys(("url", "git_url", "html_url", "download_url"), url),
        "_links": dict.fromkeys(("self", "git", "html"), url),
    }


@route("GET", f"{REPO}/git/ref/{{ref+}}", "contents:read")
def get_ref(request, repo, ref):
    return _ref(repo, ref.removeprefix("heads/"))


@route("GET", f"{REPO}/git/matching-refs/{{ref+}}", "contents:read")
def list_refs(request, repo, ref):
    return [_ref(repo, branch) for branch in sorted(repo.branches) if f"heads/{branch}".startswith(ref)]


@route("GET", f"{REPO}/activity", "contents:read")
def list_activity(request, repo):
    def shape(push):
        kind = "branch_creation" if not push.before else "push" if push.after else "branch_deletion"
        return {
            "id": push.id,
            "node_id": f"P_{push.id}",
            "ref": f"refs/heads/{push.branch}",
            "activity_type": kind,
            "before": push.before or "0" * 40,
            "after": push.after or "0" * 40,
            "timestamp": shapes.timestamp(push.created),
            "actor": shapes.user(request.github, push.user),
        }

    branch = request.query.get("ref", "").removeprefix("refs/heads/")
    pushes = [push for push in reversed(repo.pushes) if branch in ("", push.branch)]
    return paginate(request, [push for push in pushes if request.query.get("actor") in (None, push.user)], shape)


@route("POST", f"{REPO}/git/refs", "contents:write")
def create_ref(request, repo):
    branch, sha = request.json["ref"].removeprefix("refs/heads/"), request.json["sha"]
    require(branch not in repo.branches, "Reference already exists")
    require(repo.store.has_commit(sha), "Object does not exist")
    _check_signatures(repo, sha)
    repo.set_branch(branch, sha, user=request.user)
    return Response(201, _ref(repo, branch))


@route("PATCH", f"{REPO}/git/refs/{{ref+}}", "contents:write")
def update_ref(request, repo, ref):
    branch, sha = ref.removeprefix("heads/"), request.json["sha"]
    require(branch in repo.branches, "Reference does not exist")
    forward = repo.store.merge_base(repo.branches[branch], sha) == repo.branches[branch]
    require(forward or request.json.get("force"), "Update is not a fast forward")
    _check_signatures(repo, sha)
    repo.set_branch(branch, sha, user=request.user)
    return _ref(repo, branch)


@route("DELETE", f"{REPO}/git/refs/{{ref+}}", "contents:write")
def delete_ref(request, repo, ref):
    require(ref.removeprefix("heads/") in repo.branches, "Reference does not exist")
    repo.set_branch(ref.removeprefix("heads/"), None, user=request.user)


@route("POST", f"{REPO}/git/blobs", "contents:write")
def create_blob(request, repo):
    content = request.json["content"]
    sha = _store(repo, base64.b64decode(content) if request.json.get("encoding") == "base64" else content.encode())
    return Response(201, {"sha": sha, "url": f"{repo.url}/git/blobs/{sha}"})


@route("POST", f"{REPO}/git/trees", "contents:write")
def create_tree(request, repo):
    index = {"GIT_INDEX_FILE": str(repo.store.path / "scratch-index")}
    repo.store.git("read-tree", request.json.get("base_tree", "--empty"), env=index)
    entries = "".join(
        f"{entry['mode']} {entry.get('sha') or _store(repo, entry['content'].encode())}\t{entry['path']}\0"
        for entry in request.json["tree"]
    )
    repo.store.git("update-index", "-z", "--index-info", stdin=entries.encode(), env=index)
    sha = repo.store.git("write-tree", env=index)
    return Response(201, {"sha": sha, "url": f"{repo.url}/git/trees/{sha}", "tree": [], "truncated": False})


@route("POST", f"{REPO}/git/commits", "contents:write")
def create_commit(request, repo):
    asked = request.json
    parents = [word for parent in asked.get("parents", ()) for word in ("-p", parent)]
    own = {"name": request.user, "email": f"{shapes.number_of(request.user)}+{request.user}@users.noreply.github.com"}
    author = {f"GIT_AUTHOR_{field.upper()}": asked.get("author", own)[field] for field in own}
    sha = repo.store.git("commit-tree", *parents, "-m", asked["message"], asked["tree"], env=author)
    if request.token.kind != "user" and not asked.keys() & {"author", "committer", "signature"}:
        repo.signed_commits.add(sha)
    return Response(201, get_commit(request, repo, sha))


@route("GET", f"{REPO}/git/commits/{{commit_sha}}", "contents:read")
def get_commit(request, repo, commit_sha):
    found(repo.store.has_commit(commit_sha) or None)
    described = repo.store.git("log", "-1", "--format=%T%n%P%n%an%n%ae%n%B", commit_sha) + "\n"
    tree, parents, name, email, message = described.split("\n", 4)
    urls = dict.fromkeys(("url", "html_url"), f"{repo.url}/git/commits/{commit_sha}")
    who = {"name": name, "email": email, "date": shapes.LONG_AGO}
    signed = commit_sha in repo.signed_commits
    verification = {"verified": signed, "reason": "valid" if signed else "unsigned"}
    verification |= dict.fromkeys(("signature", "payload", "verified_at"))
    return urls | {
        "sha": commit_sha,
        "node_id": f"C_{commit_sha}",
        "message": message.strip(),
        "verification": verification,
        "author": who,
        "committer": who,
        "tree": {"sha": tree, "url": f"{repo.url}/git/trees/{tree}"},
        "parents": [urls | {"sha": parent} for parent in parents.split()],
    }


def _check_signatures(repo, sha):
    unsigned = repo.rules and "signatures" in merge_box.broken_rules(repo, repo.head, sha)
    require(not unsigned, "Repository rule violations found: Commits must have verified signatures.")


def _store(repo, content):
    return repo.store.git("hash-object", "-w", "--stdin", stdin=content)


def _ref(repo, branch):
    sha = found(repo.branches.get(branch))
    target = {"type": "commit", "sha": sha, "url": f"{repo.url}/git/commits/{sha}"}
    url = f"{repo.url}/git/refs/heads/{branch}"
    return {"ref": f"refs/heads/{branch}", "node_id": f"R_{sha}", "url": url, "object": target}
