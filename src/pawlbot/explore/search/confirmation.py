"""Confirming the final stack against the starting launch on fresh runs, and undoing what doesn't confirm."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from pawlbot.bench.decision import LEAST_PAIRS
from pawlbot.bench.decision_pooled import WORTH_A_LOOK
from pawlbot.explore.ledger.journal import Step, TrialOutcome
from pawlbot.explore.sampling import Contender
from pawlbot.explore.search.session import RoundSession
from pawlbot.explore.search.stack import Keep, Stack
from pawlbot.explore.search.trial import compare_afresh
from pawlbot.explore.variants import Candidate, unmet_need
from pawlbot.results.explore import Stage

# Each further stack that is tried is another chance of a lucky confirmation.
MOST_SMALLER_STACKS = 6


class Confirmation(NamedTuple):
    keeps: Sequence[Keep]
    subject: Contender
    main: TrialOutcome | None = None
    holdout: TrialOutcome | None = None

    @property
    def setback(self) -> TrialOutcome | None:
        return next((each for each in (self.main, self.holdout) if each and each.outcome != "keep"), None)


def confirm(stack: Stack) -> Confirmation:
    """The part of the stack that holds up, with every other keep undone."""
    session = stack.session
    if not stack.keeps:
        return Confirmation((), session.start)
    whole = _check(session, stack.keeps, measure=True)
    setback = whole.setback
    confirmed = _salvage(session, whole, setback) if setback else whole
    for keep in stack.keeps:
        if keep not in confirmed.keeps and setback:
            _undo(stack, keep, setback, on_holdout=setback is whole.holdout)
        elif keep.provisional and confirmed.main:
            session.journal.write("trial", keep.candidate, keep.subject, keep.over, confirmed.main)
            stack.report(keep.candidate, confirmed.main)
    return confirmed


def _salvage(session: RoundSession, whole: Confirmation, setback: TrialOutcome) -> Confirmation:
    """A smaller stack that confirms, or else the empty one. New runs are spent only if a keep did harm."""
    harmful = setback is whole.holdout or setback.cause in ("guard", "trade-off", "crash", "worse")
    measure = harmful and setback.cause != "budget"
    smaller = islice(_smaller_stacks(session, whole.keeps), MOST_SMALLER_STACKS)
    checked = (_check(session, keeps, measure=measure) for keeps in smaller)
    return next((each for each in checked if not each.setback), Confirmation((), session.start))


def _smaller_stacks(session: RoundSession, keeps: Sequence[Keep]) -> Iterator[Sequence[Keep]]:
    """Without one keep, from the last to the first, and then ever shorter beginnings."""
    without_one = ([*keeps[:index], *keeps[index + 1 :]] for index in reversed(range(len(keeps))))
    beginnings = (keeps[:length] for length in range(len(keeps) - 2, 0, -1))
    for smaller in (*without_one, *beginnings):
        launch = session.launches.stacked(keep.candidate.edit for keep in smaller)
        if smaller and not unmet_need(session.config.levers, session.launches, launch):
            yield smaller


def _check(session: RoundSession, keeps: Sequence[Keep], *, measure: bool) -> Confirmation:
    edits = [keep.candidate.edit for keep in keeps]
    subject = session.subject(session.launches.stacked(edits))
    candidate = Candidate(", ".join(keep.candidate.name for keep in keeps), "round", session.launches.combine(edits))
    holdout = session.holdout
    session.sampler.reserved = 2 * (LEAST_PAIRS + holdout.warmup) if holdout else 0
    step = partial(_step, session, measure=measure, any_gain=any(keep.meets_limits for keep in keeps))
    main = step("confirm", candidate, subject)
    session.sampler.reserved = 0
    if main.outcome != "keep" or not holdout:
        return Confirmation(keeps, subject, main)
    held_out = step("holdout", candidate, subject._replace(rig=holdout))
    return Confirmation(keeps, subject, main, held_out)


def _step(
    session: RoundSession, stage: Stage, candidate: Candidate, subject: Contender, *, measure: bool, any_gain: bool
) -> TrialOutcome:
    start = session.start._replace(rig=subject.rig)
    if row := session.journal.settled([stage], subject, start.fingerprint):
        return TrialOutcome.of(row)
    if not measure:
        return TrialOutcome("inconclusive", "budget", "not measured")
    session.sampler.doing = f"confirming {candidate.name}"
    # Another workload need not gain as much, but its gain must be real.
    margin = session.min_gain * (WORTH_A_LOOK if stage == "holdout" else 1)
    step = Step(stage, candidate, subject, start.fingerprint)
    return compare_afresh(session, step, start, session.rule._replace(margin=margin, metrics=1), any_gain=any_gain)


def _undo(stack: Stack, keep: Keep, setback: TrialOutcome, *, on_holdout: bool) -> None:
    place = "on the hold-out" if on_holdout else "on fresh runs"
    gain = stack.results[keep.candidate.name].gain
    finding = TrialOutcome(
        setback.outcome, setback.cause, f"undone, as it did not confirm {place}: {setback.reason}", gain
    )
    if setback.cause == "budget":
        # The keep stays in the ledger, so that the same command can still confirm it.
        finding = replace(finding, reason=f"not confirmed {place}: {setback.reason}")
    else:
        finding = replace(finding, failure=setback.failure)
        stack.session.journal.write("undo", keep.candidate, keep.subject, keep.over, finding)
    stack.report(keep.candidate, finding)
