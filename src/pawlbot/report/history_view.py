"""The report of `pawl history show`, as text or Markdown."""

from pawlbot.history.ratios import loss
from pawlbot.report.document import Block, Code, Document, Folded, Line, Table, counted, prose
from pawlbot.report.history.debt import debt_blocks, debt_summary
from pawlbot.report.history.wording import day, figure, place, regression_blocks, slower_title, unreadable_blocks
from pawlbot.results.history import HistoryView, MetricFigure, Point, SeriesView

_LATEST_RECORDS = 20


def document(view: HistoryView) -> Document:
    latest = sorted(
        (
            (point, each.series.benchmark)
            for each in view.series
            for point in reversed(each.points)
            if point.event != "bisected"
        ),
        key=lambda found: -found[0].time,
    )[:_LATEST_RECORDS]
    rows = [_point_row(point, name) for point, name in latest]
    blocks: list[Block] = [
        *regression_blocks(view.regressions),
        *unreadable_blocks(view.unreadable),
        Table(["Benchmark", "Device", "Mark", "Latest", "Stands", "Against the mark"], list(map(_row, view.series))),
        Folded("The latest records", [Table(["Day", "Benchmark", "Commit", "Record", "Against the mark"], rows)]),
        *debt_blocks(view.debt, in_title=not (view.series or view.unreadable)),
    ]
    return Document(title(view), blocks, [counted(sum(len(each.points) for each in view.series), "record")])


def title(view: HistoryView) -> Line:
    if view.regressions:
        return slower_title(view.regressions)
    if view.debt and not view.series and not view.unreadable:
        return f"Debt: {debt_summary(view.debt)}"
    if view.verdict != "pass":
        return "History: could not tell whether every mark holds"
    return (
        "History: every mark holds" if view.series else prose("No benchmark has a mark yet. Run `pawl history record`")
    )


def _row(view: SeriesView) -> list[Line]:
    series = view.series
    stands = "removed" if series.removed else "worse" if series.regressions else series.outcome
    mark, head = Code(series.mark.commit[:7]), Code(series.head[:7])
    return [Code(series.benchmark), place(series), mark, head, stands, _worst(series.metrics)]


def _point_row(point: Point, name: str) -> list[Line]:
    what = point.outcome if point.event == "checked" and point.outcome else point.event
    return [day(point.time), Code(name), Code(point.head[:7]), what, _worst(point.metrics) or prose(point.note)]


def _worst(metrics: tuple[MetricFigure, ...]) -> Line:
    compared = [each for each in metrics if each.change is not None and not (each.guard and each.verdict == "same")]
    return figure(max(compared, key=lambda each: loss(each, each.change))) if compared else ""
