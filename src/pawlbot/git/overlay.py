"""A commit with some files from elsewhere, as a scratch commit."""

import os
from collections.abc import Mapping

from pawlbot.git.process import as_options, authorship, run_git
from pawlbot.git.repository import Entry, Repository

# A fixed author and date give the same files the same commit id, which ledgers and caches rely on.
SCRATCH_AUTHORSHIP = authorship("@4000000000 +0000")


def with_files(repository: Repository, commit: str, files: Mapping[str, Entry | None]) -> str:
    """None removes a path. With no files, the result is `commit` itself."""
    if not files:
        return commit

    def git(*arguments: str, stdin: bytes = b"") -> str:
        return repository.git(*as_options("core.splitIndex=false"), *arguments, stdin=stdin, index="overlay").decode()

    git("read-tree", "--no-sparse-checkout", commit)
    absent = Entry("0", "0" * len(commit))
    listing = "".join(f"{' '.join(entry or absent)}\t{path}\0" for path, entry in files.items())
    git("update-index", "--add", "--replace", "-z", "--index-info", stdin=os.fsencode(listing))
    tree = git("write-tree", "--missing-ok").strip()  # or a partial clone would fetch every file
    arguments = ["commit-tree", "--no-gpg-sign", "-p", commit, "-m", "Lent files", tree]
    env = repository.object_environment | SCRATCH_AUTHORSHIP
    return run_git(arguments, cwd=repository.scratch, env=env).strip().decode()
