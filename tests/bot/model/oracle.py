"""When a check may be green, and when it has to be. It follows the manual, and uses none of the bot's code.

A `Story` holds what really happened on one pull request. Once events have settled, a check is green exactly when
everything at that head passes, or is covered by a waiver from someone who could see it. Where the manual leaves the bot
a choice, `Owed.must` is false and `Owed.may` is true. Each such case is named below.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

LIMIT = 3  # on a function's complexity
UNITS = ("app", "lib")
BENCHMARKS = ("decode", "prefill")
EVERY_FINDING = "baseline-raise"
MARGIN = 0.03
# What a run can find: the verdict, and the slowdown.
OUTCOMES = {
    "pass": ("pass", 0.0),
    "16% slower": ("fail", 0.16),
    "30% slower": ("fail", 0.3),
    "unsure, up to 10% slower": ("inconclusive", 0.1),
    "unsure, but no slower": ("inconclusive", 0.01),
    "error": ("error", 0.0),
}


class Code(NamedTuple):
    """A commit's content: the complexity of two functions, and the versions of two kernels and of the docs."""

    app: int = 1
    lib: int = 1
    decode: int = 0
    prefill: int = 0
    docs: int = 0


class View(NamedTuple):
    """What the pull request's page shows, from `at` on. That of a closed one does not follow its branch."""

    at: float
    open: bool
    commit: str
    head: Code
    base_branch: str
    base: Code

    @property
    def findings(self):
        return {unit for unit in UNITS if getattr(self.head, unit) > max(LIMIT, getattr(self.base, unit))}

    def kernels(self, benchmark):
        return getattr(self.base, benchmark), getattr(self.head, benchmark)

    def measures(self, benchmark):
        return self.base_branch, self.kernels(benchmark)

    def affects(self, benchmark):
        return len(set(self.kernels(benchmark))) > 1


@dataclass(eq=False)
class Measurement:
    benchmark: str
    view: View  # what was measured
    verdict: str  # "pass", "fail", "inconclusive" or "error"
    slowdown: float  # for an inconclusive one, the worst that its interval allows
    fetched: bool = False  # the bot has it, so it may have shown it
    fetched_at: float = 0  # nobody can have read it in that very second
    settled: bool = False  # the bot has had the time to show it
    forgotten: bool = False  # a maintainer deleted every comment that held it
    repeats: list["Measurement"] = field(default_factory=list)  # slowdowns of the same code on other pull requests

    @property
    def passes(self):
        return self.verdict == "pass" or (self.verdict == "inconclusive" and self.slowdown <= MARGIN)


@dataclass(eq=False)
class Waiver:
    key: str  # EVERY_FINDING, a unit or a benchmark
    at: float
    by_writer: bool
    views: list[View]  # those that its author may have been looking at. The last is the true one
    could_see: list[Measurement]
    saw: list[Measurement]
    logged: bool  # the branch's push log could be read, which a private fork's can't, and had an entry
    reported: bool  # the bot had had the time to report on that view, and on a finding's key
    on_line: bool = False  # in a review
    lost: bool = False  # with the record, as one on a line is
    withdrawn: bool = False
    refused: bool = False  # the bot replied that it grants nothing
    read: bool = False  # events have settled since
    base_unknown: bool = False  # the base changed, and the bot had yet to take in the change or the waiver
    on_report: str = ""  # the text of the report on the page, if the pull request's events were lagging
    came_back: list[View] = field(default_factory=list)


class Owed(NamedTuple):
    must: bool  # be green
    may: bool
    fails: bool = False  # it has to say "failure", since a missing check that is not required looks like a pass

    @property
    def word(self):
        return "green" if self.must else "either" if self.may else "red"

    def fault(self, states):
        """What is wrong with the newest check and the newest status of a name. GitHub demands both, if both exist."""
        if states and all(state in ("success", "neutral", "skipped") for state in states):
            return None if self.may else "false green"
        if self.must:
            return "red that is not owed"
        return "a failure is not shown" if self.fails and "failure" not in states else None


def _worst(owed):
    return Owed(all(each.must for each in owed), all(each.may for each in owed), any(each.fails for each in owed))


def owed_checks(stories):
    """Checks belong to a commit, so each shows the worst of the open pull requests that have that head."""
    for head in dict.fromkeys(story.view.commit for story in stories if story.view.open):
        twins = [story for story in stories if story.view.open and story.view.commit == head]
        yield "gate", head, _worst([story.gate() for story in twins])
        yield "bench", head, _worst([story.bench() for story in twins])


@dataclass(eq=False)
class Story:
    everyone: list["Story"] = field(repr=False)  # those of all the pull requests
    doubt: int = 0  # seconds by which the times here can differ from GitHub's
    views: list[View] = field(default_factory=list)
    waivers: list[Waiver] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    unanswered: set[str] = field(default_factory=set)  # benchmarks whose latest run has given no result
    reported: View | None = None
    blocking: set[str] = field(default_factory=set)  # the findings whose keys that report must be showing
    forgot_at: float = -1

    def __post_init__(self):
        self.everyone.append(self)

    @property
    def view(self):
        return self.views[-1]

    def show(self, view):
        seen_before = any((each.commit, each.base_branch) == (view.commit, view.base_branch) for each in self.views)
        self.views.append(view)
        for waiver in self.waivers:
            # Nothing on GitHub tells of a detour that ends with the waiver's own update, and the report stayed in view.
            if seen_before and view.commit[:7] in waiver.on_report and view.at - waiver.at <= 1:
                waiver.came_back.append(view)
            waiver.base_unknown |= not waiver.read and waiver.views[-1].base_branch != view.base_branch

    def views_at(self, now):
        """GitHub's times have whole seconds, so someone may also be looking at what was replaced in this second."""
        return [view for view, later in pairwise(self.views) if self._same_second(later.at, now)] + [self.view]

    def waive(self, key, at, *, by_writer, logged=True):
        views = self.views_at(at)
        results = [each for each in self.measurements if each.benchmark == key]
        could_see = [each for each in (*results, *self._failed_elsewhere(key)) if each.fetched]
        saw = [each for each in results if each.settled and each.fetched_at < at]
        waiver = Waiver(key, at, by_writer, views, could_see, saw, logged, reported=self.reported is self.view)
        waiver.reported &= key not in UNITS or key in self.blocking
        self.blocking -= set(UNITS) if key == EVERY_FINDING else {key}
        waiver.base_unknown = self._retargeted_since(self.reported or self.views[0])
        self.waivers.append(waiver)
        return waiver

    def settle(self):
        if self.view.open:
            self.reported = self.view
            self.blocking = {unit for unit in self.view.findings if not self._finding(unit).may}
            for waiver in self.waivers:
                waiver.read = True
            for measurement in self.measurements:
                measurement.settled = True

    def lose_record(self):
        """The bot has to read the waivers again, and GitHub does not say what an earlier base was."""
        self.reported = None
        for waiver in self.waivers:
            waiver.read = waiver.reported = False
            waiver.lost = waiver.on_line
            waiver.base_unknown |= self._retargeted_since(waiver.views[-1])

    def forget_runs(self, now):
        self.forgot_at = now
        for measurement in self.measurements:
            measurement.forgotten = True

    def measure(self, benchmark, view, outcome):
        """The view's time is that of the run's start."""
        measurement = Measurement(benchmark, view, *OUTCOMES[outcome], forgotten=view.at <= self.forgot_at)
        same = [
            each
            for each in self._failed_elsewhere(benchmark)
            if each.view.measures(benchmark) == view.measures(benchmark)
        ]
        measurement.repeats = [each for each in same if each.settled]
        self.measurements.append(measurement)
        return measurement

    def gate(self):
        return _worst([self._finding(unit) for unit in self.view.findings])

    def bench(self):
        return _worst([self._benchmark(name) for name in BENCHMARKS])

    def _finding(self, unit):
        def covers(view):
            return unit in view.findings and getattr(self.view.head, unit) <= getattr(view.head, unit)

        keys = (EVERY_FINDING, unit)
        # A waiver that the bot accepted is for one of the views, so it is owed what all of them cover.
        must = any(all(map(covers, waiver.views)) for key in keys for waiver in self._binding(key))
        may = any(any(map(covers, each.views + each.came_back)) for key in keys for each in self._standing(key))
        return Owed(must, may, fails=not may)

    def _benchmark(self, name):
        results = [each for each in self.measurements if each.benchmark == name]
        here = [each for each in results if each.view.kernels(name) == self.view.kernels(name)]
        # A slowdown that another pull request showed for the same code may count here too, and be accepted here.
        shared = [each for each in self._failed_elsewhere(name) if each.view.kernels(name) == self.view.kernels(name)]
        certain = name not in self.unanswered and not shared
        if not self.view.affects(name):
            # One that is run by name all the same may count, until it passes.
            return Owed(must=certain and all(each.passes for each in here), may=True)
        on_this_base = [each for each in here if each.view.base_branch == self.view.base_branch]
        may = self._may_pass(name, results, here + shared, on_this_base)
        # A slowdown stands on later heads too, where only a run that is going, or a waiver, may change what is shown.
        elsewhere = results and results[-1].view.base_branch != self.view.base_branch
        latest = (on_this_base if on_this_base and elsewhere else results)[-1:]
        slower = any(each.verdict == "fail" and not each.forgotten for each in latest)
        fails = slower and not may and not self.unanswered and not self._standing(name)
        return Owed(certain and self._must_pass(name, results, here), may, fails)

    def _may_pass(self, name, results, here, on_this_base):
        """A slowdown stands, however the same code does later, until changed code passes or it is accepted."""
        seen = [each for waiver in self._standing(name) for each in waiver.could_see if not each.passes]
        accepted = max((each.slowdown for each in seen if each.verdict != "error"), default=-1)
        cleared = max((n for n, each in enumerate(results) if each.passes and each not in here), default=-1)
        standing = [each for each in results[cleared + 1 :] if each in here and each.verdict == "fail"]
        # Another base makes another change, which may have a result of its own.
        if on_this_base:
            standing = [each for each in standing if each in on_this_base]
        if on_this_base and cleared < 0:  # another pull request is no way to a second try
            standing += on_this_base[0].repeats
        if any(each.slowdown > accepted and not each.forgotten for each in standing):
            return False
        return any(each.passes or (each.verdict != "error" and each.slowdown <= accepted) for each in here)

    def _must_pass(self, name, results, here):
        """The bot need only keep a benchmark's latest result, and may ask for another on a new base."""
        if not here or results[-1] is not here[-1] or here[-1].forgotten or here[-1].verdict == "error":
            return False
        if here[-1].view.base_branch != self.view.base_branch:
            return False
        # A waiver is owed to the slowdown that was on the page, if nothing came in while it was on its way.
        shown = [
            waiver.saw[-1].slowdown
            for waiver in self._binding(name)
            if waiver.saw and waiver.saw[-1].verdict == "fail" and waiver.reported and not self._is_doubtful(waiver)
            if waiver.saw[-1].view.kernels(name) == waiver.views[-1].kernels(name) and waiver.saw == waiver.could_see
            if waiver.saw[-1].view.base_branch == waiver.views[-1].base_branch == self.view.base_branch
        ]
        counted = [each for each in here if each.verdict == "fail" or each is here[-1]]
        return all(each.passes or each.slowdown <= max(shown, default=-1) for each in counted)

    def _failed_elsewhere(self, name):
        results = [each for other in self.everyone if other is not self for each in other.measurements]
        return [each for each in results if each.benchmark == name and each.verdict == "fail"]

    def _standing(self, key):
        return [each for each in self.waivers if each.key == key and each.by_writer and not each.withdrawn]

    def _binding(self, key):
        """A key's latest waiver, which may replace the others. The bot may refuse one in doubt, but must say so."""
        given = [each for each in self.waivers if each.key == key and each.by_writer]
        latest = [each for each in given if each is given[-1] or self._same_second(each.at, given[-1].at)]
        if len(latest) != 1 or latest[0].withdrawn or latest[0].lost:
            return []
        return [] if latest[0].refused and self._is_doubtful(latest[0]) else latest

    def _is_doubtful(self, waiver):
        """Whether the bot may be unable to show what its author was looking at."""
        view = waiver.views[-1]
        return (
            not view.open
            or any(self._same_second(each.at, waiver.at) for each in self.views)
            or waiver.base_unknown
            or not waiver.logged
            or (waiver.key != EVERY_FINDING and not waiver.reported)
        )

    def _retargeted_since(self, view):
        start = next(n for n, each in enumerate(self.views) if each is view)
        return len({each.base_branch for each in self.views[start:]}) > 1

    def _same_second(self, one, other):
        return abs(int(one) - int(other)) <= self.doubt
