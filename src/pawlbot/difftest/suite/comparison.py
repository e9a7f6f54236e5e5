"""The suite on both sides: what changed, whether that holds on a re-run, and whether the new tests test the change."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from pawlbot.code.change import Change
from pawlbot.config.difftest import TESTS
from pawlbot.difftest.side import DifftestSide
from pawlbot.difftest.suite.cases import HUNG, Case, SuiteRun, compare_runs, function_of, new_tests_on_base
from pawlbot.difftest.suite.running import SuiteRunner
from pawlbot.difftest.suite.vanishing import Sources, missing_cases, vanished_cases
from pawlbot.difftest.tracing import Tracing
from pawlbot.git.repository import Entry
from pawlbot.results.common import Skipped
from pawlbot.results.difftest import NewTests, Problem, Tests
from pawlbot.runner.redaction import redact

# These register the markers and options that new tests may need.
_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
# These may name a case, or be large, without being its source.
_TEST_DATA = (".snap", ".ambr", ".json", ".jsonl", ".xml", ".txt", ".csv", ".md", ".png", ".bin", ".npy", ".pt", ".gz")
_TEST_FUNCTION = re.compile(r"([^:]+)::(?:test|\w+::)")  # a doctest's name has neither


class Testing:
    """Runs the suite on both sides. Its attributes hold what is known so far, should the run be cut short."""

    def __init__(self, base: SuiteRunner, head: SuiteRunner) -> None:
        self.base, self.head = base, head
        self.tests = Tests()
        self.problems: list[Problem] = []
        self.skipped: list[Skipped] = []
        self._before, self._after = SuiteRun(), SuiteRun()

    def compare(
        self, change: Change, tracing: Tracing, recording: Callable[[DifftestSide], Mapping[str, str]] = lambda _: {}
    ) -> None:
        """Only the first run of each side is traced, and has the variables that `recording` gives."""
        before, after = self._before, self._after = [
            runner.run(env={**tracing.environment(runner.side), **recording(runner.side)})
            for runner in (self.base, self.head)
        ]
        if self.base.was_killed or self.head.was_killed or before.problem or after.problem:
            tracing.problems.add("the suite, or a case in it, did not end normally")
        first = compare_runs(before, after)
        if functions := self._with_changing_ids(first):
            self.base.merged = self.head.merged = functions
            before, after = self._before, self._after = self.base.run(), self.head.run()
            first = compare_runs(before, after)
        flaky = self._flaky(first)
        vanished = self._vanished(change)
        tests = compare_runs(before, after, flaky, vanished) if flaky or vanished else first
        root = f"{self.head.side.root}/"
        self.tests = replace(tests, messages={n: redact(text).replace(root, "") for n, text in tests.messages.items()})
        self.problems += _problems(before, after)
        if before.problem and not after.problem:
            self.skipped.append(Skipped(name="tests at the base", reason=f"the suite {before.problem}"))

    def _vanished(self, change: Change) -> set[str]:
        before, after = self._before, self._after
        if after.problem or not missing_cases(before, after):
            return set()
        sources = (_sources(change, runner.side) for runner in (self.base, self.head))
        names = set(vanished_cases(before, after, *sources))
        # A name that the base does not repeat either, having a time or a random id in it, is no loss.
        return names - set(missing_cases(before, self.base.run(only=names))) if names else names

    def _with_changing_ids(self, first: Tests) -> set[str]:
        """The test functions whose cases have other names in every run, having a time or a random id in them."""
        gone = set(map(function_of, first.removed))
        suspects = [name for name in first.added if function_of(name) in gone]
        if not suspects or not self.head.can_select:
            return set()
        again = self.head.run(only=suspects)
        return set() if again.problem else {function_of(name) for name in suspects if again.status(name) is None}

    def _flaky(self, first: Tests) -> set[str]:
        before, after = self._before, self._after
        worse = {name for name in first.newly_failing if after.fails_more_than(before, name)}
        flaky = _inconstant(self.head, after, set(first.newly_failing) - worse, self.head.suite.reruns)
        # A case that passed or failed at the base by luck was not broken or fixed by the change.
        blamed = ({*first.newly_failing, *first.fixed} - flaky - worse) & before.cases.keys() & after.cases.keys()
        return flaky | _inconstant(self.base, before, blamed, 1) | self._not_always_worse(worse)

    def _not_always_worse(self, names: set[str]) -> set[str]:
        """Of the cases that failed on both sides and more often at the head, those that don't do so again."""
        if not names:
            return set()
        before, after = self.base.run(), self.head.run()
        return {name for name in names if not _is_worse(name, before, after)}

    def try_new_tests(self, change: Change) -> None:
        """Put the head's tests on the base's code. That spoils the base's checkout, so it comes last."""
        after = self._after
        files = _test_files(change, after)
        new = [name for name in self.tests.added if after.status(name) == "passed"]
        edited = self._edited(files)
        if not new and not edited:
            return
        self.tests = replace(self.tests, on_base=NewTests(not_run=tuple(new)))
        if not any(PurePosixPath(path).name not in _PYTEST_SETTINGS for path in files):
            self._explain_not_run("the change edits no file that Pawl knows as a test, so there was none to copy")
            return
        self.base.side.place(files)
        run = self.base.run(only=[*new, *edited])
        if not (run.cases or run.groups) and (error := re.search(r"^E +(\S.*)", run.excerpt, re.MULTILINE)):
            run.groups["."] = Case("failed", error[1])  # the head's conftest.py does not load there
        self.tests = replace(self.tests, on_base=new_tests_on_base(new, edited, run))
        self._explain_not_run(f"there, the suite {run.problem or 'skipped them, or did not collect them'}")

    def _explain_not_run(self, reason: str) -> None:
        if self.tests.on_base.not_run:
            self.skipped.append(Skipped(name="new tests on the base", reason=reason))

    def _edited(self, files: Collection[str]) -> list[str]:
        """The older cases, passing on both sides, that may be in the changed test files."""
        stems = {PurePosixPath(path).stem for path in files if PurePosixPath(path).name not in _PYTEST_SETTINGS}
        return [
            name
            for name, case in (self._after.cases.items() if stems else ())
            if case.status == self._before.status(name) == "passed"
            and not stems.isdisjoint(re.split("[/.]", name.partition("::")[0])[-2:])
        ]


def _is_worse(name: str, before: SuiteRun, after: SuiteRun) -> bool:
    return after.failures[name] > before.failures[name] or after.fails_more_than(before, name)


def _sources(change: Change, side: DifftestSide) -> Sources:
    edited = {path for file in change.files for path in (file.base_path, file.head_path)}
    tree = {path: entry.blob for path, entry in side.repository.tree(side.commit).items() if entry.is_file}
    tests = {path for path in tree if change.kind(path) == "test" and not path.endswith(_TEST_DATA)}
    others = (edited & tree.keys()) - tests
    blobs = side.repository.read_blobs(tree[path] for path in tests | others)
    return Sources(*({path: blobs[tree[path]].decode(errors="replace") for path in paths} for paths in (tests, others)))


def _inconstant(runner: SuiteRunner, first: SuiteRun, names: Collection[str], tries: int) -> set[str]:
    """Those of the cases that get the other outcome when the same suite runs again.

    Running them alone is quick, and settles most. But a case that fails only after some other case passes alone
    every time, so for such a one only the whole suite can tell.
    """
    hung = {name for name, case in first.cases.items() if case.message.startswith(HUNG)}
    suspects = set(names)
    flaky: set[str] = set()
    if runner.can_select and names:
        suspects = _flipped(first, runner.run(only=names), names)
        for _ in range(tries if runner.side.name == "head" else 0):
            if chosen := set(names) - flaky - hung:
                flaky |= _flipped(first, runner.run(only=chosen), chosen) ^ (suspects & chosen)
    for _ in range(1 if first.problem else tries):
        if suspects - flaky:
            flaky |= _flipped(first, runner.run(skip=hung - suspects), suspects)
    return flaky


def _flipped(first: SuiteRun, again: SuiteRun, names: Collection[str]) -> set[str]:
    return {name for name in names if {first.status(name), again.status(name)} == {"passed", "failed"}}


def _problems(before: SuiteRun, after: SuiteRun) -> Iterator[Problem]:
    base_works = bool(before.ran) and not before.problem
    if after.problem or not (after.ran or after.uncollected):
        reason = f"At the head, the suite {after.problem or 'ran no test'}."
        if not base_works:
            reason += f" At the base, it {before.problem or 'ran no test'}."
            reason += " Set `difftest.tests.command`, or with no suite `difftest.tests.enabled = false` and a probe."
        yield Problem(name=TESTS, reason=reason, excerpt=after.excerpt, caused_by_change=base_works)
    for group in after.uncollected:
        if before.status(group) == "failed":
            reason = "It cannot be collected on either side. Install what it needs, or leave it out of the command."
            yield Problem(name=group, reason=reason, excerpt=redact(after.groups[group].message))


def _test_files(change: Change, run: SuiteRun) -> dict[str, Entry | None]:
    """The head's version of each changed file that belongs to the tests."""
    holding_tests = {found[1] for found in map(_TEST_FUNCTION.match, run.cases) if found}
    files: dict[str, Entry | None] = {}
    for file in change.files:
        path = file.head_path
        if change.kind(path) == "test" or path in holding_tests or PurePosixPath(path).name in _PYTEST_SETTINGS:
            files.setdefault(file.base_path, None)
            files[path] = file.head
    return files
