"""Asking a proposer for variants, and giving those that are allowed their turns."""

import json
from collections.abc import Callable
from math import inf

from pawlbot.config.explore import Proposer, Variant
from pawlbot.errors import PawlError
from pawlbot.explore.budget import UNLIMITED
from pawlbot.explore.ledger.journal import TrialOutcome
from pawlbot.explore.proposers.proposals import (
    SHOWN_STAGES,
    ProposerAnswer,
    Question,
    Remaining,
    ShownRow,
    evidence_in,
    outside_space,
    region_size,
)
from pawlbot.explore.search.stack import Stack
from pawlbot.explore.search.turns import RUNS_A_TRIAL, give_turns, prepare_to_run
from pawlbot.explore.variants import Candidate, claim_name, variant_edit
from pawlbot.results.common import to_json
from pawlbot.results.explore import Edit
from pawlbot.results.loading import parse

# Takes the question and the seconds allowed, and gives the answer or raises ProposerError.
Ask = Callable[[str, float], bytes]

_THE_ANSWER = Candidate("proposer", "round", Edit())
_UNACCOUNTED = TrialOutcome("skipped", "cost-unknown", "refused: the proposer's cost accounting is incomplete")


class ProposerError(PawlError):
    """The proposer hung, crashed, gave an invalid answer or didn't say what it cost."""


class Consultation:
    def __init__(self, stack: Stack, config: Proposer, ask: Ask) -> None:
        self._stack = stack
        self._session = stack.session
        self._config = config
        self._ask = ask
        self._names = {*stack.results, *stack.not_reached}
        self._proposals_left = config.proposals

    def run(self) -> str | None:
        """Ask until the proposals are used up. Names the budget that ran out first, if any. Raises ProposerError."""
        give_turns(self._stack, self._earlier_proposals())
        while self._proposals_left > 0:
            if spent := self._spent_budget():
                return spent
            answer = self._next_answer()
            give_turns(self._stack, self._accepted(answer))
            if answer.fee is None:
                self._refuse_winners()
                raise ProposerError("The proposer did not say what an answer cost, so its winners are refused.")
            if not answer.variants:
                break
        return None

    def _earlier_proposals(self) -> list[Candidate]:
        """Those that were paid for in an earlier command, since the accounting was last incomplete."""
        proposing = [row for row in self._session.journal.own_rows() if row.stage == "propose"]
        lapse = max((row.id for row in proposing if row.cause == "cost-unknown"), default=0)
        rows = [row for row in proposing if row.source == "proposer" and row.id > lapse]
        self._proposals_left -= len(rows)
        named = [(row, claim_name(row.name, self._names)) for row in rows]
        return [
            Candidate(name, "proposer", row.edit)
            for row, name in named
            if row.outcome is None and not outside_space(row.edit, self._session.config.space)
        ]

    def _refuse_winners(self) -> None:
        """Undo the proposals that were kept. They came last, so no other kept variant depends on them."""
        stack = self._stack
        stack.keeps = [keep for keep in stack.keeps if keep.candidate.source != "proposer"]
        for result in list(stack.results.values()):
            if result.source == "proposer" and result.judged.cause in ("gain", "small-gain", "budget"):
                candidate = Candidate.of(result)
                self._record(candidate, _UNACCOUNTED)
                stack.report(candidate, _UNACCOUNTED)

    def _spent_budget(self) -> str | None:
        """Names the budget with no room for another question, which is taken to cost as much as the dearest so far."""
        prepare_to_run(self._stack)
        sampler = self._session.sampler
        cost = sampler.budget.cost_left(sampler.reserved)
        if cost is not None and (
            cost <= 0 or cost < max((row.cost or 0 for row in self._session.journal.own_rows()), default=0)
        ):
            return "cost"
        return sampler.budget.tightest() if sampler.spare_runs() < RUNS_A_TRIAL + self._session.rig.warmup else None

    def _next_answer(self) -> ProposerAnswer:
        sampler = self._session.sampler
        seconds = min(self._config.timeout, sampler.spare_seconds())
        try:
            answer = parse(ProposerAnswer, self._ask(to_json(self._question()), seconds), "The proposer's answer")
        except PawlError as error:
            self._record(_THE_ANSWER, TrialOutcome("failed", "proposer", str(error)))
            raise ProposerError(str(error)) from error
        if answer.fee is None:
            self._record(_THE_ANSWER, TrialOutcome("failed", "cost-unknown", "its cost accounting is incomplete"))
        else:
            sampler.budget.meter.pay(answer.fee)
            self._record(
                _THE_ANSWER, TrialOutcome(None, "proposer", f"proposed {len(answer.variants)}", cost=answer.fee)
            )
        return answer

    def _accepted(self, answer: ProposerAnswer) -> list[Candidate]:
        accepted, most_changes = [], self._most_changes()
        for proposal in answer.variants[: self._proposals_left]:
            self._proposals_left -= 1
            try:
                variant = parse(Variant, json.dumps(proposal), "it")
            except PawlError as error:
                candidate = Candidate(claim_name("malformed", self._names), "proposer", Edit())
                refusal: TrialOutcome | None = TrialOutcome("skipped", "outside-space", f"refused: {error}")
            else:
                candidate = Candidate(claim_name(variant.name, self._names), "proposer", variant_edit(variant))
                refusal = self._refusal(candidate.edit, answer, most_changes)
            self._record(candidate, refusal or TrialOutcome(None, "proposer", "proposed"))
            if refusal:
                self._stack.report(candidate, refusal)
            else:
                accepted.append(candidate)
        return accepted

    def _refusal(self, edit: Edit, answer: ProposerAnswer, most_changes: int) -> TrialOutcome | None:
        if outside := outside_space(edit, self._session.config.space):
            return TrialOutcome("skipped", "outside-space", f"refused: {outside}")
        if answer.fee is None:
            return _UNACCOUNTED
        if (changes := self._session.launches.settings_changed(self._stack.top.launch, edit)) > most_changes:
            reason = f"refused: it changes {changes} settings, and the trust region allows {most_changes}"
            return TrialOutcome("skipped", "too-large", reason)
        return None

    def _most_changes(self) -> int:
        journal = self._session.journal
        rows = (row for row in journal.history() if row.side == journal.side)
        return region_size(self._config.trust_region, evidence_in(rows))

    def _question(self) -> Question:
        session, sampler = self._session, self._session.sampler
        seconds = sampler.spare_seconds()
        return Question(
            objective=session.rig.objective,
            better=session.rig.better,
            min_gain=session.min_gain,
            stack=self._stack.top.launch,
            kept=[keep.candidate.name for keep in self._stack.keeps],
            space=session.config.space,
            max_changes=self._most_changes(),
            budget=Remaining(
                runs=None if sampler.budget.runs_left() == UNLIMITED else sampler.spare_runs(),
                seconds=None if seconds == inf else seconds,
                cost=sampler.budget.cost_left(sampler.reserved),
                proposals=self._proposals_left,
            ),
            seed=sampler.new_seed(),
            ledger=[ShownRow.of(row) for row in session.journal.own_rows() if row.stage in SHOWN_STAGES],
        )

    def _record(self, candidate: Candidate, finding: TrialOutcome) -> None:
        stack = self._stack
        self._session.journal.write("propose", candidate, stack.subject_of(candidate), stack.top.fingerprint, finding)
