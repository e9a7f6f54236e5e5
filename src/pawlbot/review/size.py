"""`size`: whether a change is small enough to review well."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pawlbot.config.review import ReviewConfig
from pawlbot.results.common import GivenWaiver
from pawlbot.results.labels import SIZE_EXCEPTION
from pawlbot.results.review import ReviewFinding, Summary
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding

_GROWTH_ALLOWED = 1.25
_NOTABLE_GROWTH = 10  # lines; giving a function a name and a docstring costs a few
_REFACTOR = re.compile(r"\W{0,3}(?:this (?:pr |change )?(?:is a )?|pure )?refactor", re.IGNORECASE)
_IMPACT = "Faults slip through a review of this much."
_SPLIT = "Split it into changes that can be reviewed alone"


def findings(review: Review) -> Iterator[ReviewFinding]:
    summary, limits, exception = review.summary, review.change.config.review, review.waivers.get(SIZE_EXCEPTION)
    if summary.size > limits.size_limit:
        yield _over_the_limit(summary, limits, exception)
    elif summary.size > limits.size_note:
        wording = Wording(_problem(summary, limits.size_note), _IMPACT, f"{_SPLIT}, if it can be.")
        yield finding("size", "large change", Location(), wording)
    if exception and summary.size <= limits.size_limit:
        wording = Wording(
            f"`{SIZE_EXCEPTION}` is no longer needed: the size is {summary.size:,}, within {limits.size_limit:,}.",
            "The label suggests a larger change than this is.",
            "Remove the label.",
        )
        yield finding("size", "needless exception", Location(), wording)
    growth = summary.production.added - summary.production.removed
    if growth >= _NOTABLE_GROWTH and any(_REFACTOR.match(sentence.words) for sentence in review.sentences):
        wording = Wording(
            f"This refactor grows production code by {growth:,} lines.",
            "It may add behaviour as well as reshape it.",
            "Say what the new lines are for.",
        )
        yield finding("size", "growing refactor", Location(), wording)


def _over_the_limit(summary: Summary, limits: ReviewConfig, exception: GivenWaiver | None) -> ReviewFinding:
    problem, given_at = _problem(summary, limits.size_limit), exception.size if exception else None
    action = f"{_SPLIT}, or ask a maintainer for the `{SIZE_EXCEPTION}` label."
    is_outgrown = given_at is not None and summary.size >= given_at * _GROWTH_ALLOWED
    if is_outgrown:
        problem += (
            f" `{SIZE_EXCEPTION}` was given at {given_at:,}, and the change has since grown by a quarter or more."
        )
        action = f"{_SPLIT}, or ask a maintainer to remove `{SIZE_EXCEPTION}` and add it again."
    found = finding("size", "over the size limit", Location(), Wording(problem, _IMPACT, action), blocking=True)
    return replace(found, waived=bool(exception) and not is_outgrown)


def _problem(summary: Summary, limit: int) -> str:
    moved = f", apart from the {summary.moved_lines // 2:,} that only moved" if summary.moved_lines else ""
    return f"{summary.size:,} production lines change{moved}, which is over {limit:,}."
