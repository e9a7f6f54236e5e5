"""Tools that time code and repeat it themselves: pytest-benchmark, pyperf, hyperfine and asv."""

import math
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import Field

from pawlbot.bench.formats.records import Readings, ResultError, ResultRecord, median_of, row_name
from pawlbot.bench.sample import Reading
from pawlbot.bench.units import convert

_ASV_UNITS = {"time": "s", "mem": "B", "peakmem": "B"}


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
        yield name, Reading(*convert(median_of(values), "" if unit == "integer" else unit), "lower")


class _HyperfineRun(ResultRecord):
    exit_code: int | None = None  # None: ended by a signal


class _HyperfineFigure(ResultRecord):
    median: float
    unit: str = ""


class _HyperfineCommand(ResultRecord):
    command: str
    parameters: dict[str, Any] = Field(default_factory=dict)
    # Version 1 has the first two of these, and version 2 the rest.
    median: float | None = None
    exit_codes: tuple[int | None, ...] = ()
    name: str = ""
    environment: dict[str, str] = Field(default_factory=dict)
    measurements: tuple[_HyperfineRun, ...] = ()
    summary: dict[str, _HyperfineFigure] = Field(default_factory=dict)


class _HyperfineFile(ResultRecord):
    primary_metric: str = "time_wall_clock"
    results: list[_HyperfineCommand]


def read_hyperfine(text: str) -> Readings:
    file = _HyperfineFile.model_validate_json(text)
    namesakes = Counter(result.name or result.command for result in file.results)
    for result in file.results:
        name, codes = result.name or result.command, [*result.exit_codes, *(r.exit_code for r in result.measurements)]
        if failures := sum(code != 0 for code in codes):
            raise ResultError(f"`{name}` failed in {failures} of hyperfine's {len(codes)} runs.")
        settings = {
            key: value.get("value") if isinstance(value, dict) else value for key, value in result.parameters.items()
        }
        whole = row_name(result.environment | settings) + name
        for suffix, reading in _hyperfine_readings(result, file.primary_metric):
            yield (whole if namesakes[name] > 1 else name) + suffix, reading._replace(identity=whole + suffix)


def _hyperfine_readings(result: _HyperfineCommand, primary: str) -> Readings:
    if result.median is not None:
        yield "", Reading(result.median, "s", "lower")
    elif primary not in result.summary:
        raise ValueError("a command has no `median`")
    for metric, figure in result.summary.items():
        suffix = "" if metric == primary else f" {metric}"
        yield suffix, Reading(*convert(figure.median, figure.unit), "lower", primary=metric == primary)


class _AsvFile(ResultRecord):
    result_columns: list[str]
    results: dict[str, list[Any]]


class _AsvBenchmark(ResultRecord):
    result: list[float | None] | None = None  # one for each combination of `params`. None: it failed. NaN: skipped
    params: list[list[str]] = Field(default_factory=list)


def locate_asv(results_folder: Path) -> dict[str, Path]:
    found = [path for path in results_folder.glob("*/*.json") if path.name != "machine.json"]
    if len(found) > 1:
        raise ResultError(f"asv's folder has {len(found)} results. Run one commit in one environment, from no results.")
    return {"": found[0]} if found else {}


def read_asv(text: str) -> Readings:
    file = _AsvFile.model_validate_json(text)
    for name, row in file.results.items():
        yield from _asv_cases(name, _AsvBenchmark.model_validate(dict(zip(file.result_columns, row, strict=False))))


def _asv_cases(name: str, benchmark: _AsvBenchmark) -> Readings:
    """A benchmark's kind is the start of its name. Only `track_` has no evident unit."""
    kind = name.rpartition(".")[2].lower()
    unit = next((unit for start, unit in _ASV_UNITS.items() if kind.startswith(start)), "")
    for parameters, value in zip(product(*benchmark.params), benchmark.result or [None], strict=False):
        case = f"{name}({', '.join(parameters)})" if parameters else name
        if value is None:
            raise ResultError(f"`{case}` failed.")
        if not math.isnan(value):
            yield case, Reading(value, unit, "lower" if unit else None, primary=bool(unit))
