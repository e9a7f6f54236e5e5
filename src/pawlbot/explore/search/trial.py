"""Measuring one launch against another until the shared rule has an answer."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from pawlbot.bench.decision import LEAST_PAIRS, Rule, decide
from pawlbot.bench.decision_pooled import (
    LEAST_POOLED_PAIRS,
    Assessment,
    Standing,
    as_gain,
    assess,
    pool,
)
from pawlbot.estimates import PAIRS_TO_TRUST_A_CONSTANT, Spread, spread_of
from pawlbot.explore.ledger.journal import Step, TrialOutcome
from pawlbot.explore.sampling import Contender, CrashedError, OutOfBudgetError, Pairs, Rig, Sample
from pawlbot.explore.search.session import RESERVED_PAIRS, RoundSession
from pawlbot.explore.variants import Candidate
from pawlbot.results.bench import GuardResult
from pawlbot.results.explore import Gain, Outcome, Stage

# The noise of a machine changes, so only its latest trials are pooled.
POOLED_TRIALS = 16

_OUTCOMES: dict[Standing, Outcome] = {
    "gain": "keep",
    "small-gain": "revert",
    "no-gain": "revert",
    "worse": "revert",
    "noise": "inconclusive",
}
_REASONS: dict[Standing, str] = {
    "gain": "gains at least {margin}",
    "small-gain": "a gain that looks real, but under {margin}",
    "no-gain": "no gain of {margin}",
    "worse": "worse by more than {margin}",
    "noise": "too noisy to tell after {pairs} pairs",
}
_GAIN, _NO_WORSE = ("gain", "limit"), ("gain", "no-gain")
_STANDINGS: dict[str, Standing] = {"better": "gain", "worse": "worse", "same": "no-gain", "inconclusive": "noise"}


def crash_finding(error: CrashedError, pairs: Pairs | None = None) -> TrialOutcome:
    reason = f"{error.failure.error} at stage {error.failure.stage}: {error.failure.message}"
    return TrialOutcome("failed", "crash", reason, pairs=pairs or Pairs(), failure=error.failure)


def run_trial(
    session: RoundSession, stage: Stage, candidate: Candidate, stack: Contender, subject: Contender
) -> TrialOutcome:
    """Judge a variant against the stack, and record it. Raises RunFailed if the stack itself fails."""
    session.sampler.doing = f"trying {candidate.name}"
    others, starting = _pooled_noise(session), starting_samples(session)

    def look(pairs: Pairs) -> TrialOutcome:
        finding = assessed(session, pairs, others)
        return guarded(finding, session.rig, pairs.base if stack == session.start else starting, session.rule)

    return _measure(session, Step(stage, candidate, subject, stack.fingerprint), stack, session.rule, look)


def compare_afresh(
    session: RoundSession, step: Step, base: Contender, rule: Rule, *, any_gain: bool = False
) -> TrialOutcome:
    """Judge the step's launch against `base` on runs of its own, as a benchmark would, and record it.

    With `any_gain`, `base` breaks a limit, so the launch is a keep at any speed once its guards hold.
    """
    sampler, rig = session.sampler, step.subject.rig
    more = max(sampler.spare_runs() - sampler.warmups(base, step.subject), 0) // 2
    affordable = len(session.journal.saved_pairs(step)) + more
    if not more or affordable < LEAST_PAIRS:
        return TrialOutcome("inconclusive", "budget", "the budget had no room for it")
    planned = rule._replace(most_pairs=min(rule.most_pairs, affordable))

    def look(pairs: Pairs) -> TrialOutcome:
        before, after = pairs.values(rig.objective)
        decision = decide(before, after, rig.better, planned)
        gain, interval = as_gain(decision.change, decision.interval, rig.better, before)
        finding = _finding(Assessment(_STANDINGS[decision.verdict], gain, interval), rule, pairs, rig.objective)
        if any_gain and (finding.cause != "noise" or len(pairs) >= min(RESERVED_PAIRS, planned.most_pairs)):
            finding = replace(finding, outcome="keep", cause="limit", reason="within the limits, unlike the start")
        return guarded(finding, rig, pairs.base, planned, passing=_NO_WORSE if step.stage == "compare" else _GAIN)

    return _measure(session, step, base, rule, look)


def assessed(session: RoundSession, pairs: Pairs, others: Spread) -> TrialOutcome:
    assessment = assess(*pairs.values(session.rig.objective), session.rig.better, session.rule, others)
    return _finding(assessment, session.rule, pairs, session.rig.objective)


def guarded(
    finding: TrialOutcome, rig: Rig, starting: Sequence[Sample], rule: Rule, passing: Collection[str] = _GAIN
) -> TrialOutcome:
    """The finding, unless the variant broke a guard or made another primary metric worse.

    Accuracy is compared with `starting`. A finding with a `passing` cause stays open until all are known to hold.
    """
    pairs = finding.pairs
    if finding.outcome == "revert" and finding.cause not in passing:  # no more pairs will come
        rule = rule._replace(most_pairs=len(pairs))
    guards = [*rig.guards(pairs.base, pairs.head, "work", rule), *rig.guards(starting, pairs.head, "accuracy", rule)]
    could_be_kept = finding.cause in (*passing, "noise", "small-gain")
    primaries = rig.guards(pairs.base, pairs.head, "primary", rule) if could_be_kept else []

    def reason(guard: GuardResult) -> str:
        if guard in primaries:
            return f"`{guard.name}` {guard.reason}. A guard gives it room"
        return f"the guard `{guard.name}` {guard.reason}"

    if broken := next((each for each in (*guards, *primaries) if each.broken), None):
        return replace(
            finding, outcome="revert", cause="guard" if broken in guards else "trade-off", reason=reason(broken)
        )
    if finding.cause in passing and (unsure := next((each for each in (*guards, *primaries) if each.undecided), None)):
        return replace(finding, outcome="inconclusive", cause="noise", reason=reason(unsure))
    return finding


def starting_samples(session: RoundSession) -> list[Sample]:
    """Every run of the starting launch, which accuracy is always compared with."""
    rows = [row for row in session.journal.rows if row.stack == session.start.fingerprint]
    # All the variants of a screening share one run of the stack.
    screened = {str(sample): sample for row in rows if row.stage == "screen" for sample in row.stack_samples}
    paired = [sample for row in rows if row.stage in ("trial", "limit", "confirm") for sample in row.stack_samples]
    return [*screened.values(), *paired]


def _measure(
    session: RoundSession, step: Step, base: Contender, rule: Rule, look: Callable[[Pairs], TrialOutcome]
) -> TrialOutcome:
    """Carry on from the pairs that the ledger has saved, and save each new one before the next run."""
    journal, pairs = session.journal, session.journal.saved_pairs(step)
    resumed = len(pairs)

    def look_again() -> TrialOutcome:
        return look(pairs) if pairs else TrialOutcome("inconclusive", "noise", "", pairs=pairs)

    finding = look_again()
    try:
        while len(pairs) < rule.most_pairs and _is_open(finding):
            journal.save_pairs(step, pairs)
            session.sampler.add_pair(pairs, base, step.subject)
            finding = look_again()
    except OutOfBudgetError:
        finding = _unfinished(finding) if finding.cause == "noise" else finding
    except CrashedError as error:
        if error.subject == base:
            raise
        finding = crash_finding(error, pairs)
    if len(pairs) > resumed or finding.cause != "budget":
        journal.write(*step, finding)
    return finding


def _is_open(finding: TrialOutcome) -> bool:
    """Whether to take another pair. A change that never varies gets a few more, to rule out a coarse timer."""
    constant = finding.cause in ("gain", "worse") and finding.gain is not None and finding.gain.constant
    return finding.cause == "noise" or (constant and len(finding.pairs) < PAIRS_TO_TRUST_A_CONSTANT)


def _unfinished(finding: TrialOutcome) -> TrialOutcome:
    pairs = len(finding.pairs)
    noun = "pair" if pairs == 1 else "pairs"
    return replace(finding, cause="budget", reason=f"the budget ended after {pairs} {noun}")


def _finding(assessment: Assessment, rule: Rule, pairs: Pairs, objective: str) -> TrialOutcome:
    standing, gain, interval = assessment
    constant = len(pairs) > 1 and all(len(set(side)) == 1 for side in pairs.values(objective))
    reason = _REASONS[standing].format(margin=f"{rule.margin * 100:.3g}%", pairs=len(pairs))
    measured = None if gain is None else Gain(value=gain, interval=interval, constant=constant)
    return TrialOutcome(_OUTCOMES[standing], standing, reason, measured, pairs)


def _pooled_noise(session: RoundSession) -> Spread:
    spreads = []
    for row in reversed(session.journal.rows):
        if row.stage == "trial" and row.cause != "budget" and len(row.samples) >= LEAST_POOLED_PAIRS:
            spreads.append(spread_of(*TrialOutcome.of(row).pairs.values(row.objective)))
            if len(spreads) == POOLED_TRIALS:
                break
    return pool(spreads)
