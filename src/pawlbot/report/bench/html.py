"""A benchmark result as one page, with no scripts and nothing to fetch, that plots every sample and interval."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from pawlbot.report.bench import wording
from pawlbot.report.bench.comment import document
from pawlbot.report.bench.plots import interval_svg, samples_svg
from pawlbot.report.document import joined, printable, prose
from pawlbot.report.escaping import inline_html
from pawlbot.report.measurements import percent, percent_range, quantity
from pawlbot.report.terminal import to_text
from pawlbot.results.bench import BenchmarkResult, BenchResult, GuardResult, MetricResult
from pawlbot.results.common import to_json

_LEGEND = (
    '<p class="legend">Samples run left to right, pair by pair: <span class="base">○ base</span>, '
    '<span class="head">● head</span>. The bar is the interval of the change, and the band is the margin.</p>'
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
            f'</head><body><h1>{title}</h1><p class="legend">{inline_html(joined(report.footer, " · "))}</p>',
            *body,
            "</body></html>\n",
        ]
    )


def _body(result: BenchResult) -> Iterator[str]:
    if any(benchmark.metrics for benchmark in result.benchmarks):
        yield _LEGEND
    for benchmark in sorted(result.benchmarks, key=lambda b: (b.verdict != "fail", b.verdict == "pass")):
        yield from _section(benchmark)
    if result.skipped:
        yield "<h2>Skipped</h2>"
        yield from (f"<p><b>{_text(left.name)}</b>: {inline_html(prose(left.reason))}</p>" for left in result.skipped)


def _section(benchmark: BenchmarkResult) -> Iterator[str]:
    yield f'<h2>{_text(benchmark.name)} <small class="{benchmark.verdict}">{benchmark.verdict}</small></h2>'
    if failure := benchmark.failure:
        yield f'<p class="fail">It {inline_html(prose(wording.failure_sentence(failure)))}</p>'
        yield f"<pre>{_text(failure.excerpt)}</pre>" if failure.excerpt else ""
    yield from (f"<p>{inline_html(prose(note))}</p>" for note in benchmark.notes)
    metrics = sorted((row.metric for row in wording.worst_first([benchmark])), key=lambda metric: not metric.primary)
    yield _table(
        ["Metric", "Base", "Head", "Change", "Interval", "Samples"],
        [_metric_row(m) for m in (*metrics, *benchmark.usage)],
    )
    guard_rows = [
        f"<td>{_text(guard.name)}<br>{_guard_verdict(guard)}"
        f"{_numbers(quantity(guard.base, ''), quantity(guard.head, ''))}"
        f"<td>{samples_svg(guard.base_samples, guard.head_samples, '')}"
        for guard in benchmark.guards
    ]
    yield _table(["Guard", "Base", "Head", "Samples"], guard_rows)
    yield from _provenance(benchmark)


def _provenance(benchmark: BenchmarkResult) -> Iterator[str]:
    for device in benchmark.devices:
        yield f"<p>{_text(device.model)}, driver {_text(device.driver)}</p>"
    if benchmark.devices:
        gpu_rows = [f"<td>{side}{_numbers(*wording.gpu_use(benchmark, side))}" for side in ("base", "head")]
        yield _table(["GPU use", "Memory", "Power", "Clock"], gpu_rows)
    settings = {key: value for key, value in benchmark.definition.items() if value not in (None, [], {})}
    yield f"<details><summary>Definition</summary><pre>{escape(to_json(settings, indent=2))}</pre></details>"


def _metric_row(metric: MetricResult) -> str:
    role = "" if metric.primary else ' <span class="legend">(does not decide)</span>'
    values = [quantity(value, metric.unit, like=metric.base) for value in (metric.base, metric.head)]
    return (
        f"<td>{_text(metric.name)}<br>{_verdict(metric.verdict, wording.remark(metric))}{role}"
        f"{_numbers(*values, percent(metric.change))}"
        f'<td class="interval">{interval_svg(metric)}<br>{escape(percent_range(metric.interval))}'
        f"<td>{samples_svg(metric.base_samples, metric.head_samples, metric.unit)}"
    )


def _table(headings: Sequence[str], rows: Sequence[str]) -> str:
    head = "".join(f'<th class="{heading.split()[0].lower()}-column">{heading}' for heading in headings)
    body = "\n".join(f"<tr>{row}" for row in rows)
    return f'<div class="scroll"><table><tr>{head}\n{body}</table></div>' if rows else ""


def _numbers(*cells: str) -> str:
    return "".join(f'<td class="number">{_text(cell)}' for cell in cells)


def _guard_verdict(guard: GuardResult) -> str:
    if guard.held:
        return _verdict("same", "held")
    return _verdict("worse" if guard.broken else "inconclusive", guard.reason)


def _verdict(kind: str, words: str) -> str:
    return f'<b class="{kind}">{inline_html(prose(words))}</b>'


def _text(text: str) -> str:
    return escape(printable(text))
