"""The HTTP side: what happens to every call before and after its route."""

import hashlib
import json
import pkgutil
import re
import socket
import traceback
from contextlib import suppress
from dataclasses import dataclass
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from urllib.parse import parse_qsl, urlsplit

from tests.fake_github import routes
from tests.fake_github.auth import authenticate, authorize
from tests.fake_github.routing import ApiError, Request, Response, find_route, found
from tests.fake_github.smart_http import serve_git

_JSON = "application/json; charset=utf-8"
_GIT_PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")


@dataclass
class Call:
    method: str
    path: str
    route: str | None  # the template, such as /repos/{owner}/{repo}/pulls
    query: dict
    content: bytes
    login: str | None
    status: int

    @property
    def is_write(self):
        return self.method != "GET" and not self.path.endswith("/access_tokens")

    @property
    def json(self):
        return json.loads(self.content)

    def __repr__(self):
        return f"<{self.method} {self.path} {self.status}>"


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, github, port):
        for module in pkgutil.iter_modules(routes.__path__):
            import_module(f"{routes.__name__}.{module.name}")
        self.github = github
        self.connections = set()
        super().__init__(("127.0.0.1", port), _Handler)

    def server_bind(self):
        self.socket.bind(self.server_address)  # the inherited method also looks the host name up
        self.server_port = self.socket.getsockname()[1]

    def serve_until_closed(self):
        """`serve_forever` would poll, and each test would wait for it to notice the end."""
        with suppress(OSError):
            while True:
                self.process_request(*self.get_request())

    def close(self):
        for each in (self.socket, *self.connections.copy()):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):  # tests kill clients
            super().handle()
        self.server.connections.discard(self.connection)

    def respond(self):
        github = self.server.github
        url = urlsplit(self.path)
        request = Request(github, self.command, url.path, dict(parse_qsl(url.query)), self.headers, self._content())
        try:
            response = _answer(request)
        except ApiError as error:
            response = error.response
        except Exception:
            github.violations.append(f"The fake crashed on {self.command} {self.path}:\n{traceback.format_exc()}")
            response = Response(500, {"message": "The fake crashed"})
        if response.status == 0:
            self.close_connection = True
        else:
            self._send(response)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def _content(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            length = int(self.headers.get("Content-Length", 0))
            if len(content := self.rfile.read(length)) < length:
                raise ConnectionError
            return content
        chunks = []
        while size := int(self.rfile.readline() or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _send(self, response):
        body, headers = response.body or b"", {"Date": formatdate(self.server.github.now(), usegmt=True)}
        if not isinstance(response.body, bytes | None):
            body, headers["Content-Type"] = json.dumps(response.body).encode(), _JSON
        self.send_response_only(response.status)
        for name, value in (headers | response.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _answer(request):
    github = request.github
    if match := _GIT_PATH.fullmatch(request.path):
        return serve_git(request, *match.groups())
    with github.lock:
        page, parameters = find_route(request.method, request.path, api=False)
        if page:
            return _as_response(page.handler(request, **parameters))
        if not request.path.startswith(f"{github.prefix}/"):
            raise ApiError(404, "Not Found")
        request.path = request.path.removeprefix(github.prefix)
        return _answer_api(request)


def _answer_api(request):
    github = request.github
    route, parameters = find_route(request.method, request.path, api=True)
    name = f"{request.method} {request.path}"
    try:
        request.token = authenticate(github, request.headers.get("Authorization"))
        github.faults.before(name)
        if _remaining(request) == 0:
            raise ApiError(403, "API rate limit exceeded")
        if request.method == "POST" and not request.path.startswith("/app"):
            github.faults.count_creation(github.now())
        response = _conditional(request, _run(request, route, parameters))
        github.faults.after(name)
    except ApiError as error:
        response = error.response
    response.headers = _charge(request, response) | response.headers
    login, template = request.token and request.token.login, route and route.template
    github.calls.append(
        Call(request.method, request.path, template, request.query, request.content, login, response.status)
    )
    return response


def _run(request, route, parameters):
    github = request.github
    if route is None:
        github.violations.append(f"The fake has no route for {request.method} {request.path}")
        raise ApiError(404, "Not Found")
    if "owner" in parameters:
        parameters["repo"] = found(github.repositories.get(f"{parameters.pop('owner')}/{parameters['repo']}".lower()))
    authorize(request.token, route.needs, parameters.get("repo"))
    response = _as_response(route.handler(request, **parameters))
    if github.contract and (problem := github.contract.check_call(route, request, response)):
        github.violations.append(problem)
    return response


def _as_response(answer):
    return answer if isinstance(answer, Response) else Response(204 if answer is None else 200, answer)


def _conditional(request, response):
    if request.method != "GET" or response.status != 200:
        return response
    if not isinstance(response.body, bytes):  # encoded only once, as a listing can be large
        response = Response(200, json.dumps(response.body).encode(), {"Content-Type": _JSON} | response.headers)
    response.headers["ETag"] = f'W/"{hashlib.sha256(response.body).hexdigest()}"'
    if request.headers.get("If-None-Match") == response.headers["ETag"]:
        return Response(304, None, {"ETag": response.headers["ETag"]})
    return response


def _remaining(request):
    github = request.github
    if github.now() >= github.quota_reset:
        github.quota_used.clear()
        github.quota_reset = github.now() + 3600
    if github.quota is None or request.token is None:
        return None
    return max(0, github.quota - github.quota_used[request.token.quota])


def _charge(request, response):
    github = request.github
    if _remaining(request) is None:
        return {}
    github.quota_used[request.token.quota] += response.status != 304
    return {
        "X-RateLimit-Limit": github.quota,
        "X-RateLimit-Remaining": _remaining(request),
        "X-RateLimit-Used": github.quota_used[request.token.quota],
        "X-RateLimit-Reset": int(github.quota_reset) + 1,
        "X-RateLimit-Resource": "core",
    }
