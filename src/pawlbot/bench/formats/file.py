"""From a result file to checked, uniquely named readings."""

import math
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from pawlbot.bench.formats import generic, google_benchmark, lm_eval, nvbench, serving, timers
from pawlbot.bench.formats.records import Reader, Readings, ResultError
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import FormatName
from pawlbot.results.loading import first_problem
from pawlbot.runner.redaction import redact

MAX_RESULT_BYTES = 256 * 2**20
MAX_METRICS = 20_000

READERS: dict[FormatName, Reader] = {
    "json": generic.read_flat,
    "pytest-benchmark": timers.read_pytest_benchmark,
    "google-benchmark": google_benchmark.read_google_benchmark,
    "hyperfine": timers.read_hyperfine,
    "pyperf": timers.read_pyperf,
    "nvbench": nvbench.read_nvbench,
    "vllm": serving.read_serving,
    "sglang": serving.read_serving,
    "lm-eval": lm_eval.read_lm_eval,
    "github-action-benchmark": generic.read_entries,
    "customSmallerIsBetter": partial(generic.read_entries, better="lower"),
    "customBiggerIsBetter": partial(generic.read_entries, better="higher"),
}
_OPTIONS: dict[FormatName, str] = {
    "pytest-benchmark": "--benchmark-enable --benchmark-json ",
    "google-benchmark": "--benchmark_out=",
    "hyperfine": "--export-json ",
    "pyperf": "-o ",
    "nvbench": "--json ",
    "vllm": "--save-result --result-filename ",
    "sglang": "--output-file ",
    "lm-eval": "--output_path ",
}


def read_results(
    path: Path, format_name: FormatName, folders: Sequence[Path] = (), env: Mapping[str, str] | None = None
) -> dict[str, Reading]:
    """Every metric in a run's result file. Its own `folders` and `env` are cut from names, so that runs match."""
    path = lm_eval.locate(path) if format_name == "lm-eval" else path
    if not path.is_file():
        how = f", as `{_OPTIONS[format_name]}$PAWL_OUT` does" if format_name in _OPTIONS else ""
        raise ResultError(f"The run wrote no result. It must measure something and write `$PAWL_OUT`{how}.")
    text = _read_text(path)
    try:
        found = READERS[format_name](text)
        if format_name == "hyperfine":
            found = ((_unexpanded(command, env or {}), reading) for command, reading in found)
        readings = _collect(found, folders)
    except ValidationError as error:
        raise ResultError(f"The result is not in the {format_name} format: {first_problem(error)}.") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise ResultError(f"The result is not in the {format_name} format: {error}.") from None
    if not readings:
        hint = " Write a flat object of numbers, without quotes around them, or name the tool with `format`."
        raise ResultError(f"The result holds no measurement.{hint if format_name == 'json' else ''}")
    return readings


def _read_text(path: Path) -> str:
    if path.stat().st_size > MAX_RESULT_BYTES:
        raise ResultError(f"The result file is over the limit of {MAX_RESULT_BYTES >> 20} MB.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ResultError(f"The result file is not UTF-8 (at byte {error.start}).") from None
    if not text or text.isspace():
        raise ResultError("The result file is empty.")
    return text


def _unexpanded(command: str, env: Mapping[str, str]) -> str:
    """A command as a name: without its secrets, or the values that are new in each run."""
    for variable in ("PAWL_URL", "PAWL_PORT", "PAWL_SEED"):
        if value := env.get(variable):
            command = re.sub(rf"(?<!\d){re.escape(value)}(?!\d)", f"${variable}", command)
    return redact(command, env)


def _collect(found: Readings, folders: Sequence[Path]) -> dict[str, Reading]:
    spellings = {spelling for folder in folders for spelling in (str(folder), os.path.realpath(folder))}
    own_folder = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)")
    readings = {}
    repeats: Counter[str] = Counter()
    for written, reading in found:
        name = own_folder.sub(".", written)
        if not math.isfinite(reading.value):
            raise ResultError(f"`{name}` is {reading.value}, which is no measurement.")
        if name in readings:
            repeats[name] += 1
            name = f"{name} ({repeats[name] + 1})"
        readings[name] = reading
        if len(readings) > MAX_METRICS:
            raise ResultError(f"The result is over the limit of {MAX_METRICS:,} metrics.")
    return readings
