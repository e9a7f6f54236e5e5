"""The records by which people let a slowdown stand: accepting a regression, and merging a waived pull request."""

from dataclasses import replace

from pawlbot.history.ratios import as_ratios, cost_of, times
from pawlbot.results.bench import BenchmarkResult
from pawlbot.results.history import HistoryState, Mark, Record, Regression, Series

_DRIVER = ", driver "


def device_of(machine: str) -> str:
    """The kind of device in a result's `machine`. Both sides of a pair share the driver, so it starts no series."""
    return machine.partition(_DRIVER)[0]


def acceptance(state: HistoryState, series: Series, now: int, *, only: Regression | None = None) -> Record:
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


def new_mark(state: HistoryState, series: Series, mark: Mark, now: int) -> Record:
    return Record(
        sequence=state.sequence + 1,
        time=now,
        event="accepted",
        benchmark=series.benchmark,
        device=series.device,
        runner=series.runner,
        head=mark.commit if mark.commit != series.mark.commit else series.head,
        definition=series.definition,
        against=series.mark,
        mark=mark,
    )


def allowance(
    state: HistoryState, waived: BenchmarkResult, commit: str, now: int, runner: tuple[str, ...] = ()
) -> Record | None:
    """Allow what a waived result showed, from the commit that merged it. None if it showed no slowdown."""
    slower = [(each.name, each.change) for each in waived.metrics if each.primary and each.verdict == "worse"]
    broken = [
        (each.name, each.head / each.base - 1) for each in waived.guards if each.broken and each.head and each.base
    ]
    if not (ratios := as_ratios([*slower, *broken])):
        return None
    return Record(
        sequence=state.sequence + 1,
        time=now,
        event="allowed",
        benchmark=waived.name,
        device=device_of(waived.machine),
        runner=runner,
        head=commit,
        ratios=ratios,
    )
