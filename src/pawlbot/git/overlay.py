"""A commit with some files from elsewhere, as a scratch commit."""

from collections.abc import Mapping

from pawlbot.git.process import as_options, run_git
from pawlbot.git.repository import Entry, Repository
from pawlbot.git.writing import SCRATCH_AUTHORSHIP, commit_arguments, index_listing


def scratch_file(repository: Repository, content: bytes) -> Entry:
    """A regular file for `with_files`."""
    return Entry("100644", repository.git("hash-object", "-w", "--stdin", stdin=content).strip().decode())


def with_files(repository: Repository, commit: str, files: Mapping[str, Entry | None]) -> str:
    """None removes a path. With no files, the result is `commit` itself."""
    if not files:
        return commit

    def git(*arguments: str, stdin: bytes = b"") -> str:
        return repository.git(*as_options("core.splitIndex=false"), *arguments, stdin=stdin, index="overlay").decode()

    git("read-tree", "--no-sparse-checkout", commit)
    absent = Entry("0", "0" * len(commit))
    listing = index_listing({path: entry or absent for path, entry in files.items()})
    git("update-index", "--add", "--replace", "-z", "--index-info", stdin=listing)
    tree = git("write-tree", "--missing-ok").strip()  # or a partial clone would fetch every file
    env = repository.object_environment | SCRATCH_AUTHORSHIP
    return run_git(commit_arguments(tree, [commit], "Lent files"), cwd=repository.scratch, env=env).strip().decode()
