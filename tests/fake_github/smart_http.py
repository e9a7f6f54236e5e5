"""Git's smart HTTP protocol, behind the same tokens as the API."""

from weakref import WeakKeyDictionary

from tests.fake_github.auth import authenticate
from tests.fake_github.routing import ApiError, Response, found

_CHALLENGE = {"WWW-Authenticate": 'Basic realm="GitHub"'}
_CAPABILITIES = WeakKeyDictionary()  # by repository


def serve_git(request, full_name, endpoint):
    github = request.github
    service = request.query.get("service", endpoint)
    pushing = service == "git-receive-pack"
    with github.lock:
        repo = found(github.repositories.get(full_name.lower()))
        token = _admit(request, repo, pushing)
        github.git_calls.append((repo.full_name, endpoint, token and token.login))
        github.faults.run_planned(f"GIT /{repo.full_name}/{service}")
        if github.faults.random.random() < github.faults.git_failures:
            raise ApiError(502, "Server Error")
        if pushing:
            response = _backend(request, repo, endpoint)
            repo.notice_pushes(token.login)
            return response
    if (endpoint, service, request.headers.get("Git-Protocol")) == ("info/refs", "git-upload-pack", "version=2"):
        # This answer lists no refs, only what git can do, so keeping it spares two processes on every fetch.
        if repo not in _CAPABILITIES:
            _CAPABILITIES[repo] = _backend(request, repo, endpoint)
        return _CAPABILITIES[repo]
    return _backend(request, repo, endpoint)


def _admit(request, repo, pushing):
    header = request.headers.get("Authorization", "")
    if header and not header.lower().startswith("basic "):
        raise ApiError(401, "Git takes only Basic authentication", _CHALLENGE)
    token = authenticate(request.github, header)
    # GitHub serves a public repository to anyone. Asking for a token anyway shows that Pawl sends one.
    if token is None:
        raise ApiError(401, "Requires authentication", _CHALLENGE)
    if (pushing or repo.private) and not token.allows(repo, "contents:write" if pushing else "contents:read"):
        raise ApiError(403 if token.reaches(repo) else 404, "Access to the repository is not granted")
    return token


def _backend(request, repo, endpoint):
    env = {
        "GIT_PROJECT_ROOT": str(repo.store.path.parent),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": f"/{repo.store.path.name}/{endpoint}",
        "REQUEST_METHOD": request.method,
        "QUERY_STRING": f"service={request.query.get('service', '')}",
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
    }
    output = repo.store.run("http-backend", stdin=request.content, env=env, accept=range(256)).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(int(headers.pop("Status", "200").split()[0]), body, headers)
