"""Whether a change behaves the same, and how much of the change that claim covers."""

from dataclasses import field
from typing import Literal

from pawlbot.results.common import Commits, Data, Result, Skipped
from pawlbot.results.ledger_diff import Fields, RecordDiff


class NewTests(Data):
    """How the cases that the head adds, and passes, fare on the base's code."""

    failed: tuple[str, ...] = ()  # on an assertion
    crashed: tuple[str, ...] = ()  # on another exception, or by hanging
    import_error: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    not_run: tuple[str, ...] = ()
    edited_failing: tuple[str, ...] = ()  # older cases that fail on the base's code in the head's version


class Tests(Data):
    """Cases by name. One that the head adds and fails is in both `added` and `newly_failing`."""

    base_ran: int = 0
    head_ran: int = 0
    newly_failing: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    failing_on_both: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    newly_skipped: tuple[str, ...] = ()
    messages: dict[str, str] = field(default_factory=dict)  # why a case fails at the head
    on_base: NewTests = field(default_factory=NewTests)

    @property
    def skips_too_many(self) -> bool:
        """Whether the head newly skips several cases, and over a tenth of those that ran at the base."""
        return len(self.newly_skipped) > max(1, self.base_ran / 10)


class RecordChange(RecordDiff):
    """One JSON file, a probe's output or a part of a call. `lists` counts everything; `rows` holds examples."""

    name: str


class TextChange(Data):
    """A difference outside JSON rows: in the exit status, in text, in the order of rows, or a file on one side only."""

    name: str
    summary: str
    excerpt: str = ""


class Probe(Data):
    """One scenario. `identical` is also false when it could not be compared, so ask `differs` for a difference."""

    name: str
    identical: bool
    # broken: it works at the base, and fails or hangs at the head. unstable: one head run differed and one did not.
    # noisy: nothing differs, but an output is all noise, so it was not compared.
    outcome: Literal["identical", "different", "broken", "unstable", "noisy", "error"]
    records: tuple[RecordChange, ...] = ()  # unchanged ones too
    changes: tuple[TextChange, ...] = ()
    ignored: tuple[str, ...] = ()  # what differs between runs of the base

    @property
    def differs(self) -> bool:
        return self.outcome in ("different", "broken")


class CallDiff(Data):
    """The recorded calls of one function, which changed or calls one that did."""

    path: str
    unit: str
    changed: bool = True
    recorded: bool = True  # false for one that is compiled, or has another signature: its callers stand in for it
    called: int | None = None  # at the head, if that could be counted
    compared: int = 0  # calls with the same input, in a test that is the same on both sides
    differing: int = 0  # of those, the ones in which a difference starts
    cut: int = 0  # of the compared calls, those with a value that is too large or too lazy to record whole
    observable: bool = False  # it is public, and its callers can see a difference, wherever that starts
    fields: Fields = field(default_factory=Fields)
    records: tuple[RecordChange, ...] = ()  # named `result`, `raises`, `warns`, `yields`, `self` or `argument NAME`
    first_test: str = ""
    starts_in: tuple[str, ...] = ()  # the functions whose differences it passes on
    ignored: tuple[str, ...] = ()  # some of the fields that differ between runs of one side


class FileDiff(Data):
    """A JSON file that tests leave in their temporary folders, and that differs. The counts are of tests."""

    record: RecordChange
    compared: int
    differing: int
    first_test: str
    starts_in: tuple[str, ...] = ()


class Unexecuted(Data):
    """The changed lines of one function that no test or probe executed."""

    path: str
    unit: str
    lines: tuple[int, ...] = ()  # at the head
    removed_lines: tuple[int, ...] = ()  # at the base


class Coverage(Data):
    """Counts of production Python statements that the change adds or removes, each measured on its own side."""

    changed: int
    executed: int
    executed_by_probes: int
    unexecuted: tuple[Unexecuted, ...] = ()
    unmeasured_files: tuple[str, ...] = ()  # changed production files that are not Python


class Problem(Data):
    """Something that could not be run or compared."""

    name: str
    reason: str
    excerpt: str = ""
    caused_by_change: bool = False


class DifftestResult(Result):
    kind: Literal["difftest"] = "difftest"
    commits: Commits
    names: tuple[str, ...] = ()  # as asked for; none means everything
    labels: tuple[str, ...] = ()  # the waivers that were in force
    tests: Tests = field(default_factory=Tests)
    probes: tuple[Probe, ...] = ()
    calls: tuple[CallDiff, ...] = ()
    files: tuple[FileDiff, ...] = ()
    coverage: Coverage | None = None  # None when it was not measured, and `skipped` says why
    problems: tuple[Problem, ...] = ()
    skipped: tuple[Skipped, ...] = ()
