"""`submodule`: one line of the diff that stands for any amount of another project's code."""

from collections.abc import Iterator

from pawlbot.git.repository import Entry
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding


def findings(review: Review) -> Iterator[ReviewFinding]:
    for file in review.change.files:
        before, after = _commit(file.base), _commit(file.head)
        if after and after != before:
            wording = Wording(
                f"This submodule moves from {before} to {after}." if before else f"This submodule is new, at {after}.",
                "Its code is not in the diff, and `git commit -a` can move one by accident.",
                "Check that this is meant.",
            )
            yield finding("submodule", file.head_path, Location(file.head_path), wording)


def _commit(entry: Entry | None) -> str | None:
    return entry.blob[:10] if entry and entry.is_submodule else None
