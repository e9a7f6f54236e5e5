"""Running the `git` program."""

import os
import re
import subprocess
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from pawlbot.errors import PawlError

# Hooks export GIT_DIR and its kin, which would aim every call at the hook's repository.
# Only variables about reaching a remote or finding git's own files are passed on.
_INHERITED = (
    "GIT_ALLOW_PROTOCOL",
    "GIT_ASKPASS",
    "GIT_CEILING_DIRECTORIES",
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
    "GIT_SSH",
    "GIT_SSL_",
)
_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class GitError(PawlError):
    """A git command failed."""


def git_environment() -> dict[str, str]:
    """This process's environment, made safe for a git command on some other repository."""
    kept = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith(_INHERITED)}
    return kept | {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}


def run_git(
    arguments: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    accept: Collection[int] = (0,),
) -> bytes:
    """Run git and return its output. `env` adds variables, and `accept` lists the statuses that are no failure."""
    try:
        finished = subprocess.run(
            ["git", *arguments], cwd=cwd, env=git_environment() | dict(env or {}), input=stdin, capture_output=True
        )
    except OSError as error:
        raise PawlError(f"Cannot run git: {error}. Pawl needs git 2.38 or newer on the PATH.") from error
    if finished.returncode not in accept:
        raise GitError(f"git failed: {finished.stderr.decode(errors='replace').strip()}")
    return finished.stdout


def split_records(output: bytes) -> list[str]:
    """The NUL-terminated records that git's `-z` option prints."""
    return os.fsdecode(output).split("\0")[:-1]


def as_options(*settings: str) -> list[str]:
    """Git's `-c` options for settings written as `name=value`."""
    return [word for setting in settings for word in ("-c", setting)]


def is_commit_id(text: str) -> bool:
    """Whether this is a full id, as git prints it."""
    return bool(_COMMIT_ID.fullmatch(text))
