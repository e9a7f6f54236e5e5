"""What people's own scripts write: JSON, github-action-benchmark's list, and lines of text."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import RootModel

from pawlbot.bench.formats.records import Declared, Readings, ResultError, ResultRecord, json_rows
from pawlbot.bench.formats.tables import read_table
from pawlbot.bench.metrics import selects
from pawlbot.bench.sample import Reading
from pawlbot.bench.units import convert, direction_of
from pawlbot.config.values import is_number
from pawlbot.results.common import Better
from pawlbot.runner.redaction import without_terminal_codes

_THOUSANDS = re.compile(r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?")


class _Entry(ResultRecord):
    name: str
    value: float
    unit: str = ""


def read_json(text: str, declared: Declared) -> Readings:
    """An object's own numbers, and the nested ones that are declared. A list of objects is a table."""
    rows = json_rows(text)
    if len(rows) != 1 or not text.lstrip().startswith("{"):
        yield from _numbers("", rows, declared)
        return
    for field, value in _flattened(rows[0]).items():
        for name, reading in _numbers(field, value, declared):
            if name in rows[0] or not declared or any(selects(pattern, name) for pattern in declared):
                yield name, reading


def _numbers(field: str, value: object, declared: Declared) -> Readings:
    if is_number(value):
        yield field, Reading(float(value), primary=False)  # until the configuration declares it
    elif isinstance(value, list):
        for name, reading in read_table([_flattened(row) for row in value if isinstance(row, dict)], declared):
            yield f"{field} {name}".lstrip(), reading._replace(primary=False)


def _flattened(fields: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested fields under names such as `latency.p99`."""
    flat: dict[str, Any] = {}
    for key, value in fields.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def read_entries(text: str, better: Better | None = None) -> Readings:
    for entry in RootModel[list[_Entry]].model_validate_json(text).root:
        value, unit = convert(entry.value, entry.unit)
        yield entry.name, Reading(value, unit, better or direction_of(unit))


def read_matches(text: str, pattern: str) -> Readings:
    """Each named group is a metric. The groups `name` and `unit`, if there are any, describe the line's numbers."""
    for match in re.finditer(pattern, without_terminal_codes(text), re.MULTILINE):
        groups = {group: found.strip() for group, found in match.groupdict().items() if found}
        row, unit = groups.pop("name", ""), groups.pop("unit", "")
        for group, found in groups.items():
            name = row if row and group == "value" else f"{row} {group}".lstrip()
            better = direction_of(unit)
            yield name, Reading(*convert(_number(found, name), unit), better, primary=bool(better))


def _number(text: str, name: str) -> float:
    try:
        return float(text.replace(",", "") if _THOUSANDS.fullmatch(text) else text)
    except ValueError:
        raise ResultError(f"`pattern` found `{text[:40]}` for `{name}`, which is not a number.") from None
