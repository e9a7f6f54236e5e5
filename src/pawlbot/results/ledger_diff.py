"""How two JSON records differ."""

from dataclasses import field
from typing import Literal

from pawlbot.results.common import Data, Result, Skipped


class ExampleRow(Data):
    list: str  # the `path` of its list
    key: str  # such as `name=big-batch`


class ValueChange(Data):
    """Both values are JSON text, cut short when long."""

    field: str
    base: str
    head: str


class ChangedRow(ExampleRow):
    values: tuple[ValueChange, ...]


class Rows(Data):
    added: tuple[ExampleRow, ...] = ()
    removed: tuple[ExampleRow, ...] = ()
    changed: tuple[ChangedRow, ...] = ()  # in value: a row that only gains or loses fields is not here


class Fields(Data):
    """Changes of shape: each field, dotted when it is in a nested object, to the rows that gained or lost it."""

    added: dict[str, int] = field(default_factory=dict)
    removed: dict[str, int] = field(default_factory=dict)


class RowList(Data):
    """What happened in one list of rows."""

    path: str  # `rejected`, `state.runs`, or `runs[].steps` inside rows; empty for the top level
    key: tuple[str, ...] = ()  # the fields that matched its rows; none when their content did
    added: int = 0
    removed: int = 0
    changed: int = 0
    fields: Fields = field(default_factory=Fields)
    values: dict[str, int] = field(default_factory=dict)  # each field to the rows in which its value changed

    @property
    def name(self) -> str:
        """The last part of the path, as people call the list."""
        return self.path.rpartition(".")[2]

    @property
    def unchanged(self) -> bool:
        return not (self.added or self.removed or self.changed or self.fields.added or self.fields.removed)


class LargestError(Data):
    size: float
    at: str  # a row, an index such as `[3, 7]`, or both


class NumberErrors(Data):
    """The numbers that differ, beyond any tolerance, in one field or array."""

    field: str
    differing: int
    elements: int | None = None  # in all, for an array
    not_finite: int = 0  # of those that differ, the ones with NaN or an infinity on a side
    absolute: LargestError | None = None
    relative: LargestError | None = None  # to the base's value, where that is not 0


class RecordDiff(Data):
    rows: Rows = field(default_factory=Rows)
    fields: Fields = field(default_factory=Fields)  # over all lists
    lists: tuple[RowList, ...] = ()  # unchanged ones too, unless they are inside rows
    errors: tuple[NumberErrors, ...] = ()

    @property
    def identical(self) -> bool:
        return not self.errors and all(row_list.unchanged for row_list in self.lists)


class LedgerDiffResult(RecordDiff, Result):
    """The verdict is `fail` when the records differ."""

    kind: Literal["ledger-diff"] = "ledger-diff"
    base: str  # the two files
    head: str
    ignored: tuple[str, ...] = ()
    rtol: float = 0.0
    atol: float = 0.0
    skipped: tuple[Skipped, ...] = ()
