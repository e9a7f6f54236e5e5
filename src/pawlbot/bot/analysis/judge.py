"""The gate and the review of one pull request, with its waivers applied, as the comment and check show them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pawlbot.bot.analysis.baseline import debt_key
from pawlbot.bot.analysis.repository import open_mirror
from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.record import Waiver
from pawlbot.bot.runs.artifact import read_result
from pawlbot.bot.wording import REPORT_BYTES, check_title, verdicts
from pawlbot.code.change import Change
from pawlbot.errors import PawlError
from pawlbot.git.comparison import compare_commits
from pawlbot.judge.trust import TrustedTips
from pawlbot.judge.verdict import Judge
from pawlbot.report.annotations import annotations
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown
from pawlbot.report.render import document_for
from pawlbot.results.common import Commits, GivenWaiver, Result, Verdict, rule_of, urgency
from pawlbot.results.difftest import DifftestResult
from pawlbot.results.gate import GateResult
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION
from pawlbot.results.review import Memory, ReviewFinding, ReviewResult
from pawlbot.results.runs import RunRequest
from pawlbot.review.request import OpenPullRequest, ReviewRequest

MAX_ANNOTATIONS = 50
_MOST_REMEMBERED = 300  # findings and debts each, so that the record leaves room for the report


@dataclass(frozen=True, kw_only=True)
class PullCase:
    survey: Survey
    description: str | None = None
    waivers: Mapping[str, Waiver] = field(default_factory=dict)
    long_lived_tips: tuple[str, ...] = ()
    others: Sequence[OpenPullRequest] | None = None
    difftest: tuple[bytes, RunRequest] | None = None  # an artifact, and the request that it answers
    memory: Memory | None = None
    repository_url: str = ""  # for links to the code


@dataclass(frozen=True, kw_only=True)
class Judgement:
    verdict: Verdict
    title: str
    markdown: str
    annotations: Sequence[dict[str, Any]] = ()
    has_findings: bool = False  # of any weight, but for improvements
    keys: tuple[str, ...] = ()
    debts: dict[str, int] = field(default_factory=dict)
    excepted_size: int | None = None
    memory: Memory | None = None


def failed(message: str) -> Judgement:
    document = verdicts.could_not_judge(message)
    return Judgement(verdict="error", title=check_title(document), markdown=to_markdown(document, limit=REPORT_BYTES))


def judge(mirror: Path, case: PullCase) -> Judgement:
    survey, sides = case.survey, case.survey.sides
    waivers = [
        GivenWaiver(name=name, commit=waiver.grant.commit, base=waiver.base, size=waiver.size)
        for name, waiver in sorted(case.waivers.items())
    ]
    request = ReviewRequest(
        description=case.description, difftest=_difftest(case), open_pull_requests=case.others, memory=case.memory
    )
    with open_mirror(mirror) as repository:
        comparison = compare_commits(repository, survey.base, sides.head, base_tip=sides.base_tip, policy=survey.policy)
        pull_judge = Judge(Change(comparison), waivers, lambda: TrustedTips(sides.default_tip, case.long_lived_tips))
        gate, review = pull_judge.rule(request)
        size = pull_judge.excepted_size(review) if isinstance(review, ReviewResult) else None
    return _judgement(case, gate, review, size)


def _difftest(case: PullCase) -> DifftestResult | None:
    """The difftest's result as one for this head. The bot passes only one that no push has made stale."""
    with suppress(PawlError):
        if case.difftest and isinstance(result := read_result(*case.difftest), DifftestResult):
            return replace(result, commits=Commits(base=case.survey.base, head=case.survey.sides.head))
    return None


def _judgement(case: PullCase, gate: GateResult, review: Result, size: int | None) -> Judgement:
    results = sorted([gate, review], key=lambda result: urgency(result.verdict))
    documents = [verdicts.folded_if_long(document_for(result)) for result in results]
    title = " · ".join(check_title(document) for document in documents)
    if results[0].verdict == "fail":
        documents[0] = verdicts.with_how_to_waive(documents[0])
    reviewed = review.findings if isinstance(review, ReviewResult) else ()
    keys = [finding.key for finding in gate.findings if finding.blocking]
    keys += [finding.key for finding in reviewed if not finding.waived]
    documents = _with_outgrown(documents, gate, reviewed, case.waivers)
    documents += verdicts.waiver_notes(case.waivers, case.survey.sides.head)
    return Judgement(
        verdict=results[0].verdict,
        title=title,
        markdown=to_markdown(*documents, limit=REPORT_BYTES, repository_url=case.repository_url),
        annotations=_annotations([gate, review] if isinstance(review, ReviewResult) else [gate]),
        has_findings=bool(reviewed) or _has_notes(gate),
        keys=tuple(dict.fromkeys(keys))[:_MOST_REMEMBERED],
        debts=dict(list(_debts(gate).items())[:_MOST_REMEMBERED]),
        excepted_size=size,
        memory=review.memory if isinstance(review, ReviewResult) else case.memory,
    )


def _with_outgrown(
    documents: list[Document], gate: GateResult, reviewed: Sequence[ReviewFinding], waivers: Mapping[str, Waiver]
) -> list[Document]:
    wanting = {found.key for found in gate.findings if found.blocking}
    wanting |= {BASELINE_RAISE} if gate.verdict == "fail" else set()
    wanting |= {SIZE_EXCEPTION for found in reviewed if found.blocking and rule_of(found.key) == "size"}
    return [*verdicts.outgrown(wanting & waivers.keys(), waivers), *documents]


def _has_notes(gate: GateResult) -> bool:
    return bool(_debts(gate)) or any(finding.suppressed for finding in gate.findings)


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
