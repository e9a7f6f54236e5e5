"""A benchmark result as one page, with no scripts and nothing to fetch, that plots every sample and interval."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from pawlbot.report.bench import wording
from pawlbot.report.bench.comment import document
from pawlbot.report.bench.plots import interval_svg, samples_svg
from pawlbot.report.document import Line, joined, printable, prose
from pawlbot.report.escaping import inline_html
from pawlbot.report.measurements import percent, percent_range, quantity
from pawlbot.report.terminal import to_text
from pawlbot.results.bench import BenchmarkResult, BenchResult, GuardResult, MetricResult
from pawlbot.results.common import to_json

_LEGEND = (
    '<p class="legend">Samples run left to right, pair by pair: <span class="base">○ base</span>, '
    '<span class="head">● head</span>. The bar is the interval of the change, and the band is the margin.</p>'
)

# Tags and entities, which stay as they are; flags, which must not wrap; and the places where a long name may.
_WRAPPING = re.compile(
    r"(?P<markup><[^>]*>|&[^;]*;)|(?P<flag>(?<!\S)--\w+)|(?:[_/:=\])]|[.,](?!\d))(?=[^\W_])|\w(?=[\[(])"
)


def to_html(result: BenchResult) -> str:
    report = document(result)
    title = inline_html(report.title)
    body = [f"<pre>{escape(to_text(report))}</pre>"] if result.plan is not None else list(_body(result))
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
            f"<title>{title}</title><style>{files(__package__).joinpath('page.css').read_text()}</style>",
            f'</head><body><h1>{_wrappable(title)}</h1><p class="legend">{_line(joined(report.footer, " · "))}</p>',
            *body,
            "</body></html>\n",
        ]
    )


def _body(result: BenchResult) -> Iterator[str]:
    for benchmark in result.benchmarks:
        if warning := wording.harness_warning(result, benchmark):
            yield f"<p><b>{_text(benchmark.name)}</b>: {inline_html(prose(warning))}</p>"
    if any(benchmark.metrics for benchmark in result.benchmarks):
        yield _LEGEND
    for benchmark in sorted(result.benchmarks, key=lambda b: (b.verdict != "fail", b.verdict == "pass")):
        yield from _section(result, benchmark)
    if result.skipped:
        yield "<h2>Skipped</h2>"
        yield from (f"<p><b>{_name(left.name)}</b>: {_line(prose(left.reason))}</p>" for left in result.skipped)


def _section(result: BenchResult, benchmark: BenchmarkResult) -> Iterator[str]:
    yield f'<h2>{_name(benchmark.name)} <small class="{benchmark.verdict}">{benchmark.verdict}</small></h2>'
    if warning := wording.harness_warning(result, benchmark):
        yield f'<p class="inconclusive">{_line(prose(warning))}</p>'
    if failure := benchmark.failure:
        yield f'<p class="fail">It {_line(prose(wording.failure_sentence(failure)))}</p>'
        yield f"<pre>{_name(failure.excerpt)}</pre>" if failure.excerpt else ""
    yield from (f"<p>{_line(prose(note))}</p>" for note in benchmark.notes)
    metrics = sorted((row.metric for row in wording.worst_first([benchmark])), key=lambda metric: not metric.primary)
    yield _table(
        ["Metric", "Base", "Head", "Change", "Interval", "Samples"],
        [_metric_row(m) for m in (*metrics, *benchmark.usage)],
    )
    guard_rows = [
        [
            f"{_name(guard.name)}<br>{_guard_verdict(guard)}",
            *(_text(quantity(value, "")) for value in (guard.base, guard.head)),
            samples_svg(guard.base_samples, guard.head_samples, ""),
        ]
        for guard in benchmark.guards
    ]
    yield _table(["Guard", "Base", "Head", "Samples"], guard_rows)
    yield from _provenance(benchmark)


def _provenance(benchmark: BenchmarkResult) -> Iterator[str]:
    for device in benchmark.devices:
        yield f"<p>{_text(device.model)}, driver {_text(device.driver)}</p>"
    if benchmark.devices:
        gpu_rows = [[side, *map(_text, wording.gpu_use(benchmark, side))] for side in ("base", "head")]
        yield _table(["GPU use", "Memory", "Power", "Clock"], gpu_rows)
    settings = {key: value for key, value in benchmark.definition.items() if value not in (None, [], {})}
    definition = _wrappable(escape(to_json(settings, indent=2)))
    yield f"<details><summary>Definition</summary><pre>{definition}</pre></details>"


def _metric_row(metric: MetricResult) -> list[str]:
    role = "" if metric.primary else ' <span class="legend">(does not decide)</span>'
    values = [quantity(value, metric.unit, like=metric.base) for value in (metric.base, metric.head)]
    return [
        f"{_name(metric.name)}<br>{_verdict(metric.verdict, wording.remark(metric))}{role}",
        *map(_text, (*values, percent(metric.change))),
        f"{interval_svg(metric)}<br>{escape(percent_range(metric.interval))}",
        samples_svg(metric.base_samples, metric.head_samples, metric.unit),
    ]


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Each cell has its heading too, which a narrow screen shows in place of the table's first row."""
    head = "".join(f'<th data-heading="{heading}">{heading}' for heading in headings)
    body = "\n".join(
        "<tr>" + "".join(f'<td data-heading="{heading}">{cell}' for heading, cell in zip(headings, row, strict=True))
        for row in rows
    )
    return f"<table><tr>{head}\n{body}</table>" if rows else ""


def _name(name: str) -> str:
    return _wrappable(_text(name))


def _line(line: Line) -> str:
    return _wrappable(inline_html(line))


def _wrappable(html: str) -> str:
    def marked(match: re.Match[str]) -> str:
        return match["markup"] or (f'<span class="flag">{match[0]}</span>' if match["flag"] else f"{match[0]}<wbr>")

    return _WRAPPING.sub(marked, html)


def _guard_verdict(guard: GuardResult) -> str:
    if guard.held:
        return _verdict("same", "held")
    return _verdict("worse" if guard.broken else "inconclusive", guard.reason)


def _verdict(kind: str, words: str) -> str:
    return f'<b class="{kind}">{_line(prose(words))}</b>'


def _text(text: str) -> str:
    return escape(printable(text))
