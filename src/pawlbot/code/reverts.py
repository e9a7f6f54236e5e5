"""Recognising a change that exactly undoes an earlier commit, by its patch. A commit message proves nothing."""

from collections.abc import Iterable

from pawlbot.git.comparison import compare_commits
from pawlbot.git.process import split_records
from pawlbot.git.repository import Entry, Repository

COMMITS_SEARCHED = 500
_MOST_PATCHES_COMPARED = 20
_DIFF = ("diff-tree", "-r", "--no-renames")


def reverted_commit(repository: Repository, base: str, head: str) -> str | None:
    """The recent commit or merge behind `base` that going from `base` to `head` undoes."""
    paths = split_records(repository.git(*_DIFF, "-z", "--name-only", base, head))
    if not paths:
        return None
    listing = repository.git("rev-list", "--parents", f"--max-count={COMMITS_SEARCHED}", base).decode()
    parents = {words[0]: words[1] for words in map(str.split, listing.splitlines()) if len(words) > 1}
    candidates = _changing_exactly(repository, paths, parents)[:_MOST_PATCHES_COMPARED]
    edits = _edits(repository, base, head) if candidates else []
    return next((commit for commit in candidates if _edits(repository, commit, parents[commit]) == edits), None)


def _changing_exactly(repository: Repository, paths: list[str], parents: dict[str, str]) -> list[str]:
    def compare(commits: Iterable[str], *options: str) -> bytes:
        request = "".join(f"{commit} {parents[commit]}\n" for commit in commits)
        return repository.git(*_DIFF, "--stdin", *options, stdin=request.encode())

    # One path narrows the search, and spares git from comparing the rest of each tree.
    touching = compare(parents, "-s", "--", f":(literal){paths[0]}").decode().split()
    touched: dict[str, list[str]] = {}
    changed: list[str] = []
    for record in split_records(compare(touching, "-z", "--name-only")):
        if record in parents:
            changed = touched[record] = []
        else:
            changed.append(record)
    return [commit for commit in touched if touched[commit] == paths]


def _edits(repository: Repository, old: str, new: str) -> list[tuple[bytes, Entry | None]]:
    """A binary file has no lines to compare, so it must also start from the same content."""
    from pawlbot.git.patch import read_patches  # the gate seldom gets this far

    patches = read_patches(compare_commits(repository, old, new, base_tip=old, policy=old))
    return [(patch.edit, None if patch.hunks else patch.file.base) for patch in patches]
