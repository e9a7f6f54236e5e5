"""A benchmark's configuration, applied to the numbers that a run wrote."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from math import isfinite
from typing import TypeVar

from pawlbot.bench.sample import Reading
from pawlbot.bench.units import direction_of, has_lost_its_multiple, in_unit, is_amount
from pawlbot.config.bench import USAGE_METRICS, WALL_TIME, Benchmark, Guard, Workload
from pawlbot.results.common import Better

T = TypeVar("T")

# What the serving formats judge without being asked.
PRIMARY = ("output_throughput", "median_ttft_ms")
PRIMARY_WITHOUT_OUTPUT = ("request_throughput", "median_e2el_ms")  # for embeddings, which generate no tokens
WORK = ("completed", "total_input_tokens", "total_output_tokens")
SERVING_FORMATS = ("vllm", "sglang", "guidellm")
# The names that a format judges by default. A format that is not listed judges every number.
JUDGED_UNASKED: dict[str | None, tuple[str, ...]] = {
    None: (),
    "json": (),
    "lm-eval": ("samples",),
    **dict.fromkeys(SERVING_FORMATS, (*PRIMARY, *PRIMARY_WITHOUT_OUTPUT, *WORK, "failed")),
}
_ONE_DIRECTION: dict[str | None, Better] = {
    "pytest-benchmark": "lower",
    "google-benchmark": "lower",
    "hyperfine": "lower",
    "pyperf": "lower",
    "nvbench": "lower",
    "llama-bench": "higher",
    "customSmallerIsBetter": "lower",
    "customBiggerIsBetter": "higher",
}
# A name that ends like this is a time or a speed, whatever its unit, unless it is a difference between two.
_NAME_OF_AN_AMOUNT = re.compile(
    r"(?i)(?!.*(delta|diff|change|sav|log))(.*[\W_])?(latency|time|duration|throughput|[mun]?s)"
)
_NAME_OF_A_COST = re.compile(
    r"(?i)^(?!.*(per_s|/s))(.*[\W_])?(latency|time|duration|elapsed|loss|error|memory|[mun]?s|sec(ond)?s?)([\W_]|$)"
)


def selects(pattern: str, name: str) -> bool:
    """`*` stands for any text. A plain name also selects that metric in every workload and row."""
    if "*" in pattern:  # brackets and question marks are common in tests' names, so they are no wildcards
        return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))
    return f" {name}".endswith((f"/{pattern}", f" {pattern}"))


def setting_for(settings: Mapping[str, T], name: str) -> T | None:
    """The entry for exactly this name, or else the longest that selects it."""
    if not settings or name in settings:
        return settings.get(name)
    pattern = max((pattern for pattern in settings if selects(pattern, name)), key=len, default=None)
    return None if pattern is None else settings[pattern]


def unmatched(patterns: Iterable[str], readings: Mapping[str, object]) -> list[str]:
    return [p for p in patterns if p not in readings and not any(selects(p, name) for name in readings)]


def margin_of(benchmark: Benchmark, name: str) -> float:
    metric = setting_for(benchmark.metrics, name)
    return metric.margin if metric and metric.margin else benchmark.margin


def evident_direction(benchmark: Benchmark, pattern: str) -> Better | None:
    """The `better` that a name has when none is declared, where the definition alone tells."""
    last = pattern.rpartition("/")[2]
    if last == WALL_TIME or last in USAGE_METRICS:
        return "lower"
    directions = {_direction_in(client.format, last) for client in benchmark.clients.values()}
    return directions.pop() if len(directions) == 1 else None


def _direction_in(format_name: str | None, name: str) -> Better | None:
    if format_name in SERVING_FORMATS:
        return "lower" if name.endswith("_ms") else "higher" if name.endswith(("_throughput", "completed")) else None
    if format_name == "google-benchmark" and name.endswith("_per_second"):
        return "higher"
    return _ONE_DIRECTION.get(format_name)


def is_timed(benchmark: Benchmark, prefix: str, client: Workload) -> bool:
    """Whether the command's wall time is one of its metrics."""
    asked_for = any(start + WALL_TIME in benchmark.metrics for start in ("", *_endings(prefix)))
    return asked_for or not (client.format or client.pattern or benchmark.metrics)


def must_write(benchmark: Benchmark, prefix: str, client: Workload) -> bool:
    """Whether the command has to leave a result file."""
    needs_numbers = bool(benchmark.metrics.keys() - USAGE_METRICS) and not is_timed(benchmark, prefix, client)
    return bool(client.format) or needs_numbers


def declared_in(benchmark: Benchmark, prefix: str) -> list[str]:
    """The names under `metrics` and `guards`, as the command with this prefix would write them."""
    return [
        pattern.removeprefix(next(filter(pattern.startswith, _endings(prefix)), ""))
        for pattern in (*benchmark.metrics, *benchmark.guards)
    ]


def _endings(prefix: str) -> list[str]:
    """The prefix, and what is left of it after each slash: a workload can be named without its cell."""
    return [prefix, *(prefix[found.end() :] for found in re.finditer("/", prefix[:-1]))]


def is_impossible(name: str, reading: Reading, *, decides: bool) -> bool:
    """A negative time, size or count of work shows a broken run. Any other number matters only if it decides."""
    if not isfinite(reading.value):
        return decides
    if reading.value >= 0:
        return False
    return reading.work or is_amount(reading.unit) or (decides and bool(_NAME_OF_AN_AMOUNT.fullmatch(name)))


def with_usage(benchmark: Benchmark, readings: Mapping[str, Reading], used: Mapping[str, float]) -> dict[str, Reading]:
    """Add what Pawl measured. Each decides only if declared by name, and gives way to the result's own of that name."""
    combined = dict(readings)
    for name in unmatched(used, readings):
        metric = benchmark.metrics.get(name)
        better = (metric and metric.better) or "lower"
        reading = Reading(used[name], USAGE_METRICS[name], better, bool(metric and metric.primary), usage=True)
        combined[name] = _in_guards_unit(benchmark.guards.get(name), reading)
    return combined


def asked_for(benchmark: Benchmark, readings: Mapping[str, Reading]) -> dict[str, Reading]:
    """The readings, less those that Pawl takes of its own accord and the definition does not name."""
    named = {*benchmark.metrics, *benchmark.guards}
    return {name: reading for name, reading in readings.items() if not reading.usage or name in named}


def declaration_of(name: str) -> str:
    """An example to paste, so it must not call a longer time better."""
    better = "lower" if _NAME_OF_A_COST.search(name) else "higher"
    return f'`metrics."{name}" = {{ better = "{better}" }}`'


def what_to_declare(names: Sequence[str]) -> str:
    """The words for a result that nothing reads, given the numbers at its top level."""
    example = declaration_of(names[0] if names else "NAME")
    found = f" It has: {', '.join(names[:10])}." if names else ""
    return (
        f"The command wrote `$PAWL_OUT`, but nothing says how to judge it.{found} Declare a metric, as in {example}, "
        "or the tool's `format`. To judge wall time alone, declare `metrics.wall_time = {}`."
    )


def configured(benchmark: Benchmark, readings: Mapping[str, Reading]) -> dict[str, Reading]:
    return {
        name: _in_guards_unit(setting_for(benchmark.guards, name), _configured(benchmark, name, reading))
        for name, reading in readings.items()
    }


def unit_fault(benchmark: Benchmark, readings: Mapping[str, Reading]) -> str | None:
    """Why a guard's numbers can't be held against these readings. `max = 200` must not pass 250 ms as 0.25 s."""
    usage = {name: USAGE_METRICS[name] for name in unmatched(benchmark.guards.keys() & USAGE_METRICS, readings)}
    for name, unit in (usage | {name: reading.unit for name, reading in readings.items()}).items():
        guard = setting_for(benchmark.guards, name)
        if guard and (fault := _unit_fault(guard, name, unit, is_pawls_own=name in usage or selects(WALL_TIME, name))):
            return fault
    return None


def _unit_fault(guard: Guard, name: str, unit: str, *, is_pawls_own: bool) -> str | None:
    if guard.unit and unit and in_unit(1, unit, guard.unit) is None:
        return f"The guard `{name}` is in `{guard.unit}`, which does not convert to the result's `{unit}`."
    if not guard.unit and guard.has_amount and has_lost_its_multiple(unit) and not is_pawls_own:
        return (
            f"Pawl converts `{name}` to `{unit}`, so its guard must say which unit its numbers are in. "
            f'Add `unit = "{unit}"`, or a multiple such as `ms`, `GB` or `TFLOPS`.'
        )
    return None


def _in_guards_unit(guard: Guard | None, reading: Reading) -> Reading:
    if not guard or not guard.unit:
        return reading
    value = in_unit(reading.value, reading.unit or guard.unit, guard.unit)
    return reading if value is None else reading._replace(value=value, unit=guard.unit)


def _configured(benchmark: Benchmark, name: str, reading: Reading) -> Reading:
    metric = setting_for(benchmark.metrics, name)
    if metric is None:
        return reading._replace(primary=False) if setting_for(benchmark.guards, name) else reading
    unit = reading.unit or metric.unit or ""
    better = metric.better or reading.better or direction_of(unit)
    return reading._replace(unit=unit, better=better, primary=metric.primary)
