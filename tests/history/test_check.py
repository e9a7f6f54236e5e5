"""What one check makes of its comparisons, which are given here and not run."""

from dataclasses import replace

import pytest

from pawlbot.history.accepting import acceptance
from pawlbot.history.check import check
from pawlbot.history.logbook import Logbook
from pawlbot.results.bench import BenchmarkResult, MetricResult
from pawlbot.results.history import HistoryState, Mark, SeriesKey

KEY = SeriesKey("demo", "cpu")
SAME, SLOW, FAST = ("same", 0.0, 0.01), ("worse", 0.2, 0.05), ("better", -0.2, 0.05)
UNSURE, LEANING = ("inconclusive", 0.0, 0.1), ("inconclusive", 0.04, 0.1)
GONE = ("removed", None, 0)


class Nights:
    def __init__(self, better="lower"):
        self.logbook, self.better = Logbook(HistoryState(), lambda record: None), better
        self.logbook.add(replace(self.logbook.draft(KEY, "started", "mark"), mark=Mark(commit="mark")))

    @property
    def series(self):
        return self.logbook.state.find(KEY)

    def check(self, *comparisons):
        """Each comparison gives its metrics' verdict, change and reach. All must be asked for, and no more."""
        left, head = list(comparisons), f"head{len(self.logbook.records)}"

        def compare(mark, *, confirming):
            assert confirming == (len(left) < len(comparisons))
            metrics = [self._metric(name, *figures) for name, figures in left.pop(0).items()]
            return BenchmarkResult(name="demo", verdict="pass", metrics=tuple(metrics))

        found = check(self.series, head, compare, 0)
        assert not left
        self.logbook.add(found.filling(self.logbook.draft(KEY, "checked", head)))
        return found.outcome

    def _metric(self, name, verdict, change, reach):
        interval = None if change is None else (change - reach, change + reach)
        return MetricResult(name=name, verdict=verdict, change=change, interval=interval, head=1, better=self.better)


@pytest.mark.parametrize(
    ("comparisons", "outcome", "regressions", "moves"),
    [
        ([SAME], "same", 0, False),
        ([UNSURE], "inconclusive", 0, False),
        ([SLOW, SLOW], "worse", 1, False),
        ([SLOW, SAME], "same", 0, False),
        ([SLOW, UNSURE], "inconclusive", 0, False),
        ([SLOW, FAST], "same", 0, False),
        ([LEANING, SLOW], "worse", 1, False),
        ([GONE, GONE], "worse", 1, False),
        ([FAST, FAST], "better", 0, True),
        ([FAST, SAME], "same", 0, False),
        ([FAST, SLOW], "inconclusive", 0, False),
    ],
)
def test_nothing_opens_or_moves_on_one_comparison(comparisons, outcome, regressions, moves):
    nights = Nights()
    assert nights.check(*({"a": each} for each in comparisons)) == outcome
    assert (len(nights.series.regressions), nights.series.mark.commit != "mark") == (regressions, moves)


def test_a_confirmation_that_was_cut_short_confirms_nothing():
    nights = Nights()
    assert nights.check({"a": SLOW}, {}) == "inconclusive"
    assert not nights.series.regressions


def test_a_falling_throughput_is_the_suspect():
    assert Nights("higher").check({"a": LEANING}) == "inconclusive"
    assert Nights("higher").check({"a": ("inconclusive", -0.04, 0.1)}, {"a": ("worse", -0.05, 0.02)}) == "worse"


@pytest.mark.parametrize("other", [SLOW, UNSURE])
def test_a_gain_beside_a_loss_or_a_doubt_is_held_without_moving_the_commit(other):
    nights = Nights()
    nights.check(*[{"a": FAST, "b": other}] * 2)
    assert nights.series.mark == Mark(commit="mark", ratios={"a": 0.85})
    nights.check(*[{"a": SLOW, "b": other}] * 2)
    assert (nights.series.regressions[-1].metric, nights.series.regressions[-1].base) == ("a", "head1")


def test_a_mark_that_moves_keeps_another_metrics_proven_creep():
    nights = Nights()
    nights.check(*[{"a": FAST, "b": ("same", 0.025, 0.005), "c": ("same", 0.01, 0.015)}] * 2)
    assert nights.series.mark == Mark(commit="head1", ratios={"b": pytest.approx(1 / 1.02)})


def test_a_new_metric_moves_the_mark_so_that_it_is_watched():
    nights = Nights()
    nights.check({"a": SAME, "b": ("added", None, 0)})
    assert nights.series.mark.commit == "head1"


def test_only_a_confirmed_recovery_of_every_metric_closes_a_regression():
    nights = Nights()
    nights.check(*[{"a": SLOW, "b": SLOW}] * 2)
    nights.check(*[{"a": UNSURE, "b": UNSURE}] * 2)
    nights.check({"a": SAME, "b": SAME}, {"a": SAME, "b": SLOW})
    assert [each.metric for each in nights.series.regressions] == ["b"]
    assert nights.check(*[{"a": SAME, "b": SAME}] * 2) == "same"
    assert not nights.series.regressions


def test_accepting_one_of_two_regressions_allows_only_its_own_step():
    nights = Nights()
    nights.check(*[{"a": SLOW, "b": SAME}] * 2)
    nights.check(*[{"a": SLOW, "b": SLOW}] * 2)
    first, second = nights.series.regressions
    nights.logbook.add(acceptance(nights.logbook.state, nights.series, 0, only=second))
    assert (nights.series.regressions, nights.series.mark) == ((first,), Mark(commit="mark", ratios={"b": 1.2}))
