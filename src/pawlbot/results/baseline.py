"""What a `pawl baseline` command found or did."""

from dataclasses import field
from typing import Literal

from pawlbot.results.common import Data, Result, Skipped
from pawlbot.results.gate import Debt, GateFinding

NEWLY_COUNTED = "not counted when the file was written"  # a finding's remark


class FolderDebt(Data):
    path: str
    entries: dict[str, int]  # by metric, the most first


class Hotspot(Data):
    """A unit with all its debt."""

    path: str
    unit: str
    edits: int  # recent commits that edited its file
    debt: list[Debt]


class BaselineResult(Result):
    """In a finding, `base` is the recorded value and `head` the measured one."""

    kind: Literal["baseline"] = "baseline"
    action: Literal["check", "create", "update", "show", "resolve"]
    entries: int  # in the file, afterwards
    findings: list[GateFinding] = field(default_factory=list)
    debt: list[Debt] = field(default_factory=list)  # for `show`, the worst first
    folders: list[FolderDebt] = field(default_factory=list)  # for `show`
    worst: list[Hotspot] = field(default_factory=list)  # for `show`: up to twenty, by debt and recent edits
    skipped: list[Skipped] = field(default_factory=list)
