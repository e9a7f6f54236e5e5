"""The two commits that a feature compares, and the files that differ between them."""

from dataclasses import dataclass, replace
from functools import cached_property

from pawlbot.git.process import split_records
from pawlbot.git.repository import Entry, Repository
from pawlbot.git.uncommitted import MAX_UNTRACKED_BYTES, snapshot
from pawlbot.results.common import Commits, Skipped


@dataclass(frozen=True)
class FileChange:
    """A file that differs. The paths differ only for a rename, and a side that lacks the file has no entry."""

    base_path: str
    head_path: str
    base: Entry | None
    head: Entry | None


@dataclass(frozen=True)
class Comparison:
    """What every `run_<verb>` starts from. All revisions are resolved commit ids."""

    repository: Repository
    base: str  # the merge base
    head: str  # a scratch commit when the head is uncommitted work
    base_tip: str
    policy: str  # the commit whose configuration is trusted
    commits: Commits  # as results show them
    skipped: tuple[Skipped, ...] = ()

    @cached_property
    def files(self) -> list[FileChange]:
        return changed_files(self.repository, self.base, self.head) if self.base != self.head else []

    @property
    def paths(self) -> set[str]:
        """Every path that the change touches, on either side."""
        return {path for file in self.files for path in (file.base_path, file.head_path)}


def compare_commits(repository: Repository, base: str, head: str, *, base_tip: str, policy: str) -> Comparison:
    """For commit ids that are already worked out: `base` is taken as the merge base."""
    repository.expect(base, head, base_tip, policy)
    commits = Commits(
        base=base,
        head=head,
        base_tip=None if base_tip == base else base_tip,
        policy=None if policy == base_tip else policy,
    )
    return Comparison(repository, base, head, base_tip, policy, commits)


def compare(
    repository: Repository,
    base: str | None = None,
    head: str | None = None,
    *,
    staged: bool = False,
    policy: str | None = None,
) -> Comparison:
    """Resolve the two sides. By default they are the default branch and the working tree."""
    committed = repository.resolve("HEAD" if head is None else head)
    base_tip = repository.branches()[repository.default_branch()] if base is None else repository.resolve(base)
    measured, left_out = snapshot(repository, committed, staged=staged) if head is None else (committed, ())
    trusted = base_tip if policy is None else repository.resolve(policy)
    merge_base = repository.merge_base(base_tip, measured)
    comparison = compare_commits(repository, merge_base, measured, base_tip=base_tip, policy=trusted)
    uncommitted = measured != committed
    commits = replace(comparison.commits, head=committed, uncommitted=uncommitted, staged=staged and uncommitted)
    skipped = (Skipped(name=path, reason=f"untracked, over {MAX_UNTRACKED_BYTES >> 20} MB") for path in left_out)
    return replace(comparison, commits=commits, skipped=tuple(skipped))


def changed_files(repository: Repository, base: str, head: str) -> list[FileChange]:
    """The files that differ between two commits or trees, with renames paired."""
    records = iter(split_records(repository.git("diff-tree", "-r", "-z", "--find-renames", "-l2000", base, head)))
    changes = []
    for record in records:
        base_mode, head_mode, base_blob, head_blob, status = record[1:].split()
        base_path = next(records)
        head_path = next(records) if status.startswith("R") else base_path
        before = None if status == "A" else Entry(base_mode, base_blob)
        after = None if status == "D" else Entry(head_mode, head_blob)
        changes.append(FileChange(base_path, head_path, before, after))
    return changes
