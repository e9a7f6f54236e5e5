"""What `pawl gate` found."""

from dataclasses import field, replace
from typing import Literal, Self

from pawlbot.results.common import Commits, Data, Result, Skipped, Terms

Status = Literal["new", "worse", "improved", "fixed", "moved"]


class Debt(Data):
    """One measurement that is over its limit: a line of the baseline file."""

    metric: str
    path: str
    unit: str
    value: int
    line: int | None = None
    limit: int | None = None


class GateFinding(Data):
    """Something that a change did to one metric of one unit."""

    key: str  # stays the same from push to push, and holds no space
    metric: str
    path: str
    unit: str  # the qualified name, or `<module>`
    entry: str  # the unit as the baseline file spells it, which tells namesakes apart
    line: int | None
    base: int | None
    head: int | None
    limit: int | None
    status: Status
    blocking: bool  # never true once waived
    waived: bool = False
    suppressed: bool = False  # by a noqa comment that the change adds
    problem: str = ""  # one sentence, with code in backticks
    remark: str = ""  # why growth blocks or does not, as a phrase
    action: str = ""
    origin: str | None = None  # `path::unit` at the base, when the code moved

    def waive(self) -> Self:
        return replace(self, blocking=False, waived=True) if self.blocking else self


class LanguageRead(Data):
    key: str  # as in `gate.languages`
    title: str
    files: int
    listed: bool  # whether its findings can block


class GateResult(Result):
    kind: Literal["gate"] = "gate"
    commits: Commits
    findings: list[GateFinding] = field(default_factory=list)
    outside: list[Debt] = field(default_factory=list)  # in the changed files, but not this change's doing
    skipped: list[Skipped] = field(default_factory=list)
    files: int = 0  # source files measured
    languages: list[LanguageRead] = field(default_factory=list)  # of those files
    checked: list[str] = field(default_factory=list)  # the metrics that were on
    reverts: str | None = None  # the commit that this change exactly undoes
    terms: Terms = Terms()
