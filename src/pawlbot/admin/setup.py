"""`pawl setup`: the labels, and the GitHub App with its credentials."""

import asyncio
import os
import secrets
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from github.Repository import Repository as HostedRepository
from yarl import URL

from pawlbot.admin.api import admin_client, api_url, hosted_repository, translated_errors
from pawlbot.admin.installed import installed_workflows, used_actions
from pawlbot.admin.manifest import app_manifest, obtain_code
from pawlbot.admin.workflows import workflow_files
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.errors import PawlError
from pawlbot.github.addresses import is_web_address, site_of
from pawlbot.github.record_key import RECORD_KEY
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION

KEY_FILE = "app.pem"
ENVIRONMENT_FILE = "pawl.env"
_LONGEST_APP_NAME = 34
_WAIVER_COLOUR, _RUN_COLOUR = "fbca04", "1d76db"

LABELS = {
    BASELINE_RAISE: (_WAIVER_COLOUR, "Pawl: accept the debt and the policy that this change has now"),
    SIZE_EXCEPTION: (_WAIVER_COLOUR, "Pawl: accept this change at its present size"),
    **{kind.label: (_RUN_COLOUR, f"Pawl: run `pawl {kind.verb}` once, at this commit") for kind in RUN_KINDS.values()},
}


@dataclass(frozen=True)
class AppRequest:
    webhook_url: str
    permissions: dict[str, str]
    folder: Path  # for the credentials
    port: int

    def __post_init__(self) -> None:
        if not is_web_address(self.webhook_url):
            raise PawlError(f"`{self.webhook_url}` is no web address. Write it as https://HOST/webhook.")
        if any((self.folder / name).exists() for name in (KEY_FILE, ENVIRONMENT_FILE)):
            raise PawlError(f"{self.folder} already holds an App's credentials. Name another with --credentials.")


def create_app(repository: HostedRepository, request: AppRequest, announce: Callable[[str], None]) -> str:
    """Lead the maintainer through creating an App for the repository's owner. Returns the page that installs it."""
    # GitHub shows the secrets only once, so find out now whether they can be stored.
    request.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(request.folder, os.W_OK):
        raise PawlError(f"Cannot write in {request.folder}. Name another folder with --credentials.")
    docs_url = _docs_url(repository)
    owner = repository.owner
    scope = f"/organizations/{owner.login}" if owner.type == "Organization" else ""
    webhook = URL(request.webhook_url)
    manifest = app_manifest(
        name=f"pawl-{owner.login}"[:_LONGEST_APP_NAME],
        homepage=repository.html_url,
        webhook_url=str(webhook.with_path("/webhook") if webhook.path == "/" else webhook),
        permissions=request.permissions,
    )
    apps_page = f"{site_of(api_url())}{scope}/settings/apps"
    code = asyncio.run(obtain_code(f"{apps_page}/new", manifest, request.port, announce))
    try:
        with translated_errors():
            path = f"/app-manifests/{quote(code, safe='')}/conversions"
            _, app = admin_client(None).requester.requestJsonAndCheck("POST", path)
    except PawlError as error:
        raise PawlError(
            f"The App was created, but its key did not arrive: {error} Delete it at {apps_page}, and run this again."
        ) from error
    _store_credentials(app, request.folder, docs_url)
    return f"{app['html_url']}/installations/new"


def _docs_url(repository: HostedRepository) -> str:
    """The manual in the copy of Pawl that the workflows use, even if they are not merged yet. Empty if unknown."""
    local = {path: Path(path).read_text(errors="replace") for path in workflow_files("server") if Path(path).is_file()}
    with suppress(PawlError), translated_errors():
        for action in used_actions(repository, local or installed_workflows(repository)):
            return f"{hosted_repository(action.repository).html_url}/blob/HEAD/docs"  # HEAD follows upgrades
    return ""


def _store_credentials(app: dict[str, Any], folder: Path, docs_url: str) -> None:
    settings = {
        "PAWL_APP_ID": app["id"],
        "PAWL_PRIVATE_KEY_FILE": folder / KEY_FILE,
        "PAWL_WEBHOOK_SECRET": app["webhook_secret"] or "",
        RECORD_KEY: os.environ.get(RECORD_KEY, "").strip() or secrets.token_hex(),
        "PAWL_GITHUB_API_URL": api_url(),
        "PAWL_DOCS_URL": docs_url,
    }
    environment = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in settings.items())
    for name, text in ((KEY_FILE, app["pem"]), (ENVIRONMENT_FILE, environment)):
        with open(folder / name, "x", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file:
            file.write(text)


def missing_labels(repository: HostedRepository) -> list[str]:
    present = {label.name.lower() for label in repository.get_labels()}
    return [name for name in LABELS if name not in present]


def create_labels(repository: HostedRepository) -> list[str]:
    """Create the labels that are missing, and return their names. Existing ones are left as they are."""
    missing = missing_labels(repository)
    for name in missing:
        repository.create_label(name, *LABELS[name])
    return missing
