"""What a proposer is told, what it may answer, and which proposals are refused: those outside its trust region too."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import field
from math import floor
from typing import Annotated, Any, Literal

from annotated_types import MaxLen

from pawlbot.config.explore import MAX_VARIANTS, Range, TrustRegion
from pawlbot.config.values import is_number
from pawlbot.explore.launch import parse_flags
from pawlbot.results.common import Data
from pawlbot.results.explore import Edit, Gain, LaunchRecord, LedgerRow

# Later stages depend on the hold-out, which a proposer must never learn from.
SHOWN_STAGES = ("propose", "screen", "trial")
Evidence = Literal["kept", "too-large", "not-kept", "reversal"]


class ProposerAnswer(Data):
    variants: Annotated[list[Any], MaxLen(MAX_VARIANTS)] = field(default_factory=list)  # each is refused by itself
    cost: Any = None  # checked in `fee`, so that an answer with an invalid cost is still recorded

    @property
    def fee(self) -> float | None:
        """The cost that the proposer stated, if it is a valid one."""
        return float(self.cost) if is_number(self.cost) and 0 <= self.cost < 1e15 else None


class ShownRow(Data):
    stage: str
    name: str
    source: str
    outcome: str | None
    cause: str
    reason: str
    edit: Edit
    launch: LaunchRecord
    gain: Gain | None
    values: list[float]  # the objective, in each run of the variant
    stack_values: list[float]

    @classmethod
    def of(cls, row: LedgerRow) -> "ShownRow":
        return cls(
            stage=row.stage,
            name=row.name,
            source=row.source,
            outcome=row.outcome,
            cause=row.cause,
            reason=row.reason,
            edit=row.edit,
            launch=row.launch,
            gain=row.gain,
            values=[sample[row.objective] for sample in row.samples],
            stack_values=[sample[row.objective] for sample in row.stack_samples],
        )


class Remaining(Data):
    """What is left once the confirmation is reserved. None is no limit."""

    runs: int | None
    seconds: float | None
    cost: float | None
    proposals: int


class Question(Data):
    version: int = 1
    objective: str
    better: str
    min_gain: float
    stack: LaunchRecord
    kept: list[str]
    space: dict[str, Range]
    max_changes: int
    budget: Remaining
    seed: int
    ledger: list[ShownRow]


def outside_space(edit: Edit, space: Mapping[str, Range]) -> str | None:
    """Says what the edit does that the space doesn't allow."""
    added = [(flag.key, flag.name, flag.values) for flag in parse_flags(edit.args)]
    added += [(name, name, (value,)) for name, value in edit.env.items()]
    taken = [*(flag.name for flag in parse_flags(edit.remove)), *edit.unset]
    if undeclared := [name for name in taken if name not in space]:
        return f"`{undeclared[0]}` is not in the space"
    for key, spelling, values in added:
        allowed = space.get(spelling, space.get(key)) if key else None
        if allowed is None:
            return f"`{spelling}` is not in the space"
        if allowed.value_of(spelling, values) is None:
            return f"`{' '.join([spelling, *values])}` is outside the values that the space allows"
    return None


def region_size(config: TrustRegion, evidence: Iterable[Evidence]) -> int:
    """How many settings the next proposal may change. Each outcome counts towards one resizing at most."""
    size = config.start
    window: deque[bool] = deque(maxlen=config.window)
    for outcome in evidence:
        window.append(outcome in ("kept", "too-large"))
        if outcome == "reversal":
            size = max(min(floor(size * config.tighten + 0.5), size - 1), config.least)
            window.clear()
        elif len(window) == config.window and sum(window) / config.window >= config.keep_rate:
            size = min(max(floor(size * config.widen + 0.5), size + 1), config.most)
            window.clear()
    return size


def evidence_in(rows: Iterable[LedgerRow]) -> list[Evidence]:
    """What a round's rows say of its proposer. A proposal that was never judged says nothing."""
    evidence: list[Evidence] = []
    for row in rows:
        if row.source != "proposer" or row.cause == "budget":
            continue
        if row.stage == "undo" or row.cause == "guard":
            evidence.append("reversal")
        elif row.cause == "too-large":
            evidence.append("too-large")
        elif row.stage == "trial" and row.outcome != "skipped":
            evidence.append("kept" if row.outcome == "keep" else "not-kept")
    return evidence
