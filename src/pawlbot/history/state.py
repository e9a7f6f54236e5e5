"""What the records add up to. Pure, and the same whatever order they are read in."""

from collections.abc import Iterable
from dataclasses import replace

from pawlbot.bench.memory import ENOUGH_FREEDOM, MOST_FREEDOM_EACH
from pawlbot.results.common import to_json
from pawlbot.results.history import Allowance, HistoryRecord, HistoryState, Lesson, MetricFigure, Regression, Series


def in_order(records: Iterable[HistoryRecord]) -> list[HistoryRecord]:
    """Writers that knew nothing of each other share a sequence number. Time, then content, breaks the tie."""
    by_place: dict[tuple[int, int], list[HistoryRecord]] = {}
    for record in records:
        by_place.setdefault((record.sequence, record.time), []).append(record)
    ties = (tied for _, tied in sorted(by_place.items()))
    return [record for tied in ties for record in (sorted(tied, key=to_json) if len(tied) > 1 else tied)]


def fold(records: Iterable[HistoryRecord], start: HistoryState | None = None) -> HistoryState:
    """The state after these records, from nothing or from `start`."""
    start = start or HistoryState()
    sequence = start.sequence
    series = {each.key: each for each in start.series}
    allowances = {(each.key, each.commit): each for each in start.allowances}
    for record in in_order(records):
        sequence, key = max(sequence, record.sequence), record.key
        if record.event == "allowed":
            allowances[key, record.head] = Allowance(
                benchmark=record.benchmark,
                device=record.device,
                runner=record.runner,
                commit=record.head,
                ratios=record.ratios,
            )
        if after := _after(series.get(key), record):
            series[key] = after
    ordered = tuple(_accounted_for(series[key]) for key in sorted(series))
    return HistoryState(sequence=sequence, series=ordered, allowances=tuple(allowances.values()))


def _accounted_for(series: Series) -> Series:
    """If the record that opened a regression is gone, the slowdown has to be found again."""
    return replace(series, outcome="inconclusive") if series.outcome == "worse" and not series.regressions else series


def _after(series: Series | None, record: HistoryRecord) -> Series | None:
    if series is None:
        # Any record that names a mark will do, so that losing the first one does not lose the rest.
        mark = record.against or record.mark
        if mark is None:
            return None
        series = Series(
            benchmark=record.benchmark,
            device=record.device,
            runner=record.runner,
            definition=record.definition,
            mark=mark,
            head=record.head,
            outcome="inconclusive",
            measured=mark.commit,
        )
    elif record.event == "bisected":
        updates = {each.id: each for each in record.opened}
        return replace(
            series,
            regressions=tuple(replace(updates.get(each.id, each), carried=each.carried) for each in series.regressions),
        )
    elif record.event not in ("accepted", "allowed") and record.against != series.mark:
        return _overtaken(series, record)
    if record.event == "allowed":
        return replace(series, outcome="inconclusive") if series.regressions else series
    if record.event == "removed":
        return replace(series, removed=True)
    return _with_figures(_with_mark(series, record), record)


def _overtaken(series: Series, record: HistoryRecord) -> Series:
    """Another writer moved the mark first. What this one found has to be measured again, against the new mark."""
    return replace(series, outcome="inconclusive") if record.opened or record.head != series.head else series


def _with_mark(series: Series, record: HistoryRecord) -> Series:
    regressions = _regressions_after(series.regressions, record)
    if record.event in ("started", "replaced"):
        regressions = tuple(replace(each, carried=True) for each in regressions)
    series = replace(series, mark=record.mark or series.mark, regressions=regressions)
    if record.mark and record.event != "checked":
        series = replace(series, measured=record.mark.commit, metrics=_owed(series))
    return series


def _owed(series: Series) -> tuple[MetricFigure, ...]:
    """Where a new mark's own commit stands against it."""
    still_open = {metric.name: metric for each in series.regressions for metric in each.metrics}
    return tuple(
        metric._replace(change=1 / series.mark.ratios[name] - 1, interval=None)
        for name, metric in still_open.items()
        if name in series.mark.ratios
    )


def _with_figures(series: Series, record: HistoryRecord) -> Series:
    if record.event == "accepted":
        settled = record.head == series.head and not series.regressions
        return replace(series, head=record.head, outcome="same" if settled else "inconclusive")
    lessons = series.lessons if record.definition == series.definition else ()
    if record.event == "checked" and record.metrics:
        is_the_mark = record.head == series.mark.commit
        series = replace(series, measured=record.head, metrics=() if is_the_mark else record.metrics)
    return replace(
        series,
        definition=record.definition,
        head=record.head,
        outcome=record.outcome or series.outcome,
        lessons=_recent((record.lesson, *lessons)) if record.lesson else lessons,
        removed=False,
    )


def _recent(lessons: tuple[Lesson, ...]) -> tuple[Lesson, ...]:
    """No more than remembered noise draws on, since the state has to fit in a workflow's input."""
    known = 0
    for count, lesson in enumerate(lessons):
        if known >= ENOUGH_FREEDOM:
            return lessons[:count]
        known += min(max([1, *(freedom for _, freedom in lesson.noise.values())]), MOST_FREEDOM_EACH)
    return lessons


def _regressions_after(regressions: tuple[Regression, ...], record: HistoryRecord) -> tuple[Regression, ...]:
    still_open = {each.id: each for each in regressions if each.id not in record.closed}
    for found in record.opened:
        twins = (each for each in still_open.values() if (each.base, each.metric) == (found.base, found.metric))
        if found.id in still_open or not any(twins):  # two writers may find one regression, at different heads
            still_open[found.id] = found
    return tuple(still_open.values())
