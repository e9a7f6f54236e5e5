"""A starting launch that breaks a guard's `max` or `min`: finding the best launch within them, to stack on instead."""

from collections.abc import Sequence
from dataclasses import replace

from pawlbot.explore.ledger.journal import VERDICT_STAGES, Step, TrialOutcome
from pawlbot.explore.sampling import Sample, mean_of
from pawlbot.explore.search.session import RoundSession
from pawlbot.explore.search.stack import Keep, Stack, Turn
from pawlbot.explore.search.trial import compare_afresh, starting_samples
from pawlbot.explore.search.turns import give_turns, prepare_to_run
from pawlbot.results.bench import GuardResult


def unmet_limits(session: RoundSession) -> list[GuardResult]:
    """The limits that the starting launch breaks, or may break."""
    guards = session.rig.guards([], starting_samples(session), "limits", session.rule)
    return [guard for guard in guards if not guard.held]


def looks_within_limits(session: RoundSession, samples: Sequence[Sample]) -> bool:
    """Whether the means are, noise aside."""
    mean = mean_of(samples)
    return all(guard.held for guard in session.rig.guards([], [mean, mean], "limits", session.rule))


def come_within_limits(stack: Stack) -> bool:
    """Keep the best variant within the limits, even at a loss, and give the others a turn on top of it.

    False if the starting launch is within them, or if no variant is.
    """
    session = stack.session
    if not unmet_limits(session) or looks_within_limits(session, starting_samples(session)):
        return False
    if not stack.keeps and not any(_enter(stack, turn) for turn in _best_first(stack)):
        return False
    again = [
        turn.candidate
        for turn in stack.turns.values()
        if turn.over == session.start.fingerprint
        and turn.candidate.source != "combination"
        and not stack.has_crashed(turn.candidate)
    ]
    give_turns(stack, [each for each in again if stack.subject_of(each).fingerprint not in stack.turns])
    return True


def _best_first(stack: Stack) -> list[Turn]:
    session, ranked = stack.session, []
    for turn in stack.turns.values():
        row = session.journal.latest(VERDICT_STAGES, turn.subject, session.start.fingerprint)
        if row and row.gain and row.cause not in ("guard", "trade-off") and looks_within_limits(session, row.samples):
            ranked.append((row.gain.value, turn))
    return [turn for _, turn in sorted(ranked, key=lambda each: -each[0])]


def _enter(stack: Stack, turn: Turn) -> bool:
    session, (candidate, subject, over) = stack.session, turn
    if row := session.journal.settled(["limit"], subject, over):
        finding = TrialOutcome.of(row)
    else:
        prepare_to_run(stack)
        session.sampler.doing = f"checking the limits of {candidate.name}"
        step = Step("limit", candidate, subject, over)
        finding = compare_afresh(session, step, session.start, session.rule, any_gain=True)
    if finding.cause == "budget":
        finding = replace(finding, outcome="keep", cause="limit", reason="within the limits, by the confirmation")
    stack.report(candidate, finding)
    if finding.outcome == "keep":
        stack.keeps.append(Keep(candidate, subject, over, meets_limits=True))
    return finding.outcome == "keep"
