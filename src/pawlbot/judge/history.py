"""Questions about what commits contain, whatever route the content took: merge, rebase or squash."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pawlbot.git.comparison import Comparison
from pawlbot.git.process import split_records
from pawlbot.git.repository import Repository, open_repository

_MOST_COMMITS = 250
_MOST_TRIAL_MERGES = 10


def changed_paths(repository: Repository, before: str, after: str) -> frozenset[str]:
    return frozenset(
        split_records(repository.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after))
    )


def is_ancestor(repository: Repository, ancestor: str, commit: str) -> bool:
    return repository.find_merge_base(ancestor, commit) == ancestor


def merged_tree(repository: Repository, first: str, second: str) -> str:
    """The tree that merging gives. Conflicts stay in it as markers, so their files match no commit's."""
    return repository.git("merge-tree", "--write-tree", first, second, accept=(0, 1)).split()[0].decode()


def real_base(repository: Repository, base_tip: str, head: str) -> str:
    """The merge base, or a later commit of the branch if the base has taken it in by a squash or a rebase."""
    return _past_squashes(repository, repository.merge_base(base_tip, head), base_tip, head)


def from_real_base(comparison: Comparison) -> Comparison:
    """The comparison with its merge base replaced by `real_base`."""
    base = _past_squashes(comparison.repository, comparison.base, comparison.base_tip, comparison.head)
    return replace(comparison, base=base, commits=replace(comparison.commits, base=base))


def _past_squashes(repository: Repository, merge_base: str, base_tip: str, head: str) -> str:
    if merge_base in (base_tip, head):
        return merge_base
    own = _blobs_by_commit(repository, f"{base_tip}..{head}", f"--max-count={_MOST_COMMITS}")
    earlier = [commit for commit in own if commit != head]
    if not earlier:
        return merge_base
    landed: dict[str, set[str]] = defaultdict(set)
    not_reverted = changed_paths(repository, merge_base, base_tip)
    if all(not_reverted.isdisjoint(own[commit]) for commit in earlier):
        return merge_base
    for blobs in _blobs_by_commit(repository, f"{merge_base}..{base_tip}").values():
        for path in not_reverted.intersection(blobs):
            landed[path].add(blobs[path])
    return next(_absorbed(repository, base_tip, earlier, own, landed), merge_base)


def _absorbed(
    repository: Repository,
    base_tip: str,
    commits: list[str],
    own: Mapping[str, Mapping[str, str]],
    landed: Mapping[str, set[str]],
) -> Iterator[str]:
    """Those of the commits whose whole effect the base already has, newest first."""
    candidates = [commit for commit in commits if not landed.keys().isdisjoint(own[commit])]
    for commit in candidates[:_MOST_TRIAL_MERGES]:
        effect = _blobs(
            split_records(repository.git("diff-tree", "-r", "-z", repository.merge_base(base_tip, commit), commit))
        )
        if not effect or not effect.keys() <= landed.keys():
            continue
        if all(blob in landed[path] for path, blob in effect.items()) or not changed_paths(
            repository, base_tip, merged_tree(repository, base_tip, commit)
        ):
            yield commit


def _blobs_by_commit(repository: Repository, span: str, *options: str) -> dict[str, dict[str, str]]:
    """What each commit on the span's first-parent line left at the paths that it changed, newest first."""
    log = repository.git(
        "log", "--first-parent", "--format=%x00%x00%H", "--raw", "-z", "--no-abbrev", "--no-renames", *options, span
    )
    commits = {}
    for entry in os.fsdecode(log).split("\0\0")[1:]:
        commit, *records = [word for word in entry.split("\0") if word] or [""]
        if commit:
            commits[commit] = _blobs(records)
    return commits


def _blobs(records: list[str]) -> dict[str, str]:
    return {path: details.split()[3] for details, path in zip(records[::2], records[1::2], strict=True)}


def queue_base(mirror: Path, commit: str, named: str) -> str:
    """What a merge queue's entry was built on: the commit in its branch's name or, failing that, its parent."""
    with open_repository(mirror) as repository:
        base = repository.find_commit(named)
        if base and base != commit and is_ancestor(repository, base, commit):
            return base
        return repository.resolve(f"{commit}^")
