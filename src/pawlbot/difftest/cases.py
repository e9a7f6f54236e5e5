"""The outcome of one run of a test suite, whichever tool ran it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Status = Literal["passed", "failed", "skipped"]
Cause = Literal["assertion", "import", "crash"]

HUNG = "Hung"  # how the message of a case that was timed out begins

_IMPORT = re.compile(
    r"^(\w+\.)*(ImportError|ModuleNotFoundError)\b|^AttributeError: <?module .{1,300} (has no|does not have the) attr"
    r"|^Error: Cannot find module"
)
_ASSERTION = re.compile(r"assert\b|[\w.]*(Assertion|Comparison)|Failed\b|\[XPASS|Error: expect")
_EXCEPTION = re.compile(rf"[\w.]+(:|$)|{HUNG}|Crashed|worker ")
_SEVERITY = {"skipped": 0, "passed": 1, "failed": 2}


class Case(NamedTuple):
    status: Status
    message: str = ""

    @property
    def cause(self) -> Cause:
        """Why a failed case failed, by the exception that its message names."""
        if _IMPORT.match(self.message):
            return "import"
        return "crash" if _EXCEPTION.match(self.message) and not _ASSERTION.match(self.message) else "assertion"


PASSED = Case("passed")
SKIPPED = Case("skipped")


def function_of(name: str) -> str:
    """A case's name without its parameters."""
    return name.partition("[")[0]


@dataclass
class SuiteRun:
    cases: dict[str, Case] = field(default_factory=dict)
    # Files and classes that were skipped or failed as a whole, so that their cases are unknown.
    groups: dict[str, Case] = field(default_factory=dict)
    # One name can fail several times in a run: in its subtests, or in files that use the same name.
    failures: Counter[str] = field(default_factory=Counter)
    problem: str = ""  # why the run is not whole
    excerpt: str = ""

    def record(self, name: str, case: Case) -> None:
        """A name that is reported several times has its worst outcome."""
        if case.status == "failed":
            self.failures[name] += 1
        earlier = self.cases.get(name)
        if earlier is None or _SEVERITY[case.status] > _SEVERITY[earlier.status]:
            self.cases[name] = case

    def fails_more_than(self, other: "SuiteRun", name: str) -> bool:
        return self.failures[name] > other.failures[name] > 0

    def group_of(self, name: str) -> str | None:
        """The group that holds a case which this run never saw."""
        if not self.groups:
            return None
        enclosing = (name[: separator.start()] for separator in re.finditer(r"::|[/.]|$", name))
        return next((group for group in (*enclosing, ".") if group in self.groups), None)

    def outcome(self, name: str) -> Case | None:
        if name in self.cases:
            return self.cases[name]
        group = self.group_of(name)
        return None if group is None else self.groups[group]

    def status(self, name: str) -> Status | None:
        return case.status if (case := self.outcome(name)) else None

    @property
    def uncollected(self) -> list[str]:
        return [name for name, case in self.groups.items() if case.status == "failed"]

    @property
    def ran(self) -> int:
        return sum(case.status != "skipped" for case in self.cases.values())
