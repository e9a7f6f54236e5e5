"""The gate and the review of one pull request, with its waivers applied, as the comment and check show them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from pawlbot.bot.analysis.artifact import read_result
from pawlbot.bot.analysis.baseline import debt_key
from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.record import Waiver
from pawlbot.bot.wording import verdicts
from pawlbot.bot.wording.markup import REPORT_BYTES, check_title
from pawlbot.code.change import Change
from pawlbot.errors import PawlError
from pawlbot.gate.run import run_gate
from pawlbot.git.comparison import compare_commits
from pawlbot.git.repository import open_repository
from pawlbot.judge.history import is_ancestor, real_base
from pawlbot.judge.merged_debt import merged_parts, merged_policy, merged_versions
from pawlbot.report.annotations import annotations
from pawlbot.report.markdown import to_markdown
from pawlbot.report.render import document_for
from pawlbot.results.common import Commits, ErrorResult, Result, Verdict, urgency
from pawlbot.results.difftest import DifftestResult
from pawlbot.results.gate import GateResult
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION
from pawlbot.results.review import Memory, ReviewResult
from pawlbot.results.runs import RunRequest
from pawlbot.review.request import OpenPullRequest, ReviewRequest
from pawlbot.review.run import run_review

MAX_ANNOTATIONS = 50
_MOST_REMEMBERED = 300  # findings and debts each, so that the record leaves room for the report

ChangeAt = Callable[[str], Change]


@dataclass(frozen=True, kw_only=True)
class PullCase:
    survey: Survey
    description: str | None = None
    waivers: Mapping[str, Waiver] = field(default_factory=dict)
    trusted_tips: Sequence[str] = ()
    others: Sequence[OpenPullRequest] | None = None
    difftest: tuple[bytes, RunRequest] | None = None  # an artifact, and the request that it answers
    memory: Memory | None = None


@dataclass(frozen=True, kw_only=True)
class Judgement:
    verdict: Verdict
    title: str
    markdown: str
    annotations: Sequence[dict[str, Any]] = ()
    keys: tuple[str, ...] = ()
    debts: dict[str, int] = field(default_factory=dict)
    excepted_size: int | None = None
    memory: Memory | None = None


def failed(message: str) -> Judgement:
    document = verdicts.could_not_judge(message)
    return Judgement(verdict="error", title=check_title(document), markdown=to_markdown(document, limit=REPORT_BYTES))


def judge(mirror: Path, case: PullCase) -> Judgement:
    survey, sides = case.survey, case.survey.sides
    with open_repository(mirror) as repository:

        def change_at(head: str) -> Change:
            base = survey.base if head == sides.head else real_base(repository, sides.base_tip, head)
            return Change(compare_commits(repository, base, head, base_tip=sides.base_tip, policy=survey.policy))

        change = change_at(sides.head)
        gate, merged = _gate(change, case)
        size = _excepted_size(change_at, case)
        review: Result
        try:
            review = _review(change, change_at, case, size)
        except PawlError as error:
            review = ErrorResult(error=str(error))
    return _judgement(case, gate, review, merged, size)


def _gate(change: Change, case: PullCase) -> tuple[GateResult, int]:
    """The gate's result, and how many of its findings are debt that was merged before."""
    given = {name: waiver.grant.commit for name, waiver in case.waivers.items()}
    waived = {name: commit for name, commit in given.items() if commit in case.survey.earlier}
    raised_at = waived.get(BASELINE_RAISE)
    if raised_at and (shown := _shown_against_earlier_base(change, case, raised_at)) is not None:
        waived, raised_at = dict.fromkeys(shown, raised_at) | waived, None
    gate = partial(run_gate, change, [BASELINE_RAISE] if raised_at else [], raised_at)
    result = gate(waived_keys=waived)
    blocking, default_tip = _count_blocking(result), case.survey.sides.default_tip
    if blocking and (merged := merged_versions(change.comparison, case.trusted_tips, default_tip)):
        policy = merged_policy(change.comparison, result.findings, case.trusted_tips, default_tip)
        result = gate(waived_keys=policy | waived, accepted_at=merged)
    return result, blocking - _count_blocking(result)


def _shown_against_earlier_base(change: Change, case: PullCase, commit: str) -> list[str] | None:
    """If a new base has brought more commits into the change since the waiver, the keys of what it was given for."""
    then, now = case.waivers[BASELINE_RAISE].base, case.survey.earlier[commit].base
    if not then or is_ancestor(change.repository, then, now):
        return None
    return [finding.key for finding in run_gate(change.between(then, commit)).findings if finding.blocking]


def _count_blocking(result: GateResult) -> int:
    return sum(finding.blocking for finding in result.findings)


def _size(change: Change) -> int:
    return run_review(change, change.config, ReviewRequest()).summary.size


def _excepted_size(change_at: ChangeAt, case: PullCase) -> int | None:
    waiver = case.waivers.get(SIZE_EXCEPTION)
    if waiver and waiver.size is None and waiver.grant.commit in case.survey.earlier:
        return _size(change_at(waiver.grant.commit))
    return waiver.size if waiver else None


def _review(change: Change, change_at: ChangeAt, case: PullCase, excepted_size: int | None) -> ReviewResult:
    def review(size: int | None) -> ReviewResult:
        request = ReviewRequest(
            description=case.description,
            labels=() if size is None else (SIZE_EXCEPTION,),
            excepted_size=size,
            waived_keys=case.waivers.keys(),
            difftest=_difftest(case),
            open_pull_requests=case.others,
            memory=case.memory,
        )
        return run_review(change, change.config, request)

    result = review(excepted_size)
    if any(finding.rule == "size" and finding.blocking for finding in result.findings):
        reviewed_before = [_size(change_at(commit)) for commit in merged_parts(change.comparison, case.trusted_tips)]
        if reviewed_before:
            return review(max(*reviewed_before, excepted_size or 0))
    return result


def _difftest(case: PullCase) -> DifftestResult | None:
    """The difftest's result as one for this head. The bot passes only one that no push has made stale."""
    with suppress(PawlError):
        if case.difftest and isinstance(result := read_result(*case.difftest), DifftestResult):
            return replace(result, commits=Commits(base=case.survey.base, head=case.survey.sides.head))
    return None


def _judgement(case: PullCase, gate: GateResult, review: Result, merged: int, size: int | None) -> Judgement:
    results = sorted([gate, review], key=lambda result: urgency(result.verdict))
    documents = [verdicts.folded_if_long(document_for(result)) for result in results]
    title = " · ".join(check_title(document) for document in documents)
    if results[0].verdict == "fail":
        documents[0] = verdicts.with_how_to_waive(documents[0])
    keys = [finding.key for finding in gate.findings if finding.blocking]
    if isinstance(review, ReviewResult):
        keys += [finding.key for finding in review.findings if not finding.waived]
    documents += verdicts.waiver_notes(case.waivers, case.survey.sides.head, merged)
    return Judgement(
        verdict=results[0].verdict,
        title=title,
        markdown=to_markdown(*documents, limit=REPORT_BYTES),
        annotations=_annotations([gate, review] if isinstance(review, ReviewResult) else [gate]),
        keys=tuple(keys[:_MOST_REMEMBERED]),
        debts=dict(list(_debts(gate).items())[:_MOST_REMEMBERED]),
        excepted_size=size,
        memory=review.memory if isinstance(review, ReviewResult) else case.memory,
    )


def _debts(gate: GateResult) -> dict[str, int]:
    """Of what the gate let through, the growth that the baseline file can't take without a reason."""
    grown = [finding for finding in gate.findings if finding.status in ("new", "worse") or finding.origin]
    return {debt_key(finding): finding.head or 0 for finding in grown if not finding.blocking}


def _annotations(results: Sequence[GateResult | ReviewResult]) -> list[dict[str, Any]]:
    found = sorted(
        (note for result in results for note in annotations(result)), key=lambda note: note.level != "failure"
    )
    return [
        {
            "path": note.path,
            "start_line": note.line,
            "end_line": note.line,
            "annotation_level": note.level,
            "title": note.title,
            "message": note.message,
        }
        for note in found[:MAX_ANNOTATIONS]
    ]
