"""GitHub for one-off administration: PyGithub, with a maintainer's own token."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from github import Auth, Github, GithubException, GithubRetry
from github.GithubObject import NonCompletableGithubObject
from github.PaginatedList import PaginatedList
from github.Repository import Repository as HostedRepository
from requests import RequestException

from pawlbot.errors import PawlError
from pawlbot.git.repository import Repository
from pawlbot.github.addresses import API_FORM, API_VERSION, OWNER_AND_NAME, PUBLIC_API, checked_name, is_web_address
from pawlbot.github.errors import RefusedError

TOKEN_FIX = "Set `GH_TOKEN` to the token of a repository admin, for instance from `gh auth token`."

_Value = TypeVar("_Value")
ACTIONS_PAGE = "Settings > Actions > General"


def api_url() -> str:
    url = os.environ.get("PAWL_GITHUB_API_URL", "").strip() or PUBLIC_API
    if not is_web_address(url):
        raise PawlError(f"PAWL_GITHUB_API_URL {API_FORM}.")
    return url.rstrip("/")


def repository_name(clone: Repository) -> str:
    """OWNER/REPO, from the `origin` remote."""
    url = clone.git("remote", "get-url", "origin", accept=(0, 2)).decode().strip()
    if found := re.fullmatch(rf"(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:){OWNER_AND_NAME}", url):
        return found[1]
    raise PawlError("The `origin` remote names no GitHub repository. Name it with --repo OWNER/REPO.")


def admin_client(auth: Auth.Auth | None) -> Github:
    # By default PyGithub repeats a failed POST, and waits up to an hour for a rate limit.
    retry = GithubRetry(total=3, backoff_factor=0.2, allowed_methods=["GET"], max_rate_limit_wait=60)
    return Github(
        auth=auth, base_url=api_url(), retry=retry, per_page=100, seconds_between_requests=None, api_version=API_VERSION
    )


def hosted_repository(name: str) -> HostedRepository:
    """The repository as the maintainer's token sees it."""
    checked_name(name)
    token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
    if not token:
        raise PawlError(f"No GitHub token. {TOKEN_FIX}")
    github = admin_client(Auth.Token(token))
    found = github.get_repo(name)
    # PyGithub would call the repository's own `url`, and refuses to when a proxy gives the API another host.
    return github.create_from_raw_data(HostedRepository, found.raw_data | {"url": f"/repos/{found.full_name}"})


@contextmanager
def translated_errors() -> Iterator[None]:
    """Turn PyGithub's errors into Pawl's. Its lists are lazy, so they must be read inside the block."""
    try:
        yield
    except GithubException as error:
        message = error.data.get("message") if isinstance(error.data, dict) else None
        raise RefusedError(f"GitHub answered {error.status} ({message or 'no message'}).", error.status) from error
    except RequestException as error:
        raise PawlError(f"{api_url()} gave no usable answer ({type(error).__name__}).") from error


def unless_missing(get: Callable[[str], _Value], name: str) -> _Value | None:
    try:
        return get(name)
    except GithubException as error:
        if error.status != 404:
            raise
        return None


def actions_setting(repository: HostedRepository, path: str = "") -> Any:
    """One of the settings under `actions/permissions`, for which PyGithub has no objects."""
    return repository.requester.requestJsonAndCheck("GET", f"{repository.url}/actions/permissions{path}")[1]


class _PlainObject(NonCompletableGithubObject):
    def _initAttributes(self) -> None:
        pass

    def _useAttributes(self, attributes: dict[str, Any]) -> None:
        pass


def plain_listing(repository: HostedRepository, path: str, key: str, **query: str) -> list[dict[str, Any]]:
    """Every page of a listing for which PyGithub has no method."""
    return [item.raw_data for item in PaginatedList(_PlainObject, repository.requester, path, query, list_item=key)]
