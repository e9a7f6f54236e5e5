"""The review: what a change does, and where that differs from what it claims. Nothing here runs the change's code."""

from collections.abc import Iterator

from pawlbot.code.change import Change
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.config.model import Config
from pawlbot.config.rules import REVIEW_REGISTRY, Evidence, RuleCheck
from pawlbot.results.common import verdict_of
from pawlbot.results.review import ReviewFinding, ReviewResult
from pawlbot.review.context import Review
from pawlbot.review.findings import settle
from pawlbot.review.memory import progress, remember
from pawlbot.review.pairs import unreadable
from pawlbot.review.request import ReviewRequest

_WHY_UNREADABLE = {
    "syntax": "it does not parse",
    "binary": "it is binary",
    "too-large": "it is too large to parse",
    "too-deep": "it is nested too deeply to parse",
    "link": "it is a link",
}


@without_cycle_collection()
def run_review(change: Change, config: Config, request: ReviewRequest) -> ReviewResult:
    review = Review(change if config is change.config else change.under(config), request)
    found = list(_run_rules(review, "code", "a moved base"))
    for path, problem in unreadable(*review.change.facts).items():
        review.skip(path, f"{_WHY_UNREADABLE[problem]}, so only its lines and conflicts were checked")
    if request.description is None:
        review.skip("the description's claims", "none was given: pass `--description FILE`")
    else:
        found += _run_rules(review, "a description")
    if request.open_pull_requests is not None:
        found += _run_rules(review, "other pull requests")

    findings = settle(found, config.rules, request.waived_keys)
    memory, comparison = remember(review, findings), change.comparison
    return ReviewResult(
        verdict=verdict_of(findings),
        commits=comparison.commits,
        base_tip=None if comparison.base_tip == comparison.base else comparison.base_tip,
        findings=findings,
        summary=review.summary,
        checked=tuple(review.checked),
        skipped=tuple(review.skipped),
        progress=progress(memory, findings, review.checked),
        memory=memory,
    )


def _run_rules(review: Review, *evidence: Evidence) -> Iterator[ReviewFinding]:
    for entry in (entry for entry in REVIEW_REGISTRY if entry.needs in evidence):
        off = [name for name in entry.names if review.change.config.rules.get(name) == "off"]
        for name in off:
            review.skip(name, "turned off under `[rules]`")
        on = [name for name in entry.names if name not in off]
        review.checked += on
        if on and (entry.needs != "a moved base" or review.merge):  # with an unmoved base, such a rule has passed
            rule: RuleCheck[Review, ReviewFinding] = entry.load()
            yield from rule.findings(review)
