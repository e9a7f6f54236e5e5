"""The trial merge with the base's tip, and the history behind it."""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from pawlbot.git.comparison import Comparison, FileChange, changed_files
from pawlbot.git.process import split_records

_PULL_REQUEST = re.compile(r"^Merge pull request (#\d+)|\((#\d+)\)$")


class TrialMerge(NamedTuple):
    tree: str  # a conflicted file holds its markers
    conflicts: tuple[str, ...]
    theirs: list[FileChange]  # what the base branch has changed since the merge base


class Landed(NamedTuple):
    """A commit that reached the base branch after the change left it."""

    commit: str
    subject: str

    def __str__(self) -> str:
        found = _PULL_REQUEST.search(self.subject)
        if found and found[1]:
            return f"{found[1]} ({self.commit[:7]})"
        title = _PULL_REQUEST.sub("", self.subject).strip().replace("`", "")[:60]
        return f"{found[2]} ({self.commit[:7]}, “{title}”)" if found else f"{self.commit[:7]} (“{title}”)"


def trial_merge(comparison: Comparison) -> TrialMerge | None:
    """None when the base has not moved, so that the merge would be the head itself."""
    if comparison.base_tip == comparison.base or not comparison.files:
        return None
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    output = comparison.repository.git("merge-tree", *options, comparison.base_tip, comparison.head, accept=(0, 1))
    tree, *conflicts = split_records(output)
    theirs = changed_files(comparison.repository, comparison.base, comparison.base_tip)
    return TrialMerge(tree, tuple(dict.fromkeys(filter(None, conflicts))), theirs)


def landed_on_base(comparison: Comparison, paths: Collection[str]) -> dict[str, list[Landed]]:
    """For each path, the commits on the base branch that touched it since the merge base, oldest first."""
    options = ("--first-parent", "--diff-merges=first-parent", "--no-renames", "--name-only", "--reverse", "-z")
    span = f"{comparison.base}..{comparison.base_tip}"
    request = "".join(f"{line}\n" for line in (span, "--", *(f":(literal){p}" for p in paths if "\n" not in p)))
    output = comparison.repository.git("log", *options, "--format=%x00%H %s", "--stdin", stdin=os.fsencode(request))
    landed: dict[str, list[Landed]] = {}
    for entry in os.fsdecode(output).split("\0\0"):
        heading, *touched = entry.strip("\0").split("\0")
        commit, _, subject = heading.partition(" ")
        for path in touched:
            landed.setdefault(path.removeprefix("\n"), []).append(Landed(commit, subject))
    return landed
