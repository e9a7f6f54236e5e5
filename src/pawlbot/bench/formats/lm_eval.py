"""lm-evaluation-harness's results file."""

from pathlib import Path
from typing import Any

from pydantic import Field

from pawlbot.bench.formats.records import Readings, ResultRecord
from pawlbot.bench.sample import Reading
from pawlbot.config.values import is_number
from pawlbot.results.common import Better

_DIRECTIONS: dict[bool | None, Better] = {True: "higher", False: "lower"}


class _EvalFile(ResultRecord):
    results: dict[str, dict[str, Any]]
    n_samples: dict[str, dict[str, float]] = Field({}, alias="n-samples")  # older files count them only here
    higher_is_better: dict[str, dict[str, bool | None]] | None = None


def locate(requested: Path) -> dict[str, Path]:
    """The file that `--output_path` led to: the harness adds a date to the name, or makes a folder of it."""
    written = [*requested.parent.glob(f"{requested.stem}_*.json"), *requested.glob("*/results_*.json")]
    return {"": max(written)} if written else {}


def read_lm_eval(text: str) -> Readings:
    """Scores are named `task/metric`, and under a filter as in `gsm8k/exact_match,strict-match`."""
    record = _EvalFile.model_validate_json(text)
    for task, scores in record.results.items():
        directions = (record.higher_is_better or {}).get(task, {})
        counts = (scores.get("sample_len"), scores.get("samples"), record.n_samples.get(task, {}).get("effective"))
        if (samples := next(filter(is_number, counts), None)) is not None:
            yield f"{task}/samples", Reading(float(samples), better="higher", primary=False, work=True)
        for key, value in scores.items():
            metric = key.partition(",")[0]
            if is_number(value) and key not in ("sample_len", "samples") and not metric.endswith("_stderr"):
                better = _DIRECTIONS.get(directions.get(metric))
                yield f"{task}/{key.removesuffix(',none')}", Reading(float(value), better=better)
