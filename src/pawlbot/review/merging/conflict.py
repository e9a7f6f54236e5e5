"""`conflict` and `overlap`: what the base branch has done to the same code since the change left it."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from pawlbot.git.comparison import Comparison, FileChange
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding, listed, listed_code
from pawlbot.review.merging.shared_functions import shared_functions

_PULL_REQUEST = re.compile(r"^Merge pull request (#\d+)|\((#\d+)\)$")


def findings(review: Review) -> Iterator[ReviewFinding]:
    change, comparison, merge = review.change, review.change.comparison, review.merge
    if merge is None:
        return
    shared = shared_functions(change, comparison.base, comparison.base_tip, merge.theirs)
    aliases = _aliases(merge.conflicts, (*change.files, *merge.theirs))
    conflicted = set[str]().union(*aliases.values())
    paths = conflicted.union(*(function.paths for function in shared))
    landed = _landed_on_base(comparison, paths) if paths else {}
    for path, names in aliases.items():
        units = [function.name for function in shared if function.paths & names]
        yield _conflict(path, units, _commits(landed, names))
    for function in (function for function in shared if not function.paths & conflicted):
        wording = Wording(
            f"The base branch also changed `{function.name}`, in a file edited by {_commits(landed, function.paths)}.",
            "The merge is clean, but nobody has seen the two edits together.",
            "Merge the base branch, and read the function again.",
        )
        yield finding("overlap", function.name, function.place, wording)


def _aliases(paths: Iterable[str], files: Iterable[FileChange]) -> dict[str, set[str]]:
    """Each path, with what it is called across a rename on either side."""
    aliases = {path: {path} for path in paths}
    for names in ({file.base_path, file.head_path} for file in files):
        for path in names & aliases.keys():
            aliases[path] |= names
    return aliases


def _commits(landed: dict[str, list[str]], paths: Iterable[str]) -> str:
    commits = dict.fromkeys(commit for path in sorted(paths) for commit in landed.get(path, ()))
    return listed(list(commits), 6) or "the base branch's work on it"


def _conflict(path: str, units: Sequence[str], commits: str) -> ReviewFinding:
    both = f" Both sides changed {listed_code(units, 8)}." if units else ""
    wording = Wording(
        f"This file conflicts with the base branch.{both}",
        f"Resolving it by taking this side would undo {commits}.",
        "Merge the base branch, and carry its edits over to the new code.",
    )
    return finding("conflict", path, Location(path), wording, blocking=True)


def _landed_on_base(comparison: Comparison, paths: Collection[str]) -> dict[str, list[str]]:
    """For each path, the commits on the base branch that touched it since the merge base, oldest first."""
    options = ("--first-parent", "--diff-merges=first-parent", "--no-renames", "--name-only", "--reverse", "-z")
    span = f"{comparison.base}..{comparison.base_tip}"
    request = "".join(f"{line}\n" for line in (span, "--", *(f":(literal){p}" for p in paths if "\n" not in p)))
    output = comparison.repository.git("log", *options, "--format=%x00%H %s", "--stdin", stdin=os.fsencode(request))
    landed: dict[str, list[str]] = {}
    for entry in os.fsdecode(output).split("\0\0"):
        heading, *touched = entry.strip("\0").split("\0")
        commit, _, subject = heading.partition(" ")
        for path in touched:
            landed.setdefault(path.removeprefix("\n"), []).append(_cite(commit[:7], subject))
    return landed


def _cite(commit: str, subject: str) -> str:
    """A commit as a finding names it: by its pull request's number, if its subject gives one."""
    found = _PULL_REQUEST.search(subject)
    if found and found[1]:
        return f"{found[1]} ({commit})"
    title = _PULL_REQUEST.sub("", subject).strip().replace("`", "")[:60]
    return f"{found[2]} ({commit}, “{title}”)" if found else f"{commit} (“{title}”)"
