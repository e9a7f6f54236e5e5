"""A benchmark result as one page, with no scripts and nothing to fetch, that plots every sample and interval."""

from collections.abc import Iterator
from html import escape

from pawlbot.report.bench import wording
from pawlbot.report.bench.comment import document
from pawlbot.report.bench.plots import interval_svg, samples_svg
from pawlbot.report.document import prose
from pawlbot.report.escaping import inline_html
from pawlbot.report.measurements import percent, percent_range, quantity
from pawlbot.report.page import html_line, html_name, html_page, html_table, html_text, wrappable
from pawlbot.report.profile.html import profile_section
from pawlbot.report.terminal import to_text
from pawlbot.results.bench import BenchmarkResult, BenchResult, GuardResult, MetricResult
from pawlbot.results.common import to_json

_LEGEND = (
    '<p class="legend">Samples run left to right, pair by pair: <span class="base">○ base</span>, '
    '<span class="head">● head</span>. The bar is the interval of the change, and the band is the margin.</p>'
)


def to_html(result: BenchResult) -> str:
    report = document(result)
    body = [f"<pre>{escape(to_text(report))}</pre>"] if result.plan is not None else list(_body(result))
    return html_page(report, body)


def _body(result: BenchResult) -> Iterator[str]:
    for benchmark in result.benchmarks:
        if warning := wording.harness_warning(result, benchmark):
            yield f"<p><b>{html_text(benchmark.name)}</b>: {inline_html(prose(warning))}</p>"
    if any(benchmark.metrics for benchmark in result.benchmarks):
        yield _LEGEND
    for benchmark in sorted(result.benchmarks, key=lambda b: (b.verdict != "fail", b.verdict == "pass")):
        yield from _section(result, benchmark)
    if result.skipped:
        yield "<h2>Skipped</h2>"
        yield from (f"<p><b>{html_name(left.name)}</b>: {html_line(prose(left.reason))}</p>" for left in result.skipped)


def _section(result: BenchResult, benchmark: BenchmarkResult) -> Iterator[str]:
    yield f'<h2>{html_name(benchmark.name)} <small class="{benchmark.verdict}">{benchmark.verdict}</small></h2>'
    if warning := wording.harness_warning(result, benchmark):
        yield f'<p class="inconclusive">{html_line(prose(warning))}</p>'
    if failure := benchmark.failure:
        yield f'<p class="fail">It {html_line(prose(wording.failure_sentence(failure)))}</p>'
        yield f"<pre>{html_name(failure.excerpt)}</pre>" if failure.excerpt else ""
    yield from (f"<p>{html_line(prose(note))}</p>" for note in benchmark.notes)
    metrics = sorted((row.metric for row in wording.worst_first([benchmark])), key=lambda metric: not metric.primary)
    yield html_table(
        ["Metric", "Base", "Head", "Change", "Interval", "Samples"],
        [_metric_row(m) for m in (*metrics, *benchmark.usage)],
    )
    if benchmark.profile:
        yield profile_section(benchmark.profile)
    guard_rows = [
        [
            f"{html_name(guard.name)}<br>{_guard_verdict(guard)}",
            *(html_text(quantity(value, "")) for value in (guard.base, guard.head)),
            samples_svg(guard.base_samples, guard.head_samples, ""),
        ]
        for guard in benchmark.guards
    ]
    yield html_table(["Guard", "Base", "Head", "Samples"], guard_rows)
    yield from _provenance(benchmark)


def _provenance(benchmark: BenchmarkResult) -> Iterator[str]:
    for device in benchmark.devices:
        yield f"<p>{html_text(device.model)}, driver {html_text(device.driver)}</p>"
    if benchmark.devices:
        gpu_rows = [[side, *map(html_text, wording.gpu_use(benchmark, side))] for side in ("base", "head")]
        yield html_table(["GPU use", "Memory", "Power", "Clock"], gpu_rows)
    settings = {key: value for key, value in benchmark.definition.items() if value not in (None, [], {})}
    definition = wrappable(escape(to_json(settings, indent=2)))
    yield f"<details><summary>Definition</summary><pre>{definition}</pre></details>"


def _metric_row(metric: MetricResult) -> list[str]:
    role = "" if metric.primary else ' <span class="legend">(does not decide)</span>'
    values = [quantity(value, metric.unit, like=metric.base) for value in (metric.base, metric.head)]
    return [
        f"{html_name(metric.name)}<br>{_verdict(metric.verdict, wording.remark(metric))}{role}",
        *map(html_text, (*values, percent(metric.change))),
        f"{interval_svg(metric)}<br>{escape(percent_range(metric.interval))}",
        samples_svg(metric.base_samples, metric.head_samples, metric.unit),
    ]


def _guard_verdict(guard: GuardResult) -> str:
    if guard.held:
        return _verdict("same", "held")
    return _verdict("worse" if guard.broken else "inconclusive", guard.reason)


def _verdict(kind: str, words: str) -> str:
    return f'<b class="{kind}">{html_line(prose(words))}</b>'
