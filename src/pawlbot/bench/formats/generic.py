"""The formats that a script writes by hand: flat JSON, and github-action-benchmark's list."""

from typing import Any

from pydantic import RootModel

from pawlbot.bench.formats.records import Readings, ResultRecord, convert
from pawlbot.bench.sample import Reading
from pawlbot.config.values import is_number
from pawlbot.results.common import Better


class _Entry(ResultRecord):
    name: str
    value: float
    unit: str = ""


def read_flat(text: str) -> Readings:
    for name, value in RootModel[dict[str, Any]].model_validate_json(text).root.items():
        if is_number(value):
            yield name, Reading(float(value), primary=False)  # until the configuration declares it


def read_entries(text: str, better: Better | None = None) -> Readings:
    for entry in RootModel[list[_Entry]].model_validate_json(text).root:
        value, unit = convert(entry.value, entry.unit)
        yield entry.name, Reading(value, unit, better or _evident_direction(unit))


def _evident_direction(unit: str) -> Better | None:
    if unit.partition("/")[0] == "s":
        return "lower"
    return "higher" if unit.endswith("/s") else None
