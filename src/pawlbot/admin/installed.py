"""What a repository has installed: Pawl's workflows, their mode, and the copy of Pawl that they use."""

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, get_args

from github.ContentFile import ContentFile
from github.Repository import Repository as HostedRepository

from pawlbot.admin.api import hosted_repository, plain_listing, unless_missing
from pawlbot.admin.workflows import Mode, workflow_files

VARIABLES = {
    "PAWL_REPOSITORY": (r"[\w-]+/[\w.-]+", "the OWNER/REPO that holds Pawl"),
    "PAWL_COMMIT": ("[0-9a-f]{40}", "a full commit id of Pawl"),
}
_PAWL_ACTION = re.compile(
    r"""^[ -]*uses: *["']?(?:\./\.pawl|([\w-]+/[\w.-]+))/(gate|bot/\w+)(?:@([\w./-]+))?""", re.MULTILINE
)


class UsedAction(NamedTuple):
    repository: str
    folder: str
    ref: str
    checked_out: bool  # by the job's own token, as the repository variables direct


def installed_workflows(repository: HostedRepository) -> dict[str, str]:
    """The text of each of Pawl's workflows that the default branch has."""
    paths = sorted({path for mode in get_args(Mode) for path in workflow_files(mode)})
    return {path: text for path in paths if (text := read_file(repository, path)) is not None}


def read_file(repository: HostedRepository, path: str, ref: str = "") -> str | None:
    found = unless_missing(partial(repository.get_contents, ref=ref) if ref else repository.get_contents, path)
    return found.decoded_content.decode(errors="replace") if isinstance(found, ContentFile) else None


def mode_of(workflows: Mapping[str, str]) -> Mode | None:
    """The mode that these workflows are for. The server's only workflow is also one of the serverless bot's."""
    server = workflow_files("server").keys()
    if workflows.keys() & (workflow_files("serverless").keys() - server):
        return "serverless"
    if workflows.keys() & server:
        return "server"
    return "gate" if workflows else None


def used_actions(repository: HostedRepository, workflows: Mapping[str, str]) -> list[UsedAction]:
    """Pawl's Actions that the workflows call, apart from those whose variables are not usable."""
    calls = set(_PAWL_ACTION.findall("\n".join(workflows.values())))
    used = {UsedAction(name, folder, ref, checked_out=False) for name, folder, ref in calls if name}
    if by_path := [folder for name, folder, _ in calls if not name]:
        values = {name: variable(repository, name) for name in VARIABLES}
        if all(re.fullmatch(pattern, values[name]) for name, (pattern, _) in VARIABLES.items()):
            source, commit = values["PAWL_REPOSITORY"], values["PAWL_COMMIT"]
            used |= {UsedAction(source, folder, commit, checked_out=True) for folder in by_path}
    return sorted(used)


def action_texts(repository: HostedRepository, workflows: Mapping[str, str], folder: str) -> list[str | None]:
    """The `action.yml` of each copy of this Action that the workflows call. None for one that is out of reach."""
    actions = [action for action in used_actions(repository, workflows) if action.folder == folder]
    sources = [(unless_missing(hosted_repository, action.repository), action) for action in actions]
    return [read_file(source, f"{folder}/action.yml", action.ref) if source else None for source, action in sources]


def variable(repository: HostedRepository, name: str) -> str:
    """The repository's own value, or else its organization's."""
    if own := unless_missing(repository.get_variable, name):
        return own.value
    if repository.owner.type != "Organization":
        return ""
    shared = plain_listing(repository, f"{repository.url}/actions/organization-variables", "variables")
    return next((entry["value"] for entry in shared if entry["name"] == name), "")


def has_secret(repository: HostedRepository, name: str) -> bool:
    """Whether the workflows get this secret, from the repository or its organization."""
    listings = ["secrets", "organization-secrets"] if repository.owner.type == "Organization" else ["secrets"]
    found = (plain_listing(repository, f"{repository.url}/actions/{listing}", "secrets") for listing in listings)
    return any(secret["name"] == name for secrets in found for secret in secrets)
