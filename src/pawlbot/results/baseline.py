"""What a `pawl baseline` command found or did."""

from dataclasses import field
from typing import Literal

from pawlbot.results.common import Result, Skipped
from pawlbot.results.gate import Debt, GateFinding


class BaselineResult(Result):
    """In a finding, `base` is the recorded value and `head` the measured one."""

    kind: Literal["baseline"] = "baseline"
    action: Literal["check", "create", "update", "show", "resolve"]
    entries: int  # in the file, afterwards
    findings: list[GateFinding] = field(default_factory=list)
    debt: list[Debt] = field(default_factory=list)  # for `show`, the worst first
    skipped: list[Skipped] = field(default_factory=list)
