"""What `pawl review` found."""

from typing import Literal

from pawlbot.results.common import Commits, Data, Result, Skipped, Terms

# What to call a thing that is added to the interface or removed from it, by the `kind` of its change.
INTERFACE_NOUNS = {"signature": "public function", "flag": "flag", "variable": "environment variable"}
FoundIn = Literal["head", "base", "base_tip", "merge"]


class ReviewFinding(Data):
    """Something a reviewer should know. In the three texts, `backticks` mark code."""

    key: str  # the rule and a digest of the subject, so it outlives line shifts and pushes
    rule: str
    subject: str  # a few words: the name, file or figure at fault
    path: str | None = None  # none when the place is the description, or the change as a whole
    line: int | None = None  # in `path`, or else in the description
    found_in: FoundIn = "head"  # the version of the file that `line` counts in
    blocking: bool
    waived: bool = False  # a label or a maintainer dismissed it, so it does not block
    problem: str
    impact: str
    action: str


class Lines(Data):
    added: int = 0
    removed: int = 0
    files: int = 0


class UnitMeasures(Data):
    path: str
    name: str
    line: int
    length: int
    complexity: int | None = None


class UnitChange(Data):
    """A function, method or class. A side that lacks it is none."""

    status: Literal["added", "removed", "changed", "renamed", "moved"]
    base: UnitMeasures | None = None
    head: UnitMeasures | None = None
    identical: bool = False  # renamed or moved, and otherwise the same


class InterfaceChange(Data):
    """Something that callers or operators can see. A side that lacks it is none."""

    kind: Literal["signature", "default", "flag", "variable"]
    name: str
    path: str
    line: int
    base: str | None = None
    head: str | None = None


class Summary(Data):
    """What the change does."""

    does: tuple[str, ...] = ()  # in up to five sentences, where `backticks` mark code
    production: Lines = Lines()
    tests: Lines = Lines()
    docs: Lines = Lines()
    other: Lines = Lines()  # generated, excluded, lock and data files
    moved_lines: int = 0  # production lines, added and removed, that only moved
    size: int = 0  # production lines to review: what `size` judges and `size-exception` is given for
    reverts: str | None = None  # the commit that the change exactly undoes
    units: tuple[UnitChange, ...] = ()
    interface: tuple[InterfaceChange, ...] = ()


class Remembered(Data):
    key: str
    subject: str


class ReviewVisit(Data):
    """One review, in brief."""

    base: str
    head: str
    description: str  # a digest
    fingerprint: str  # a digest of the change itself, which merging the base or rebasing leaves as it is
    findings: tuple[Remembered, ...] = ()
    complete: bool = True  # false when there were more findings than are remembered


class Memory(Data):
    """What one review hands to the next. With two visits, repeating a review repeats its report."""

    schema: Literal[1] = 1
    latest: ReviewVisit
    earlier: ReviewVisit | None = None


class ReviewProgress(Data):
    """The findings, against those of the last review of another commit or description."""

    since: str  # that review's head
    same_change: bool  # a push brought a new head or base, and the change itself is identical
    fixed: tuple[Remembered, ...] = ()
    holding: tuple[str, ...] = ()  # keys
    new: tuple[str, ...] = ()


class ReviewResult(Result):
    kind: Literal["review"] = "review"
    commits: Commits
    base_tip: str | None = None  # what the trial merge was with, when the base has moved on
    findings: tuple[ReviewFinding, ...] = ()
    summary: Summary = Summary()
    checked: tuple[str, ...] = ()  # rules
    skipped: tuple[Skipped, ...] = ()
    progress: ReviewProgress | None = None
    memory: Memory | None = None
    terms: Terms = Terms()
