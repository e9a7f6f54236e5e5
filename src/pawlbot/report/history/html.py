"""The history as one page: what is worse than its mark, each benchmark's trend, and the debt."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pawlbot.report.document import Document, Line, Link, Paragraph, counted, joined, prose
from pawlbot.report.history.course import drawn
from pawlbot.report.history.debt import debt_caveats, debt_change, debt_summary
from pawlbot.report.history.links import Linker
from pawlbot.report.history.plots import Hint, debt_spark, debt_svg, places_in_time
from pawlbot.report.history.series_html import MOST_PLOTS, SeriesSection, metrics_of, regression_cause, standing
from pawlbot.report.history.wording import day, place, regression_blocks, unreadable_blocks
from pawlbot.report.history_view import title
from pawlbot.report.measurements import percent, percent_range
from pawlbot.report.page import html_line, html_name, html_page, html_text
from pawlbot.results.debt import DebtHistory, DebtTrend
from pawlbot.results.history import HistoryView, Regression

_MOST_OPEN = 4
_MOST_CARDS = 6
_MOST_ROWS = 25
_MOST_TRENDS = 12
# Each plot shows its latest records, as many as keep the page quick to load.
_RECORDS_ON_A_PAGE = 8000
_RECORDS_IN_A_PLOT = (20, 365)
_KEY = (
    '<p class="legend key"><span><i class="dot"></i> a commit against its mark, with its interval</span>'
    '<span><i class="held"></i> the mark</span><span><span class="head">◆</span> it moved</span>'
    '<span><span class="worse">▼</span> a regression’s cause</span><span><i class="break"></i> a new start</span>'
    '<span><span class="inconclusive">╷</span> not measured</span></p>'
)


def to_html(view: HistoryView) -> str:
    linker = Linker(view.url)
    body = [
        '<main class="history">',
        _tally(view),
        *_regressions(view, linker),
        *_unreadable(view),
        *_benchmarks(view, linker),
        *(_debt(view.debt, linker) if view.debt else ()),
        "</main>",
    ]
    return html_page(Document(title(view), footer=list(_byline(view, linker))), body)


def _byline(view: HistoryView, linker: Linker) -> Iterator[Line]:
    if linker.url:
        yield Link("/".join(linker.url.split("/")[3:]) or linker.url, linker.url)
    if times := [point.time for each in view.series for point in drawn(each.points)]:
        yield f"{counted(len(times), 'record')}, the latest on {day(max(times))}"
    yield "Measured by Pawl"


def _tally(view: HistoryView) -> str:
    if len(view.series) <= _MOST_OPEN:
        return ""
    counts = Counter(standing(each.series) for each in view.series)
    tiles = [
        f'<a href="#benchmarks"><b class="{style}">{count:,}</b>{words}</a>' for (style, words), count in counts.items()
    ]
    if view.debt:
        tiles.append(f'<a href="#debt"><b>{view.debt.versions[-1].entries:,}</b>entries of debt</a>')
    return f'<nav class="tally">{"".join(tiles)}</nav>'


def _regressions(view: HistoryView, linker: Linker) -> Iterator[str]:
    anchors = {each.series.key: index for index, each in enumerate(view.series)}
    worst_first = sorted(view.regressions, key=lambda each: -abs(each.change or float("inf")))
    cards = [_card(each, f"series-{anchors.get(each.key)}", linker) for each in worst_first]
    yield from _some_of(cards, _MOST_CARDS, "cards", "regression")
    advice = (block for block in regression_blocks(view.regressions) if isinstance(block, Paragraph))
    yield from (f'<p class="legend">{html_line(block.line)}</p>' for block in advice)


def _card(regression: Regression, anchor: str, linker: Linker) -> str:
    amount = "broken" if regression.is_of_a_guard or regression.change is None else percent(regression.change)
    interval, note = ("", regression.note) if amount == "broken" else (percent_range(regression.interval), "")
    more = f" and {len(regression.metrics) - 1:,} more" if len(regression.metrics) > 1 else ""
    return (
        f'<article><h3><a href="#{anchor}">{html_name(regression.benchmark)}</a></h3>'
        f'<p class="legend">{html_name(place(regression))} · '
        f'<span class="flag">since {day(regression.since)}</span></p>'
        f'<p><strong class="worse">{html_text(amount)}</strong> <small>{html_text(interval)}</small><br>'
        f"{html_name(regression.metric)} {html_line(prose(note))}{more}</p>"
        f"<p>{html_line(regression_cause(regression, linker))}</p></article>"
    )


def _some_of(items: Sequence[str], most: int, style: str, noun: str) -> Iterator[str]:
    if items:
        yield f'<div class="{style}">{"".join(items[:most])}</div>'
    if rest := items[most:]:
        summary = f"<summary>{counted(len(rest), f'more {noun}')}</summary>"
        yield f'<details>{summary}<div class="{style}">{"".join(rest)}</div></details>'


def _unreadable(view: HistoryView) -> Iterator[str]:
    for block in unreadable_blocks(view.unreadable):
        if isinstance(block, Paragraph):
            yield f'<p class="inconclusive">{html_line(block.line)}</p>'
    yield from (f"<p><b>{html_name(each.name)}</b>: {html_line(prose(each.reason))}</p>" for each in view.unreadable)


def _benchmarks(view: HistoryView, linker: Linker) -> Iterator[str]:
    if not view.series:
        return
    plots = sum(min(len(metrics_of(each)), MOST_PLOTS) for each in view.series)
    fewest, most = _RECORDS_IN_A_PLOT
    records = min(max(_RECORDS_ON_A_PAGE // max(plots, 1), fewest), most)
    yield f'<h2 id="benchmarks">Benchmarks</h2>{_KEY if plots else ""}'
    sections = []
    for index, each in enumerate(view.series):
        is_urgent = index < _MOST_CARDS and bool(each.series.regressions)
        is_open = len(view.series) <= _MOST_OPEN or (is_urgent and len(view.regressions) <= _MOST_OPEN)
        section = SeriesSection(each, linker, most if is_urgent else records)
        sections.append(section.html(f"series-{index}", is_open=is_open))
    troubled = sum(standing(each.series)[0] in ("worse", "inconclusive") for each in view.series)
    yield from _some_of(sections, max(troubled, _MOST_ROWS), "rows", "benchmark")


def _debt(debt: DebtHistory, linker: Linker) -> Iterator[str]:
    sentences = [f"The baseline has {debt_summary(debt)}.", *debt_caveats(debt)]
    yield f'<h2 id="debt">Debt</h2><p>{html_line(joined(map(prose, sentences), " "))}</p>'
    if not debt.metrics:
        return
    hints = [
        Hint(f"{day(each.time)} {each.commit[:7]}: {each.entries:,}", linker.address_of(each.commit))
        for each in debt.versions
    ]
    yield debt_svg(debt.versions, hints)
    places = places_in_time(debt.versions)
    for noun, trends in (("metric", debt.metrics), ("folder", debt.folders)):
        yield f"<h3>By {noun}</h3>"
        yield from _some_of([_trend(each, places) for each in trends], _MOST_TRENDS, "trends", noun)


def _trend(trend: DebtTrend, places: Sequence[float]) -> str:
    first, last = trend.entries[0], trend.entries[-1]
    style = "better" if last < first else "worse" if last > first else "same"
    return (
        f'<div><span>{html_name(trend.name)}</span><b>{last:,} <small class="{style}">{debt_change(trend)}</small></b>'
        f"{debt_spark(trend.entries, places)}</div>"
    )
