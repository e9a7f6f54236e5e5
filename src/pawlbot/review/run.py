"""The review: what a change does, and where that differs from what it claims. Nothing here runs the change's code."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pawlbot.code.change import Change
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.config.rules import REVIEW_REGISTRY, Evidence, RuleCheck, RuleEntry
from pawlbot.results.common import GivenWaiver, Terms, verdict_of
from pawlbot.results.labels import SIZE_EXCEPTION
from pawlbot.results.review import FoundIn, ReviewFinding, ReviewResult
from pawlbot.review.context import Review
from pawlbot.review.findings import settle
from pawlbot.review.memory import progress, remember
from pawlbot.review.overview import overview
from pawlbot.review.pairs import unreadable
from pawlbot.review.request import ReviewRequest

_WHY_UNREADABLE = {
    "syntax": "it does not parse",
    "binary": "it is binary",
    "too-large": "it is too large to parse",
    "too-deep": "it is nested too deeply to parse",
    "link": "it is a link or a Git LFS pointer",
}


@without_cycle_collection()
def run_review(change: Change, request: ReviewRequest, waivers: Iterable[GivenWaiver] = ()) -> ReviewResult:
    """A `size-exception` among the waivers covers the size that it names or, naming none, the present size."""
    review = Review(change, request, waivers)
    found = list(_run_rules(review, "code", "a moved base"))
    for path, problem in unreadable(*change.facts).items():
        review.skip(path, f"{_WHY_UNREADABLE[problem]}, so only its lines and conflicts were checked")
    if request.description is None:
        review.skip("the description's claims", "none was given: pass `--description FILE`")
    else:
        found += _run_rules(review, "a description")
    if request.open_pull_requests is not None:
        found += _run_rules(review, "other pull requests")

    findings = settle((_placed(review, each) for each in found), change.config.rules, review.waivers)
    memory = remember(review, findings)
    return ReviewResult(
        verdict=verdict_of(findings),
        commits=change.comparison.commits,
        base_tip=change.comparison.commits.base_tip,
        findings=findings,
        summary=replace(review.summary, does=overview(change, review.conventions, review.by_kind, review.summary)),
        checked=tuple(review.checked),
        skipped=tuple(review.skipped),
        progress=progress(memory, findings, review.checked),
        memory=memory,
        terms=Terms(waivers=tuple(_waivers_used(review, findings))),
    )


def _placed(review: Review, found: ReviewFinding) -> ReviewFinding:
    """Name a commit that has the finding's file, for one that the head lacks or that was read from the trial merge."""
    change, path = review.change, found.path
    if path is None or (found.found_in == "head" and path in change.head.tree):
        return found
    sides: dict[FoundIn, str] = {"head": change.head.id, "base": change.base.id, "base_tip": change.comparison.base_tip}
    entries = {side: entry for side, commit in sides.items() if (entry := change.at(commit).tree.get(path))}
    if found.found_in == "merge" and review.merge:
        merged = change.at(review.merge.tree).tree.get(path)
        entries = {side: entry for side, entry in entries.items() if entry == merged}
    elif found.found_in in entries:
        return found
    return replace(found, found_in=next(iter(entries), "merge"))


def _waivers_used(review: Review, findings: Sequence[ReviewFinding]) -> Iterator[GivenWaiver]:
    if exception := review.waivers.get(SIZE_EXCEPTION):
        yield GivenWaiver(name=SIZE_EXCEPTION, size=None if exception.size == review.summary.size else exception.size)
    yield from (GivenWaiver(name=found.key) for found in findings if found.key in review.waivers)


def _has_work(review: Review, entry: RuleEntry) -> bool:
    """A rule with none has passed."""
    if entry.needs == "a moved base" and not review.merge:
        return False
    cue = re.compile(entry.cue.encode())
    return not entry.cue or any(cue.search(os.fsencode(patch.path) + patch.hunks) for patch in review.patches)


def _run_rules(review: Review, *evidence: Evidence) -> Iterator[ReviewFinding]:
    for entry in (entry for entry in REVIEW_REGISTRY if entry.needs in evidence):
        off = [name for name in entry.names if review.change.config.rules.get(name) == "off"]
        for name in off:
            review.skip(name, "turned off under `[rules]`")
        on = [name for name in entry.names if name not in off]
        review.checked += on
        if on and _has_work(review, entry):
            rule: RuleCheck[Review, ReviewFinding] = entry.load()
            yield from rule.findings(review)
