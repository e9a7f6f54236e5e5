"""The branch `pawl/history`: reading all its records at once, and adding some without losing another writer's."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pawlbot.errors import PawlError
from pawlbot.git.process import GitError, as_options, run_git
from pawlbot.git.repository import HISTORY_BRANCH, Entry, Repository
from pawlbot.git.writing import authorship, commit_arguments, index_listing
from pawlbot.history.records import FOLDER, MAX_RECORD_BYTES, NewerHistoryError, Signer, read_record
from pawlbot.results.common import Skipped
from pawlbot.results.history import HistoryRecord

LOCAL_REF = f"refs/heads/{HISTORY_BRANCH}"
_REMOTE_REF = f"refs/remotes/origin/{HISTORY_BRANCH}"
_WRITING = as_options("core.splitIndex=false", "core.sparseCheckout=false", "core.filesRefLockTimeout=5000")


class Stored(NamedTuple):
    records: list[HistoryRecord]
    unreadable: list[Skipped]


def tips_of(repository: Repository) -> list[str]:
    """The local branch and origin's, less one that the other contains."""
    tips = list(dict.fromkeys(filter(None, map(repository.find_commit, (LOCAL_REF, _REMOTE_REF)))))
    contained = repository.find_merge_base(*tips) if len(tips) > 1 else None
    return [tip for tip in tips if tip != contained]


def read_records(repository: Repository, tips: Sequence[str], sign: Signer | None = None) -> Stored:
    """The records of these commits. Given `sign`, only those with its signature. Raises `NewerHistoryError`."""
    files = {path: entry for path, entry in _files(repository, tips).items() if path.startswith(f"{FOLDER}/")}
    sizes = repository.blob_sizes(entry.blob for entry in files.values() if entry.is_file)
    contents = repository.read_blobs(blob for blob, size in sizes.items() if size <= 2 * MAX_RECORD_BYTES)
    records, unreadable = {}, []
    for path, entry in files.items():
        try:
            if entry.blob not in contents:
                raise PawlError("It is too large, or no regular file.")
            records[entry.blob] = read_record(contents[entry.blob], sign)
        except NewerHistoryError:
            raise
        except PawlError as error:
            unreadable.append(Skipped(name=path, reason=str(error)))
    return Stored(list(records.values()), unreadable)


def _commit_files(repository: Repository, parents: Sequence[str], files: Mapping[str, bytes]) -> str:
    """A commit, in the repository itself, with all the parents' files and these. No ref moves."""
    entries = _files(repository, parents)
    for path, content in files.items():
        entries[path] = Entry("100644", _git(repository, "hash-object", "-w", "--stdin", stdin=content))
    _git(repository, "read-tree", "--empty")
    _git(repository, "update-index", "--add", "-z", "--index-info", stdin=index_listing(entries))
    return _git(repository, *commit_arguments(_git(repository, "write-tree"), parents, "Add to the history"))


def append(repository: Repository, files: Mapping[str, bytes]) -> None:
    """Add files to the local branch, on top of origin's too, so that it can be pushed."""
    while files:
        before = repository.find_commit(LOCAL_REF)
        commit = _commit_files(repository, tips_of(repository), files)
        try:
            _git(repository, "update-ref", LOCAL_REF, commit, before or "")
            return
        except GitError:
            if repository.find_commit(LOCAL_REF) == before:  # otherwise another writer came first
                raise


def require_writable(repository: Repository) -> None:
    """Raise now, before anything is measured, if `append` would fail or do harm."""
    if "pawl" in repository.branches():
        raise PawlError(f"Git can't have both a branch `pawl` and a branch `{HISTORY_BRANCH}`. Rename the first.")
    if folder := repository.git("for-each-ref", "--format=%(worktreepath)", LOCAL_REF).strip():
        raise PawlError(f"`{HISTORY_BRANCH}` is checked out in {os.fsdecode(folder)}. Switch to another branch there.")


def _files(repository: Repository, commits: Collection[str]) -> dict[str, Entry]:
    return {path: entry for commit in commits for path, entry in repository.tree(commit).items()}


def _git(repository: Repository, *arguments: str, stdin: bytes = b"") -> str:
    """Unlike `Repository.git`, this keeps the objects that it writes."""
    env = authorship(f"@{int(time.time())} +0000") | {
        "GIT_DIR": str(repository.git_dir),
        "GIT_INDEX_FILE": str(repository.scratch / "history-index"),
    }
    return run_git([*_WRITING, *arguments], cwd=repository.scratch / "empty", env=env, stdin=stdin).strip().decode()
