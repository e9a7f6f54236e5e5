"""What a review is told about a pull request, beyond its commits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from pawlbot.results.review import Memory

if TYPE_CHECKING:
    from pawlbot.results.difftest import DifftestResult

MAX_OPEN_PULL_REQUESTS = 100


class OpenPullRequest(NamedTuple):
    """Another pull request. One whose commits the repository lacks is listed as skipped."""

    number: int
    head: str
    base: str  # its base branch's tip, or its merge base


@dataclass(frozen=True, kw_only=True)
class ReviewRequest:
    description: str | None = None  # Markdown
    difftest: "DifftestResult | None" = None
    open_pull_requests: Sequence[OpenPullRequest] | None = None  # the most recently updated first
    memory: Memory | None = None  # the previous result's
