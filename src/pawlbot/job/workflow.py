"""The Actions job that Pawl is running in. Only the standard library is used, for the sake of `admission`."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pawlbot.errors import PawlError

SUMMARY_BYTES = 1_000_000  # GitHub discards a step's summary that is over 1 MiB


@dataclass(frozen=True)
class Origin:
    """The repository that the job belongs to, and the job's token for it."""

    repository: str
    server_url: str
    api_url: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> "Origin":
        api_url = os.environ.get("PAWL_GITHUB_API_URL") or variable("GITHUB_API_URL")
        return cls(variable("GITHUB_REPOSITORY"), variable("GITHUB_SERVER_URL"), api_url, variable("GITHUB_TOKEN"))


def variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise PawlError(f"{name} is not set. This command belongs in a workflow: `pawl init` writes them.")


def repository_url() -> str:
    """The repository's web address, or "" outside a workflow."""
    server, repository = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_REPOSITORY")
    return f"{server}/{repository}" if server and repository else ""


def set_output(name: str, value: str) -> None:
    _append("GITHUB_OUTPUT", f"{name}={value}\n")


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _append(name: str, text: str) -> None:
    if path := os.environ.get(name):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
