"""nvbench's `--json` file."""

from typing import Any

from pawlbot.bench.formats.records import Readings, ResultRecord
from pawlbot.bench.sample import Reading

# Tag to name suffix. The first that a state has is its primary metric: a CPU-only benchmark has no GPU time.
_TIMES = {
    "nv/cold/time/gpu/mean": "",
    "nv/cpu_only/time/cpu/mean": "",
    "nv/batch/time/gpu/mean": " batch",
}


class _Datum(ResultRecord):
    name: str
    value: Any


class _Summary(ResultRecord):
    tag: str
    data: list[_Datum] | None = None


class _State(ResultRecord):
    name: str
    device: int | None = None
    is_skipped: bool = False
    summaries: list[_Summary] | None = None


class _Benchmark(ResultRecord):
    name: str
    states: list[_State] | None = None


class _NvbenchFile(ResultRecord):
    benchmarks: list[_Benchmark]


class _Seconds(ResultRecord):
    value: float  # written as a string


def read_nvbench(text: str) -> Readings:
    for benchmark in _NvbenchFile.model_validate_json(text).benchmarks:
        for state in benchmark.states or ():
            if not state.is_skipped:
                yield from _times(benchmark.name, state)


def _times(benchmark: str, state: _State) -> Readings:
    device = "" if state.device is None or "Device=" in state.name else f" Device={state.device}"
    data = {summary.tag: {d.name: d.value for d in summary.data or ()} for summary in state.summaries or ()}
    for rank, tag in enumerate(tag for tag in _TIMES if tag in data):
        seconds = _Seconds.model_validate(data[tag]).value
        yield f"{benchmark} {state.name}{device}{_TIMES[tag]}", Reading(seconds, "s", "lower", primary=rank == 0)
