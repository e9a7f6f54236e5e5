"""The report of `pawl bench`."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pawlbot.config.matrix import cell_prefix
from pawlbot.config.values import written_percentage
from pawlbot.report.bench import wording
from pawlbot.report.bench.wording import MetricRow
from pawlbot.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Folded,
    Line,
    Listing,
    Paragraph,
    Strong,
    Table,
    commits_line,
    counted,
    joined,
    prose,
    reproduce_command,
    skipped_block,
)
from pawlbot.report.measurements import interval_plot, percent, percent_range, quantity
from pawlbot.report.profile.comment import profile_blocks
from pawlbot.results.bench import BenchmarkResult, BenchResult, MetricResult, PlannedBenchmark
from pawlbot.results.durations import rough_duration
from pawlbot.results.labels import BASELINE_RAISE

_MOST_ROWS_UNFOLDED = 20
_COLUMNS = ("Base", "Head", "Change", "Interval", "")
_LESS_WORK = "The change does less, or does it worse, so its speed doesn't count."
_BROKEN_GUARD = "A guard must hold, however fast the change is."
_ADD_PAIRS = "To add pairs, comment `/pawl retry`, or give the result's JSON to `pawl bench --resume`."
_UNDECIDED_GUARD = f"Undecided is not held. {_ADD_PAIRS}"


def document(result: BenchResult) -> Document:
    if result.plan is not None:
        return _plan(result, result.plan)
    warnings = {each.name: wording.harness_warning(result, each) for each in result.benchmarks}
    blocks = [
        *(Paragraph(_with_notes(name, [warning])) for name, warning in warnings.items() if warning),
        *(block for benchmark in result.benchmarks for block in _failure(benchmark)),
        Bullets(list(_guards_not_held(result))),
        *_metrics(result),
        *_usage(result),
        _held_guards(result),
        _gpu_use(result),
        skipped_block(result.skipped),
    ]
    return Document(wording.headline(result), blocks, _footer(result))


def _metrics(result: BenchResult) -> list[Block]:
    notable: list[MetricRow] = []
    unchanged: list[MetricRow] = []
    secondary: list[MetricRow] = []
    for row in wording.worst_first(result.benchmarks):
        if not row.metric.primary:
            secondary.append(row)
        elif not row.metric.cell:
            (unchanged if row.metric.verdict == "same" else notable).append(row)
    shown, rest = notable[:_MOST_ROWS_UNFOLDED], notable[_MOST_ROWS_UNFOLDED:]
    return [
        _table(shown),
        *map(_matrix_table, result.benchmarks),
        *_profiles(result),
        Bullets([*_advice(result), *(_with_notes(each.name, each.notes) for each in result.benchmarks if each.notes)]),
        Folded(f"{len(rest):,} more: {', '.join(wording.tally(rest))}", [_table(rest)]),
        Folded(f"{len(unchanged):,} unchanged within {_margins(unchanged)}", [_table(unchanged)]),
        Folded(f"Metrics that don't decide: {', '.join(wording.tally(secondary))}", [_table(secondary)]),
    ]


def _profiles(result: BenchResult) -> Iterator[Block]:
    for benchmark in result.benchmarks:
        if benchmark.profile:
            yield from profile_blocks(benchmark.profile, result.commits.head, label=(Strong(benchmark.name), ": "))


def _with_notes(name: str, notes: Sequence[str]) -> Line:
    return Strong(name), ": " if notes else "", *joined(map(prose, notes), " ")


def _failure(benchmark: BenchmarkResult) -> Iterator[Block]:
    if failure := benchmark.failure:
        yield Paragraph((Strong(benchmark.name), " ", *prose(wording.failure_sentence(failure))))
        if failure.excerpt:
            yield Listing(failure.excerpt)


def _guards_not_held(result: BenchResult) -> Iterator[Line]:
    for benchmark in result.benchmarks:
        for guard in benchmark.guards:
            if not guard.held:
                why = _UNDECIDED_GUARD if guard.undecided else _LESS_WORK if guard.work else _BROKEN_GUARD
                yield Strong(benchmark.name), ": the guard ", Code(guard.name), *prose(f" {guard.reason}. {why}")


def _advice(result: BenchResult) -> Iterator[Line]:
    verdicts = {m.verdict for benchmark in result.benchmarks for m in benchmark.metrics if m.primary and not m.waived}
    if "removed" in verdicts:
        yield prose(f"A primary metric is gone. If it was renamed or dropped on purpose, add `{BASELINE_RAISE}`.")
    if any(_can_use_more_pairs(result, benchmark) for benchmark in result.benchmarks):
        yield prose(f"Inconclusive is not unchanged. {_ADD_PAIRS}")


def _can_use_more_pairs(result: BenchResult, benchmark: BenchmarkResult) -> bool:
    """One that has failed is not resumed, and more pairs can't settle an edited harness."""
    is_open = any(metric.primary and metric.verdict == "inconclusive" for metric in benchmark.metrics)
    return is_open and benchmark.verdict != "fail" and not result.awaits_waiver(benchmark)


def _table(rows: Sequence[MetricRow]) -> Table:
    reach = _reach(rows)
    return Table(["Benchmark", *_COLUMNS], [_cells(row, reach) for row in rows], "lrrr")


def _matrix_table(benchmark: BenchmarkResult) -> Table:
    """A column for each axis, and a row for each cell and primary metric. A long one has the worst first."""
    metrics = [metric for metric in benchmark.metrics if metric.primary and metric.cell]
    if len(metrics) > _MOST_ROWS_UNFOLDED:
        metrics = [row.metric for row in wording.worst_first([replace(benchmark, metrics=tuple(metrics))])]
    rows = [MetricRow(metric.name.removeprefix(cell_prefix(metric.cell)), metric) for metric in metrics]
    axes, reach = list(metrics[0].cell if metrics else ()), _reach(rows)
    lines = [[*(row.metric.cell.get(axis, "") for axis in axes), *_cells(row, reach)] for row in rows]
    return Table([*axes, benchmark.name, *_COLUMNS], lines, "l" * len(axes) + "lrrr")


def _reach(rows: Sequence[MetricRow]) -> float:
    """One scale for a whole table, on which the largest change still fits, up to a doubling."""
    return max((max(2 * row.metric.margin, min(1.3 * abs(row.metric.change or 0), 1)) for row in rows), default=1)


def _cells(row: MetricRow, reach: float) -> list[Line]:
    metric = row.metric
    change = percent(metric.change)
    return [
        row.name,
        quantity(metric.base, metric.unit),
        quantity(metric.head, metric.unit, like=metric.base),
        Strong(change) if metric.verdict in ("worse", "better") else change,
        percent_range(metric.interval),
        (*_plot(metric, reach), *prose(wording.remark(metric))),
    ]


def _plot(metric: MetricResult, reach: float) -> tuple[Code | str, ...]:
    if metric.change is None or metric.interval is None:
        return ()
    # A browser collapses ordinary spaces in inline code.
    return Code(interval_plot(metric.change, metric.interval, reach).replace(" ", "\N{NO-BREAK SPACE}")), " "


def _margins(rows: Sequence[MetricRow]) -> str:
    margins = {row.metric.margin for row in rows}
    return f"±{written_percentage(margins.pop())}" if len(margins) == 1 else "their margins"


def _usage(result: BenchResult) -> list[Block]:
    moved: list[Line] = []
    steady: list[Line] = []
    for benchmark in result.benchmarks:
        if benchmark.usage:
            lines = moved if wording.usage_moves(benchmark) else steady
            lines.append((Strong(benchmark.name), f": {wording.usage_line(benchmark)}"))
    advice = prose("Memory, CPU time and boot time decide only when declared, as in `metrics.peak_memory = {}`.")
    return [Bullets([*moved, advice] if moved else []), Folded("Memory and CPU time", [Bullets(steady)])]


def _held_guards(result: BenchResult) -> Folded:
    rows = [
        [f"{benchmark.name} · {guard.name}", quantity(guard.base, ""), quantity(guard.head, "")]
        for benchmark in result.benchmarks
        for guard in benchmark.guards
        if guard.held
    ]
    return Folded(f"{counted(len(rows), 'guard')} held", [Table(["Guard", "Base", "Head"], rows, "lrr")])


def _gpu_use(result: BenchResult) -> Folded:
    rows = [
        [benchmark.name, side, *wording.gpu_use(benchmark, side), benchmark.devices[0].driver]
        for benchmark in result.benchmarks
        if benchmark.devices and benchmark.pairs
        for side in ("base", "head")
    ]
    return Folded("GPU use", [Table(["Benchmark", "Side", "Memory", "Power", "Clock", "Driver"], rows, "llrrr")])


def _footer(result: BenchResult) -> list[Line]:
    names = [benchmark.name for benchmark in result.benchmarks] if result.names is None else result.names
    words = ["bench", *names]
    words += [word for label in result.labels for word in ("--label", label)]
    spent = [wording.hardware(result), wording.cost(result)] if result.benchmarks else []
    if any(metric.remembered_noise for benchmark in result.benchmarks for metric in benchmark.metrics):
        spent.append("with the noise of earlier runs")
    return [commits_line(result.commits), *spent, reproduce_command(shlex.join(words), result.commits)]


def _plan(result: BenchResult, plan: Sequence[PlannedBenchmark]) -> Document:
    headings = ["Benchmark", "Runs", "Boots", "GPUs", "Time", *(["Cost"] if any(each.cost for each in plan) else [])]
    rows = [_planned_cells(planned)[: len(headings)] for planned in plan]
    blocks: list[Block] = [Table(headings, rows, "l".ljust(len(headings), "r"))]
    for planned in plan:
        blocks.append(Paragraph(_with_notes(planned.name, planned.notes)))
        blocks.append(Listing("\n".join(planned.commands)))
    runs = [planned.runs for planned in plan]
    least, most = sum(low for low, _ in runs), sum(high for _, high in runs)
    title = f"Plan: {counted(len(plan), 'benchmark')}, {_span((least, most))} runs"
    footer = [
        commits_line(result.commits),
        "nothing was run",
        "counts include warm-ups, and repeats for a disturbed GPU",
    ]
    return Document(title, [*blocks, skipped_block(result.skipped)], footer)


def _planned_cells(planned: PlannedBenchmark) -> list[Line]:
    return [
        planned.name,
        _span(planned.runs),
        _span(planned.boots),
        "any" if planned.gpus is None else str(planned.gpus),
        _span(planned.seconds, rough_duration) if planned.seconds else "not timed yet",
        _span(planned.cost, "{:,.2f}".format) if planned.cost else "–",
    ]


def _span(bounds: tuple[float, float], words: Callable[[float], str] = "{:,}".format) -> str:
    return " to ".join(dict.fromkeys(map(words, bounds)))
