"""One check of a head against its mark: which comparisons to make, and what they show. It runs nothing itself."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from pawlbot.bench.identity import digest
from pawlbot.config.bench import BenchBudget
from pawlbot.history.ratios import as_ratios, cost_of, loss, owed, proven, times
from pawlbot.results.bench import BenchmarkResult, GuardResult, MetricResult, MetricVerdict
from pawlbot.results.failure import Failure
from pawlbot.results.history import HistoryRecord, Mark, MetricFigure, Outcome, Regression, Series

# A second comparison has this many budgets. It stops as soon as it knows, so only noisy benchmarks spend them.
CONFIRMING_BUDGETS = 3
# An undecided metric is measured again if it looks worse by this share of its margin.
SUSPECT_SHARE = 0.75

_BAD = ("worse", "removed")
_GOOD = ("same", "better", "added")


class Compare(Protocol):
    def __call__(self, mark: Mark, *, confirming: bool) -> BenchmarkResult:
        """Compare the head with `mark` on fresh runs, allowing for its ratios and for waived pull requests."""


class Checked(NamedTuple):
    outcome: Outcome
    metrics: tuple[MetricFigure, ...] = ()
    mark: Mark | None = None
    opened: tuple[Regression, ...] = ()
    closed: tuple[str, ...] = ()
    failure: Failure | None = None

    def filling(self, draft: HistoryRecord) -> HistoryRecord:
        return replace(
            draft, outcome=self.outcome, mark=self.mark, metrics=self.metrics, opened=self.opened, closed=self.closed
        )


class _Compared(NamedTuple):
    """A metric or a guard in one comparison."""

    measured: MetricFigure
    margin: float
    note: str

    @property
    def loss(self) -> float:
        return loss(self.measured, self.measured.change)


_Key = tuple[str, bool]  # a name can be both a metric and a guard
_Rows = Mapping[_Key, _Compared]


def check(series: Series, head: str, compare: Compare, now: int) -> Checked:
    """Nothing opens, closes or moves on one comparison: the first only says what a second has to confirm."""
    first = compare(series.mark, confirming=False)
    if first.failure:
        return Checked("error", failure=first.failure)
    rows = _rows(first)
    known = _open_keys(series)
    doubts = {key for key, row in rows.items() if _needs_confirming(row, is_open=key in known)}
    if doubts:
        second = compare(series.mark, confirming=True)
        if second.failure:
            return Checked("error", failure=second.failure)
        again = _rows(second)
        rows = {key: _settled(row, again.get(key), doubted=key in doubts) for key, row in rows.items()}
    return _conclusion(series, head, rows, _deeper(series, head, rows, compare, now), now)


def _conclusion(series: Series, head: str, rows: _Rows, deeper: Sequence[Regression], now: int) -> Checked:
    known = _open_keys(series)
    new = [row for key, row in rows.items() if key not in known and row.measured.verdict in _BAD]
    opened = [*_regression(series, _last_good(series, new), head, new, now), *deeper]
    left = [(each, _remaining(each, series, rows)) for each in series.regressions]
    closed = tuple(each.id for each, still in left if not still)
    narrowed = [_narrowed(each, still) for each, still in left if 0 < len(still) < len(each.metrics)]
    metrics = tuple(row.measured for row in rows.values())
    troubled = bool(opened) or len(closed) < len(series.regressions)
    mark = _next_mark(series.mark, head, metrics, troubled=troubled)
    outcome = "worse" if opened else _outcome(metrics, troubled=troubled)
    return Checked(outcome, metrics, mark, (*narrowed, *opened), closed)


def confirming_budget(budget: BenchBudget) -> BenchBudget:
    return replace(budget, runs=CONFIRMING_BUDGETS * budget.runs, time=budget.time and CONFIRMING_BUDGETS * budget.time)


def figures_of(result: BenchmarkResult) -> tuple[MetricFigure, ...]:
    return tuple(row.measured for row in _rows(result).values())


def _needs_confirming(row: _Compared, *, is_open: bool) -> bool:
    verdict = row.measured.verdict
    if verdict == "inconclusive" and not row.measured.guard:
        return row.loss < row.margin if is_open else row.loss > SUSPECT_SHARE * row.margin
    return verdict in _GOOD if is_open else verdict in (*_BAD, "better")


def _settled(first: _Compared, second: _Compared | None, *, doubted: bool) -> _Compared:
    """What two comparisons say together. The second's figures were not picked for their size, so they stand."""
    if not doubted:
        contradicted = second and second.measured.verdict in _BAD and first.measured.verdict not in _BAD
        return _with_verdict(first, "inconclusive") if contradicted else first
    if second is None:
        return _with_verdict(first, "inconclusive")
    if second.measured.verdict in _BAD and first.measured.verdict in _GOOD:
        return _with_verdict(second, "inconclusive")
    if second.measured.verdict == "better" and first.measured.verdict != "better":
        return _with_verdict(second, "same")
    return second


def _with_verdict(row: _Compared, verdict: MetricVerdict) -> _Compared:
    return row._replace(measured=row.measured._replace(verdict=verdict))


def _deeper(series: Series, head: str, rows: _Rows, compare: Compare, now: int) -> list[Regression]:
    """A further slowdown in a metric that is slow already, confirmed against the commit that was found slow."""
    cost = cost_of(series.regressions)
    suspects = [
        key
        for key, row in rows.items()
        if row.measured.name in cost
        and not row.measured.guard
        and row.loss > loss(row.measured, cost[row.measured.name] - 1) + SUSPECT_SHARE * row.margin
    ]
    if not suspects:
        return []
    latest = series.regressions[-1]
    base = series.mark.commit if latest.carried else latest.head
    again = _rows(compare(Mark(commit=base), confirming=True)) if base != head else {}
    worse = [again[key] for key in suspects if key in again and again[key].measured.verdict == "worse"]
    return _regression(series, base, head, worse, now)


def _last_good(series: Series, rows: Sequence[_Compared]) -> str:
    """The mark, so that creep is seen whole. With a ratio its commit never had the speed, so a later one serves."""
    names = {row.measured.name for row in rows}
    held = {metric.name for metric in series.metrics if metric.verdict in _GOOD}
    return series.measured if names & series.mark.ratios.keys() and names <= held else series.mark.commit


def _regression(series: Series, base: str, head: str, rows: Sequence[_Compared], now: int) -> list[Regression]:
    """One regression for all that got worse together, if anything did."""
    if not rows:
        return []
    rows = sorted(rows, key=lambda row: (row.measured.verdict == "removed", not row.measured.guard, -row.loss))
    lead = rows[0]
    found = Regression(
        id=digest([series.key, base, head, lead.measured.name])[:12],
        benchmark=series.benchmark,
        device=series.device,
        runner=series.runner,
        metric=lead.measured.name,
        change=lead.measured.change,
        interval=lead.measured.interval,
        base=base,
        head=head,
        since=now,
        metrics=tuple(row.measured for row in rows),
        note=lead.note,
    )
    return [found]


def _remaining(regression: Regression, series: Series, rows: _Rows) -> tuple[MetricFigure, ...]:
    """Its metrics that are not back.

    Half of the loss must be gone too, so that neither luck at the margin nor a looser definition closes it.
    """
    cost = cost_of(series.regressions)

    def is_back(metric: MetricFigure) -> bool:
        row = rows.get(_key(metric))
        if row is None or row.measured.verdict not in _GOOD:
            return False
        if metric.verdict == "removed" or (metric.guard and not regression.carried):
            return True
        if metric.name not in cost:  # it left zero or reached it, so there is no ratio that a new mark could carry
            return not regression.carried or row.measured.verdict == "better"
        return row.loss < loss(metric, cost[metric.name] - 1) / 2

    return tuple(metric for metric in regression.metrics if not is_back(metric))


def _narrowed(regression: Regression, metrics: tuple[MetricFigure, ...]) -> Regression:
    """If the metric that was bisected is back and others are not, they have another cause, which is yet to be found."""
    lead = metrics[0]
    if lead.name == regression.metric:
        return replace(regression, metrics=metrics)
    unexplained = replace(regression, cause="pending", culprits=(), subjects=(), note="", bisection=None, profile=None)
    return replace(unexplained, metrics=metrics, metric=lead.name, change=lead.change, interval=lead.interval)


def _next_mark(mark: Mark, head: str, metrics: Sequence[MetricFigure], *, troubled: bool) -> Mark | None:
    """The head becomes the mark only if every metric is fit for that. Otherwise a gain tightens its own ratio."""
    verdicts = {metric.verdict for metric in metrics}
    if not troubled and verdicts <= set(_GOOD) and verdicts - {"same"}:
        return Mark(commit=head, ratios=owed(metrics))
    gains = as_ratios((metric.name, proven(metric)) for metric in metrics if metric.verdict == "better")
    return replace(mark, ratios=times(mark.ratios, gains)) if gains else None


def _outcome(metrics: Iterable[MetricFigure], *, troubled: bool) -> Outcome:
    verdicts = {metric.verdict for metric in metrics}
    if not verdicts or verdicts - {*_GOOD, *_BAD}:
        return "inconclusive"
    return "worse" if troubled else "better" if "better" in verdicts else "same"


def _open_keys(series: Series) -> set[_Key]:
    return {_key(metric) for each in series.regressions for metric in each.metrics}


def _key(metric: MetricFigure) -> _Key:
    return metric.name, metric.guard


def _rows(result: BenchmarkResult) -> dict[_Key, _Compared]:
    rows = [*(_of_metric(metric) for metric in result.metrics if metric.primary), *map(_of_guard, result.guards)]
    return {_key(row.measured): row for row in rows}


def _of_metric(metric: MetricResult) -> _Compared:
    interval = metric.interval and (_short(metric.interval[0]), _short(metric.interval[1]))
    change, value = metric.change and _short(metric.change), metric.head and _short(metric.head)
    measured = MetricFigure(metric.name, metric.verdict, change, interval, value, metric.unit, metric.better)
    return _Compared(measured, metric.margin, "is missing" if metric.verdict == "removed" else metric.note)


def _of_guard(guard: GuardResult) -> _Compared:
    """Its change keeps every digit, since a guard may have no tolerance at all."""
    broken: MetricVerdict = "removed" if guard.head is None else "worse"
    verdict = "same" if guard.held else "inconclusive" if guard.undecided else broken
    change = guard.head / guard.base - 1 if guard.base and guard.head is not None else None
    return _Compared(
        MetricFigure(guard.name, verdict, change, None, guard.head, "", guard.better, guard=True), 0, guard.reason
    )


def _short(value: float) -> float:
    return float(f"{value:.5g}")
