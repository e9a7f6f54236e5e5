"""`conflict`, `overlap` and `open-overlap`: other work on the same code."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.matching import UnitPair, locate, match_units
from pawlbot.code.paths import is_python
from pawlbot.errors import PawlError
from pawlbot.git.comparison import FileChange, changed_files
from pawlbot.results.common import Skipped
from pawlbot.results.review import ReviewFinding
from pawlbot.review.findings import Location, Wording, finding, listed, listed_code
from pawlbot.review.merging.trial import Landed, TrialMerge, landed_on_base
from pawlbot.review.pairs import changed_pairs, readable, sides_of
from pawlbot.review.request import MAX_OPEN_PULL_REQUESTS, OpenPullRequest


class _Shared(NamedTuple):
    """A function that both sides changed, each in its own way."""

    name: str
    paths: frozenset[str]  # wherever any side has it
    place: Location  # at the head


def merge_findings(change: Change, merge: TrialMerge) -> Iterator[ReviewFinding]:
    comparison = change.comparison
    shared = _shared_functions(change, comparison.base, comparison.base_tip, merge.theirs)
    aliases = _aliases(merge.conflicts, (*change.files, *merge.theirs))
    conflicted = set[str]().union(*aliases.values())
    paths = conflicted.union(*(function.paths for function in shared))
    landed = landed_on_base(comparison, paths) if paths else {}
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


def _commits(landed: dict[str, list[Landed]], paths: Iterable[str]) -> str:
    commits = dict.fromkeys(commit for path in sorted(paths) for commit in landed.get(path, ()))
    return listed([str(commit) for commit in commits], 6) or "the base branch's work on it"


def _conflict(path: str, units: Sequence[str], commits: str) -> ReviewFinding:
    both = f" Both sides changed {listed_code(units, 8)}." if units else ""
    wording = Wording(
        f"This file conflicts with the base branch.{both}",
        f"Resolving it by taking this side would undo {commits}.",
        "Merge the base branch, and carry its edits over to the new code.",
    )
    return finding("conflict", path, Location(path), wording, blocking=True)


def open_overlaps(change: Change, others: Sequence[OpenPullRequest]) -> tuple[list[ReviewFinding], list[Skipped]]:
    overlapping = []
    skipped = [
        Skipped(
            name="open-overlap",
            reason=f"only the {MAX_OPEN_PULL_REQUESTS} most recently updated pull requests were compared",
        )
    ]
    skipped *= len(others) > MAX_OPEN_PULL_REQUESTS
    for other in others[:MAX_OPEN_PULL_REQUESTS] if changed_pairs(change.pairs) else ():
        try:
            names = _overlap_with(change, other)
        except PawlError:
            skipped.append(Skipped(name="open-overlap", reason=f"the commits of #{other.number} could not be read"))
        else:
            overlapping += [f"#{other.number} ({listed_code(names, 3)})"] * bool(names)
    if not overlapping:
        return [], skipped
    wording = Wording(
        f"Other open pull requests change the same functions: {listed(overlapping, 10)}.",
        "Whichever merges later must take the other into account.",
        "Agree on an order.",
    )
    return [finding("open-overlap", "open pull requests", Location(), wording)], skipped


def _overlap_with(change: Change, other: OpenPullRequest) -> list[str]:
    repository = change.repository
    base = repository.merge_base(other.base, other.head)
    shared = _shared_functions(change, base, other.head, changed_files(repository, base, other.head))
    # In a stack, one pull request builds on the other and has seen it.
    is_stacked = shared and repository.merge_base(change.comparison.head, other.head) in (
        change.comparison.head,
        other.head,
    )
    return [] if is_stacked else [function.name for function in shared]


def _shared_functions(change: Change, base: str, head: str, files: Sequence[FileChange]) -> list[_Shared]:
    our_paths = {file.base_path for file in change.files}
    common = {
        file.base_path: file.head_path for file in files if file.base_path in our_paths and is_python(file.base_path)
    }
    if not common:
        return []
    before, after = change.at(base).facts(common), change.at(head).facts(common.values())
    theirs = _changed_functions(readable(match_units(locate(before), locate(after), common), before, after))
    ours = _changed_functions(readable(change.pairs, *change.facts))
    return [
        _shared(pair, theirs[key])
        for key, pair in ours.items()
        if key in theirs and _outcome(pair) != _outcome(theirs[key])
    ]


def _changed_functions(pairs: Iterable[UnitPair]) -> dict[tuple[str, str], UnitPair]:
    return {sides_of(pair)[0].place: pair for pair in changed_pairs(pairs) if sides_of(pair)[0].unit.kind != "class"}


def _shared(ours: UnitPair, theirs: UnitPair) -> _Shared:
    sides = sides_of(ours)
    paths = frozenset(side.path for side in (*sides, *sides_of(theirs)))
    return _Shared(sides[0].unit.name, paths, Location(sides[-1].path, ours.head.unit.line if ours.head else None))


def _outcome(pair: UnitPair) -> object:
    return pair.head and (
        pair.head.path,
        pair.head.unit.name,
        pair.head.unit.fingerprint,
        list(pair.head.unit.parameters),
    )
