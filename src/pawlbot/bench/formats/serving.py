"""`vllm bench serve` and SGLang's `bench_serving`: one object, or one a line when results were appended.

Only the fields named here are read. SGLang's `server_info` holds API keys.
"""

import re
from typing import Any

from pawlbot.bench.formats.records import Readings, ResultError, ResultRecord
from pawlbot.bench.sample import Reading
from pawlbot.config.values import is_number
from pawlbot.errors import PawlError
from pawlbot.jsondiff.reading import parse_stream

_PRIMARY = ("output_throughput", "median_ttft_ms")
_WORK = ("completed", "total_input_tokens", "total_output_tokens")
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
_WORKLOAD = (
    "label",
    "tag",
    "dataset_name",
    "request_rate",
    "max_concurrency",
    "num_prompts",
    "random_input_len",
    "random_output_len",
)


class _Totals(ResultRecord):
    completed: int
    output_throughput: float


def read_serving(text: str) -> Readings:
    rows = _objects(text)
    for row in rows:
        # With no successful request both tools report latencies of 0, the best score there is.
        if _Totals.model_validate(row).completed <= 0:
            raise ResultError("No request completed.")
    varying = [field for field in _WORKLOAD if len({str(row.get(field)) for row in rows}) > 1]
    for row in rows:
        workload = "".join(
            f"{field}={row[field]} " for field in varying if isinstance(row.get(field), str | int | float)
        )
        for name, value in row.items():
            if is_number(value) and (reading := _reading(name, float(value))):
                yield workload + name, reading


def _reading(name: str, value: float) -> Reading | None:
    if name in _WORK:
        return Reading(value, better="higher", primary=False, work=True)
    if name in _RATES:
        return Reading(value, _RATES[name], "higher", name in _PRIMARY)
    if name == "failed":
        return Reading(value, better="lower", primary=False)
    if _LATENCY.fullmatch(name) and value != 0:  # 0 means that the endpoint did not stream
        return Reading(value, "ms", "lower", name in _PRIMARY)
    return None


def _objects(text: str) -> list[Any]:
    try:
        stream = parse_stream(text.encode(), "it")
        if stream.torn:
            raise stream.torn
    except PawlError as error:
        raise ValueError(str(error).removesuffix(".")) from error  # which the caller reports as a wrong format
    return stream.values
