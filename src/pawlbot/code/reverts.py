"""Recognising a change that exactly undoes an earlier commit, by its patch. A commit message proves nothing."""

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
    request = "".join(f"{commit} {parent}\n" for commit, parent in parents.items()).encode()
    # One path narrows the search, and spares git from comparing the rest of each tree.
    touching = repository.git(*_DIFF, "--stdin", "-s", "--", f":(literal){paths[0]}", stdin=request).decode().split()
    request = "".join(f"{commit} {parents[commit]}\n" for commit in touching).encode()
    touched: dict[str, list[str]] = {}
    commit = ""
    for record in split_records(repository.git(*_DIFF, "--stdin", "-z", "--name-only", stdin=request)):
        if record in parents:
            commit = record
        else:
            touched.setdefault(commit, []).append(record)
    candidates = [commit for commit, changed in touched.items() if changed == paths][:_MOST_PATCHES_COMPARED]
    patch = _patch(repository, base, head) if candidates else []
    return next((commit for commit in candidates if _patch(repository, commit, parents[commit]) == patch), None)


def _patch(repository: Repository, old: str, new: str) -> list[bytes]:
    """Without line numbers or blob ids. Unlike in `git patch-id`, indentation counts."""
    lines = repository.git(*_DIFF, "--patch", "--binary", "--unified=1", old, new).split(b"\n")
    return [line for line in lines if not line.startswith((b"index ", b"@@"))]
