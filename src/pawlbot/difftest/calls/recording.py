"""Asking the suite's runs for their records, and re-running the tests that showed a difference."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from pawlbot.code.change import Change
from pawlbot.difftest.calls.edited_tests import EditedTests
from pawlbot.difftest.calls.records import RunRecord, Subject, read_records
from pawlbot.difftest.calls.settling import Spot
from pawlbot.difftest.calls.summary import CallSummary
from pawlbot.difftest.calls.trials import Trials
from pawlbot.difftest.calls.watching import MOST_CALLERS, WatchedFunction, watch_list
from pawlbot.difftest.side import DifftestSide
from pawlbot.difftest.suite.cases import HUNG, SuiteRun
from pawlbot.difftest.suite.running import SuiteRunner
from pawlbot.results.common import SideName, Skipped
from pawlbot.results.difftest import CallDiff, FileDiff, Tests

RECORDED_CALLS = "recorded calls"

_PLAN_VARIABLE = "PAWL_CALLS_PLAN"
_RERUN_SHARE = 0.1  # of the suite's time
_SHORTEST_RERUN_SECONDS = 0.5
_MOST_ROUNDS = 4


class Recording:
    def __init__(self, change: Change, base: SuiteRunner, head: SuiteRunner, *, with_values: bool) -> None:
        self.calls: tuple[CallDiff, ...] = ()
        self.files: tuple[FileDiff, ...] = ()
        self.skipped: list[Skipped] = []
        self._change, self._base, self._head = change, base, head
        self._with_values = with_values
        self._watched = watch_list(change)
        self._folders: dict[SideName, Path] = {}  # of each side's latest recorded run

    def environment(self, side: DifftestSide, *, is_first: bool = True) -> dict[str, str]:
        """The variables that record one run. The first records less once that gets costly. Later ones are seeded."""
        folder = self._folders[side.name] = side.session.new_folder()
        files = defaultdict(list)
        for number, function in enumerate(self._watched.functions):
            if function.is_recordable:
                located = function.base if side.name == "base" else function.head
                files[located.path].append({"id": number, "line": located.unit.line, **_reading(function, side.name)})
        plan = {
            "folder": str(folder),
            "checkout": str(side.root),
            "scratch": str(side.session.scratch),
            "files": {str(side.root / path): units for path, units in files.items()},
            "packages": [part for path in files for part in PurePosixPath(path).parent.parts],
            "classes": self._watched.renames if side.name == "base" else {},
            "is_first": is_first,
        }
        (folder / "plan").write_text(json.dumps(plan))
        return {_PLAN_VARIABLE: str(folder / "plan")}

    def compare(self) -> None:
        """After the first run of each side."""
        if not (self._base.can_select and self._head.can_select):
            self._skip("they need pytest, with Pawl's plugin" if self._watched.functions else "")
            return
        before, after = self._read("base"), self._read("head")
        edited = EditedTests(self._change, self._watched.renames)
        recorded = list(_recorded_on_both(before, after))
        trials = Trials(before, after, [test for test in recorded if not edited.includes(test, after.cases[test].path)])
        self._confirm(trials)
        summary = CallSummary(trials, self._watched.functions, with_values=self._with_values)
        self.calls, self.files = tuple(summary.calls()), tuple(summary.files())
        for reason in self._left_out(trials, len(recorded) - len(trials.by_test)):
            self._skip(reason)

    def _skip(self, reason: str) -> None:
        self.skipped += [Skipped(name=RECORDED_CALLS, reason=reason)] if reason else []

    def _read(self, side: SideName) -> RunRecord:
        return read_records(self._folders[side] / "records", self._watched.functions, side)

    def _confirm(self, trials: Trials) -> None:
        tests = _worth_rerunning(trials)
        for _ in range(_MOST_ROUNDS):
            for runner in (self._base, self._head):
                if tests := {trial.test for trial in trials.differing(tests)}:
                    runner.run(only=tests, env=self.environment(runner.side, is_first=False))
                    trials.add_run(runner.side.name, self._read(runner.side.name), tests)
            tests = {trial.test for trial in trials.differing(tests) if trials.may_be_luck(trial)}

    def _left_out(self, trials: Trials, edited: int) -> Iterator[str]:
        if edited:
            yield f"not compared in tests that the change edits ({edited:,})"
        if self._watched.omits_callers:
            yield f"only the nearest {MOST_CALLERS} callers of the changed functions were recorded"
        sides = [(trials.base.cases[test], trials.head.cases[test]) for test in trials.by_test]
        names = {name for old, new in sides for name in old.counts | new.counts if isinstance(name, str)}
        if unread := names - {trial.subject for trial in trials if not trial.is_void}:
            yield f"JSON files that were too large, too many or all noise ({len(unread):,})"

    def has_disturbed(self, tests: Tests) -> bool:
        """Whether a case that failed does so only when it is recorded, as one that compiles bytecode would."""
        on_both = [name for name in tests.failing_on_both if not tests.messages.get(name, "").startswith(HUNG)]
        if not (self._head.can_select and self._watched.functions):
            return False
        if self._breaks(self._base, [*on_both, *tests.flaky]) or self._breaks(self._head, tests.flaky):
            self._skip("they made a test fail, so the suite ran again without them")
            return True
        return False

    def _breaks(self, runner: SuiteRunner, suspects: Sequence[str]) -> bool:
        plain = runner.run(only=suspects) if suspects else SuiteRun()
        passing = [name for name in suspects if plain.status(name) != "failed"]
        runs = (runner.run(only=passing, env=self.environment(runner.side)) for _ in range(2))
        return bool(passing) and all(any(run.status(name) == "failed" for name in passing) for run in runs)


def _recorded_on_both(before: RunRecord, after: RunRecord) -> Iterator[str]:
    """The tests that pass on both sides, and have anything to compare."""
    for test, new in after.cases.items():
        old = before.cases[test]
        if old.passed and new.passed and (old.counts or new.counts):
            yield test


def _reading(function: WatchedFunction, side: SideName) -> dict[str, Any]:
    """The parameters to read, each with the name to record it under."""
    if function.base_names is None:
        return {"recorded": False, "parameters": {}}
    own = {parameter.name: parameter.name for parameter in function.head.unit.parameters}
    return {"recorded": True, "parameters": function.base_names if side == "base" else own}


def _worth_rerunning(trials: Trials) -> Collection[str]:
    """The tests that showed a difference, as far as time allows. Each function comes first, and then each field."""
    seconds = {test: case.seconds for test, case in trials.base.cases.items()}
    budget = max(_SHORTEST_RERUN_SECONDS, _RERUN_SHARE * sum(seconds.values()))
    suspects = sorted(trials.differing(trials.by_test), key=lambda it: (not it.has_one_input, seconds[it.test]))
    chosen = set({it.subject: it.test for it in reversed(suspects) if isinstance(it.subject, int)}.values())
    chosen.update([trial.test for trial in suspects if isinstance(trial.subject, str)][:1])
    by_field: dict[tuple[Subject, Spot], str] = {
        (trial.subject, spot): trial.test for trial in reversed(suspects) for spot in trial.differences
    }
    others: Sequence[str] = [*sorted(by_field.values(), key=seconds.__getitem__), *(it.test for it in suspects)]
    for test in dict.fromkeys(others):
        if test not in chosen and seconds[test] <= budget:
            chosen.add(test)
            budget -= seconds[test]
    return chosen
