"""Measuring one launch against another until the shared rule has an answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pawlbot.bench.decision import LEAST_PAIRS, Rule, decide
from pawlbot.bench.decision_pooled import (
    LEAST_POOLED_PAIRS,
    Assessment,
    Spread,
    Standing,
    as_gain,
    assess,
    pool,
    spread_of,
)
from pawlbot.explore.journal import Finding
from pawlbot.explore.sampling import CrashedError, OutOfBudgetError, Pairs, Rig, Sample, Sampler, Subject
from pawlbot.explore.session import Session
from pawlbot.explore.variants import Candidate
from pawlbot.results.explore import Gain, Outcome, Stage
from pawlbot.runner.failures import RunFailed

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
_STANDINGS: dict[str, Standing] = {"better": "gain", "worse": "worse", "same": "no-gain", "inconclusive": "noise"}


def crash_finding(error: CrashedError, pairs: Pairs | None = None) -> Finding:
    reason = f"{error.failure.error} at stage {error.failure.stage}: {error.failure.message}"
    return Finding("failed", "crash", reason, pairs=pairs or Pairs(), failure=error.failure)


def run_trial(session: Session, stage: Stage, candidate: Candidate, stack: Subject, subject: Subject) -> Finding:
    """Judge a variant against the stack and record it. The pairs of an unfinished trial are carried on."""
    session.sampler.doing = f"trying {candidate.name}"
    unfinished = session.journal.latest([stage], subject, stack.fingerprint)
    pairs = Finding.of(unfinished).pairs if unfinished and unfinished.cause == "budget" else Pairs()
    resumed, others, starting = len(pairs), _pooled_noise(session), starting_samples(session)

    def look() -> Finding:
        finding = assessed(session, pairs, others)
        return guarded(finding, session.rig, pairs.base if stack == session.start else starting)

    finding = Finding("inconclusive", "budget", "interrupted", pairs=pairs)
    try:
        finding = _sample(session.sampler, stack, subject, pairs, session.rule, look)
    except CrashedError as error:
        if error.subject == stack:
            raise RunFailed(error.failure) from error
        finding = crash_finding(error, pairs)
    finally:
        if len(pairs) > resumed or finding.cause != "budget":
            session.journal.write(stage, candidate, subject, stack.fingerprint, finding)
    return finding


def compare_afresh(sampler: Sampler, base: Subject, head: Subject, rule: Rule) -> Finding:
    """Judge `head` against `base` on new runs alone, as a benchmark would. A crash of either is raised."""
    affordable = (sampler.spare_runs() - sampler.warmups(base, head)) // 2
    if affordable < LEAST_PAIRS:
        return Finding("inconclusive", "budget", "the budget had no room for it")
    pairs, planned = Pairs(), rule._replace(most_pairs=min(rule.most_pairs, affordable))

    def look() -> Finding:
        before, after = pairs.values(head.rig.objective)
        decision = decide(before, after, head.rig.better, planned)
        gain, interval = as_gain(decision.change, decision.interval, head.rig.better, before)
        finding = _finding(Assessment(_STANDINGS[decision.verdict], gain, interval), planned, pairs, head.rig.objective)
        return guarded(finding, head.rig, pairs.base)

    finding = _sample(sampler, base, head, pairs, planned, look)
    return _unfinished(finding) if finding.cause == "noise" and planned != rule else finding


def assessed(session: Session, pairs: Pairs, others: Spread) -> Finding:
    assessment = assess(*pairs.values(session.rig.objective), session.rig.better, session.rule, others)
    return _finding(assessment, session.rule, pairs, session.rig.objective)


def guarded(finding: Finding, rig: Rig, starting: Sequence[Sample]) -> Finding:
    """The finding, unless the variant did less work than its pairs or lost accuracy against `starting`."""
    pairs = finding.pairs
    broken = rig.broken_guard(pairs.base, pairs.head, "work")
    # Accuracy scores are noisy too, so one low score ends no trial that is still open.
    if finding.cause != "noise" or len(pairs) >= LEAST_PAIRS:
        broken = broken or rig.broken_guard(starting, pairs.head, "accuracy")
    return replace(finding, outcome="revert", cause="guard", reason=broken) if broken else finding


def starting_samples(session: Session) -> list[Sample]:
    """Every run of the starting launch, which accuracy is always compared with."""
    start = session.start.fingerprint
    rows = (row for row in session.journal.rows if row.stack == start and row.stage in ("screen", "trial", "confirm"))
    return [sample for row in rows for sample in row.stack_samples]


def _sample(
    sampler: Sampler, base: Subject, head: Subject, pairs: Pairs, rule: Rule, look: Callable[[], Finding]
) -> Finding:
    while True:
        finding = look() if pairs else Finding("inconclusive", "noise", "", pairs=pairs)
        if finding.cause != "noise" or len(pairs) >= rule.most_pairs:
            return finding
        try:
            sampler.add_pair(pairs, base, head)
        except OutOfBudgetError:
            return _unfinished(finding)


def _unfinished(finding: Finding) -> Finding:
    pairs = len(finding.pairs)
    return replace(finding, cause="budget", reason=f"the budget ended after {pairs} pair{'s' * (pairs != 1)}")


def _finding(assessment: Assessment, rule: Rule, pairs: Pairs, objective: str) -> Finding:
    standing, gain, interval = assessment
    constant = len(pairs) > 1 and all(len(set(side)) == 1 for side in pairs.values(objective))
    reason = _REASONS[standing].format(margin=f"{rule.margin * 100:.3g}%", pairs=len(pairs))
    measured = None if gain is None else Gain(value=gain, interval=interval, constant=constant)
    return Finding(_OUTCOMES[standing], standing, reason, measured, pairs)


def _pooled_noise(session: Session) -> Spread:
    spreads = []
    for row in reversed(session.journal.rows):
        if row.stage == "trial" and row.cause != "budget" and len(row.samples) >= LEAST_POOLED_PAIRS:
            spreads.append(spread_of(*Finding.of(row).pairs.values(row.objective)))
            if len(spreads) == POOLED_TRIALS:
                break
    return pool(spreads)
