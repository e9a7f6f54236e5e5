"""A profile as a document, or as a few blocks of another's."""

from collections.abc import Sequence

from pawlbot.report.document import Block, Bullets, Document, Folded, Line, Paragraph, Table, prose, spans
from pawlbot.report.profile import wording
from pawlbot.results.profile import ProfileDiff, ProfileResult, ProfileRow, ProfileTable

_EMBEDDED_ROWS = 5
_OWN_ROWS = 12
# A smaller row would show as zeros.
_LEAST_SHARE = 0.002  # of the time
_LEAST_OF_LARGEST = 0.01  # of the largest change, which sets the table's precision


def document(result: ProfileResult) -> Document:
    blocks: list[Block] = [
        Paragraph(wording.summary(result)),
        Bullets(list(map(prose, result.notes))),
        Paragraph(wording.total(result)),
        _table(result, _OWN_ROWS, None),
        *(Folded(wording.total(table), [_table(table, _EMBEDDED_ROWS, None)]) for table in result.others),
    ]
    return Document(wording.headline(result), blocks, [wording.method(result)])


def profile_blocks(diff: ProfileDiff, commit: str | None = None, *, label: Line = ()) -> list[Block]:
    """One sentence after the `label`, and a folded table. Places link to the head's `commit`."""
    tables: list[Paragraph | Table] = []
    for table in (diff, *(other for other in diff.others if any(row.blamed for row in other.rows))):
        tables += [Paragraph(wording.total(table)), _table(table, _EMBEDDED_ROWS, commit)]
    details = Bullets([f"{wording.method(diff)}.", *map(prose, diff.notes)])
    return [Paragraph((*spans(label), *spans(wording.summary(diff, commit)))), Folded("Profile", [*tables, details])]


def notable_rows(table: ProfileTable, most: int) -> list[ProfileRow]:
    """Those that are blamed, then those that changed most either way, in the table's order."""
    largest = max((abs(row.added) for row in table.rows), default=0)
    least = max(_LEAST_SHARE * max(table.base, table.head), _LEAST_OF_LARGEST * largest)
    visible = (row for row in table.rows if row.blamed or max(abs(row.base), abs(row.head)) >= least)
    by_size = sorted(visible, key=lambda row: (not row.blamed, -abs(row.added)))
    return sorted(by_size[:most], key=lambda row: -row.added)


def row_cells(table: ProfileTable, row: ProfileRow) -> dict[str, str]:
    """By heading, without the columns that are empty in the whole table."""
    cells = {
        "Base": wording.amount(table, row.base),
        "Head": wording.amount(table, row.head),
        "Added": wording.signed_amount(table, row.added),
    }
    if any(each.added_interval for each in table.rows):
        cells["Interval"] = wording.interval(table, row)
    if any(each.calls for each in table.rows):
        cells["Calls"] = wording.calls(row)
    return cells


def _unbroken(cell: str) -> str:
    """Beside a long name, a browser would put each number's unit on a line of its own."""
    return " to ".join(end.replace(" ", "\N{NO-BREAK SPACE}") for end in cell.split(" to "))


def _table(table: ProfileTable, most: int, commit: str | None) -> Table:
    """The name comes last, since it may be longer than a terminal is wide."""
    rows = notable_rows(table, most)
    cells = [row_cells(table, row) for row in rows]
    lines: Sequence[Sequence[Line]] = [
        [*map(_unbroken, numbers.values()), ("▲ " if row.blamed else "", *wording.row_label(row, commit))]
        for row, numbers in zip(rows, cells, strict=True)
    ]
    headings = list(cells[0]) if cells else []
    return Table([*headings, "Own time in"], lines, "r" * len(headings))
