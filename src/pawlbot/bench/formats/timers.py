"""pytest-benchmark, pyperf and hyperfine. A process's repeats are not independent, so each gives one median."""

from statistics import median

from pawlbot.bench.formats.records import Readings, ResultError, ResultRecord, convert
from pawlbot.bench.sample import Reading


class _Statistics(ResultRecord):
    median: float


class _PytestCase(ResultRecord):
    fullname: str
    stats: _Statistics


class _PytestFile(ResultRecord):
    benchmarks: list[_PytestCase]


def read_pytest_benchmark(text: str) -> Readings:
    for case in _PytestFile.model_validate_json(text).benchmarks:
        yield case.fullname, Reading(case.stats.median, "s", "lower")


class _PyperfMetadata(ResultRecord):
    name: str = ""
    unit: str = ""


class _PyperfRun(ResultRecord):
    values: tuple[float, ...] = ()  # a calibration run has none


class _PyperfBenchmark(ResultRecord):
    metadata: _PyperfMetadata = _PyperfMetadata()
    runs: list[_PyperfRun]


class _PyperfFile(ResultRecord):
    metadata: _PyperfMetadata = _PyperfMetadata()  # whatever all benchmarks share, even the name
    benchmarks: list[_PyperfBenchmark]


def read_pyperf(text: str) -> Readings:
    suite = _PyperfFile.model_validate_json(text)
    for benchmark in suite.benchmarks:
        name = benchmark.metadata.name or suite.metadata.name
        values = [value for run in benchmark.runs for value in run.values]
        if not values:
            raise ResultError(f"`{name}` has calibration runs but no values.")
        unit = benchmark.metadata.unit or suite.metadata.unit or "second"
        yield name, Reading(*convert(median(values), "" if unit == "integer" else unit), "lower")


class _HyperfineCommand(ResultRecord):
    command: str
    median: float
    exit_codes: tuple[int | None, ...] = ()  # None: ended by a signal


class _HyperfineFile(ResultRecord):
    results: list[_HyperfineCommand]


def read_hyperfine(text: str) -> Readings:
    for result in _HyperfineFile.model_validate_json(text).results:
        if failures := sum(code != 0 for code in result.exit_codes):
            raise ResultError(f"`{result.command}` failed in {failures} of hyperfine's {len(result.exit_codes)} runs.")
        yield result.command, Reading(result.median, "s", "lower")
