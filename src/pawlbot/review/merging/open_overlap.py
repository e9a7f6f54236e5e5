"""`open-overlap`: other open pull requests that change the same functions."""

from collections.abc import Iterator

from pawlbot.code.change import Change
from pawlbot.errors import PawlError
from pawlbot.git.comparison import changed_files
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding, listed, listed_code
from pawlbot.review.merging.shared_functions import shared_functions
from pawlbot.review.pairs import changed_pairs
from pawlbot.review.request import MAX_OPEN_PULL_REQUESTS, OpenPullRequest

_RULE = "open-overlap"


def findings(review: Review) -> Iterator[ReviewFinding]:
    reason = f"only the {MAX_OPEN_PULL_REQUESTS} most recently updated pull requests were compared"
    others = review.at_most(MAX_OPEN_PULL_REQUESTS, review.request.open_pull_requests or (), _RULE, reason)
    overlapping = []
    for other in others if changed_pairs(review.change.pairs) else ():
        try:
            if names := _overlap_with(review.change, other):
                overlapping.append(f"#{other.number} ({listed_code(names, 3)})")
        except PawlError:
            review.skip(_RULE, f"the commits of #{other.number} could not be read")
    if overlapping:
        wording = Wording(
            f"Other open pull requests change the same functions: {listed(overlapping, 10)}.",
            "Whichever merges later must take the other into account.",
            "Agree on an order.",
        )
        yield finding(_RULE, "open pull requests", Location(), wording)


def _overlap_with(change: Change, other: OpenPullRequest) -> list[str]:
    repository, head = change.repository, change.comparison.head
    base = repository.merge_base(other.base, other.head)
    shared = shared_functions(change, base, other.head, changed_files(repository, base, other.head))
    # In a stack, one pull request builds on the other and has seen it.
    is_stacked = shared and repository.merge_base(head, other.head) in (head, other.head)
    return [] if is_stacked else [function.name for function in shared]
