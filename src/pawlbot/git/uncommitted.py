"""Uncommitted work as a scratch commit, so that every feature only ever compares commits."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pawlbot.errors import PawlError
from pawlbot.git.process import GitError, as_options, run_git, split_records
from pawlbot.git.repository import Repository
from pawlbot.git.writing import SCRATCH_AUTHORSHIP, commit_arguments

# Untracked model weights and datasets would take minutes to hash on every run.
MAX_UNTRACKED_BYTES = 64 * 2**20

_OPTIONS = as_options("core.splitIndex=false", "core.looseCompression=0", "core.safecrlf=false")


class ScratchCommit(NamedTuple):
    commit: str
    left_out: tuple[str, ...] = ()  # untracked files over the size limit


def snapshot(repository: Repository, head: str, *, staged: bool) -> ScratchCommit:
    """Commit the index, or the working tree with its untracked files. With nothing to commit, that is `head`."""
    work_tree = repository.work_tree
    if work_tree is None:
        raise PawlError("This repository has no working tree. Name a commit with --head.")
    index = _copy_index(repository, staged)
    env = repository.object_environment | SCRATCH_AUTHORSHIP
    env |= {"GIT_WORK_TREE": str(work_tree), "GIT_INDEX_FILE": str(index)}

    def git(*arguments: str, stdin: bytes = b"") -> bytes:
        return run_git([*_OPTIONS, *arguments], cwd=work_tree, env=env, stdin=stdin)

    left_out = () if staged else _stage_everything(git, work_tree)
    try:
        tree = git("write-tree", "--missing-ok").strip().decode()
    except GitError as error:
        if "unmerged" not in str(error):
            raise
        raise PawlError("The index has unresolved conflicts. Resolve and stage them, then run Pawl again.") from error
    parents = [head, *_commits_being_merged(repository)]
    if len(parents) == 1 and tree == git("rev-parse", f"{head}^{{tree}}").strip().decode():
        return ScratchCommit(head, left_out)
    commit = git(*commit_arguments(tree, parents, "Uncommitted changes"))
    return ScratchCommit(commit.strip().decode(), left_out)


def _stage_everything(git: Callable[..., bytes], work_tree: Path) -> tuple[str, ...]:
    """Put the working tree in the scratch index. Returns the untracked files that were too large."""
    git("add", "--update")
    # A trailing slash marks a nested repository.
    untracked = [p for p in split_records(git("ls-files", "-z", "--others", "--exclude-standard")) if p[-1] != "/"]
    left_out = tuple(path for path in untracked if (work_tree / path).lstat().st_size > MAX_UNTRACKED_BYTES)
    if wanted := "".join(f"{path}\0" for path in untracked if path not in left_out):
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=os.fsencode(wanted))
    return left_out


def _copy_index(repository: Repository, staged: bool) -> Path:
    # `git commit -a` and `git commit PATH` show their hooks a temporary index.
    named = os.environ.get("GIT_INDEX_FILE") if staged else None
    source = (repository.work_tree or Path()) / named if named else repository.git_dir / "index"
    copy = repository.scratch / "index"
    if source.exists():
        shutil.copy2(source, copy)  # git needs the index's own mtime to spot same-second edits
    return copy


def _commits_being_merged(repository: Repository) -> list[str]:
    merge_head = repository.git_dir / "MERGE_HEAD"
    return merge_head.read_text().split() if merge_head.exists() else []
