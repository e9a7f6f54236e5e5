"""The cases of a suite's run, whichever tool ran it, and what happened to each between two runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pawlbot.results.difftest import NewTests, Tests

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
MOST_MESSAGES = 200
_VANISHED = "No longer runs, though its source stays. Its file may not load, or may be left out."
_MOST_MESSAGE_CHARACTERS = 300

# By status at the base and at the head. None is a case that the side lacks.
_GROUPS = {
    ("passed", "failed"): ("newly_failing",),
    ("skipped", "failed"): ("newly_failing",),
    (None, "failed"): ("newly_failing", "added"),
    ("failed", "passed"): ("fixed",),
    ("failed", "failed"): ("failing_on_both",),
    ("passed", "skipped"): ("newly_skipped",),
    ("failed", "skipped"): ("newly_skipped",),
    (None, "passed"): ("added",),
    (None, "skipped"): ("added",),
    ("passed", None): ("removed",),
    ("failed", None): ("removed",),
    ("skipped", None): ("removed",),
}
# From why a new case fails on the base to its field in `NewTests`.
_ON_BASE = {"assertion": "failed", "crash": "crashed", "import": "import_error"}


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


class CasePlace(NamedTuple):
    """Where a report has a case, which tells it from others of its name."""

    suite: str
    file: str  # if the report says, or else if the case's failure does
    position: int  # among its namesakes, from 1
    failed: bool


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
    places: dict[str, list[CasePlace]] = field(default_factory=dict)  # known only from JUnit XML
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
        """Whether a name that fails in both runs has a failure here that it lacks there."""
        return self.failures[name] > other.failures[name] > 0 or bool(self.fails_elsewhere(other, name))

    def fails_elsewhere(self, other: "SuiteRun", name: str) -> list[CasePlace]:
        """The cases of a shared name that fail here, while in `other` only their namesakes do."""
        ours, theirs = self.places.get(name, []), other.places.get(name, [])
        if min(len(ours), len(theirs)) < 2 or not other.failures[name]:
            return []
        # A position says nothing once a namesake has been added or removed.
        width = 3 if len(ours) == len(theirs) else 2
        known = {place[:width] for place in theirs if place.failed}
        return [place for place in ours if place.failed and place[:width] not in known]

    def namesakes(self, name: str) -> int:
        """How many cases have this name."""
        return len(self.places.get(name, ())) or 1

    def suite_of(self, name: str) -> str:
        owner, _, title = name.partition("::")
        owner = "" if owner == title else owner  # Jest gives each case a class of its own
        return f"{self.places[name][0].suite}::{owner}" if name in self.places else owner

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


def compare_runs(base: SuiteRun, head: SuiteRun, flaky: Collection[str] = (), vanished: Collection[str] = ()) -> Tests:
    groups = defaultdict(list)
    for name in _names(base, head):
        for group in ("newly_failing",) if name in vanished else _groups_of(name, base, head):
            groups["flaky" if name in flaky and group != "added" else group].append(name)
    explained = (groups["newly_failing"] + groups["failing_on_both"])[:MOST_MESSAGES]
    return Tests(
        base_ran=base.ran,
        head_ran=head.ran,
        newly_failing=tuple(groups["newly_failing"]),
        fixed=tuple(groups["fixed"]),
        failing_on_both=tuple(groups["failing_on_both"]),
        flaky=tuple(groups["flaky"]),
        added=tuple(groups["added"]),
        removed=tuple(groups["removed"]),
        newly_skipped=tuple(groups["newly_skipped"]),
        messages={name: _VANISHED if name in vanished else _why(name, base, head) for name in explained},
    )


def _groups_of(name: str, base: SuiteRun, head: SuiteRun) -> tuple[str, ...]:
    before, after = base.status(name), head.status(name)
    # A case that the head never got to, or that the base never did, was neither removed nor added.
    if (after is None and head.problem) or (before is None and base.problem and after != "failed"):
        return ()
    if before == after == "failed" and head.fails_more_than(base, name):
        return ("newly_failing", "fixed") if base.fails_elsewhere(head, name) else ("newly_failing",)
    return _GROUPS.get((before, after), ())


def _names(base: SuiteRun, head: SuiteRun) -> Iterable[str]:
    """Every case, and each file that the head cannot collect and whose cases the base does not know either."""
    known = {head.group_of(name) for name in base.cases} if head.groups else set()
    return sorted({*head.cases, *base.cases, *(group for group in head.uncollected if group not in known)})


def _why(name: str, base: SuiteRun, head: SuiteRun) -> str:
    message = case.message if (case := head.outcome(name)) else ""
    if places := head.fails_elsewhere(base, name):
        where = places[0].file or places[0].suite or f"number {places[0].position}"
        message = f"Another of the {head.namesakes(name)} cases of this name fails: {where}. {message}"
    elif head.fails_more_than(base, name):
        message = f"{head.failures[name]} failures, from {base.failures[name]} at the base. The first: {message}"
    return message.partition("\n")[0][:_MOST_MESSAGE_CHARACTERS].encode(errors="backslashreplace").decode()


def new_tests_on_base(new: Iterable[str], edited: Iterable[str], run: SuiteRun) -> NewTests:
    """What `run`, of the head's tests on the base's code, says of cases that pass at the head."""
    groups = defaultdict(list)
    for name in new:
        case = run.outcome(name)
        if case is None or case.status == "skipped":
            groups["not_run"].append(name)
        else:
            groups["passed" if case.status == "passed" else _ON_BASE[case.cause]].append(name)
    groups["edited_failing"] = [name for name in edited if name in run.cases and run.status(name) == "failed"]
    return NewTests(**{group: tuple(names) for group, names in groups.items()})
