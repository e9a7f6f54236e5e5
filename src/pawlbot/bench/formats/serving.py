"""Load clients of model servers: `vllm bench serve`, SGLang's and guidellm. All three get vLLM's names.

Only the fields named here are read. SGLang's `server_info` holds API keys.
"""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from pawlbot.bench.formats.records import Readings, ResultError, ResultRecord, json_rows, named_by_what_differs
from pawlbot.bench.metrics import PRIMARY, PRIMARY_WITHOUT_OUTPUT, WORK
from pawlbot.bench.sample import Reading
from pawlbot.config.values import is_number

_RATES = {
    "output_throughput": "tokens/s",
    "input_throughput": "tokens/s",
    "total_throughput": "tokens/s",
    "total_token_throughput": "tokens/s",
    "request_throughput": "requests/s",
    "request_goodput": "requests/s",
    "accept_length": "tokens",
}
_LATENCY = re.compile(r"(mean|median|p[\d.]+)_(ttft|tpot|itl|e2el|e2e_latency)_ms")
_SETTINGS = (
    "label",
    "tag",
    "model_id",
    "backend",
    "dataset_name",
    "request_rate",
    "burstiness",
    "max_concurrency",
    "num_prompts",
    "random_input_len",
    "random_output_len",
    "random_range_ratio",
    "sharegpt_output_len",
)
# guidellm's names, with the factor that gives milliseconds.
_GUIDELLM_LATENCIES = {
    "ttft": ("time_to_first_token_ms", 1),
    "tpot": ("time_per_output_token_ms", 1),
    "itl": ("inter_token_latency_ms", 1),
    "e2el": ("request_latency", 1000),
}


class _Totals(ResultRecord):
    completed: int


def read_serving(text: str) -> Readings:
    """One object, or one a line when results were appended."""
    rows = json_rows(text)
    for row in rows:
        _Totals.model_validate(row)
    return named_by_what_differs([({key: row.get(key) for key in _SETTINGS}, _readings(row)) for row in rows])


def _readings(row: Mapping[str, Any], work: tuple[str, ...] = WORK) -> Readings:
    # With no successful request the tools report latencies of 0, the best score there is.
    if float(row["completed"]) <= 0:
        raise ResultError("No request completed.")
    primary = PRIMARY if "output_throughput" in row else PRIMARY_WITHOUT_OUTPUT
    for name, value in row.items():
        if not is_number(value):
            continue
        if name in (*WORK, "failed"):
            yield name, Reading(float(value), "", "lower" if name == "failed" else "higher", False, name in work)
        elif name in _RATES:
            yield name, Reading(float(value), _RATES[name], "higher", name in primary)
        elif _LATENCY.fullmatch(name) and value != 0:  # 0 means that the endpoint did not stream
            yield name, Reading(float(value), "ms", "lower", name in primary)


class _Distribution(ResultRecord):
    mean: float
    median: float
    total_sum: float
    percentiles: dict[str, float]


class _Measure(ResultRecord):
    successful: _Distribution


class _RequestCounts(ResultRecord):
    successful: int
    errored: int


class _Strategy(ResultRecord):
    type_: str
    streams: int | None = None
    rate: float | None = None


class _GuidellmSettings(ResultRecord):
    strategy: _Strategy
    profile: dict[str, Any] = Field(default_factory=dict)
    constraints: dict[str, Any] = Field(default_factory=dict)


class _GuidellmRun(ResultRecord):
    config: _GuidellmSettings
    metrics: dict[str, Any]


class _GuidellmFile(ResultRecord):
    benchmarks: list[_GuidellmRun]


def read_guidellm(text: str) -> Readings:
    rows = []
    for run in _GuidellmFile.model_validate_json(text).benchmarks:
        strategy, profile = run.config.strategy, run.config.profile
        if strategy.rate and "sweep" in (profile.get("kind"), profile.get("type_")):
            continue  # a sweep takes its rates from what it measured, so no two runs have the same
        # In a fixed time, how much gets done is the speed itself, and only errors show that work was skipped.
        is_timed = any("duration" in name or "seconds" in name for name in run.config.constraints)
        settings = {"strategy": strategy.type_, "streams": strategy.streams, "rate": strategy.rate}
        rows.append((settings, _readings(_as_vllm_row(run.metrics), ("failed",) if is_timed else WORK)))
    return named_by_what_differs(rows)


def _as_vllm_row(metrics: Mapping[str, Any]) -> dict[str, float]:
    def measure(name: str) -> _Distribution:
        return _Measure.model_validate(metrics.get(name)).successful

    counts = _RequestCounts.model_validate(metrics.get("request_totals"))
    row = {
        "completed": counts.successful,
        "failed": counts.errored,
        "total_input_tokens": measure("prompt_token_count").total_sum,
        "total_output_tokens": measure("output_token_count").total_sum,
        "request_throughput": measure("requests_per_second").mean,
        "output_throughput": measure("output_tokens_per_second").mean,
    }
    for name, (field, factor) in _GUIDELLM_LATENCIES.items():
        latency = measure(field)
        figures = {"mean": latency.mean, "median": latency.median, "p99": latency.percentiles.get("p99", 0)}
        row |= {f"{figure}_{name}_ms": value * factor for figure, value in figures.items()}
    return row
