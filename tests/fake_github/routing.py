"""What a route module needs: the `route` decorator, requests, responses, errors and pagination."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote, urlencode

REPO = "/repos/{owner}/{repo}"
ROUTES = []


class Route(NamedTuple):
    method: str
    template: str
    pattern: re.Pattern
    needs: str
    api: bool
    handler: Any


class ApiError(Exception):
    def __init__(self, status, message, headers=None):
        super().__init__(message)
        self.response = Response(status, {"message": message, "status": str(status)}, headers or {})


@dataclass
class Response:
    status: int = 200
    body: Any = None  # bytes are sent as they are, anything else as JSON
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    github: Any
    method: str
    path: str  # without the Enterprise Server prefix
    query: dict
    headers: Any
    content: bytes
    token: Any = None

    @property
    def json(self):
        try:
            return json.loads(self.content) if self.content else {}
        except ValueError:
            raise ApiError(400, "Problems parsing JSON") from None

    @property
    def user(self):
        return self.token.login

    @property
    def api_version(self):
        return self.headers.get("X-GitHub-Api-Version", "2022-11-28")


def route(method, template, needs, *, api=True):
    """Register `handler(request, [repo], **parameters)`, which returns JSON data, a `Response`, or None for 204.

    `template` is the path as in the OpenAPI description; `{name+}` also matches slashes, and `{*_id}` and
    `{*_number}` become integers. `needs` is "nothing", "jwt", "token", or permissions such as "checks:write",
    with `|` between alternatives. With `api=False` the path is a web page's: no prefix, log, faults or validation.
    """
    pattern = re.sub(r"\{(\w+)(\+?)\}", lambda m: f"(?P<{m[1]}>{'.+' if m[2] else '[^/]+'})", template)

    def register(handler):
        ROUTES.append(Route(method, template.replace("+}", "}"), re.compile(pattern), needs, api, handler))
        return handler

    return register


def find_route(method, path, *, api):
    for candidate in ROUTES:
        if (candidate.method, candidate.api) == (method, api) and (match := candidate.pattern.fullmatch(path)):
            return candidate, {name: _parameter(name, value) for name, value in match.groupdict().items()}
    return None, {}


def _parameter(name, value):
    return int(value) if name.endswith(("_id", "_number")) and value.isdigit() else unquote(value)


def found(thing):
    if thing is None:
        raise ApiError(404, "Not Found")
    return thing


def require(condition, message):
    if not condition:
        raise ApiError(422, f"Validation Failed: {message}")


def paginate(request, items, shape=lambda item: item, key=None):
    """One page of `items`, with GitHub's `Link` header. With `key`, the page is wrapped in an object."""
    items = list(items)
    size = min(int(request.query.get("per_page", 30)), request.github.max_page_size)
    number = int(request.query.get("page", 1))
    last = max(1, -(-len(items) // size))
    pages = {"prev": number - 1, "first": 1} if number > 1 else {}
    pages |= {"next": number + 1, "last": last} if number < last else {}
    links = ", ".join(link(request, relation, page=page) for relation, page in pages.items())
    page = [shape(item) for item in items[(number - 1) * size : number * size]]
    return Response(200, {"total_count": len(items), key: page} if key else page, {"Link": links} if links else {})


def link(request, relation, **query):
    return f'<{request.github.api_url}{request.path}?{urlencode(request.query | query)}>; rel="{relation}"'
