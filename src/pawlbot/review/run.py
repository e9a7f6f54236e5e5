"""The review: what a change does, and where that differs from what it claims. Nothing here runs the change's code.

Importing a rule takes longer than running it on a typical change, so those that often have no work are imported late.
"""

from collections.abc import Sequence
from typing import TypeVar

from pawlbot.code.change import Change
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.config.model import Config
from pawlbot.git.patch import fingerprint, read_patches
from pawlbot.results.common import Skipped, verdict_of
from pawlbot.results.review import ReviewFinding, ReviewResult, Visit
from pawlbot.review.description.name_claims import name_claims
from pawlbot.review.description.number_claims import number_claims
from pawlbot.review.description.prose import read_sentences
from pawlbot.review.description.undeclared_effect import (
    calls_itself_refactor,
    interface_findings,
    no_change_claim,
    probe_findings,
)
from pawlbot.review.findings import settle
from pawlbot.review.interface import interface_effects
from pawlbot.review.memory import MOST_REMEMBERED, description_digest, progress, remember, remembered
from pawlbot.review.merging.trial import trial_merge
from pawlbot.review.references.stale_reference import reference_findings
from pawlbot.review.removed_tests import removed_test_findings
from pawlbot.review.request import ReviewRequest
from pawlbot.review.size import size_findings
from pawlbot.review.summary import by_class, summarise
from pawlbot.review.unparsable import skipped_files, unparsable_findings

T = TypeVar("T")

MAX_NAMES = 500
MAX_FIGURES = 200


@without_cycle_collection()
def run_review(change: Change, config: Config, request: ReviewRequest) -> ReviewResult:
    review = _Review(change if config is change.config else change.under(config), request)
    review.check_code()
    review.check_description()
    review.check_neighbours()
    return review.result()


class _Review:
    def __init__(self, change: Change, request: ReviewRequest) -> None:
        self.change = change
        self.request = request
        self.sentences = read_sentences(request.description or "")
        self.patches = read_patches(change.comparison)
        self.classes = by_class(change, self.patches)
        self.effects = interface_effects(change, self.classes["production"])
        self.summary = summarise(change, self.classes, (effect.change for effect in self.effects))
        self.findings: list[ReviewFinding] = []
        self.checked: list[str] = []
        self.skipped = list(change.comparison.skipped)

    def check_code(self) -> None:
        change, merge = self.change, trial_merge(self.change.comparison)
        if self._wants("conflict", "overlap") and merge:
            from pawlbot.review.merging.overlap import merge_findings

            self.findings += merge_findings(change, merge)
        if self._wants("stale-reference", "signature"):
            self.findings += reference_findings(change, merge)
        if self._wants("size"):
            is_refactor = calls_itself_refactor(self.sentences)
            self.findings += size_findings(self.summary, change.config.review, self.request, is_refactor=is_refactor)
        if self._wants("tests-removed"):
            self.findings += removed_test_findings(change, self.classes["test"], self.classes["production"])
        self.skipped += skipped_files(change)
        if self.request.without_gate:
            self.findings += unparsable_findings(change)

    def check_description(self) -> None:
        if self.request.description is None:
            self._skip("the description's claims", "none was given: pass `--description FILE`")
            return
        if self._wants("absent-name"):
            self._check_names()
        if self._wants("wrong-number"):
            self._check_figures()
        if self._wants("undeclared-effect"):
            self.findings += interface_findings(self.change.head, self.sentences, self.effects)
            self._check_behaviour()

    def check_neighbours(self) -> None:
        others = self.request.open_pull_requests
        if others is not None and self._wants("open-overlap"):
            from pawlbot.review.merging.overlap import open_overlaps

            findings, skipped = open_overlaps(self.change, others)
            self.findings += findings
            self.skipped += skipped

    def result(self) -> ReviewResult:
        comparison = self.change.comparison
        findings = settle(self.findings, self.change.config.rules, self.request.waived_keys)
        visit = Visit(
            base=comparison.base,
            head=comparison.head,
            description=description_digest(self.request.description or ""),
            fingerprint=fingerprint(self.patches),
            findings=remembered(findings),
            complete=len(findings) <= MOST_REMEMBERED,
        )
        memory = remember(visit, self.request.memory)
        return ReviewResult(
            verdict=verdict_of(findings),
            commits=comparison.commits,
            base_tip=None if comparison.base_tip == comparison.base else comparison.base_tip,
            findings=findings,
            summary=self.summary,
            checked=tuple(self.checked),
            skipped=tuple(self.skipped),
            progress=progress(memory, findings, self.checked),
            memory=memory,
        )

    def _check_names(self) -> None:
        if names := self._first(MAX_NAMES, name_claims(self.sentences), "absent-name", "names"):
            from pawlbot.review.description.absent_name import name_findings

            self.findings += name_findings(names, self.change, self.patches)

    def _check_figures(self) -> None:
        if figures := self._first(MAX_FIGURES, number_claims(self.sentences), "wrong-number", "figures"):
            from pawlbot.review.description.wrong_number import number_findings

            self.findings += number_findings(figures, self.change, self.patches)

    def _check_behaviour(self) -> None:
        difftest = self.request.difftest
        if difftest and difftest.commits.head != self.change.comparison.commits.head:
            self._skip("difftest", f"its result is for {difftest.commits.head[:7]}, not for this head")
        elif difftest and difftest.probes:
            self.findings += probe_findings(self.request.description or "", self.sentences, difftest)
            self.checked.append("probes")
            for probe in (probe for probe in difftest.probes if not (probe.identical or probe.differs)):
                self._skip(f"probe {probe.name}", "its two sides could not be compared")
        elif no_change_claim(self.sentences) and self.classes["production"]:
            self._skip("behaviour", "the claim of no observable change needs the probes of `pawl difftest`")

    def _wants(self, *rules: str) -> bool:
        for rule in rules:
            if self.change.config.rules.get(rule) == "off":
                self._skip(rule, "turned off under `[rules]`")
            else:
                self.checked.append(rule)
        return any(rule in self.checked for rule in rules)

    def _first(self, most: int, claims: Sequence[T], rule: str, noun: str) -> Sequence[T]:
        if len(claims) > most:
            self._skip(rule, f"only the description's first {most} {noun} were checked")
        return claims[:most]

    def _skip(self, name: str, reason: str) -> None:
        self.skipped.append(Skipped(name=name, reason=reason))
