"""Bringing one series up to the head: starting it, sparing it, checking it, or finding it a new mark."""

import time
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

from pawlbot.config.model import Config
from pawlbot.definitions.benchmarks import affected_benchmarks
from pawlbot.definitions.configs import Configs
from pawlbot.history.check import Checked, check, figures_of
from pawlbot.history.definition import Defined
from pawlbot.history.lab import Lab
from pawlbot.history.line import FirstParents
from pawlbot.history.logbook import Logbook
from pawlbot.history.ratios import owed, times
from pawlbot.results.bench import BenchmarkResult
from pawlbot.results.failure import Failure
from pawlbot.results.history import HistoryRecord, Mark, Outcome, Series, SeriesKey

_MOST_NOTE_CHARACTERS = 500


@dataclass(frozen=True)
class Follower:
    key: SeriesKey
    logbook: Logbook
    line: FirstParents
    defined_at: Callable[[str], Defined | None]
    open_lab: Callable[[str, Defined], Lab]

    def follow(self, defined: Defined) -> None:
        """`defined` is the head's definition."""
        head = self.line.head
        if self.logbook.state.find(self.key) is None:
            self._start(head, defined, "")
            return
        if self._series.definition != defined.digest:
            first = self._end_old_series(defined)
            self._start(first, defined, "Its definition or its harness changed.")
            if first == head:
                return
        self._advance(head, defined)

    @property
    def _series(self) -> Series:
        series = self.logbook.state.find(self.key)
        assert series
        return series

    def _end_old_series(self, defined: Defined) -> str:
        """Check the last commit of the old definition, and give the first of the new: no other commit is missed."""
        series = self._series
        if series.head not in self.line:
            return self.line.head
        commits = self.line.span(series.head, self.line.head)

        def digest_at(commit: str) -> str | None:
            return found.digest if (found := self.defined_at(commit)) else None

        old = commits[: bisect_left(commits, True, key=lambda commit: digest_at(commit) != series.definition)]
        if old and (then := self.defined_at(old[-1])):
            self._advance(old[-1], then)
        return commits[bisect_left(commits, True, len(old), key=lambda commit: digest_at(commit) == defined.digest)]

    def _start(self, commit: str, defined: Defined, note: str) -> None:
        series = self.logbook.state.find(self.key)
        # Creep under another definition says nothing of this one. An open regression is still owed.
        slow = [each for each in series.metrics if each.verdict == "worse"] if series else []
        mark = Mark(commit=commit, ratios=owed(slow, series.regressions) if series else {})
        outcome: Outcome = "worse" if series and series.regressions else "same"
        draft = self.logbook.draft(self.key, "started", commit)
        self._set_mark(replace(draft, definition=defined.digest, mark=mark, outcome=outcome, note=note), defined)

    def _set_mark(self, record: HistoryRecord, defined: Defined) -> None:
        """The head becomes a mark only if it runs. An earlier commit is about to be compared with it anyway."""
        if record.head == self.line.head:
            lab = self.open_lab(record.head, defined)
            result = lab.try_out()
            values = tuple(each._replace(verdict="same", change=None, interval=None) for each in figures_of(result))
            if result.failure or not values:
                self._add_check(lab, Checked("error" if result.failure else "inconclusive", failure=result.failure))
                return
            record = replace(record, metrics=values, runs=record.runs + lab.runs, lesson=lab.lesson)
        self.logbook.add(record)

    def _advance(self, head: str, defined: Defined) -> None:
        if not self._reaches(self._series.mark.commit, head):
            self._replace_mark(head, defined, "is no longer on the branch")
        elif not self._spare(head, defined):
            self._check(head, defined)

    def _reaches(self, commit: str, head: str) -> bool:
        return commit in self.line and bool(self.line.span(commit, head))

    def _spare(self, head: str, defined: Defined) -> bool:
        """Spend no runs if the head is, for this benchmark, the mark or a commit that already has its answer."""
        series = self._series
        outcome: Outcome = "worse" if series.regressions else "same"
        answered = series.is_answered and self._reaches(series.head, head)
        # Not since the last record, as commits that it spared may touch what has been added to `paths`.
        since = series.measured
        if not (answered and self._reaches(since, head) and self._is_alike(since, head, defined)):
            # A fix has to be measured, even if it restores the mark's very files.
            is_mark = (
                head == series.mark.commit if series.regressions else self._is_alike(series.mark.commit, head, defined)
            )
            if not is_mark:
                return False
        if not answered or head != series.head or series.removed:
            self.logbook.add(replace(self.logbook.draft(self.key, "unaffected", head), outcome=outcome))
        return True

    def _is_alike(self, commit: str, head: str, defined: Defined) -> bool:
        paths = self.line.paths_changed(commit, head)
        configs = Configs.of(Config(bench={self.key.benchmark: defined.benchmark}))
        return not (paths and affected_benchmarks(configs, paths))

    def _check(self, head: str, defined: Defined) -> None:
        series, lab = self._series, self.open_lab(head, defined)

        def allowed(mark: Mark) -> dict[str, float]:
            return times(mark.ratios, *self.logbook.waived(self.key, self.line.span(mark.commit, head)).values())

        def compare(mark: Mark, *, confirming: bool) -> BenchmarkResult:
            if not self._reaches(mark.commit, head):
                return BenchmarkResult(name=self.key.benchmark, verdict="inconclusive")
            return lab.compare(mark.commit, allowed(mark), confirming=confirming)

        checked = check(series, head, compare, int(time.time()))
        if _is_the_marks(checked.failure):  # one crash must not cost the mark
            checked = check(series, head, compare, int(time.time()))
        # If the head fails by itself too, as when a download is down, the mark is not at fault.
        if checked.failure and _is_the_marks(checked.failure) and not lab.try_out().failure:
            self._replace_mark(
                head, defined, f"no longer builds or runs: {checked.failure.message.rstrip('.')}", lab.runs
            )
            return
        ratios = allowed(series.mark)
        metrics = tuple(each._replace(ratio=ratios.get(each.name, 1.0)) for each in checked.metrics)
        self._add_check(lab, checked._replace(metrics=metrics))

    def _add_check(self, lab: Lab, checked: Checked) -> None:
        record = replace(
            checked.filling(self.logbook.draft(self.key, "checked", lab.head)),
            note=checked.failure.message[:_MOST_NOTE_CHARACTERS] if checked.failure else "",
            runs=lab.runs,
            lesson=lab.lesson if checked.metrics else None,
        )
        self.logbook.add(record)

    def _replace_mark(self, head: str, defined: Defined, why: str, runs: int = 0) -> None:
        """By the last commit that was measured, so that those since are still checked. Failing that, by the head."""
        series = self._series
        usable = series.measured != series.mark.commit and self._reaches(series.measured, head)
        commit = series.measured if usable else head
        record = replace(
            self.logbook.draft(self.key, "replaced", commit),
            mark=Mark(commit=commit, ratios=owed(series.metrics, series.regressions)),
            outcome="inconclusive",
            note=f"The mark {series.mark.commit[:7]} {why}."[:_MOST_NOTE_CHARACTERS],
            runs=runs,
        )
        self._set_mark(record, defined)
        if commit != head:
            self._advance(head, defined)


def _is_the_marks(failure: Failure | None) -> bool:
    return failure is not None and failure.side != "head" and failure.cause == "harness"
