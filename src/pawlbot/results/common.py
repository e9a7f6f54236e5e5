"""What every result has. Results are plain dataclasses, so writing one never imports pydantic."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar, Literal, Protocol, dataclass_transform

Verdict = Literal["pass", "fail", "waived", "error", "inconclusive"]
SideName = Literal["base", "head"]
Better = Literal["higher", "lower"]

_WORST_FIRST: tuple[Verdict, ...] = ("error", "fail", "waived", "inconclusive", "pass")


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Data:
    """Subclasses are frozen, keyword-only dataclasses that `results.loading` can validate."""

    __pydantic_config__: ClassVar[Any] = {"strict": True, "allow_inf_nan": False}

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class Commits(Data):
    base: str  # the merge base, or a later commit that the base branch has squashed
    head: str
    uncommitted: bool = False  # the head also had changes that were not committed
    staged: bool = False  # of those, only the staged ones counted
    exact: bool = False  # the base was taken as given, though the head does not descend from it
    base_tip: str | None = None  # when the base branch has moved on from the merge base
    policy: str | None = None  # the commit whose configuration applied, when that is not the base's tip


class GivenWaiver(Data):
    """A waiver label or a finding's key, with the state of the change that it was given for."""

    name: str
    commit: str | None = None  # none for the head
    base: str | None = None  # what that commit was compared with, for `baseline-raise`
    size: int | None = None  # of the change at that commit, for `size-exception`


class Terms(Data):
    """What a result of the gate or the review depends on besides its commits, so that its footer can repeat it."""

    waivers: tuple[GivenWaiver, ...] = ()
    already_merged: int = 0  # findings that do not block, because one of the commits below has the same debt
    default_tip: str | None = None
    long_lived: tuple[str, ...] = ()


class Skipped(Data):
    """Something that was not checked, and why."""

    name: str
    reason: str


class Result(Data):
    """The outcome of one command. Each subclass narrows `kind` to its row in `results.loading.RESULT_TYPES`."""

    schema: Literal[1] = 1
    kind: str
    verdict: Verdict


class ErrorResult(Result):
    """Pawl could not judge."""

    kind: Literal["error"] = "error"
    verdict: Literal["error"] = "error"
    error: str


class Waivable(Protocol):
    """A finding of the gate or of the review."""

    @property
    def blocking(self) -> bool: ...

    @property
    def waived(self) -> bool: ...


def finding_key(rule: str, identity: object) -> str:
    """What waives a finding of the gate or the review. `identity` must hold nothing that a push may shift."""
    from hashlib import blake2b

    return f"{rule}:{blake2b(ascii(identity).encode(), digest_size=4).hexdigest()}"


def rule_of(key: str) -> str:
    return key.rpartition(":")[0]


def verdict_of(findings: Iterable[Waivable]) -> Verdict:
    verdict: Verdict = "pass"
    for finding in findings:
        if finding.blocking:
            return "fail"
        if finding.waived:
            verdict = "waived"
    return verdict


def urgency(verdict: Verdict) -> int:
    """A sort key that puts first the result that a reader most needs to see."""
    return _WORST_FIRST.index(verdict)


def to_json(data: object, *, indent: int | None = None) -> str:
    """Any nest of dataclasses as JSON. NaN and infinities are refused, since JSON has neither."""
    return json.dumps(data, default=_as_object, indent=indent, allow_nan=False)


def _as_object(data: Any) -> dict[str, Any]:
    return {name: getattr(data, name) for name in _field_names(data.__class__)}


@cache
def _field_names(model: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(model))
