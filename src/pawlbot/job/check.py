"""The gate and the review as one workflow step. It reads only its own clone, so the job's checkout doesn't matter."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pawlbot.code.change import Change
from pawlbot.config.loading import policy_commit
from pawlbot.errors import PawlError
from pawlbot.gate.run import run_gate
from pawlbot.git.comparison import compare
from pawlbot.git.process import GitError
from pawlbot.git.repository import open_repository
from pawlbot.job.event import GateEvent, read_subject
from pawlbot.job.history import BASE, POLICY, fetch_history
from pawlbot.job.workflow import Origin
from pawlbot.results.common import ErrorResult, Result, Skipped
from pawlbot.results.gate import GateResult
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION, WAIVER_LABELS
from pawlbot.results.review import ReviewResult
from pawlbot.review.request import ReviewRequest
from pawlbot.review.run import run_review

_Judged = TypeVar("_Judged", GateResult, ReviewResult)


def run_check(clone: Path) -> list[Result]:
    """The gate's result and the review's, for the event that started the workflow."""
    origin, subject = Origin.from_environment(), read_subject()
    fetch_history(clone, origin, subject.base, subject.head)
    waivers, ignored = _waivers(clone, origin, subject)
    with open_repository(clone) as repository:
        policy = policy_commit(repository, repository.resolve(POLICY), BASE, subject.base_branch)
        change = Change(compare(repository, BASE, subject.head, policy=policy))
        raised_at = waivers.get(BASELINE_RAISE)
        gate = run_gate(change, labels=(BASELINE_RAISE,) if raised_at else (), waived_at=raised_at)
        review: Result
        try:
            review = _noting(_review(change, subject, waivers.get(SIZE_EXCEPTION)), SIZE_EXCEPTION, ignored)
        except PawlError as error:
            review = ErrorResult(error=str(error))
    return [_noting(gate, BASELINE_RAISE, ignored), review]


def _waivers(clone: Path, origin: Origin, subject: GateEvent) -> tuple[dict[str, str], dict[str, str]]:
    labels = set(WAIVER_LABELS)
    if subject.labels is not None:
        labels &= set(subject.labels)
    if not labels or subject.number is None:
        return {}, {}

    import asyncio

    from pawlbot.job.waivers import trace_labels

    commits, reasons = asyncio.run(trace_labels(origin, subject, labels))
    for label, commit in list(commits.items()):
        try:
            _fetch_if_missing(clone, origin, subject, commit)
        except GitError:
            reasons[label] = f"It was added for {commits.pop(label)[:7]}, which is gone. Remove it and add it again."
    return commits, reasons


def _fetch_if_missing(clone: Path, origin: Origin, subject: GateEvent, commit: str) -> None:
    with open_repository(clone) as repository:
        if not repository.find_commit(commit):
            fetch_history(clone, origin, subject.base, subject.head, commit)


def _review(change: Change, subject: GateEvent, excepted_at: str | None) -> ReviewResult:
    request = ReviewRequest(description=subject.description, labels=(SIZE_EXCEPTION,) if excepted_at else ())
    if excepted_at and excepted_at != subject.head:
        then = change.between(change.repository.merge_base(change.comparison.base_tip, excepted_at), excepted_at)
        request = replace(request, excepted_size=run_review(then, change.config, ReviewRequest()).summary.size)
    return run_review(change, change.config, request)


def _noting(result: _Judged, label: str, ignored: dict[str, str]) -> _Judged:
    if label not in ignored:
        return result
    notes: Any = (Skipped(name=f"label {label}", reason=ignored[label]), *result.skipped)
    return replace(result, skipped=notes)
