"""Giving variants their turns: in order, or when the budget is short, screened once and then leaders first."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf

from pawlbot.bench.decision_pooled import pool
from pawlbot.explore.ledger.journal import TrialOutcome
from pawlbot.explore.sampling import Contender, CrashedError, OutOfBudgetError, Pairs, Sample
from pawlbot.explore.search.stack import Keep, Stack
from pawlbot.explore.search.trial import assessed, crash_finding, guarded, starting_samples
from pawlbot.explore.variants import Candidate

# About what a trial takes on a quiet machine, warm-ups aside.
RUNS_A_TRIAL = 5
# The share of `min-gain` that an outsider's one run must show.
PROMISING = 1 / 2


def is_short(spare_runs: int, variants: int, warmup: int) -> bool:
    return variants > 1 and spare_runs < variants * (RUNS_A_TRIAL + warmup)


def give_turns(stack: Stack, candidates: Sequence[Candidate]) -> None:
    for index, candidate in enumerate(candidates):
        if _should_screen(stack, candidate, len(candidates) - index):
            for leader in Screening(stack).rank(candidates[index:]):
                give_turn(stack, leader)
            return
        give_turn(stack, candidate)


def give_turns_if_promising(stack: Stack, outsiders: Sequence[Candidate]) -> None:
    """Run each variant once, and give a trial to those that show promise. The rest are left out of the results."""
    for candidate in Screening(stack).rank(outsiders):
        screened = stack.results.get(candidate.name)
        if screened and screened.gain and screened.gain.value < PROMISING * stack.session.min_gain:
            del stack.results[candidate.name]
        else:
            give_turn(stack, candidate)


def promote_leader(stack: Stack) -> None:
    """With nothing kept, let the confirmation's reserve judge the best variant that the budget left undecided."""
    session = stack.session
    undecided = [(r.gain.value, r.name) for r in stack.results.values() if r.cause == "budget" and r.gain]
    gain, name = max(undecided, default=(-inf, ""))
    if stack.keeps or gain <= session.min_gain:
        return
    candidate = Candidate.of(stack.results[name])
    stack.keeps.append(Keep(candidate, stack.subject_of(candidate), session.start.fingerprint, provisional=True))


def prepare_to_run(stack: Stack) -> None:
    """Warm the stack and reserve the confirmation. A budget in time can't be planned until one run is timed."""
    session, sampler = stack.session, stack.session.sampler
    if sampler.reserved:
        return
    sampler.reserved = session.confirmation_runs()
    with suppress(OutOfBudgetError):
        sampler.require(2 + session.rig.warmup, stack.top)
        if session.holdout:
            session.holdout.prepare(sampler.budget.seconds_left())
        sampler.warm(stack.top)
        if sampler.budget.seconds_left() < inf and not sampler.budget.meter.run_seconds:
            sampler.run(stack.top, sampler.new_seed())
    sampler.reserved = session.confirmation_runs() + sampler.warmups(session.start)


def give_turn(stack: Stack, candidate: Candidate) -> None:
    if stack.needs_runs(candidate):
        prepare_to_run(stack)
    stack.take_turn(candidate)


def _should_screen(stack: Stack, candidate: Candidate, remaining: int) -> bool:
    session = stack.session
    if session.journal.latest(["screen"], stack.subject_of(candidate), stack.top.fingerprint):
        return True  # an earlier command screened here, and resuming means following its order
    if not stack.needs_runs(candidate):
        return False
    prepare_to_run(stack)
    return is_short(session.sampler.spare_runs(), remaining, session.rig.warmup)


class Screening:
    """One run of each variant, beside one run of the stack with the same seed."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._session = stack.session
        self._seed = stack.session.sampler.new_seed()
        self._reference: Sample | None = None

    def rank(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The variants that are still to be judged, the most promising first."""
        findings = {candidate.name: self.screen(candidate) for candidate in candidates}
        rows = reversed(self._session.journal.own_rows())
        earlier_turns = {row.name: row.id for row in rows if row.stage == "trial" and row.outcome != "skipped"}

        def promise(candidate: Candidate) -> tuple[float, float]:
            finding = findings[candidate.name]
            return earlier_turns.get(candidate.name, inf), -finding.gain.value if finding and finding.gain else inf

        still_open = [each for each in candidates if (found := findings[each.name]) is None or found.cause == "budget"]
        return sorted(still_open, key=promise)

    def screen(self, candidate: Candidate) -> TrialOutcome | None:
        """None if the variant is skipped, already has a verdict or does not fit the budget."""
        stack, journal = self._stack, self._session.journal
        subject, over = stack.subject_of(candidate), stack.top.fingerprint
        row = journal.latest(["screen"], subject, over)
        if stack.skip(candidate, subject):
            return None
        if row and (row.cause == "budget" or journal.settled(["screen"], subject, over)):
            return stack.recall(candidate, row)
        if not stack.needs_runs(candidate):
            return None
        self._session.sampler.doing = f"screening {candidate.name}"
        try:
            finding = self._measure(subject)
        except OutOfBudgetError:
            return None
        except CrashedError as error:
            if error.subject == stack.top:
                raise
            finding = crash_finding(error)
        journal.write("screen", candidate, subject, over, finding)
        stack.note_run(candidate, subject)
        stack.report(candidate, finding)
        return finding

    def _measure(self, subject: Contender) -> TrialOutcome:
        sampler, rig = self._session.sampler, self._session.rig
        prepare_to_run(self._stack)
        if self._reference is None:
            sampler.require(2, self._stack.top, subject)
            self._reference = sampler.run(self._stack.top, self._seed)
        pairs = Pairs([self._reference], [sampler.run(subject, self._seed)])
        reason = "screened once; the trials went to the leaders"
        finding = replace(assessed(self._session, pairs, pool([])), cause="budget", reason=reason)
        return guarded(
            finding, rig, starting_samples(self._session) if self._stack.keeps else pairs.base, self._session.rule
        )
