"""Checking a head against the marks. It gives new records, and leaves storing them to the caller."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from math import inf

from pawlbot.bench.judging import worst
from pawlbot.config.bench import Benchmark
from pawlbot.config.loading import load_config
from pawlbot.definitions.benchmarks import check_benchmark_names
from pawlbot.git.repository import Repository
from pawlbot.history.bisect.options import BisectOptions
from pawlbot.history.causes import find_cause, profile_cause
from pawlbot.history.definition import Defined, defined_at
from pawlbot.history.following import Follower
from pawlbot.history.lab import Lab, find_device
from pawlbot.history.line import FirstParents
from pawlbot.history.logbook import Logbook
from pawlbot.history.options import HistoryOptions
from pawlbot.history.view import verdict_for
from pawlbot.results.common import Skipped, Verdict
from pawlbot.results.history import HistoryResult, HistoryState, Regression, SeriesKey
from pawlbot.runner.cancelling import Cancelled, OutOfTime
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.session import Session, open_session


def run_history(repository: Repository, head: str, state: HistoryState, options: HistoryOptions) -> HistoryResult:
    """Definitions come from `head`, and only its first-parent line is run. After a signal, returns what it has."""
    benchmarks = load_config(repository, head).bench
    recorded = [series.benchmark for series in state.series if series.runner == options.runner]
    check_benchmark_names(options.names, list(dict.fromkeys([*benchmarks, *recorded])))
    deadline = time.monotonic() + (inf if options.time_limit is None else options.time_limit)
    night = _Night(repository, FirstParents(repository, head), Logbook(state, options.keep), options, deadline)
    night.retire_all_but(benchmarks)
    night.check_all({name: benchmarks[name] for name in options.names or benchmarks if name in benchmarks})
    night.find_causes()
    night.profile_causes()
    return night.result()


@dataclass
class _Night:
    repository: Repository
    line: FirstParents
    logbook: Logbook
    options: HistoryOptions
    deadline: float
    followed: list[SeriesKey] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)  # of what was skipped
    cancelled: bool = False

    def retire_all_but(self, benchmarks: Mapping[str, Benchmark]) -> None:
        for series in self.logbook.state.series:
            mine = series.runner == self.options.runner and series.benchmark not in benchmarks
            if mine and not series.removed and not self.line.is_behind(series.head):
                self.logbook.add(self.logbook.draft(series.key, "removed", self.line.head))

    def check_all(self, benchmarks: Mapping[str, Benchmark]) -> None:
        with open_session(self.options.logs, self.options.time_limit) as session:
            for index, (name, benchmark) in enumerate(benchmarks.items()):
                try:
                    session.check()
                    shares = len(benchmarks) - index + len(self._pending)
                    self._check(session, name, benchmark, session.seconds_left / shares)
                except RunFailed as error:
                    self._skip(name, error.failure.message, "error")
                except Cancelled:
                    self._skip(name, "cancelled before it started", "inconclusive")
                except OutOfTime:
                    self._skip(name, "the time limit came before it started", "inconclusive")
            self.cancelled = session.cancellation.requested

    def find_causes(self) -> None:
        """This comes after all the checks, so that one long search can't keep another benchmark from its own."""
        pending = [each for each in self._pending if each.key in self.followed]
        for index, regression in enumerate(pending):
            share = (self.deadline - time.monotonic()) / (len(pending) - index)
            if self.cancelled or share <= 0:
                return
            options = BisectOptions(time_limit=share if share < inf else None, logs=self.options.logs)
            self.cancelled = find_cause(self.repository, self.line, self.logbook, regression, options)

    def profile_causes(self) -> None:
        """Profile what was just pinned on one commit. That only explains, so it gets the time that is left."""
        bisected = [each for record in self.logbook.records if record.event == "bisected" for each in record.opened]
        found = [each for each in bisected if len(each.culprits) == 1 and not each.is_of_a_guard]
        if self.cancelled or not found:
            return
        with open_session(self.options.logs, self.deadline - time.monotonic()) as session:
            for index, regression in enumerate(found):
                share = session.seconds_left / (len(found) - index)
                profile_cause(session, self.repository, self.logbook, regression, share)
            self.cancelled = session.cancellation.requested

    def result(self) -> HistoryResult:
        state, records = self.logbook.state, self.logbook.records
        outcomes = [record.outcome for record in records if record.event == "checked"]
        outcomes += [series.outcome for series in state.series if series.key in self.followed]
        verdict = verdict_for(state.regressions, outcomes)
        return HistoryResult(
            verdict=worst([verdict, *self.verdicts, "error" if self.cancelled else "pass"]),
            head=self.line.head,
            regressions=state.regressions,
            records=tuple(records),
            skipped=tuple(self.skipped),
            runs=sum(record.runs for record in records),
            cancelled=self.cancelled,
        )

    @property
    def _pending(self) -> list[Regression]:
        regressions = self.logbook.state.regressions
        return [each for each in regressions if each.cause == "pending" and each.runner == self.options.runner]

    def _check(self, session: Session, name: str, benchmark: Benchmark, share: float) -> None:
        key = SeriesKey(name, find_device(session, self.repository, name, benchmark), self.options.runner)
        if series := self.logbook.state.find(key):
            if self.line.is_behind(series.head):
                self._skip(name, f"the history already has the later commit {series.head[:7]}", "inconclusive")
                return
            self.line.require_depth_for(series.mark.commit)
        definitions = cache(partial(defined_at, self.repository, name=name))
        open_lab = partial(self._open_lab, session, key, time.monotonic() + share)
        written = len(self.logbook.records)
        if defined := definitions(self.line.head):
            self.followed.append(key)
            Follower(key, self.logbook, self.line, definitions, open_lab).follow(defined)
        if len(self.logbook.records) == written:
            self._skip(name, "this commit has its answer already", "pass")

    def _open_lab(self, session: Session, key: SeriesKey, fair_end: float, head: str, defined: Defined) -> Lab:
        series = self.logbook.state.find(key)
        return Lab(
            session=session,
            repository=self.repository,
            key=key,
            head=head,
            benchmark=defined.benchmark,
            lessons=series.lessons if series and series.definition == defined.digest else (),
            fair_end=fair_end,
        )

    def _skip(self, name: str, reason: str, verdict: Verdict) -> None:
        self.skipped.append(Skipped(name=name, reason=reason))
        self.verdicts.append(verdict)
