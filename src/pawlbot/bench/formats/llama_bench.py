"""llama.cpp's `llama-bench -o json`, or `-o jsonl`."""

from pawlbot.bench.formats.records import Readings, ResultRecord, json_rows, median_of, named_by_what_differs
from pawlbot.bench.sample import Reading

# The other fields are the settings of a test.
_NOT_SETTINGS = ("avg_", "stddev_", "samples_", "test_time", "build_", "model_type", "model_size", "model_n_params")


class _LlamaTest(ResultRecord, extra="allow"):
    n_prompt: int
    n_gen: int
    n_depth: int = 0
    avg_ts: float
    samples_ts: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        """As in the tool's own table: `pp512`, `tg128` or `pp512+tg128 @ d4096`."""
        parts = [f"{kind}{tokens}" for kind, tokens in (("pp", self.n_prompt), ("tg", self.n_gen)) if tokens]
        return "+".join(parts) + (f" @ d{self.n_depth}" if self.n_depth else "")


def read_llama_bench(text: str) -> Readings:
    rows = []
    for test in map(_LlamaTest.model_validate, json_rows(text)):
        settings = {key: value for key, value in (test.model_extra or {}).items() if not key.startswith(_NOT_SETTINGS)}
        speed = Reading(median_of(test.samples_ts or [test.avg_ts]), "tokens/s", "higher")
        rows.append((settings, [(test.name, speed)]))
    return named_by_what_differs(rows)
