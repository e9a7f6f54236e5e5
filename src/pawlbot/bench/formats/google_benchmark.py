"""Google Benchmark's `--benchmark_out` file."""

from collections import Counter, defaultdict

from pawlbot.bench.formats.records import Readings, ResultError, ResultRecord, median_of
from pawlbot.bench.sample import Reading
from pawlbot.bench.units import convert
from pawlbot.config.values import is_number

_BOOKKEEPING = {"repetitions", "repetition_index", "threads", "iterations"}
_RATE_UNITS = {"bytes_per_second": "B/s", "items_per_second": "items/s"}


class _Row(ResultRecord, extra="allow"):  # counters are extra keys
    name: str
    run_name: str = ""
    label: str = ""
    family_index: int = 0
    per_family_instance_index: int = 0
    aggregate_name: str = ""
    real_time: float | None = None
    cpu_time: float | None = None
    time_unit: str = "ns"
    error_occurred: bool = False
    skipped: bool = False


class _GoogleFile(ResultRecord):
    benchmarks: list[_Row]


def read_google_benchmark(text: str) -> Readings:
    """Two benchmarks of one name are told apart by their labels, and are never taken for repeats of each other."""
    benchmarks = defaultdict(list)
    for row in _GoogleFile.model_validate_json(text).benchmarks:
        if row.error_occurred:
            raise ResultError(f"`{row.name}` reported an error.")
        if not row.skipped:
            benchmarks[row.run_name or row.name, row.family_index, row.per_family_instance_index].append(row)
    namesakes = Counter(name for name, *_ in benchmarks)
    for (name, *_), rows in benchmarks.items():
        labelled = f"{name} {rows[0].label}".rstrip()
        for suffix, reading in _medians(rows):
            yield (labelled if namesakes[name] > 1 else name) + suffix, reading._replace(identity=labelled + suffix)


def _medians(rows: list[_Row]) -> Readings:
    # Aggregates are no samples, but `--benchmark_report_aggregates_only` leaves nothing else.
    repeats = [row for row in rows if not row.aggregate_name] or [row for row in rows if row.aggregate_name == "median"]
    readings = defaultdict(list)
    for row in repeats:
        for suffix, reading in _readings(row):
            readings[suffix].append(reading)
    for suffix, repeated in readings.items():
        yield suffix, repeated[0]._replace(value=median_of([reading.value for reading in repeated]))


def _readings(row: _Row) -> Readings:
    if row.real_time is not None:
        yield "", Reading(*convert(row.real_time, row.time_unit), "lower")
    if row.cpu_time is not None:
        yield " cpu_time", Reading(*convert(row.cpu_time, row.time_unit), "lower", primary=False)
    for counter, value in (row.model_extra or {}).items():
        if is_number(value) and counter not in _BOOKKEEPING:
            unit = _RATE_UNITS.get(counter, "")
            yield f" {counter}", Reading(float(value), unit, "higher" if unit else None, primary=False)
