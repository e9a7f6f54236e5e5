"""The growing stack, and each variant's turn against it."""

from dataclasses import replace
from typing import NamedTuple

from pawlbot.explore.ledger.journal import VERDICT_STAGES, TrialOutcome
from pawlbot.explore.sampling import Contender
from pawlbot.explore.search.session import RoundSession
from pawlbot.explore.search.trial import run_trial
from pawlbot.explore.variants import Candidate, unmet_need
from pawlbot.results.explore import LedgerRow, VariantResult


class Keep(NamedTuple):
    candidate: Candidate
    subject: Contender
    over: str  # the fingerprint of the stack that it was kept over
    provisional: bool = False  # it led the screening but had no trial, so the confirmation decides it
    meets_limits: bool = False  # it was kept for that, not for a gain


class Turn(NamedTuple):
    candidate: Candidate
    subject: Contender
    over: str  # the stack's fingerprint at the time


class Stack:
    def __init__(self, session: RoundSession) -> None:
        self.session = session
        self.keeps: list[Keep] = []
        self.results: dict[str, VariantResult] = {}
        self.not_reached: list[str] = []
        self.turns: dict[str, Turn] = {}  # by fingerprint, each launch that was measured or that the ledger answered
        self._ran: dict[str, str] = {}  # fingerprint to name, for launches that were really run in this round

    @property
    def top(self) -> Contender:
        return self.keeps[-1].subject if self.keeps else self.session.start

    @property
    def measured_any(self) -> bool:
        return bool(self._ran)

    def subject_of(self, candidate: Candidate) -> Contender:
        return self.session.subject(self.session.launches.apply(self.top.launch, candidate.edit))

    def has_crashed(self, candidate: Candidate) -> bool:
        return candidate.name in self.results and self.results[candidate.name].cause == "crash"

    def needs_runs(self, candidate: Candidate) -> bool:
        subject = self.subject_of(candidate)
        return not self.skip(candidate, subject) and not self._settled(subject)

    def take_turn(self, candidate: Candidate) -> None:
        """Skip the variant, answer it from the ledger or measure it, and move the stack if it is a keep."""
        subject, stack = self.subject_of(candidate), self.top
        if finding := self.skip(candidate, subject):
            self.session.journal.write("trial", candidate, subject, stack.fingerprint, finding)
            self.report(candidate, finding)
        elif row := self._settled(subject):
            finding = self.recall(candidate, row)
        else:
            finding = run_trial(self.session, "trial", candidate, stack, subject)
            if finding.pairs or finding.cause != "budget":
                self.note_run(candidate, subject)
                self.report(candidate, finding)
            elif candidate.name not in self.results:
                self.not_reached.append(candidate.name)
        if finding.outcome == "keep":
            self.keeps.append(Keep(candidate, subject, stack.fingerprint))

    def skip(self, candidate: Candidate, subject: Contender) -> TrialOutcome | None:
        if subject.fingerprint == self.top.fingerprint:
            return TrialOutcome("skipped", "restates", "restates the stack")
        if (twin := self._ran.get(subject.fingerprint, f"`{candidate.name}`")) != f"`{candidate.name}`":
            return TrialOutcome("skipped", "twin", f"the same launch was already run in this round, as {twin}")
        if unmet := unmet_need(self.session.config.levers, self.session.launches, subject.launch):
            return TrialOutcome("skipped", "unmet-need", unmet)
        return None

    def note_run(self, candidate: Candidate, subject: Contender) -> None:
        self._note_turn(candidate)
        self._ran.setdefault(subject.fingerprint, f"`{candidate.name}`")
        self._ran.setdefault(self.top.fingerprint, "an earlier stack")

    def report(self, candidate: Candidate, finding: TrialOutcome) -> None:
        self.results[candidate.name] = VariantResult(
            name=candidate.name,
            outcome=finding.outcome or "inconclusive",
            reason=finding.reason,
            cause=finding.cause,
            source=candidate.source,
            edit=candidate.edit,
            gain=finding.gain,
            failure=finding.failure,
        )

    def recall(self, candidate: Candidate, row: LedgerRow) -> TrialOutcome:
        """Report a verdict that the ledger already holds."""
        finding = TrialOutcome.of(row)
        self._note_turn(candidate)
        self.report(candidate, finding)
        if row.outcome in ("keep", "revert"):
            self.results[candidate.name] = replace(
                self.results[candidate.name],
                outcome="skipped",
                cause="ledger",
                reason=f"the ledger holds a {row.outcome} for this launch and stack: {row.reason}",
                remembered=(row.outcome, row.cause),
            )
        return finding

    def _note_turn(self, candidate: Candidate) -> None:
        subject = self.subject_of(candidate)
        self.turns.setdefault(subject.fingerprint, Turn(candidate, subject, self.top.fingerprint))

    def _settled(self, subject: Contender) -> LedgerRow | None:
        return self.session.journal.settled(VERDICT_STAGES, subject, self.top.fingerprint)
