"""From what a run wrote to checked, uniquely named readings."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from pydantic import ValidationError

from pawlbot.bench.formats import google_benchmark, llama_bench, lm_eval, nvbench, scripts, serving, tables, timers
from pawlbot.bench.formats.records import Declared, Readings, ResultError
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import FormatName
from pawlbot.results.loading import first_problem
from pawlbot.runner.redaction import known_secrets, redact

MAX_RESULT_BYTES = 256 * 2**20
MAX_METRICS = 20_000


class _Format(NamedTuple):
    read: Callable[[str], Readings]
    option: str = ""  # how the tool is told where to write
    naming: str = "Give each its own name"
    locate: Callable[[Path], dict[str, Path]] = lambda _: {}  # if `$PAWL_OUT` is no file: the files, by their prefix


def _formats(declared: Declared) -> dict[FormatName, _Format]:
    return {
        "json": _Format(partial(scripts.read_json, declared=declared)),
        "csv": _Format(
            partial(tables.read_csv, declared=declared),
            naming="Put the columns that tell them apart first, and a unit on the measurements, as in `time (ms)`",
            locate=lambda folder: {f"{path.stem} ": path for path in sorted(folder.glob("*.csv"))},
        ),
        "pytest-benchmark": _Format(timers.read_pytest_benchmark, "--benchmark-enable --benchmark-json "),
        "google-benchmark": _Format(google_benchmark.read_google_benchmark, "--benchmark_out=", "Use `->Name()`"),
        "hyperfine": _Format(timers.read_hyperfine, "--export-json ", "Use `--command-name`"),
        "pyperf": _Format(timers.read_pyperf, "-o "),
        "asv": _Format(timers.read_asv, "mv .asv/results ", locate=timers.locate_asv),
        "nvbench": _Format(nvbench.read_nvbench, "--json "),
        "vllm": _Format(serving.read_serving, "--save-result --result-filename ", "Use `--label`"),
        "sglang": _Format(serving.read_serving, "--output-file ", "Use `--tag`"),
        "guidellm": _Format(serving.read_guidellm, "--output kind=json,path="),
        "llama-bench": _Format(llama_bench.read_llama_bench, "-o json > "),
        "lm-eval": _Format(lm_eval.read_lm_eval, "--output_path ", locate=lm_eval.locate),
        "github-action-benchmark": _Format(scripts.read_entries),
        "customSmallerIsBetter": _Format(partial(scripts.read_entries, better="lower")),
        "customBiggerIsBetter": _Format(partial(scripts.read_entries, better="higher")),
    }


def read_results(
    path: Path,
    format_name: FormatName,
    folders: Sequence[Path] = (),
    env: Mapping[str, str] = MappingProxyType({}),
    declared: Declared = (),
) -> dict[str, Reading]:
    """Every metric in a run's result. Its own `folders` and `env` are cut from names, so that runs match."""
    tool = _formats(declared)[format_name]
    files = {"": path} if path.is_file() else tool.locate(path)
    if not files:
        how = f", as `{tool.option}$PAWL_OUT` does" if tool.option else ""
        raise ResultError(f"The run wrote no result. It must measure something and write `$PAWL_OUT`{how}.")
    found: Readings = (
        (prefix + name, one) for prefix, file in files.items() for name, one in tool.read(_read_text(file))
    )
    if format_name == "hyperfine":
        found = _unexpanded(found, env)
    try:
        readings = _collect(found, folders, env, tool.naming)
    except ValidationError as error:
        raise ResultError(f"The result is not in the {format_name} format: {first_problem(error)}.") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise ResultError(f"The result is not in the {format_name} format: {error}.") from None
    if not readings:
        hint = " Write numbers without quotes around them, or name the tool with `format`."
        raise ResultError(f"The result holds no measurement.{hint if format_name == 'json' else ''}")
    return readings


def read_output(output: Path, pattern: str, folders: Sequence[Path], env: Mapping[str, str]) -> dict[str, Reading]:
    """Every metric that `pattern` finds in a run's standard output."""
    found = scripts.read_matches(output.read_text(errors="replace"), pattern)
    readings = _collect(found, folders, env, "Narrow `pattern`, or give it a group `(?P<name>...)` for the line's name")
    if not readings:
        raise ResultError("`pattern` matches nothing that the command wrote to standard output.")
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


def _unexpanded(found: Readings, env: Mapping[str, str]) -> Readings:
    """Commands as names, without their secrets or the values that are new in each run."""

    def as_name(command: str) -> str:
        for variable in ("PAWL_URL", "PAWL_PORT", "PAWL_SEED"):
            if value := env.get(variable):
                command = re.sub(rf"(?<!\d){re.escape(value)}(?!\d)", f"${variable}", command)
        return redact(command, env)

    return ((as_name(command), one._replace(identity=as_name(one.identity))) for command, one in found)


def _collect(found: Readings, folders: Sequence[Path], env: Mapping[str, str], naming: str) -> dict[str, Reading]:
    spellings = {spelling for folder in folders for spelling in (str(folder), os.path.realpath(folder))}
    hidden = dict.fromkeys(spellings, ".") | dict.fromkeys(known_secrets(env), "***")
    private = re.compile("|".join(map(re.escape, sorted(hidden, key=len, reverse=True))) or "(?!)")
    cleaned = partial(private.sub, lambda match: hidden[match[0]])
    readings = {}
    for written, reading in found:
        if (name := cleaned(written)) in readings:
            raise ResultError(f"Two results are called `{name}`, so Pawl can't tell which to compare. {naming}.")
        readings[name] = reading._replace(identity=cleaned(reading.identity)) if reading.identity else reading
        if len(readings) > MAX_METRICS:
            raise ResultError(f"The result is over the limit of {MAX_METRICS:,} metrics.")
    return readings
