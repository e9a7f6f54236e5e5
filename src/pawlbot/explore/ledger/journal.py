"""One round's view of the ledger: writing rows with their provenance, and finding work that is already done."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import NamedTuple

from pawlbot.explore.ledger.file import Ledger
from pawlbot.explore.sampling import Contender, Pairs
from pawlbot.explore.variants import Candidate
from pawlbot.results.common import SideName
from pawlbot.results.explore import Cause, Edit, Gain, LedgerRow, Outcome, Provenance, Stage
from pawlbot.results.failure import Failure

THE_ROUND = Candidate("round", "round", Edit())
VERDICT_STAGES: tuple[Stage, ...] = ("screen", "trial", "undo")
# These rows depend on the hold-out, so they are void under another one.
_HOLDOUT_STAGES = ("holdout", "undo")


@dataclass(frozen=True)
class TrialOutcome:
    """What came of measuring, or of not measuring, one launch."""

    outcome: Outcome | None
    cause: Cause
    reason: str
    gain: Gain | None = None
    pairs: Pairs = field(default_factory=Pairs)
    failure: Failure | None = None
    cost: float | None = None

    @classmethod
    def of(cls, row: LedgerRow) -> "TrialOutcome":
        pairs = Pairs(list(row.stack_samples), list(row.samples))
        return cls(row.outcome, row.cause, row.reason, row.gain, pairs, row.failure, row.cost)


class Step(NamedTuple):
    """One launch measured against another, as the ledger files it."""

    stage: Stage
    candidate: Candidate
    subject: Contender
    against: str  # the other launch's fingerprint

    @property
    def key(self) -> tuple[Stage, str, str]:
        return self.stage, self.subject.fingerprint, self.against


class Journal:
    def __init__(self, ledger: Ledger, name: str, side: SideName, provenance: Provenance) -> None:
        self._ledger = ledger
        self._name = name
        self.side = side
        self.provenance = provenance
        # The rows that hold for this code, device, benchmark and threshold, except those of single pairs.
        self.rows: list[LedgerRow] = []
        self._by_launch: dict[tuple[str, str], list[LedgerRow]] = defaultdict(list)
        self._unjudged: dict[tuple[Stage, str, str], list[LedgerRow]] = defaultdict(list)
        for row in ledger.rows:
            holdout = row.provenance.holdout if row.stage in _HOLDOUT_STAGES else provenance.holdout
            if replace(row.provenance, commit=provenance.commit, pawl=provenance.pawl, holdout=holdout) == provenance:
                self._index(row)
        self._last_end = max((row.id for row in self.own_rows() if row.stage == "end"), default=0)

    def own_rows(self) -> list[LedgerRow]:
        return [row for row in self.rows if (row.round, row.side) == (self._name, self.side)]

    def history(self) -> list[LedgerRow]:
        """This round's rows at every commit."""
        return [row for row in self._ledger.rows if row.round == self._name and row.cause != "pair"]

    def latest(self, stages: Sequence[Stage], subject: Contender, stack: str) -> LedgerRow | None:
        rows = self._by_launch.get((subject.fingerprint, stack), [])
        return next((row for row in reversed(rows) if row.stage in stages and row.outcome != "skipped"), None)

    def settled(self, stages: Sequence[Stage], subject: Contender, stack: str) -> LedgerRow | None:
        """The row that already answers this step. A failed or undecided one counts only until its round is finished."""
        row = self.latest(stages, subject, stack)
        if row is None or row.cause == "budget":
            return None
        return row if row.outcome in ("keep", "revert") or row.id > self._last_end else None

    def saved_pairs(self, step: Step) -> Pairs:
        """The pairs of a step that a budget, a signal or a kill left without a verdict."""
        rows = self._unjudged[step.key]
        base = [sample for row in rows for sample in row.stack_samples]
        return Pairs(base, [sample for row in rows for sample in row.samples])

    def save_pairs(self, step: Step, pairs: Pairs) -> None:
        """Write those that are not saved yet, a row each."""
        for index in range(len(self._unjudged[step.key]), len(pairs)):
            pair = Pairs([pairs.base[index]], [pairs.head[index]])
            self.write(*step, TrialOutcome(None, "pair", f"pair {index + 1} left it open", pairs=pair))

    def write(self, stage: Stage, candidate: Candidate, subject: Contender, stack: str, finding: TrialOutcome) -> None:
        earlier = self._by_launch.get((subject.fingerprint, stack), [])
        if finding.outcome == "skipped" and stage == "trial" and any(row.name == candidate.name for row in earlier):
            return  # it would say nothing new
        row = LedgerRow(
            id=self._ledger.rows[-1].id + 1 if self._ledger.rows else 1,
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            round=self._name,
            side=self.side,
            stage=stage,
            name=candidate.name,
            source=candidate.source,
            outcome=finding.outcome,
            cause=finding.cause,
            reason=finding.reason,
            edit=candidate.edit,
            launch=subject.launch,
            fingerprint=subject.fingerprint,
            stack=stack,
            objective=subject.rig.objective,
            better=subject.rig.better,
            gain=finding.gain,
            samples=tuple(finding.pairs.head),
            stack_samples=tuple(finding.pairs.base),
            failure=finding.failure,
            cost=finding.cost,
            provenance=self.provenance,
        )
        self._ledger.append(row)
        self._index(row)

    def finish(self, winner: Contender, start: str) -> None:
        """Mark the round as finished, so that the next one measures its failed and undecided variants again."""
        rows = self.own_rows()
        if rows and rows[-1].stage != "end":
            self.write("end", THE_ROUND, winner, start, TrialOutcome(None, "finished", "the round is finished"))

    def _index(self, row: LedgerRow) -> None:
        key = row.stage, row.fingerprint, row.stack
        if row.cause == "pair":
            self._unjudged[key].append(row)
            return
        if row.cause != "budget" and row.outcome != "skipped":
            self._unjudged.pop(key, None)
        self.rows.append(row)
        self._by_launch[row.fingerprint, row.stack].append(row)
