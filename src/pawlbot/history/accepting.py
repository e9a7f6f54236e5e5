"""The records by which people let a slowdown stand: accepting a regression, and merging a waived pull request."""

from collections.abc import Mapping
from dataclasses import replace

from pawlbot.history.ratios import as_ratios, cost_of, times
from pawlbot.results.history import HistoryRecord, HistoryState, Mark, Regression, Series, SeriesKey


def acceptance(state: HistoryState, series: Series, now: int, *, only: Regression | None = None) -> HistoryRecord:
    """Accept all the series' regressions, or `only` one. It must have some. Add `by` and `note` with `replace`.

    The mark goes no further than the commit that was found slower, so later commits are still checked.
    """
    latest, mark = series.regressions[-1], series.mark
    accepted = (only,) if only else series.regressions
    if len(accepted) < len(series.regressions):
        mark = replace(mark, ratios=times(mark.ratios, cost_of(accepted)))
    else:
        mark = Mark(commit=mark.commit if latest.carried else latest.head)
    return replace(new_mark(state, series, mark, now), closed=tuple(each.id for each in accepted))


def new_mark(state: HistoryState, series: Series, mark: Mark, now: int) -> HistoryRecord:
    head = mark.commit if mark.commit != series.mark.commit else series.head
    return replace(state.next_record(series.key, "accepted", head, now), mark=mark)


def allowance(
    state: HistoryState, key: SeriesKey, slowdowns: Mapping[str, float], commit: str, now: int
) -> HistoryRecord | None:
    """Allow the changes that a waived result showed, from the commit that merged it. None if there are none."""
    if not (ratios := as_ratios(slowdowns.items())):
        return None
    # It holds whatever the mark and the definition are by then.
    return replace(state.next_record(key, "allowed", commit, now), definition="", against=None, ratios=ratios)
