"""Which GitHub repository a clone, or this installation of Pawl, came from."""

import json
import re
from importlib.metadata import distribution

from pawlbot.admin.workflows import ActionSource
from pawlbot.errors import PawlError
from pawlbot.git.repository import Repository

_OWNER_AND_NAME = r"([\w-]+/[\w.-]+?)(?:\.git)?/?"


def repository_name(repository: Repository) -> str:
    """OWNER/REPO, from the `origin` remote."""
    url = repository.git("remote", "get-url", "origin", accept=(0, 2)).decode().strip()
    if found := re.fullmatch(rf"(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:){_OWNER_AND_NAME}", url):
        return found[1]
    raise PawlError("The `origin` remote names no GitHub repository. Name it with --repo OWNER/REPO.")


def installed_source() -> ActionSource | None:
    """The repository and commit that pip recorded, if it installed Pawl from GitHub."""
    record = json.loads(distribution("pawlbot").read_text("direct_url.json") or "{}")
    found = re.fullmatch(rf"\w+://(?:[^/]*@)?github\.com/{_OWNER_AND_NAME}", record.get("url", ""))
    return ActionSource(found[1], record["vcs_info"]["commit_id"]) if found and "vcs_info" in record else None
