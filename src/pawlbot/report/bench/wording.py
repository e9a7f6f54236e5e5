"""The words and the order of a benchmark report, in any format."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pawlbot.report.document import counted
from pawlbot.report.measurements import number, quantity
from pawlbot.results.bench import BenchmarkResult, BenchResult, GuardResult, MetricResult
from pawlbot.results.durations import rough_duration
from pawlbot.results.failure import Failure
from pawlbot.results.harness import edit_warning

_WORST_FIRST = ("worse", "removed", "incomparable", "inconclusive", "better", "added", "same")
_ABOUT_SPEED = re.compile(r"time|latency|throughput|speed|duration|second|_(m?s|sec)\b|/s\b|\b([mnuµ]?s|[tqrf]ps)\b")
_TEST_FILE = re.compile(r"^[^:]+\.py::")
_USAGE_SHARE = 0.1
_LEAST_USAGE = {"B": 50e6, "s": 0.5}  # a smaller move is not worth a headline
_MOST_MOVES_IN_A_HEADLINE = 3
_CAUSES = {
    "change": "The change broke it.",
    "environment": "The fault is the machine's, not the change's.",
    "harness": "The fault is in the benchmark, not in the change.",
}


class MetricRow(NamedTuple):
    name: str
    metric: MetricResult


def worst_first(benchmarks: Iterable[BenchmarkResult]) -> list[MetricRow]:
    rows = [row for benchmark in benchmarks for row in _rows(benchmark)]
    return sorted(rows, key=lambda row: (_WORST_FIRST.index(row.metric.verdict), -abs(row.metric.change or 0)))


def _rows(benchmark: BenchmarkResult) -> Iterator[MetricRow]:
    """A test's file would push the verdict off the page, so it is shown only where it tells namesakes apart."""
    names = [_TEST_FILE.sub("", metric.name) for metric in benchmark.metrics]
    counts = Counter(names)
    for name, metric in zip(names, benchmark.metrics, strict=True):
        yield MetricRow(f"{benchmark.name} · {name if counts[name] == 1 else metric.name}", metric)


def verdict_word(metric: MetricResult) -> str:
    if metric.verdict in ("worse", "better") and _ABOUT_SPEED.search(f"{metric.name} {metric.unit}".lower()):
        return "slower" if metric.verdict == "worse" else "faster"
    return "unchanged" if metric.verdict == "same" else metric.verdict


def remark(metric: MetricResult) -> str:
    """The verdict, and what else there is to know of it."""
    needed = f"needs about {counted(metric.more_runs, 'more run')}" if metric.more_runs else ""
    details = [metric.note, needed, "waived" if metric.waived else ""]
    return ": ".join(filter(None, [verdict_word(metric), ", ".join(filter(None, details))]))


def tally(rows: Iterable[MetricRow]) -> list[str]:
    return [f"{count:,} {word}" for word, count in Counter(verdict_word(row.metric) for row in rows).items()]


def usage_line(benchmark: BenchmarkResult) -> str:
    """Memory, CPU time and boot time, each from the base to the head."""
    return ", ".join(
        f"{_usage_name(each)} {quantity(each.base, each.unit)} → {quantity(each.head, each.unit, like=each.base)}"
        for each in benchmark.usage
    )


def usage_moves(benchmark: BenchmarkResult) -> list[str]:
    """The usage that clearly moved. A comparison often ends before an interval could show that, so a gap does."""
    moves = []
    for each in benchmark.usage:
        base, head = each.base_samples, each.head_samples
        if len(base) < 2 or len(head) < 2 or each.base is None or each.head is None:
            continue
        if max(min(head) - max(base), min(base) - max(head)) > max(
            _USAGE_SHARE * each.base, _LEAST_USAGE.get(each.unit, 0)
        ):
            sign = "+" if each.head > each.base else "−"
            moves.append(f"{_usage_name(each)} {sign}{quantity(abs(each.head - each.base), each.unit)}")
    return moves


def _usage_name(metric: MetricResult) -> str:
    return metric.name.replace("_", " ").replace("cpu", "CPU").replace("gpu", "GPU")


def headline(result: BenchResult) -> str:
    guards = [guard for benchmark in result.benchmarks for guard in benchmark.guards]
    parts = _troubles(result, guards)
    parts += tally(row for row in worst_first(result.benchmarks) if row.metric.primary)
    quiet = f"{counted(len(guards), 'guard')} held" if guards else "none ran"
    waived = " (waived)" if result.verdict == "waived" else ""
    return f"Benchmarks: {', '.join(parts) or quiet}{waived}{_also_moved(result)}"


def _also_moved(result: BenchResult) -> str:
    moves = [move for benchmark in result.benchmarks for move in usage_moves(benchmark)]
    if len(moves) > _MOST_MOVES_IN_A_HEADLINE:
        return f"; {len(moves)} changes in memory, CPU time or boot time"
    return f"; {', '.join(moves)}" if moves else ""


def _troubles(result: BenchResult, guards: Sequence[GuardResult]) -> list[str]:
    broken_guards, undecided = sum(guard.broken for guard in guards), sum(guard.undecided for guard in guards)
    causes = [benchmark.failure.cause for benchmark in result.benchmarks if benchmark.failure]
    broken = causes.count("change")
    # Inconclusive, though no metric is: some benchmark never got as far as a sample.
    unreached = result.verdict == "inconclusive" and not any(
        benchmark.verdict == "inconclusive" and (benchmark.metrics or benchmark.guards)
        for benchmark in result.benchmarks
    )
    troubles = {
        "harness edited": any(benchmark.harness_edits for benchmark in result.benchmarks),
        "cancelled": result.cancelled,
        "out of time": unreached,
        f"{broken} broken by this change": broken,
        f"{counted(broken_guards, 'guard')} broken": broken_guards,
        f"{counted(undecided, 'guard')} undecided": undecided,
        f"{len(causes) - broken} could not run": len(causes) - broken,
    }
    return [text for text, count in troubles.items() if count]


def harness_warning(result: BenchResult, benchmark: BenchmarkResult) -> str:
    if not benchmark.harness_edits:
        return ""
    return edit_warning(benchmark.harness_edits, f"bench:{benchmark.name}", waived=not result.awaits_waiver(benchmark))


def failure_sentence(failure: Failure) -> str:
    place = f"failed on the {failure.side}" if failure.side else "could not run"
    return f"{place} ({failure.stage}: {failure.error}). {failure.message} {_CAUSES[failure.cause]}"


def hardware(result: BenchResult) -> str:
    devices = {device.id: device.model for benchmark in result.benchmarks for device in benchmark.devices}
    return ", ".join(f"{count} × {model}" for model, count in Counter(devices.values()).items()) or "no GPU"


def cost(result: BenchResult) -> str:
    boots = sum(benchmark.boots for benchmark in result.benchmarks)
    parts = [counted(sum(b.runs for b in result.benchmarks), "run"), counted(boots, "boot") if boots else ""]
    return ", ".join([*filter(None, parts), rough_duration(result.seconds)])


def gpu_use(benchmark: BenchmarkResult, side: str) -> list[str]:
    """The highest memory, power and clock among one side's samples."""
    uses = [sample.gpu for sample in benchmark.samples if sample.side == side and sample.role == "measured"]
    columns = {"peak_memory_mib": "MiB", "peak_power_w": "W", "clock_mhz": "MHz"}
    peaks = {unit: max((getattr(use, name, None) or 0 for use in uses), default=0) for name, unit in columns.items()}
    return [f"{number(peak)} {unit}" if peak else "–" for unit, peak in peaks.items()]
