"""Running the test suite on one side."""

import json
import os
import re
import shlex
import sys
import time
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from pawlbot.config.difftest import Suite
from pawlbot.difftest.side import DifftestSide, files_matching
from pawlbot.difftest.suite.cases import HUNG, Case, SuiteRun, function_of
from pawlbot.difftest.suite.journal import PytestJournal, read_journal
from pawlbot.difftest.suite.junit import read_junit
from pawlbot.errors import PawlError
from pawlbot.results.durations import rough_duration
from pawlbot.runner.process import Finished

MOST_RESTARTS = 20

_HAS_PYTEST = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"
_SECONDS_TO_FIND_PYTEST = 120


class SuiteRunner:
    def __init__(self, side: DifftestSide, suite: Suite) -> None:
        self.side = side
        self.suite = suite
        # Whether pytest answered through Pawl's plugin, which can run chosen cases. Known after the first run.
        self.can_select = False
        self.merged: Collection[str] = ()  # test functions whose parameters' ids are left out of their cases' names
        self.was_killed = False  # a case hung or crashed, and the lines that it ran went with it

    def run(
        self, *, only: Collection[str] | None = None, skip: Collection[str] = (), env: Mapping[str, str] | None = None
    ) -> SuiteRun:
        """One run. When a case hangs or kills pytest, it is recorded as failed and the rest still run."""
        whole, done = SuiteRun(), set(skip)
        deadline = time.monotonic() + self.suite.timeout
        for _ in range(MOST_RESTARTS + 1):
            folder = self.side.session.new_folder()
            finished = self._start(folder, only, done, deadline - time.monotonic(), env or {})
            if (journal := read_journal(folder / "journal")) is None:
                return self._from_junit(folder, finished)
            self.can_select = True
            culprits = self._blame(journal, folder, finished)
            whole.cases |= journal.run.cases
            whole.groups |= journal.run.groups
            whole.failures |= journal.run.failures
            if not culprits or finished.timed_out:
                whole.problem, whole.excerpt = self._journal_problem(journal, folder, finished), finished.excerpt
                return whole
            self.was_killed = True
            done |= {*culprits, *journal.safe}
        whole.problem = f"was given up after {MOST_RESTARTS} cases hung or crashed"
        return whole

    @cached_property
    def _command(self) -> str:
        return self.suite.command or self._find_pytest()

    def _find_pytest(self) -> str:
        """The project's own environment first, and the one that Pawl runs in last."""
        work_tree = self.side.repository.work_tree
        in_checkout, in_work_tree = (
            [folder / ".venv", folder / "venv"] if folder else [] for folder in (self.side.root, work_tree)
        )
        environments = filter(None, [*in_checkout, os.environ.get("VIRTUAL_ENV"), *in_work_tree])
        pythons = [*(f"{folder}/bin/python" for folder in environments), "python", "python3"]
        tries = [
            (f"{shlex.quote(python)} -c {shlex.quote(_HAS_PYTEST)}", [python, "-m", "pytest"]) for python in pythons
        ]
        tries.append(("pytest --version", ["pytest"]))
        script = "".join(f"{test} >/dev/null 2>&1 && exit {10 + n}; " for n, (test, _) in enumerate(tries))
        finished = self.side.run(script, "looking for pytest", _SECONDS_TO_FIND_PYTEST, {})
        finished.log.unlink(missing_ok=True)
        found = dict(enumerate((words for _, words in tries), start=10)).get(finished.status or 0)
        return shlex.join(found or [sys.executable, "-m", "pytest"])

    def _start(
        self, folder: Path, only: Collection[str] | None, skip: set[str], seconds: float, env: Mapping[str, str]
    ) -> Finished:
        for report in self._reports():
            report.unlink()
        env = {**env, "PAWL_OUT": str(folder / "junit.xml")}
        if not self.suite.reports and ("pytest" in self._command or "PAWL_OUT" not in self._command):
            plan = {
                "checkout": str(self.side.root),
                "journal": str(folder / "journal"),
                "stacks": str(folder / "stacks"),
                "timeout": self.suite.case_timeout,
                "only": None if only is None else list(only),
                "skip": list(skip),
                "merged": list(self.merged),
            }
            (folder / "plan").write_text(json.dumps(plan))
            plugins = filter(None, [self.side.checkout.env.get("PYTEST_PLUGINS"), "pawl_pytest"])
            env |= {"PAWL_PYTEST_PLAN": str(folder / "plan"), "PYTEST_PLUGINS": ",".join(plugins)}
        else:
            # In case it is pytest after all: one file that does not import would keep every case from running.
            env["PYTEST_ADDOPTS"] = (
                f"{self.side.checkout.env.get('PYTEST_ADDOPTS', '')} --continue-on-collection-errors"
            )
        return self.side.run(self._command, "tests", seconds, env)

    def _blame(self, journal: PytestJournal, folder: Path, finished: Finished) -> list[str]:
        """Record as failed whatever was running when pytest died, and name it."""
        stacks = (folder / "stacks").read_text(errors="replace")
        journal.run.cases |= dict.fromkeys(_hung_in_workers(journal.run, stacks), self._hung(""))
        if finished.timed_out or (journal.ended and not journal.running):
            return []
        case = self._hung(stacks) if stacks else Case("failed", f"Crashed or stopped pytest, which {_ending(finished)}")
        if journal.collecting:
            journal.run.groups[journal.collecting] = case
            return [journal.collecting]
        for name in journal.running:
            journal.run.record(name, case)
        return list(journal.running)

    def _hung(self, stack: str) -> Case:
        found = re.search(rf'File "{re.escape(str(self.side.root))}/(.+)", (line \d+)', stack)
        place = f", at {found[1]} {found[2]}" if found else ""
        return Case("failed", f"{HUNG} for {rough_duration(self.suite.case_timeout)}{place}")

    def _journal_problem(self, journal: PytestJournal, folder: Path, finished: Finished) -> str:
        if finished.timed_out:
            during = f" in `{min(journal.running)}`" if journal.running else ""
            return f"timed out after {rough_duration(self.suite.timeout)}{during}"
        if not journal.ended or journal.expected > 0:
            return "stopped before the end of its cases"
        hung_at_exit = (folder / "stacks").stat().st_size > 0
        return "" if finished.ok or hung_at_exit else f"{_ending(finished)} after its last case"

    def _reports(self) -> list[Path]:
        return list(dict.fromkeys(p for pattern in self.suite.reports for p in files_matching(self.side.root, pattern)))

    def _from_junit(self, folder: Path, finished: Finished) -> SuiteRun:
        run = SuiteRun(excerpt=finished.excerpt)
        reports = self._reports() or files_matching(folder, "junit.xml")
        try:
            for report in reports:
                read_junit(report, run, str(self.side.root))
        except PawlError as error:
            run.problem = f"wrote a report that cannot be read ({error})"
        if finished.timed_out:
            run.problem = f"timed out after {rough_duration(self.suite.timeout)}"
        elif not reports:
            run.problem = f"{_ending(finished)} and {self._no_report(finished)}"
        run.problem = run.problem or _report_problem(run, finished)
        return run

    def _no_report(self, finished: Finished) -> str:
        if self.suite.reports:
            return f"wrote no `{self.suite.reports[0]}`"
        if "No module named pytest" in finished.excerpt:
            return "found no pytest: activate the project's environment, or set `difftest.setup`"
        if self.suite.command:
            return "wrote no JUnit XML to `$PAWL_OUT` (`difftest.tests.reports` names any other place)"
        return "collected nothing"


def _hung_in_workers(run: SuiteRun, stacks: str) -> list[str]:
    """The cases that timed out in a pytest-xdist worker, which xdist reports as crashes."""
    crashed = [name for name, case in run.cases.items() if case.message.startswith("worker ")]
    return [name for name in crashed if f" in {function_of(name).rpartition(':')[2]}\n" in stacks]


def _report_problem(run: SuiteRun, finished: Finished) -> str:
    if run.uncollected:
        return "" if run.cases else "could not be collected"
    explained = finished.ok or any(case.status == "failed" for case in run.cases.values())
    return "" if explained else f"{_ending(finished)}, though its report has no failure"


def _ending(finished: Finished) -> str:
    status = finished.status or 0
    return f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
