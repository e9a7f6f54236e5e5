"""The whole history, as `pawl history show` gives it."""

from collections.abc import Iterable, Sequence

from pawlbot.history.state import fold, in_order
from pawlbot.results.common import Skipped, Verdict
from pawlbot.results.history import HistoryRecord, HistoryView, Outcome, Point, Regression, SeriesKey, SeriesView


def view_of(records: Sequence[HistoryRecord], unreadable: Sequence[Skipped] = ()) -> HistoryView:
    state = fold(records)
    points: dict[SeriesKey, list[Point]] = {}
    for record in in_order(records):
        points.setdefault(record.key, []).append(_point(record))
    ordered = sorted(
        state.series, key=lambda each: (not each.regressions, each.removed, each.outcome in ("same", "better"))
    )
    outcomes = [series.outcome for series in state.series if not series.removed]
    return HistoryView(
        verdict=verdict_for(state.regressions, ["error"] if unreadable else outcomes),
        regressions=state.regressions,
        series=tuple(SeriesView(series=series, points=tuple(points[series.key])) for series in ordered),
        unreadable=tuple(unreadable),
    )


def verdict_for(regressions: Sequence[Regression], outcomes: Iterable[Outcome | None]) -> Verdict:
    if regressions:
        return "fail"
    seen = set(outcomes)
    return "error" if "error" in seen else "inconclusive" if "inconclusive" in seen else "pass"


def _point(record: HistoryRecord) -> Point:
    return Point(
        time=record.time,
        event=record.event,
        head=record.head,
        definition=record.definition,
        outcome=record.outcome,
        against=record.against.commit if record.against else None,
        mark=record.mark.commit if record.mark else None,
        metrics=record.metrics,
        opened=record.opened,
        closed=record.closed,
        pull_request=record.pull_request,
        by=record.by,
        note=record.note,
    )
