"""A bare repository of the job's own. The token reaches git only through the environment of a fetch."""

from collections.abc import Sequence
from pathlib import Path

import stamina

from pawlbot.git.process import GitError, as_options, run_git
from pawlbot.git.remote import REMOTE_SETTINGS, TOKEN_OPTION, token_environment
from pawlbot.job.workflow import Origin

_FETCH = ("fetch", "--quiet", "--force", "--no-recurse-submodules", "--no-write-fetch-head")


def fetch(clone: Path, origin: Origin, refspecs: Sequence[str], *, depth: int | None = None) -> None:
    """Fetch into `clone`, which is made if need be. Without a depth, all history comes, and its tags."""
    url = f"{origin.server_url}/{origin.repository}.git"
    if not clone.exists():
        clone.mkdir(parents=True)
        run_git(["init", "--quiet", "--bare", "--template="], cwd=clone)
        run_git(["config", "remote.origin.url", url], cwd=clone, env={"GIT_DIR": str(clone)})
    extent = [f"--depth={depth}", "--no-tags"] if depth else []
    env = {"GIT_DIR": str(clone)} | token_environment(origin.token)
    options = [*as_options(*REMOTE_SETTINGS), TOKEN_OPTION]
    try:
        for attempt in stamina.retry_context(on=_may_pass, attempts=4, timeout=None, wait_initial=0.5):
            with attempt:
                run_git([*options, *_FETCH, *extent, "--", url, *refspecs], cwd=clone, env=env)
    except GitError as error:
        raise GitError(f"Cannot fetch from {url}. The job needs `contents: read`. {error}") from error


def _may_pass(error: BaseException) -> bool:
    lasting = ("not our ref", "couldn't find remote ref", "not found", "could not read Username", "error: 403")
    return isinstance(error, GitError) and not any(words in str(error) for words in lasting)
