"""The gate and the review as one workflow step. It reads only its own clone, so the job's checkout doesn't matter."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pawlbot.code.change import Change
from pawlbot.git.comparison import compare
from pawlbot.git.process import GitError
from pawlbot.git.repository import open_repository
from pawlbot.job.clone import BASE, POLICY, fetch_history, list_branches, open_clone
from pawlbot.job.event import GateEvent, read_subject
from pawlbot.job.workflow import Origin
from pawlbot.judge.history import from_real_base
from pawlbot.judge.trust import TrustedTips, long_lived_tips, policy_commit
from pawlbot.judge.verdict import Judge
from pawlbot.results.common import GivenWaiver, Result, Skipped
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION, WAIVER_LABELS
from pawlbot.results.review import ReviewResult
from pawlbot.review.request import ReviewRequest


def run_check(clone: Path) -> list[Result]:
    """The gate's result and the review's, for the event that started the workflow."""
    origin, subject = Origin.from_environment(), read_subject()
    fetch_history(clone, origin, subject.base, subject.head)
    waivers, ignored = _waivers(clone, origin, subject)
    with open_clone(clone, origin) as repository:
        default_tip = repository.resolve(POLICY)
        policy = policy_commit(repository, default_tip, repository.resolve(BASE), subject.base_branch)
        change = Change(from_real_base(compare(repository, BASE, subject.head, policy=policy)))

        given = [GivenWaiver(name=label, commit=commit) for label, commit in waivers.items()]
        judge = Judge(change, given, lambda: _fetch_trusted(origin, subject, change, default_tip, waivers.values()))
        gate, review = judge.rule(ReviewRequest(description=subject.description))
    if isinstance(review, ReviewResult):
        review = replace(review, skipped=(*_if_ignored(SIZE_EXCEPTION, ignored), *review.skipped))
    return [replace(gate, skipped=[*_if_ignored(BASELINE_RAISE, ignored), *gate.skipped]), review]


def _fetch_trusted(
    origin: Origin, subject: GateEvent, change: Change, default_tip: str, waived_at: Iterable[str]
) -> TrustedTips | None:
    if subject.base_branch is None:  # a push to a trusted branch would excuse its own debt
        return None
    clone, base_tip = change.repository.git_dir, change.comparison.base_tip
    branches = list_branches(clone, origin) if change.config.bot.long_lived else {}
    trusted = TrustedTips(default_tip, long_lived_tips(change.config, branches))
    if others := {trusted.default, *trusted.long_lived} - {base_tip}:
        fetch_history(clone, origin, base_tip, subject.head, *waived_at, *sorted(others))
    return trusted


def _waivers(clone: Path, origin: Origin, subject: GateEvent) -> tuple[dict[str, str], dict[str, str]]:
    """The commit of each waiver label that counts, and the reason for each that does not."""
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


def _if_ignored(label: str, reasons: dict[str, str]) -> list[Skipped]:
    return [Skipped(name=f"label {label}", reason=reasons[label])] if label in reasons else []
