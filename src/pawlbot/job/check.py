"""The gate and the review as one workflow step. It reads only its own clone, so the job's checkout doesn't matter."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pawlbot.code.change import Change
from pawlbot.git.comparison import compare
from pawlbot.git.process import GitError
from pawlbot.git.repository import open_repository
from pawlbot.job.clone import BASE, POLICY, fetch_history, list_branches
from pawlbot.job.event import GateEvent, read_subject
from pawlbot.job.workflow import Origin
from pawlbot.judge.history import from_real_base
from pawlbot.judge.trust import TrustedTips, long_lived_tips, policy_commit
from pawlbot.judge.verdict import Judge
from pawlbot.results.common import GivenWaiver, Result, Skipped
from pawlbot.results.gate import GateResult
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION, WAIVER_LABELS
from pawlbot.results.review import ReviewResult
from pawlbot.review.request import ReviewRequest

_Judged = TypeVar("_Judged", GateResult, ReviewResult)


def run_check(clone: Path) -> list[Result]:
    """The gate's result and the review's, for the event that started the workflow."""
    origin, subject = Origin.from_environment(), read_subject()
    fetch_history(clone, origin, subject.base, subject.head)
    waivers, ignored = _waivers(clone, origin, subject)
    with open_repository(clone) as repository:
        default_tip = repository.resolve(POLICY)
        policy = policy_commit(repository, default_tip, repository.resolve(BASE), subject.base_branch)
        change = Change(from_real_base(compare(repository, BASE, subject.head, policy=policy)))

        def find_trusted() -> TrustedTips | None:
            if subject.base_branch is None:  # a push to a trusted branch would excuse its own debt
                return None
            branches = list_branches(clone, origin) if change.config.bot.long_lived else {}
            trusted = TrustedTips(default_tip, long_lived_tips(change.config, branches))
            base_tip = change.comparison.base_tip
            if others := {trusted.default, *trusted.long_lived} - {base_tip}:
                fetch_history(clone, origin, base_tip, subject.head, *waivers.values(), *sorted(others))
            return trusted

        given = [GivenWaiver(name=label, commit=commit) for label, commit in waivers.items()]
        gate, review = Judge(change, given, find_trusted).rule(ReviewRequest(description=subject.description))
    if isinstance(review, ReviewResult):
        review = _noting(review, SIZE_EXCEPTION, ignored)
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


def _noting(result: _Judged, label: str, ignored: dict[str, str]) -> _Judged:
    if label not in ignored:
        return result
    notes: Any = (Skipped(name=f"label {label}", reason=ignored[label]), *result.skipped)
    return replace(result, skipped=notes)
