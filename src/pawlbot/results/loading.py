"""Reading stored data back, with validation."""

import json
from functools import cache
from pkgutil import resolve_name
from typing import Any, BinaryIO, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from pawlbot.errors import PawlError
from pawlbot.results.common import Result

T = TypeVar("T")

MAX_SAVED_BYTES = 256 * 2**20
RESULT_TYPES = {
    "error": "pawlbot.results.common:ErrorResult",
    "gate": "pawlbot.results.gate:GateResult",
    "baseline": "pawlbot.results.baseline:BaselineResult",
    "review": "pawlbot.results.review:ReviewResult",
    "bench": "pawlbot.results.bench:BenchResult",
    "bisect": "pawlbot.results.bisect:BisectResult",
    "profile": "pawlbot.results.profile:ProfileResult",
    "explore": "pawlbot.results.explore:ExploreResult",
    "explore-plan": "pawlbot.results.explore:ExplorePlan",
    "ledger-view": "pawlbot.results.explore:LedgerView",
    "difftest": "pawlbot.results.difftest:DifftestResult",
    "ledger-diff": "pawlbot.results.ledger_diff:LedgerDiffResult",
    "history": "pawlbot.results.history:HistoryResult",
    "history-view": "pawlbot.results.history:HistoryView",
    "init": "pawlbot.results.init:InitResult",
    "doctor": "pawlbot.results.doctor:DoctorResult",
}


def parse(model: type[T], text: str | bytes, source: str) -> T:
    """Validate JSON against `model`. An error names `source` and the first field at fault."""
    try:
        return cast(T, _adapter(cast(Any, model)).validate_json(text))
    except ValidationError as error:
        raise PawlError(f"{source} is not valid: {first_problem(error)}.") from error


def first_problem(error: ValidationError) -> str:
    """Only the place and the problem: pydantic's full message would quote the input, which may hold secrets."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return f"`{place}`: {first['msg']}" if place else first["msg"]


def read_result(file: BinaryIO) -> Result:
    """A saved result of any kind, from a file that is read no further than the limit."""
    return parse_result(file.read(MAX_SAVED_BYTES + 1), name_of(file))


def name_of(file: BinaryIO) -> str:
    return getattr(file, "name", "The input")


def parse_result(content: str | bytes, source: str) -> Result:
    """Validate a saved result of any kind."""
    if len(content) > MAX_SAVED_BYTES:
        raise PawlError(f"{source} is over the limit of {MAX_SAVED_BYTES >> 20} MB for a saved result.")
    try:
        record = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise PawlError(f"{source} is not JSON: {error}.") from error
    if not isinstance(record, dict) or str(record.get("kind")) not in RESULT_TYPES:
        raise PawlError(f"{source} is not a Pawl result. Save one with `--format json`.")
    if record.get("schema") != 1:
        raise PawlError(f"{source} has schema {record.get('schema')}, and this Pawl reads schema 1. Upgrade Pawl.")
    model: type[Result] = resolve_name(RESULT_TYPES[record["kind"]])
    return parse(model, json.dumps(record), source)


@cache
def _adapter(model: Any) -> TypeAdapter[Any]:
    return TypeAdapter(model)
