"""The gate and the review of one change, with its waivers applied and without the debt that was merged before.

The gate and the review are imported on demand, so that the command for one does not pay for the other.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.code.workers import begun_on_another_core
from pawlbot.config.rules import UNPARSABLE
from pawlbot.errors import PawlError
from pawlbot.judge.history import is_ancestor, real_base
from pawlbot.judge.trust import TrustedTips
from pawlbot.results.common import ErrorResult, GivenWaiver, Skipped, Terms, verdict_of
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION

if TYPE_CHECKING:
    from pawlbot.results.gate import GateFinding, GateResult
    from pawlbot.results.review import ReviewFinding, ReviewResult
    from pawlbot.review.request import ReviewRequest

_LINES_WORTH_A_PROCESS = 1000  # in the changed files


class Ruling(NamedTuple):
    gate: "GateResult"
    review: "ReviewResult | ErrorResult"


class Judge:
    """Judges one change. `find_trusted` is called only when something blocks, since it may have to fetch."""

    def __init__(
        self,
        change: Change,
        waivers: Iterable[GivenWaiver] = (),
        find_trusted: Callable[[], TrustedTips | None] = lambda: None,
    ) -> None:
        self._change = change
        self._comparison = change.comparison
        self._find_trusted = find_trusted
        self._waivers = {
            waiver.name: replace(waiver, commit=None) if waiver.commit == change.comparison.head else waiver
            for waiver in waivers
        }

    @without_cycle_collection()
    def rule(self, request: "ReviewRequest") -> Ruling:
        """Both results. A review that fails, as on a description that is too long, still leaves the gate's."""
        begin = begun_on_another_core if _prepare_for_two_cores(self._change) else nullcontext
        with begin(partial(self._charged_review, request)) as charged:
            gate = self.gate
            try:
                return Ruling(gate, _without_repeats(self._settled(charged(), request), gate))
            except PawlError as error:
                return Ruling(gate, ErrorResult(error=str(error)))

    @cached_property
    def gate(self) -> "GateResult":
        label, keys = self._gate_waivers()
        covered = self._keys_shown(label) | keys
        result = charged = self._run_gate(label, covered)
        if charged.verdict == "fail" and self._trusted:
            from pawlbot.judge.merged_debt import merged_policy, merged_versions

            if versions := merged_versions(self._comparison, self._trusted):
                policy = merged_policy(self._comparison, charged.findings, self._trusted)
                result = self._run_gate(label, policy | covered, versions)
        waived = {found.key for found in (*charged.findings, *result.findings) if found.waived}
        used = [label] if label and (waived or result.verdict == "fail") else []  # a failure has outgrown it
        used += [self._waivers[key] for key in keys if key in waived]
        return replace(result, terms=replace(self._merged_terms(charged, result), waivers=tuple(used)))

    def review(self, request: "ReviewRequest") -> "ReviewResult":
        return self._settled(self._charged_review(request), request)

    def _charged_review(self, request: "ReviewRequest") -> "ReviewResult":
        """It needs neither the gate's result nor the trusted branches, so another process can make it."""
        result = self._run_review(request, self._size_waiver)
        self._change.repository.require_complete()
        return result

    def _settled(self, result: "ReviewResult", request: "ReviewRequest") -> "ReviewResult":
        if any(found.rule == "size" and found.blocking for found in result.findings) and self._trusted:
            from pawlbot.judge.merged_debt import merged_parts

            if sizes := [self._size_at(commit) or 0 for commit in merged_parts(self._comparison, self._trusted)]:
                size = max(*sizes, self.excepted_size(result) or 0)
                result = self._run_review(request, GivenWaiver(name=SIZE_EXCEPTION, size=size))
        return self._with_unparsable(result)

    def _run_review(self, request: "ReviewRequest", size: GivenWaiver | None) -> "ReviewResult":
        from pawlbot.review.run import run_review

        others = [waiver for waiver in self._waivers.values() if waiver.name != SIZE_EXCEPTION]
        return run_review(self._change, request, [*others, size] if size else others)

    def excepted_size(self, review: "ReviewResult") -> int | None:
        """The size that `size-exception` was given for. The bot stores it, as a force-push may drop the commit."""
        if not (waiver := self._size_waiver):
            return None
        return review.summary.size if waiver.size is None else waiver.size

    @cached_property
    def _trusted(self) -> TrustedTips | None:
        return self._find_trusted()

    def _merged_terms(self, charged: "GateResult", excused: "GateResult") -> Terms:
        if charged == excused or not self._trusted:
            return Terms()
        from pawlbot.judge.merged_debt import brought_along

        return Terms(
            already_merged=max(0, _count_blocking(charged) - _count_blocking(excused)),
            default_tip=self._trusted.default,
            long_lived=tuple(brought_along(self._comparison, self._trusted.long_lived)),
        )

    def _gate_waivers(self) -> tuple[GivenWaiver | None, dict[str, str]]:
        """`baseline-raise`, and each waived key's commit. A waiver whose commit is gone covers nothing here.

        The label keeps its base only if a new base has since brought more commits into the change.
        """
        commits = {name: waiver.commit or self._comparison.head for name, waiver in self._waivers.items()}
        commits.pop(SIZE_EXCEPTION, None)
        bases = {commit: self._base_of(commit) for commit in set(commits.values())}
        keys = {name: commit for name, commit in commits.items() if bases[commit]}
        if BASELINE_RAISE not in keys:
            return None, keys
        label, base_now = self._waivers[BASELINE_RAISE], bases[keys.pop(BASELINE_RAISE)]
        if not label.base or is_ancestor(self._change.repository, label.base, base_now):
            return replace(label, base=None), keys
        return replace(label, commit=label.commit or self._comparison.head), keys

    def _keys_shown(self, label: GivenWaiver | None) -> dict[str, str]:
        """For a label with a base, the findings that blocked when it was given, each with the label's commit."""
        from pawlbot.gate.run import run_gate

        if not (label and label.base and label.commit):
            return {}
        shown = run_gate(self._change.between(label.base, label.commit))
        return {finding.key: label.commit for finding in shown.findings if finding.blocking}

    def _run_gate(self, label: GivenWaiver | None, keys: dict[str, str], merged: Sequence[str] = ()) -> "GateResult":
        """A label with a base covers only its findings, which are among `keys`."""
        from pawlbot.gate.run import run_gate

        return run_gate(self._change, label if label and not label.base else None, waived_keys=keys, accepted_at=merged)

    def _base_of(self, commit: str) -> str:
        """The real base that a commit of the change has now. Empty if it is gone, or shares no history with it."""
        if commit == self._comparison.head:
            return self._comparison.base
        with suppress(PawlError):
            return real_base(self._change.repository, self._comparison.base_tip, commit)
        return ""

    @cached_property
    def _size_waiver(self) -> GivenWaiver | None:
        """`size-exception` with the size that it was given for. That is none if it was given at the head."""
        waiver = self._waivers.get(SIZE_EXCEPTION)
        if waiver is None or waiver.size is not None or waiver.commit is None:
            return waiver
        size = self._size_at(waiver.commit)
        return None if size is None else replace(waiver, size=size)

    def _size_at(self, commit: str) -> int | None:
        from pawlbot.review.context import Review

        base = self._base_of(commit)
        return Review(self._change.between(base, commit)).summary.size if base else None

    def _with_unparsable(self, review: "ReviewResult") -> "ReviewResult":
        """The gate alone decides what an unreadable file means, so the review fails or stops exactly when it does."""
        if not any(facts.problem for side in self._change.facts for facts in side.values()):
            return review
        unparsable = [_for_review(found) for found in self.gate.findings if found.metric == UNPARSABLE]
        if not unparsable:
            return review
        findings = sorted([*unparsable, *review.findings], key=lambda found: (not found.blocking, found.waived))
        terms = replace(self.gate.terms, waivers=(*self.gate.terms.waivers, *review.terms.waivers))
        return replace(review, verdict=verdict_of(findings), findings=tuple(findings), terms=terms)


def _prepare_for_two_cores(change: Change) -> bool:
    """If the change is large enough for that, reads first what both the gate and the review will."""
    lines = sum(facts.module.last_line for facts in change.facts.head.values() if not facts.problem)
    return lines >= _LINES_WORTH_A_PROCESS and bool(change.head.words) and change.store.may_be_forked


def _without_repeats(review: "ReviewResult", gate: "GateResult") -> "ReviewResult":
    """Each reports a file that does not parse, under one key. Side by side, only the gate does."""
    in_gate = {finding.key for finding in gate.findings}
    own = tuple(finding for finding in review.findings if finding.key not in in_gate)
    if len(own) == len(review.findings):
        return review
    unread = Skipped(name="files that do not parse", reason="the gate lists them")
    return replace(review, verdict=verdict_of(own), findings=own, skipped=(*review.skipped, unread))


def _count_blocking(result: "GateResult") -> int:
    return sum(finding.blocking for finding in result.findings)


def _for_review(found: "GateFinding") -> "ReviewFinding":
    from pawlbot.results.review import ReviewFinding

    return ReviewFinding(
        key=found.key,
        rule=found.metric,
        subject=found.path,
        path=found.path,
        line=found.line,
        blocking=found.blocking,
        waived=found.waived,
        problem=found.problem,
        impact="Its names, calls and signatures are unchecked.",
        action=found.action,
    )
