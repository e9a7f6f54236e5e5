"""One side's round: from the first variant to the confirmed stack, and then what each lever is worth."""

from collections.abc import Sequence
from dataclasses import replace

from pawlbot.bench.decision_pooled import as_gain
from pawlbot.explore.ledger.journal import TrialOutcome
from pawlbot.explore.proposers.consulting import Ask, Consultation, ProposerError
from pawlbot.explore.sampling import Pairs, mean_of
from pawlbot.explore.search.combinations import Combinations
from pawlbot.explore.search.confirmation import confirm
from pawlbot.explore.search.limits import come_within_limits, unmet_limits
from pawlbot.explore.search.session import RoundSession
from pawlbot.explore.search.stack import Stack
from pawlbot.explore.search.trial import run_trial
from pawlbot.explore.search.turns import give_turns, give_turns_if_promising, promote_leader
from pawlbot.explore.variants import Candidate, LeverMove, claim_name, lever_moves, seed_variants
from pawlbot.results.explore import Gain, LeverGain, MetricMeans, RoundResult, VariantResult
from pawlbot.runner.failures import RunFailed


def run_round(
    session: RoundSession, candidates: Sequence[Candidate], ask: Ask | None = None, outsiders: Sequence[Candidate] = ()
) -> RoundResult:
    """Search, confirm, then measure the levers. Raises RunFailed if the starting launch itself fails.

    `outsiders` get a trial only if one run shows promise.
    """
    stack = Stack(session)
    combinations = Combinations(stack)
    session.sampler.reserved = 0
    stopped = _search(stack, candidates, ask, outsiders, combinations)
    promote_leader(stack)
    confirmed = confirm(stack)
    session.sampler.reserved = 0
    levers, attributed = attribute(session)
    if stack.not_reached or not attributed or any(result.cause == "budget" for result in stack.results.values()):
        stopped = stopped or _out_of_budget(stack, session.sampler.budget.tightest())
    if not confirmed.keeps:
        stopped = stopped or _broken_limit(session)
    if not stopped:
        session.journal.finish(confirmed.subject, session.start.fingerprint)
    return RoundResult(
        kept=tuple(keep.candidate.name for keep in confirmed.keeps),
        variants=tuple(stack.results.values()),
        not_reached=tuple(stack.not_reached),
        launch=confirmed.subject.launch,
        gain=confirmed.main.gain if confirmed.main else None,
        metrics=_means(confirmed.main),
        holdout_gain=confirmed.holdout.gain if confirmed.holdout else None,
        levers=tuple(levers),
        combinations=combinations.screened,
        combinations_left=combinations.left_some,
        cut_short=stopped,
    )


def _means(confirmation: TrialOutcome | None) -> tuple[MetricMeans, ...]:
    pairs = confirmation.pairs if confirmation else Pairs()
    start, winner = mean_of(pairs.base), mean_of(pairs.head)
    return tuple(MetricMeans(name=name, start=start[name], winner=winner[name]) for name in start if name in winner)


def _broken_limit(session: RoundSession) -> str | None:
    """Why the starting launch is no answer either, if it is outside a guard's limits."""
    reasons = (f"its guard `{guard.name}` {guard.reason}" for guard in unmet_limits(session))
    return next((f"Nothing was kept, and the starting launch won't do: {reason}." for reason in reasons), None)


def _search(
    stack: Stack,
    candidates: Sequence[Candidate],
    ask: Ask | None,
    outsiders: Sequence[Candidate],
    combinations: Combinations,
) -> str | None:
    """Give every variant its turn. Says why, if the search had to stop early."""
    try:
        give_turns(stack, candidates)
        give_turns_if_promising(stack, outsiders)
        stopped = _consult(stack, ask)
        if bundle := _bundle(stack):
            give_turns(stack, [bundle])
        moved = come_within_limits(stack)
        combinations.run()
        if not moved and come_within_limits(stack):  # it took a combination
            combinations.run()
    except RunFailed as error:
        if not stack.keeps:
            raise
        # The confirmation will find which keep is to blame.
        stack.not_reached += [each.name for each in candidates if each.name not in {*stack.results, *stack.not_reached}]
        return f"The stack itself failed. {error.failure.message}"
    return stopped


def _consult(stack: Stack, ask: Ask | None) -> str | None:
    session = stack.session
    if not ask or not session.config.proposer:
        return None
    stopped = None
    try:
        if spent := Consultation(stack, session.config.proposer, ask).run():
            return _out_of_budget(stack, spent)
    except ProposerError as error:
        stopped = str(error)
    if not stack.results and not stack.not_reached:
        if not (seeds := seed_variants(session.config)):
            raise ProposerError(f"{stopped or 'The proposer had no proposal.'} The grid is empty: add a `seed-grid`.")
        give_turns(stack, seeds)
    return stopped


def _bundle(stack: Stack) -> Candidate | None:
    members = _compatible_small_gains(stack)
    if len(members) < 2:
        return None
    name = claim_name("+".join(sorted(member.name for member in members)), set(stack.results))
    return Candidate(name, "bundle", stack.session.launches.combine(member.edit for member in members))


def _compatible_small_gains(stack: Stack) -> list[VariantResult]:
    """The largest first, without any that would undo another or a keep."""
    launches, launch = stack.session.launches, stack.top.launch
    small = [result for result in stack.results.values() if result.judged.cause == "small-gain"]
    in_force = [keep.candidate.edit for keep in stack.keeps if launches.restates(launch, keep.candidate.edit)]
    members = []
    for result in sorted(small, key=lambda result: -result.gain.value if result.gain else 0):
        wider = launches.apply(launch, result.edit)
        if not launches.restates(launch, result.edit) and all(launches.restates(wider, edit) for edit in in_force):
            launch = wider
            in_force.append(result.edit)
            members.append(result)
    return members


def _out_of_budget(stack: Stack, ceiling: str) -> str:
    session, budget = stack.session, stack.session.sampler.budget
    least = 2 + (3 if stack.keeps else 2) * session.rig.warmup + session.confirmation_runs()
    if stack.measured_any or budget.meter.runs + budget.runs_left() >= least:
        return f"The {ceiling} budget ran out."
    return f"The {ceiling} budget is too small: one pair of runs and the confirmation take {least} runs."


def attribute(session: RoundSession) -> tuple[list[LeverGain], bool]:
    """Each lever's gain, and whether the budget allowed for all of them."""
    findings = [(move, _measure_lever(session, move)) for move in lever_moves(session.config.levers, session.launches)]
    gains = [_lever_gain(session, move, finding) for move, finding in findings]
    return gains, all(finding.cause != "budget" for _, finding in findings)


def _measure_lever(session: RoundSession, move: LeverMove) -> TrialOutcome:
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
