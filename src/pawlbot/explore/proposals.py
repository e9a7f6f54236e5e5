"""What a proposer is told, what it may answer, and which of its proposals are refused."""

from collections.abc import Mapping
from dataclasses import field
from typing import Annotated, Any

from annotated_types import MaxLen

from pawlbot.config.explore import MAX_VARIANTS, Range
from pawlbot.config.values import is_number
from pawlbot.explore.launch import parse_flags
from pawlbot.results.common import Data
from pawlbot.results.explore import Edit, Gain, LaunchRecord, LedgerRow

# Later stages depend on the hold-out, which a proposer must never learn from.
SHOWN_STAGES = ("propose", "screen", "trial")


class ProposerAnswer(Data):
    variants: Annotated[list[Any], MaxLen(MAX_VARIANTS)] = field(default_factory=list)  # each is refused by itself
    cost: Any = None  # checked apart, since a wrong cost is recorded rather than rubbish

    @property
    def fee(self) -> float | None:
        """The cost, if it is one."""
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
