"""A bare repository of the job's own. The token reaches git only through the environment of a fetch."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path

import stamina

from pawlbot.git.process import GitError, run_git
from pawlbot.job.workflow import Origin

_SETTINGS = (
    "credential.helper=",
    f"core.hooksPath={os.devnull}",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1000",
    "http.lowSpeedTime=60",
)
_FETCH = ("fetch", "--quiet", "--force", "--no-recurse-submodules", "--no-write-fetch-head")


def fetch(clone: Path, origin: Origin, refspecs: Sequence[str], *, depth: int | None = None) -> None:
    """Fetch into `clone`, which is made if need be. Without a depth, all history comes, and its tags."""
    url = f"{origin.server_url}/{origin.repository}.git"
    if not clone.exists():
        clone.mkdir(parents=True)
        run_git(["init", "--quiet", "--bare", "--template="], cwd=clone)
        run_git(["config", "remote.origin.url", url], cwd=clone, env={"GIT_DIR": str(clone)})
    extent = [f"--depth={depth}", "--no-tags"] if depth else []
    credentials = base64.b64encode(f"x-access-token:{origin.token}".encode()).decode()
    env = {"GIT_DIR": str(clone), "PAWL_GIT_HEADER": f"Authorization: Basic {credentials}"}
    options = [*(word for each in _SETTINGS for word in ("-c", each)), "--config-env=http.extraHeader=PAWL_GIT_HEADER"]
    try:
        for attempt in stamina.retry_context(on=_may_pass, attempts=4, timeout=None, wait_initial=0.5):
            with attempt:
                run_git([*options, *_FETCH, *extent, "--", url, *refspecs], cwd=clone, env=env)
    except GitError as error:
        raise GitError(f"Cannot fetch from {url}. The job needs `contents: read`. {error}") from error


def _may_pass(error: BaseException) -> bool:
    lasting = ("not our ref", "couldn't find remote ref", "not found", "could not read Username", "error: 403")
    return isinstance(error, GitError) and not any(words in str(error) for words in lasting)
