"""Tables whose first columns say what was run, and whose others are measurements: CSV, and lists of JSON objects."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

from pawlbot.bench.formats.records import Declared, Readings, row_name
from pawlbot.bench.sample import Reading
from pawlbot.bench.units import convert, direction_of, is_amount
from pawlbot.config.values import is_number

# `Triton (GB/s)`, `time [ms]`, or Triton's `Torch (time (ms))`.
_HEADING = re.compile(r"(.+?) ?[(\[](?:.*[(\[])?([^()\[\]]+)[)\]]+")
_MISSING = ("", "n/a", "na", "null", "none", "-")
_WITH_COMMA = re.compile(r"[-+]?[\d.]*\d,\d[\d.]*")


class _Column(NamedTuple):
    heading: str
    name: str
    unit: str
    cells: list[Any]

    @property
    def is_text(self) -> bool:
        return not any(map(is_number, self.cells)) and any(isinstance(cell, str | bool) for cell in self.cells)

    @property
    def has_fraction(self) -> bool:
        return any(is_number(cell) and math.isfinite(cell) and cell % 1 for cell in self.cells)


def read_csv(text: str, declared: Declared) -> Readings:
    first_line = text.lstrip().partition("\n")[0]
    try:
        lines = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=first_line.count), skipinitialspace=True)
        headings, *rows = ([cell.strip() for cell in row] for row in lines if "".join(row).strip())
    except csv.Error as error:
        raise ValueError(error) from error
    _check_shape(headings, rows)
    # A column with no heading is pandas' index, which is only a position.
    cells = [{heading: _cell(cell) for heading, cell in zip(headings, row, strict=False) if heading} for row in rows]
    return read_table(cells, declared)


def _check_shape(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    named = [heading for heading in headings if heading]
    if not all(isinstance(_cell(heading), str) for heading in named) or len(set(named)) < len(named):
        raise ValueError("its first line should name the columns, each once")
    for row in rows:
        unnamed = [cell for heading, cell in zip_longest(headings[1:], row[1:]) if cell and not heading]
        if unnamed or len(row) < len(named):
            raise ValueError(f"the row that starts with `{row[0]}` has {len(row)} cells for {len(named)} headings")


def _cell(text: str) -> object:
    try:
        number = math.nan if text.lower() in _MISSING else float(text)
    except ValueError:
        if _WITH_COMMA.fullmatch(text):
            raise ValueError(f"`{text}` is ambiguous: write numbers with a decimal point, and no separators") from None
        return text
    return int(number) if number.is_integer() else number  # Triton writes a size as 4096.000000


def read_table(rows: Sequence[Mapping[str, Any]], declared: Declared) -> Readings:
    """Each measurement, named as in `M=256 N=512 Triton`. Only a time or a rate decides unasked."""
    headings = dict.fromkeys(heading for row in rows for heading in row)
    columns = [_column(heading, [row.get(heading) for row in rows]) for heading in headings]
    settings = _settings(columns, declared)
    measured = [column for column in columns if column not in settings]
    for index in range(len(rows)):
        prefix = row_name({column.heading: column.cells[index] for column in settings})
        for name, reading in _measurements(measured, index):
            yield prefix + name, reading


def _column(heading: str, cells: list[Any]) -> _Column:
    parts = _HEADING.fullmatch(heading)
    name, unit = parts.groups() if parts and is_amount(parts[2]) else (heading, "")
    return _Column(heading, name, unit, cells)


def _settings(columns: Sequence[_Column], declared: Declared) -> list[_Column]:
    """The columns before the first measurement. Fractions mark a measurement only where no heading has a unit."""
    has_units = any(direction_of(column.unit) for column in columns)

    def is_setting(column: _Column) -> bool:
        is_declared = any(re.search(rf"(^|[ /*]){re.escape(column.name)}\*?$", pattern) for pattern in declared)
        return not (direction_of(column.unit) or is_declared) and (has_units or not column.has_fraction)

    numbers = [column for column in columns if not column.is_text or direction_of(column.unit)]
    leading = list(takewhile(is_setting, numbers[:-1]))
    return [column for column in columns if column in leading or column not in numbers]


def _measurements(columns: Sequence[_Column], index: int) -> Readings:
    names = Counter(column.name for column in columns)
    for column in columns:
        if is_number(cell := column.cells[index]) or isinstance(cell, str):
            value, unit = convert(math.nan if isinstance(cell, str) else float(cell), column.unit)
            name, better = column.name if names[column.name] == 1 else column.heading, direction_of(unit)
            yield name, Reading(value, unit, better, primary=bool(better))
