"""Whether the default branch has the workflows that its mode needs, switched on and able to find Pawl."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import get_args

from github.ContentFile import ContentFile
from github.Repository import Repository as HostedRepository

from pawlbot.admin.api import plain_listing, unless_missing
from pawlbot.admin.workflows import Mode, workflow_files
from pawlbot.results.doctor import Diagnosis

_VARIABLES = {
    "PAWL_REPOSITORY": ("[^/]+/[^/]+", "the OWNER/REPO that holds Pawl"),
    "PAWL_COMMIT": ("[0-9a-f]{40}", "a full commit id of Pawl"),
}
_GRANT = re.compile(r"^ +([a-z-]+): *(read|write)\b", re.MULTILINE)


def installed_workflows(repository: HostedRepository) -> dict[str, str]:
    """The text of each of Pawl's workflows that the default branch has."""
    paths = sorted({path for mode in get_args(Mode) for path in workflow_files(mode)})
    found = {path: unless_missing(repository.get_contents, path) for path in paths}
    files = {path: file for path, file in found.items() if isinstance(file, ContentFile)}
    return {path: file.decoded_content.decode(errors="replace") for path, file in files.items()}


def mode_of(workflows: Mapping[str, str]) -> Mode | None:
    """The mode that these workflows are for. The server's only workflow is also one of the serverless bot's."""
    server = workflow_files("server").keys()
    if workflows.keys() & (workflow_files("serverless").keys() - server):
        return "serverless"
    if workflows.keys() & server:
        return "server"
    return "gate" if workflows else None


def check_workflows(repository: HostedRepository, workflows: Mapping[str, str]) -> Iterator[Diagnosis]:
    mode = mode_of(workflows)
    if mode is None:
        yield _fault("The default branch has none of Pawl's workflows.", "Run `pawl init`, and merge what it writes.")
        return
    faults = [fault for path in workflow_files(mode) if (fault := _check_file(repository, mode, path, workflows))]
    if any("vars.PAWL_REPOSITORY" in text for text in workflows.values()):
        faults += _check_variables(repository)
    yield from faults or [
        Diagnosis(topic="workflows", status="ok", finding=f"The workflows of `{mode}` mode are active.")
    ]


def _check_file(repository: HostedRepository, mode: Mode, path: str, workflows: Mapping[str, str]) -> Diagnosis | None:
    file = PurePosixPath(path).name
    if path not in workflows:
        return _fault(
            f"The default branch lacks `{path}`.", f"Run `pawl init --mode {mode}`, and merge what it writes."
        )
    if (state := repository.get_workflow(file).state) != "active":
        return _fault(f"`{file}` is {state.replace('_', ' ')}.", f"Run `gh workflow enable {file}`.")
    return None


def _check_variables(repository: HostedRepository) -> Iterator[Diagnosis]:
    for variable, (pattern, meaning) in _VARIABLES.items():
        value = _variable(repository, variable)
        if not re.fullmatch(pattern, value):
            problem = f"is `{value}`" if value else "is not set"
            yield _fault(f"The variable `{variable}` {problem}.", f"Run `gh variable set {variable}`, with {meaning}.")


def _variable(repository: HostedRepository, name: str) -> str:
    """The repository's own value, or else its organization's."""
    if own := unless_missing(repository.get_variable, name):
        return own.value
    if repository.owner.type != "Organization":
        return ""
    shared = plain_listing(repository, f"{repository.url}/actions/organization-variables", "variables")
    return next((entry["value"] for entry in shared if entry["name"] == name), "")


def missing_grants(mode: Mode, workflows: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each workflow and permission that `pawl init` grants and the installed file does not."""
    for path, original in workflow_files(mode).items():
        granted = set(_GRANT.findall(workflows.get(path, original)))
        for scope, level in sorted(set(_GRANT.findall(original))):
            if not granted & {(scope, level), (scope, "write")}:
                yield path, f"{scope}: {level}"


def _fault(finding: str, fix: str) -> Diagnosis:
    return Diagnosis(topic="workflows", status="fault", finding=finding, fix=fix)
