"""A round on each side of a change, and the head's best stack against the base's."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Literal, NamedTuple

from pawlbot.bench.decision import DEFAULT_MOST_PAIRS, Rule
from pawlbot.explore.differences import blames_the_machine, differences, for_the_base
from pawlbot.explore.ledger.journal import THE_ROUND, Step, TrialOutcome
from pawlbot.explore.proposers.consulting import Ask
from pawlbot.explore.round import run_round
from pawlbot.explore.sampling import CrashedError, OutOfBudgetError
from pawlbot.explore.search.session import RoundSession
from pawlbot.explore.search.trial import compare_afresh
from pawlbot.explore.variants import Candidate
from pawlbot.results.common import Verdict
from pawlbot.results.explore import LaunchRecord, LedgerChange, RoundResult
from pawlbot.runner.failures import RunFailed

Scope = Literal["leaders", "full"]

# The head's share of the budget. The base has most of what is then left, and the two best stacks the rest.
HEAD_SHARE: dict[Scope, Fraction] = {"leaders": Fraction(3, 5), "full": Fraction(9, 20)}
BASE_SHARE = Fraction(4, 5)

_BEST: dict[str, Literal["better", "worse", "same"]] = {
    "gain": "better",
    "no-gain": "same",
    "worse": "worse",
    "guard": "worse",
    "trade-off": "worse",
    "crash": "worse",
}


class ExploredSide(NamedTuple):
    session: RoundSession  # both sides' sessions share one sampler
    candidates: Sequence[Candidate]
    ask: Ask | None


def explore_both(
    base: ExploredSide, head: ExploredSide, scope: Scope, margin: float, *, is_new: bool
) -> tuple[RoundResult, LedgerChange | None]:
    """The head's round, and how it differs from the base's. That is None if the base can't run a new round."""
    sampler, whole = head.session.sampler, head.session.sampler.budget
    sampler.budget = whole.portion(HEAD_SHARE[scope])
    try:
        after = run_round(*head)
    except RunFailed as error:
        sampler.budget, sampler.reserved = whole, 0
        return RoundResult(launch=head.session.launches.start), _head_is_broken(base.session, error, scope)
    on_base, on_head = ({candidate.name for candidate in side.candidates} for side in (base, head))
    new, gone = sorted(on_head - on_base), sorted(on_base - on_head)
    sampler.budget = whole.portion(BASE_SHARE)
    try:
        before = run_round(*base) if scope == "full" else _leaders_round(base, after, gone)
        sampler.budget = whole
        best = _best_against_best(base.session, head.session, before, after, margin)
    except RunFailed as error:
        if is_new and error.failure.cause == "harness":
            return after, None
        raise
    return after, LedgerChange(
        scope=scope,
        base=before,
        differences=tuple(differences(before, after, new, gone)),
        best=_BEST.get(best.cause, "inconclusive"),
        best_gain=best.gain,
        best_reason=best.reason,
        failure=best.failure,
    )


def verdict_of(head: RoundResult, change: LedgerChange | None) -> Verdict:
    if change and (change.best == "worse" or any(each.status == "broken" for each in change.differences)):
        return "fail"
    if change:
        undecided = change.best == "inconclusive" or _is_unfinished(change.base)
    else:
        undecided = any(result.outcome == "inconclusive" for result in head.variants)
    return "inconclusive" if undecided or _is_unfinished(head) else "pass"


def _is_unfinished(side: RoundResult) -> bool:
    return bool(side.cut_short) or any(map(blames_the_machine, side.variants))


def _leaders_round(base: ExploredSide, head: RoundResult, gone: Sequence[str]) -> RoundResult:
    """A round at the base for the head's leaders. The rest get one run, in case the change took their gain away."""
    past_winners = {row.name for row in base.session.journal.history() if (row.side, row.outcome) == ("head", "keep")}
    session = replace(base.session, config=replace(base.session.config, levers=[]))
    leaders = for_the_base(head, base.candidates, gone, past_winners)
    placed = {*head.not_reached, *(leader.name for leader in leaders)}
    return run_round(session, leaders, outsiders=[each for each in base.candidates if each.name not in placed])


def _head_is_broken(base: RoundSession, error: RunFailed, scope: Scope) -> LedgerChange:
    """The result for a head whose starting launch fails. Raises `error` unless that launch works at the base."""
    if error.failure.cause == "environment":
        raise error
    try:
        base.sampler.run(base.start, base.sampler.new_seed())
    except (CrashedError, OutOfBudgetError):
        raise error from None
    return LedgerChange(
        scope=scope,
        base=RoundResult(launch=base.launches.start),
        differences=(),
        best="worse",
        best_gain=None,
        best_reason="the starting launch works at the base and fails at the head",
        failure=error.failure,
    )


def _best_against_best(
    base: RoundSession, head: RoundSession, before: RoundResult, after: RoundResult, margin: float
) -> TrialOutcome:
    finding = _compare(base, head, before.launch, after.launch, margin)
    edits = {result.name: result.edit for result in after.variants}
    still_declared = all(
        edits.get(result.name) == result.edit
        or result.name in after.not_reached
        or (result.source == "combination" and base.config.grid == head.config.grid)
        for result in before.variants
        if result.name in before.kept
    )
    same_start = base.launches.start == head.launches.start
    is_worse = finding.cause in ("worse", "trade-off")
    if is_worse and before.launch != after.launch and still_declared and same_start:
        # Luck or a short budget can cost the head a keep. It is to blame only if the base's winner got worse on it.
        return _compare(base, head, before.launch, before.launch, margin)
    return finding


def _compare(
    base: RoundSession, head: RoundSession, base_launch: LaunchRecord, head_launch: LaunchRecord, margin: float
) -> TrialOutcome:
    reference, subject = base.subject(base_launch), head.subject(head_launch)
    against = f"{base.journal.provenance.code}:{reference.fingerprint}"
    if against == f"{head.journal.provenance.code}:{subject.fingerprint}":
        return TrialOutcome("revert", "no-gain", "the same code and the same launch")
    if (row := head.journal.settled(["compare"], subject, against)) and row.outcome in ("keep", "revert"):
        return TrialOutcome.of(row)
    head.sampler.doing = "comparing the best stacks"
    step = Step("compare", THE_ROUND, subject, against)
    finding = compare_afresh(head, step, reference, Rule(margin, DEFAULT_MOST_PAIRS))
    if finding.failure and finding.failure.cause == "environment":
        raise RunFailed(finding.failure)
    return finding
