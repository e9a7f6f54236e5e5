"""A pytest plugin that writes a journal as it goes, so that a case which hangs or kills the process is known by name.

It also narrows a run to the cases in Pawl's plan, whatever the command line is.

PYTEST_DONT_REWRITE: it has no assertion, and rewriting it would slow every start.
"""

from __future__ import annotations

import faulthandler
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

PLAN_VARIABLE = "PAWL_PYTEST_PLAN"

_SECONDS_BETWEEN_SAVES = 1
_SECONDS_TO_EXIT = 20
_APPENDING = os.O_WRONLY | os.O_APPEND | os.O_CREAT

# Held here, because tests replace such things.
_write, _encode, _clock = os.write, json.dumps, time.monotonic


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Iterator[None]:
    # pytest-cov would displace Pawl's tracer, and fail a partial run for its low coverage.
    options = early_config.known_args_namespace
    if hasattr(options, "no_cov") and PLAN_VARIABLE in os.environ:
        options.no_cov = True
        options.cov_source = []
        args.insert(0, "--no-cov")
    yield


def pytest_configure(config: Any) -> None:
    if PLAN_VARIABLE in os.environ:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        plan = json.loads(Path(os.environ[PLAN_VARIABLE]).read_bytes())
        config.pluginmanager.register(journal := _Journal(plan, config))
        if "pawl_calls" in sys.modules:
            sys.modules["pawl_calls"].attach(config, journal.name_of)


class _Journal:
    def __init__(self, plan: dict[str, Any], config: Any) -> None:
        self.checkout = plan["checkout"]
        # A configuration file above the checkout becomes pytest's root, and then every id starts with this.
        root = getattr(config, "rootpath", None) or config.rootdir  # the latter before pytest 6.1
        self.way_down = os.path.relpath(self.checkout, root) + "/"
        self.timeout = plan["timeout"]
        self.only = None if plan["only"] is None else set(plan["only"])
        self.skip = set(plan["skip"])
        self.merged = set(plan["merged"])
        self.files = {name.partition("::")[0] for name in plan["only"] or ()}
        self.names_cases = any("::" in str(argument) for argument in config.args)
        self.is_worker = hasattr(config, "workerinput")  # pytest-xdist repeats its reports in the main process
        self.journal = os.open(plan["journal"], _APPENDING)
        self.stacks = os.open(plan["stacks"], _APPENDING)
        self.saved_at = _clock()

    def name_of(self, node: Any) -> str:
        name = str(getattr(node, "nodeid", node)).replace(self.checkout, "<checkout>")
        if f"{name}/".startswith(self.way_down):
            name = name[len(self.way_down) :]
        function = name.partition("[")[0]
        return f"{function}[…]" if function in self.merged else name

    def _note(self, event: str, name: str = "", message: str = "") -> None:
        if not self.is_worker:
            _write(self.journal, f"{_encode([event, name, message[:2000]])}\n".encode())

    def _watch(self, seconds: float) -> None:
        # This timer needs no interpreter lock, so it also ends a hang in native code.
        faulthandler.dump_traceback_later(seconds, exit=True, file=self.stacks)

    def _save_coverage(self) -> None:
        if "pawl_coverage" in sys.modules:
            sys.modules["pawl_coverage"].save()
        self.saved_at = _clock()
        self._note("saved")

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        if not isinstance(collector, pytest.File) or isinstance(collector, pytest.Package):
            return None
        name = self.name_of(collector)
        if "::" in name:  # pytest-describe makes a module of each block in a file
            return None
        if name in self.skip or (self.files and name not in self.files and not self.names_cases):
            from _pytest.reports import CollectReport

            return CollectReport(collector.nodeid, "passed", None, [])
        self._note("collecting", name)
        self._watch(self.timeout)
        return None

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._note("uncollected", self.name_of(report) or ".", _message(report))
        elif report.skipped:
            self._note("skipped-file", self.name_of(report))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
        yield
        faulthandler.cancel_dump_traceback_later()
        items[:] = [item for item in items if self._is_wanted(self.name_of(item))]
        self._note("collected", message=str(len(items)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._note("collected", message=str(len(ids)))

    def pytest_deselected(self, items: list[Any]) -> None:
        # Under pytest-xdist only the workers hear of these.
        for name in filter(self._is_wanted, map(self.name_of, items)):
            _write(self.journal, f"{_encode(['skipped', name, ''])}\n".encode())

    def _is_wanted(self, name: str) -> bool:
        return name not in self.skip and (self.only is None or name in self.only)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if _clock() - self.saved_at > _SECONDS_BETWEEN_SAVES:
            self._save_coverage()
        self._note("started", self.name_of(nodeid))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        # A pytest that a test starts is no part of this suite.
        if os.environ.pop(PLAN_VARIABLE, None):
            others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name != __name__]
            os.environ.update({"PYTEST_PLUGINS": ",".join(others)} if others else {})
        self._watch(self.timeout)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self) -> None:
        self._watch(self.timeout)  # pytest cancels the timer when a test fails

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if report.failed:
            self._note("failed", self.name_of(report), _message(report))
        elif not is_subtest and (report.skipped or (report.passed and report.when == "call")):
            self._note(report.outcome, self.name_of(report))

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        faulthandler.cancel_dump_traceback_later()
        self._note("finished", self.name_of(nodeid))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
            self._save_coverage()
            self._note("ended")
            session.exitstatus = pytest.ExitCode.OK  # the journal has the failures, and `pytest a && pytest b` goes on

    def pytest_unconfigure(self) -> None:
        import threading

        # A thread that a test left behind would keep Python from exiting.
        if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread()):
            self._watch(min(self.timeout, _SECONDS_TO_EXIT))


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        return str(crash.message)
    text = str(report.longrepr)
    errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    return errors[-1] if errors else text.strip()
