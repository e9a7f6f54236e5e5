"""GitHub for one-off administration, with a maintainer's own token."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from github import Auth, Github, GithubException, GithubRetry
from requests import RequestException

from pawlbot.errors import PawlError
from pawlbot.git.repository import Repository
from pawlbot.github.addresses import API_FORM, OWNER_AND_NAME, PUBLIC_API, is_web_address

TOKEN_FIX = "Set `GH_TOKEN` to the token of a repository admin, for instance from `gh auth token`."
_PAGE_SIZE = 100


class RefusedError(PawlError):
    """GitHub answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"GitHub answered {status} ({message}).")
        self.status = status


def api_url() -> str:
    url = os.environ.get("PAWL_GITHUB_API_URL", "").strip() or PUBLIC_API
    if not is_web_address(url):
        raise PawlError(f"PAWL_GITHUB_API_URL {API_FORM}.")
    return url.rstrip("/")


def user_token() -> Auth.Auth | None:
    token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
    return Auth.Token(token) if token else None


def repository_name(repository: Repository) -> str:
    """OWNER/REPO, from the `origin` remote."""
    url = repository.git("remote", "get-url", "origin", accept=(0, 2)).decode().strip()
    if found := re.fullmatch(rf"(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:){OWNER_AND_NAME}", url):
        return found[1]
    raise PawlError("The `origin` remote names no GitHub repository. Name it with --repo OWNER/REPO.")


class Api:
    def __init__(self, auth: Auth.Auth | None) -> None:
        # PyGithub would also repeat a failed POST, and would wait up to an hour for a rate limit.
        retry = GithubRetry(total=3, backoff_factor=0.2, allowed_methods=["GET"], max_rate_limit_wait=60)
        github = Github(
            auth=auth, base_url=api_url(), retry=retry, seconds_between_requests=None, api_version="2022-11-28"
        )
        self._requester = github.requester

    def get(self, path: str, **query: str | int) -> Any:
        with _translated_errors():
            return self._requester.requestJsonAndCheck("GET", path, parameters=query)[1]

    def find(self, path: str) -> Any:
        """As `get`, with None for what does not exist."""
        try:
            return self.get(path)
        except RefusedError as error:
            if error.status != 404:
                raise
            return None

    def each(self, path: str, key: str | None = None, **query: str) -> Iterator[Any]:
        for number in count(1):
            page = self.get(path, per_page=_PAGE_SIZE, page=number, **query)
            items = page[key] if key else page
            yield from items
            if len(items) < _PAGE_SIZE:
                return

    def post(self, path: str, data: dict[str, str] | None = None) -> Any:
        with _translated_errors():
            return self._requester.requestJsonAndCheck("POST", path, input=data)[1]


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        message = error.data.get("message") if isinstance(error.data, dict) else None
        raise RefusedError(error.status, message or "no message") from error
    except RequestException as error:
        raise PawlError(f"{api_url()} gave no usable answer ({type(error).__name__}).") from error
