"""Sorting the cases of two runs by what happened to them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from pawlbot.difftest.cases import SuiteRun
from pawlbot.results.difftest import NewTests, Tests

MOST_MESSAGES = 200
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


def compare_runs(base: SuiteRun, head: SuiteRun, flaky: Collection[str] = ()) -> Tests:
    groups = defaultdict(list)
    for name in _names(base, head):
        for group in _groups_of(name, base, head):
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
        messages={name: _why(name, base, head) for name in explained},
    )


def _groups_of(name: str, base: SuiteRun, head: SuiteRun) -> tuple[str, ...]:
    before, after = base.status(name), head.status(name)
    # A case that the head never got to, or that the base never did, was neither removed nor added.
    if (after is None and head.problem) or (before is None and base.problem and after != "failed"):
        return ()
    if before == after == "failed" and head.fails_more_than(base, name):
        return ("newly_failing",)
    return _GROUPS.get((before, after), ())


def _names(base: SuiteRun, head: SuiteRun) -> Iterable[str]:
    """Every case, and each file that the head cannot collect and whose cases the base does not know either."""
    known = {head.group_of(name) for name in base.cases} if head.groups else set()
    return sorted({*head.cases, *base.cases, *(group for group in head.uncollected if group not in known)})


def _why(name: str, base: SuiteRun, head: SuiteRun) -> str:
    message = case.message if (case := head.outcome(name)) else ""
    if head.fails_more_than(base, name):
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
