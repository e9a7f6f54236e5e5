"""A bare repository of the job's own. The token reaches git only through the environment of a fetch."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import stamina

from pawlbot.code.reverts import COMMITS_SEARCHED
from pawlbot.git.partial import FETCH, as_lines, fetch_blobs, fetch_without_blobs
from pawlbot.git.process import GitError, as_options, run_git
from pawlbot.git.remote import REMOTE_SETTINGS, TOKEN_OPTION, token_environment
from pawlbot.git.repository import Repository, open_repository
from pawlbot.job.workflow import Origin

BASE, POLICY = "refs/pawl/base", "refs/pawl/policy"
_FIRST_DEPTH = 40  # where many branches are merged, a few hundred would reach most of the history
_DEPTH_FILE = "pawl-depth"
_REFUSALS = ("not found", "could not read Username", "error: 403")


def fetch(clone: Path, origin: Origin, refspecs: Sequence[str], *, depth: int | None = None) -> None:
    """Fetch into `clone`, which is made if need be. With a depth no blobs come. Without, everything does, and tags."""
    if not clone.exists():
        clone.mkdir(parents=True)
        run_git(["init", "--quiet", "--bare", "--template="], cwd=clone)
        run_git(["config", "remote.origin.url", _url(origin)], cwd=clone, env={"GIT_DIR": str(clone)})
    command = [*fetch_without_blobs(_url(origin)), f"--depth={depth}"] if depth else FETCH
    _ask_remote(clone, origin, [*command, "--force"], refspecs)


def open_clone(clone: Path, origin: Origin) -> AbstractContextManager[Repository]:
    """What `fetch_history` made. Blobs are fetched when they are read."""
    command = fetch_blobs(_url(origin))
    return open_repository(clone, lambda blobs: _ask_remote(clone, origin, command, stdin=as_lines(blobs)))


def fetch_history(clone: Path, origin: Origin, base: str, *heads: str) -> None:
    """Fetch `base` as `BASE`, the default branch as `POLICY`, and `heads`, deep enough to judge as in a full clone."""
    refspecs = [f"{base}:{BASE}", f"HEAD:{POLICY}", *(f"{head}:refs/pawl/{head}" for head in heads)]
    reached = clone / _DEPTH_FILE  # a smaller depth would cut history off under the review, which may be reading it
    depth = int(reached.read_text()) if reached.exists() else _FIRST_DEPTH
    while True:
        fetch(clone, origin, refspecs, depth=depth)
        reached.write_text(str(depth))
        with open_repository(clone) as repository:
            commits = int(repository.git("rev-list", "--count", BASE, *heads))
            if commits < depth or all(_is_deep_enough(repository, head) for head in heads):
                return
        depth = max(2 * depth, depth * (COMMITS_SEARCHED + 100) // commits)


def _is_deep_enough(repository: Repository, head: str) -> bool:
    """Finding a common ancestor is not enough: a nearer one may lie beyond where a side's own history is cut."""
    shallow = repository.git_dir / "shallow"
    if not shallow.exists():
        return True
    merge_base = repository.find_merge_base(BASE, head)
    if not merge_base:
        return False
    needed = repository.git("rev-list", f"{BASE}...{head}")
    needed += repository.git("rev-list", f"--max-count={COMMITS_SEARCHED}", merge_base)
    return set(shallow.read_bytes().split()).isdisjoint(needed.split())


def list_branches(clone: Path, origin: Origin) -> dict[str, str]:
    """The remote's branches, each with its tip."""
    lines = os.fsdecode(_ask_remote(clone, origin, ["ls-remote", "--heads"])).split("\n")
    return {name: tip for tip, _, name in (line.partition("\trefs/heads/") for line in lines) if name}


def _url(origin: Origin) -> str:
    return f"{origin.server_url}/{origin.repository}.git"


def _ask_remote(
    clone: Path, origin: Origin, command: Sequence[str], refspecs: Sequence[str] = (), stdin: bytes = b""
) -> bytes:
    arguments = [*as_options(*REMOTE_SETTINGS), TOKEN_OPTION, *command, "--", _url(origin), *refspecs]
    env = {"GIT_DIR": str(clone)} | token_environment(origin.token)
    stamina.instrumentation.set_on_retry_hooks([])  # its own would print a bare event name in the job's log
    retrying = stamina.RetryingCaller(attempts=4, timeout=None, wait_initial=0.5)
    try:
        return retrying(_may_pass, run_git, arguments, cwd=clone, env=env, stdin=stdin)
    except GitError as error:
        advice = "The job needs `contents: read`. " if any(words in str(error) for words in _REFUSALS) else ""
        raise GitError(f"Cannot fetch from {_url(origin)}. {advice}{error}") from error


def _may_pass(error: BaseException) -> bool:
    lasting = ("not our ref", "couldn't find remote ref", *_REFUSALS)
    return isinstance(error, GitError) and not any(words in str(error) for words in lasting)
