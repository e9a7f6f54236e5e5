"""The records of the branch `pawl/history`, the state that they add up to, and the results of `pawl history`."""

from dataclasses import field
from typing import Literal, NamedTuple

from pawlbot.results.bench import MetricVerdict
from pawlbot.results.bisect import BisectResult
from pawlbot.results.common import Better, Data, Result, Skipped
from pawlbot.results.debt import DebtHistory
from pawlbot.results.profile import ProfileDiff

Event = Literal[
    "started",  # the first record of a series, which sets its mark
    "checked",  # the head was compared with the mark
    "unaffected",  # nothing that the benchmark depends on has changed since the last check
    "bisected",  # an open regression's cause was looked for
    "replaced",  # the mark no longer builds, or has left the branch
    "removed",  # the benchmark is no longer defined
    "accepted",
    "allowed",  # a pull request was merged whose slowdown was waived
]
Outcome = Literal["better", "same", "worse", "inconclusive", "error"]
Cause = Literal["found", "gradual", "unknown", "pending"]  # pending: bisecting has yet to finish


class Lesson(Data):
    """What one comparison showed."""

    machine: str
    noise: dict[str, tuple[float, int]]  # each metric's variance and degrees of freedom
    pair_seconds: float
    other_seconds: float  # checkouts, setup and warm-ups


class SeriesKey(NamedTuple):
    benchmark: str
    device: str
    runner: tuple[str, ...] = ()


class OfSeries(Data):
    """Something about one benchmark on one kind of device."""

    benchmark: str
    device: str
    runner: tuple[str, ...] = ()  # the labels by which the bot asked for it. Each runner has marks of its own

    @property
    def key(self) -> SeriesKey:
        return SeriesKey(self.benchmark, self.device, self.runner)


class Mark(Data):
    """The speed that is being held: that of a commit, times a ratio."""

    commit: str
    ratios: dict[str, float] = field(default_factory=dict)  # by metric, the accepted head / mark. 1 if absent


class MetricFigure(NamedTuple):
    """One metric or guard of the head, against what is accepted. A tuple, so that records stay small."""

    name: str
    verdict: MetricVerdict  # a guard is `same` while it holds, and `worse` when it is broken
    change: float | None = None  # head / (mark × ratio) − 1
    interval: tuple[float, float] | None = None
    value: float | None = None  # the head's
    unit: str = ""
    better: Better | None = None
    guard: bool = False
    ratio: float = 1.0  # that was accepted, waived pull requests included


class Regression(OfSeries):
    """A confirmed slowdown or broken guard. Its figures are those of the runs that confirmed it."""

    id: str  # the same for everyone who finds it at this head
    metric: str  # the one that was bisected
    change: float | None  # of that metric, from `base` to `head`, beyond what is accepted
    interval: tuple[float, float] | None = None
    culprits: tuple[str, ...] = ()  # full commit ids
    steps: int = 0  # at which it got worse. With fewer than there are culprits, some of those can't be told apart
    subjects: tuple[str, ...] = ()  # of those commits
    cause: Cause = "pending"
    base: str  # where bisecting starts: the mark, or a later commit that was without it
    head: str
    since: int  # seconds since 1970
    metrics: tuple[MetricFigure, ...] = ()  # all that got worse with it, `metric` first
    note: str = ""  # such as how a guard broke
    carried: bool = False  # the mark that it was found against has been replaced
    bisection: BisectResult | None = None  # while it is `pending`, to resume from
    profile: ProfileDiff | None = None  # of a single culprit against its parent

    @property
    def is_of_a_guard(self) -> bool:
        return bool(self.metrics) and self.metrics[0].guard


class HistoryRecord(OfSeries):
    """One file of the branch: what happened to one benchmark on one kind of device."""

    version: Literal[1] = 1
    sequence: int  # one more than the highest that its writer had read. Clocks don't order records
    time: int  # seconds since 1970
    event: Event
    head: str
    definition: str = ""  # a digest of what is run, the harness included
    outcome: Outcome | None = None  # None if the event is no measurement
    against: Mark | None = None  # the mark that its writer knew
    mark: Mark | None = None  # the new one, if it moves
    metrics: tuple[MetricFigure, ...] = ()
    opened: tuple[Regression, ...] = ()  # one that is open already is brought up to date
    closed: tuple[str, ...] = ()  # ids
    ratios: dict[str, float] = field(default_factory=dict)  # for `allowed`: what the commit `head` may cost
    pull_request: int | None = None
    by: str = ""
    note: str = ""
    runs: int = 0
    lesson: Lesson | None = None


class Allowance(OfSeries):
    """What a waived pull request may cost. It counts while its commit lies after the mark."""

    commit: str
    ratios: dict[str, float]


class Series(OfSeries):
    """Where one benchmark stands on one kind of device."""

    definition: str
    mark: Mark
    head: str  # the latest commit that was looked at
    outcome: Outcome  # there
    measured: str  # the latest commit that has figures
    metrics: tuple[MetricFigure, ...] = ()  # those figures, against the present mark
    regressions: tuple[Regression, ...] = ()  # the open ones, oldest first
    lessons: tuple[Lesson, ...] = ()  # the latest first
    removed: bool = False

    @property
    def is_answered(self) -> bool:
        """Whether it is known how `head` stands."""
        return self.outcome in ("better", "same", "worse")


class HistoryState(Data):
    """All that a check needs to know of the records. The bot gives it to the runner's job."""

    sequence: int = 0
    series: tuple[Series, ...] = ()
    allowances: tuple[Allowance, ...] = ()

    @property
    def regressions(self) -> tuple[Regression, ...]:
        return tuple(regression for series in self.series for regression in series.regressions)

    def find(self, key: SeriesKey) -> Series | None:
        return next((each for each in self.series if each.key == key), None)

    def next_record(self, key: SeriesKey, event: Event, head: str, now: int) -> HistoryRecord:
        """To be filled in with `replace`."""
        series = self.find(key)
        return HistoryRecord(
            sequence=self.sequence + 1,
            time=now,
            event=event,
            benchmark=key.benchmark,
            device=key.device,
            runner=key.runner,
            head=head,
            definition=series.definition if series else "",
            against=series.mark if series else None,
        )


class HistoryResult(Result):
    """The result of `record` and of `accept`."""

    kind: Literal["history"] = "history"
    head: str
    regressions: tuple[Regression, ...] = ()  # all that are open now, on any device
    records: tuple[HistoryRecord, ...] = ()  # the new ones, unsigned
    skipped: tuple[Skipped, ...] = ()
    unreadable: tuple[Skipped, ...] = ()  # files of the branch
    runs: int = 0
    cancelled: bool = False


class Point(Data):
    """A record, as a plot needs it. Changes are against `against`, so a line restarts wherever the mark moves."""

    time: int
    event: Event
    head: str
    definition: str
    outcome: Outcome | None
    against: str | None  # the mark's commit until then
    mark: str | None  # and from then on, if the mark moved
    metrics: tuple[MetricFigure, ...] = ()
    opened: tuple[Regression, ...] = ()
    closed: tuple[str, ...] = ()
    pull_request: int | None = None
    by: str = ""
    note: str = ""


class SeriesView(Data):
    series: Series
    points: tuple[Point, ...]  # oldest first


class HistoryView(Result):
    """The result of `show`."""

    kind: Literal["history-view"] = "history-view"
    regressions: tuple[Regression, ...] = ()
    series: tuple[SeriesView, ...] = ()  # those that need attention first
    unreadable: tuple[Skipped, ...] = ()
    url: str | None = None  # the repository's web address, for links to commits
    debt: DebtHistory | None = None
