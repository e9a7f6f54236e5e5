"""Changed Python files that the review could not read."""

from collections.abc import Iterator

from pawlbot.code.change import Change
from pawlbot.results.common import Skipped
from pawlbot.results.review import ReviewFinding
from pawlbot.review.findings import Location, Wording, finding
from pawlbot.review.pairs import unreadable

_REASONS = {
    "syntax": "this Python cannot parse it",
    "binary": "it is binary",
    "too-large": "it is too large to parse",
    "too-deep": "it is nested too deeply to parse",
    "link": "it is a link",
}


def skipped_files(change: Change) -> Iterator[Skipped]:
    for path, problem in unreadable(*change.facts).items():
        yield Skipped(name=path, reason=f"{_REASONS[problem]}, so only its lines and conflicts were checked")


def unparsable_findings(change: Change) -> Iterator[ReviewFinding]:
    """As in the gate, a file that was already unreadable at the base is not the change's fault."""
    already = {change.renames.get(path, path) for path in unreadable(change.facts[0])}
    for path, problem in unreadable(change.facts[1]).items():
        if problem != "link" and path not in already and change.kind(path) != "generated" and not change.excluded(path):
            wording = Wording(
                f"This file could not be reviewed: {_REASONS[problem]}.",
                "Its names, calls and signatures are unchecked.",
                "Fix the file, run Pawl under a Python that can read it, or list it in `gate.exclude`.",
            )
            yield finding(
                "unparsable", path, Location(path, change.facts[1][path].problem_line), wording, blocking=True
            )
