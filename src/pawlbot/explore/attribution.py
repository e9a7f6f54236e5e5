"""What each lever is worth, always against the starting launch."""

from dataclasses import replace

from pawlbot.bench.decision_pooled import as_gain
from pawlbot.explore.ledger.journal import TrialOutcome
from pawlbot.explore.levers import LeverMove, lever_moves
from pawlbot.explore.session import RoundSession
from pawlbot.explore.trial import run_trial
from pawlbot.explore.variants import Candidate
from pawlbot.results.explore import Gain, LeverGain


def attribute(session: RoundSession) -> tuple[list[LeverGain], bool]:
    """Each lever's gain, and whether the budget allowed for all of them."""
    findings = [(move, _measure(session, move)) for move in lever_moves(session.config.levers, session.launches)]
    gains = [_lever_gain(session, move, finding) for move, finding in findings]
    return gains, all(finding.cause != "budget" for _, finding in findings)


def _measure(session: RoundSession, move: LeverMove) -> TrialOutcome:
    start = session.start
    subject = session.subject(session.launches.apply(start.launch, move.edit))
    if subject.fingerprint == start.fingerprint:
        return TrialOutcome("skipped", "restates", "it is a default, so leaving it out changes nothing")
    if row := session.journal.settled(["trial", "attribute"], subject, start.fingerprint):
        return TrialOutcome.of(row)
    return run_trial(session, "attribute", Candidate(move.name, "lever", move.edit), start, subject)


def _lever_gain(session: RoundSession, move: LeverMove, finding: TrialOutcome) -> LeverGain:
    gain = None if finding.cause == "guard" else finding.gain
    if gain and move.method == "left-out":
        base, _ = finding.pairs.values(session.rig.objective)
        gain = _reversed(gain, as_gain(1, None, session.rig.better, base)[0] or 1)
    reason = "" if gain else finding.reason
    return LeverGain(name="+".join(move.levers), levers=move.levers, method=move.method, gain=gain, reason=reason)


def _reversed(gain: Gain, sign: float) -> Gain | None:
    """The gain of the reference over the variant: 20% less without a lever is 25% more with it."""
    ratios = [1 + sign * each for each in (gain.value, *(gain.interval or ()))]
    if min(ratios) <= 0:
        return None
    value, *ends = (sign * (1 / ratio - 1) for ratio in ratios)
    return replace(gain, value=value, interval=(min(ends), max(ends)) if ends else None)
