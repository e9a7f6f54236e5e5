"""Recognising a change that exactly undoes an earlier commit, by its patch. A commit message proves nothing."""

from collections.abc import Iterable

from pawlbot.git.process import split_records
from pawlbot.git.repository import Repository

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
    patch = _patch(repository, base, head) if candidates else []
    return next((commit for commit in candidates if _patch(repository, commit, parents[commit]) == patch), None)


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


def _patch(repository: Repository, old: str, new: str) -> list[bytes]:
    """Without line numbers or blob ids. Unlike in `git patch-id`, indentation counts."""
    lines = repository.git(*_DIFF, "--patch", "--binary", "--unified=1", old, new).split(b"\n")
    return [line for line in lines if not line.startswith((b"index ", b"@@"))]
