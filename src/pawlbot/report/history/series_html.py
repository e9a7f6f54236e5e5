"""One benchmark on the page: a row that opens to its plots and to what has happened to it."""

from collections.abc import Iterator, Sequence

from pawlbot.history.ratios import loss
from pawlbot.report.document import Code, Line, Span, counted, joined, prose, spans
from pawlbot.report.history.course import CourseStop, course_of, drawn
from pawlbot.report.history.links import Linker
from pawlbot.report.history.plots import Hint, course_spark, course_svg
from pawlbot.report.history.wording import cause, day, figure, place
from pawlbot.report.measurements import percent, percent_range, quantity
from pawlbot.report.page import html_line, html_name, html_text
from pawlbot.results.history import MetricFigure, Point, Regression, Series, SeriesView

MOST_PLOTS = 4
_MOST_EVENTS = 6
_MOST_OTHER_METRICS = 60
_RECORDS_IN_A_SPARK = 60
# How a series stands: its style and its words.
_STANDINGS = {
    "worse": ("worse", "worse"),
    "error": ("inconclusive", "could not run"),
    "inconclusive": ("inconclusive", "not sure"),
    "better": ("better", "holding"),
    "same": ("better", "holding"),
}


def standing(series: Series) -> tuple[str, str]:
    if series.regressions:
        return _STANDINGS["worse"]
    return ("same", "removed") if series.removed else _STANDINGS[series.outcome]


def regression_cause(regression: Regression, linker: Linker) -> Line:
    return linker.commits_in(cause(regression), [regression.base, regression.head, *regression.culprits])


def metrics_of(view: SeriesView) -> list[MetricFigure]:
    """The latest figures of each metric, the most worrying first. A guard that has always held is not worth a plot."""
    every = [metric for point in view.points for metric in point.metrics]
    latest = {metric.name: metric for metric in every if metric.change is not None}
    ever_worse = {metric.name for metric in every if metric.verdict == "worse"}
    still_open = {regression.metric for regression in view.series.regressions}
    telling = [each for each in latest.values() if not each.guard or each.name in ever_worse] or list(latest.values())
    return sorted(
        telling, key=lambda each: (each.name not in still_open, each.name not in ever_worse, -loss(each, each.change))
    )


class SeriesSection:
    def __init__(self, view: SeriesView, linker: Linker, most_records: int) -> None:
        self._view, self._linker, self._most_records = view, linker, most_records
        self._metrics = metrics_of(view)
        # A later record may have found the cause.
        self._regressions = {each.id: each for point in view.points for each in point.opened}

    def html(self, anchor: str, *, is_open: bool) -> str:
        courses = [(each, course_of(self._view.points, each.name)) for each in self._metrics[:MOST_PLOTS]]
        plots = "".join(self._figure(metric, stops[-self._most_records :]) for metric, stops in courses if stops)
        spark = next((course_spark(stops[-_RECORDS_IN_A_SPARK:]) for _, stops in courses if stops), "<span></span>")
        return (
            f'<details class="series"{" open" if is_open else ""}><summary>{self._summary(spark)}</summary>'
            f'<p class="legend" id="{anchor}">{html_line(self._facts())}</p><div class="figures">{plots}</div>'
            f"{self._other_metrics()}{self._events()}</details>"
        )

    def _summary(self, spark: str) -> str:
        series = self._view.series
        style, words = standing(series)
        shown = self._metrics[0].name if self._metrics else ""
        current = () if series.outcome == "error" or series.removed else series.metrics
        change = next((each.change for each in current if each.name == shown), None)
        return (
            f'<span class="who"><b>{html_name(series.benchmark)}</b> <small>{html_name(place(series))}</small></span>'
            f'{spark}<span class="amount">{html_text(percent(change))}</span><span class="pill {style}">{words}</span>'
        )

    def _facts(self) -> Line:
        series, records = self._view.series, len(drawn(self._view.points))
        left_out = f", of which the plots show {self._most_records:,}" if records > self._most_records else ""
        facts: list[Line] = [
            ("Mark ", self._linker.commit(series.mark.commit)),
            ("last looked at ", self._linker.commit(series.head)),
            counted(records, "record") + left_out,
        ]
        return joined(facts, " · ")

    def _figure(self, metric: MetricFigure, stops: Sequence[CourseStop]) -> str:
        notes = [quantity(metric.value, metric.unit), f"{metric.better} is better" if metric.better else ""]
        caption = f"<b>{html_name(metric.name)}</b> <small>{html_text(' · '.join(filter(None, notes)))}</small>"
        flags = [
            (index, self._flag(self._regressions[each.id]))
            for index, stop in enumerate(stops)
            for each in stop.point.opened
            if metric.name in (each.metric, *(other.name for other in each.metrics)) and each.head == stop.point.head
        ]
        plot = course_svg(stops, [self._hint(stop) for stop in stops], flags, f"{metric.name} against its mark")
        return f"<figure><figcaption>{caption}</figcaption>{plot}</figure>"

    def _hint(self, stop: CourseStop) -> Hint:
        point, metric = stop.point, stop.metric
        words = point.outcome if point.event == "checked" else point.event
        text = f"{day(point.time)} {point.head[:7]}: {metric.verdict if metric else words}"
        if metric and metric.change is not None:
            text += f", {percent(metric.change)} ({percent_range(metric.interval)}) against its mark"
        return Hint(text, self._linker.address_of(point.head))

    def _flag(self, regression: Regression) -> Hint:
        text = "".join(span if isinstance(span, str) else span.text for span in cause(regression))
        return Hint(text, self._linker.address_of(next(iter(regression.culprits), regression.head)))

    def _other_metrics(self) -> str:
        others = self._metrics[MOST_PLOTS:]
        items = "".join(f"<li>{html_line(figure(each))}" for each in others[:_MOST_OTHER_METRICS])
        more = f"<li>and {len(others) - _MOST_OTHER_METRICS:,} more" if len(others) > _MOST_OTHER_METRICS else ""
        summary = f"<summary>{counted(len(others), 'more metric')}</summary>"
        return f'<details>{summary}<ul class="others">{items}{more}</ul></details>' if others else ""

    def _events(self) -> str:
        events = [(point.time, *event) for point in self._view.points for event in self._happenings(point)]
        items = "".join(
            f'<li class="{style}"><time>{day(time)}</time><span>{html_line(line)}</span>'
            for time, style, line in events[::-1][:_MOST_EVENTS]
        )
        return f'<ol class="events">{items}</ol>'

    def _happenings(self, point: Point) -> Iterator[tuple[str, Line]]:
        head = self._linker.commit(point.head)
        if point.event == "checked":
            for each in (self._regressions[each.id] for each in point.opened if each.head == point.head):
                words = ("Worse: ", Code(each.metric), f" {percent(each.change)}. " if each.change else ". ")
                yield "worse", (*words, *spans(regression_cause(each, self._linker)))
            if point.closed:
                yield "better", ("Back to its mark at ", head, ".")
            if point.mark == point.head:
                yield "better", ("Better, so the mark moved to ", head, ".")
        elif point.event not in ("bisected", "unaffected"):
            yield "same", (*self._decision(point), *prose(f" {point.note}"))

    def _decision(self, point: Point) -> tuple[Span, ...]:
        commit = self._linker.commit(point.mark or point.head)
        if point.event == "allowed":
            source = self._linker.pull_request(point.pull_request) if point.pull_request else commit
            return "The waived slowdown of ", source, " is allowed."
        if point.event == "removed":
            return "No longer defined at ", commit, "."
        by = f" by {point.by}" if point.by else ""
        return f"Accepted{by}. The mark is " if point.event == "accepted" else "The mark was set at ", commit, "."
