"""The report of `pawl ledger diff`, whose sentences a difftest's probes share."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from heapq import nsmallest

from pawlbot.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Folded,
    Line,
    Paragraph,
    Span,
    Table,
    counted,
    joined,
    skipped_block,
)
from pawlbot.results.ledger_diff import ExampleRow, LedgerDiffResult, NumberErrors, RecordDiff, RowList

_MOST_ROWS = 50
_MOST_NAMES = 12
_MOST_ERRORS = 5


def document(result: LedgerDiffResult) -> Document:
    footer: list[Line] = [(Code(result.base), " → ", Code(result.head))]
    if keys := list(dict.fromkeys(" + ".join(row_list.key) for row_list in result.lists if row_list.key)):
        footer.append(("rows matched by ", *code_list(keys)))
    if result.ignored:
        footer.append(("ignoring ", *code_list(result.ignored)))
    if result.rtol or result.atol:
        footer.append(f"within rtol {result.rtol:g} and atol {result.atol:g}")
    if result.identical:
        return Document("Ledger diff: no difference", [skipped_block(result.skipped)], footer)
    details = [
        Folded("Changed values", value_examples(result, _MOST_ROWS)),
        _rows_block("Added rows", result.rows.added),
        _rows_block("Removed rows", result.rows.removed),
    ]
    blocks: list[Block] = [Bullets(summary(result)), *details, skipped_block(result.skipped)]
    return Document(f"Ledger diff: {_headline(result)}", blocks, footer)


def summary(diff: RecordDiff) -> list[Line]:
    """Changes of shape, then of value, then the lists that had neither."""
    lines: list[Line] = [line for row_list in diff.lists for line in _shape(row_list)]
    lines += filter(None, map(_values, diff.lists))
    worst = nsmallest(_MOST_ERRORS, diff.errors, key=_mildness)
    lines += [(Code(e.field), ": ", *error_sizes(e)) if e.field else error_sizes(e) for e in worst]
    if unchanged := _unchanged(diff.lists):
        lines.append((*code_list(unchanged), " unchanged"))
    return lines


def error_sizes(errors: NumberErrors) -> tuple[Span, ...]:
    """How many numbers differ, by how much at most, and where."""
    count = f"{errors.differing:,} of {counted(errors.elements, 'element')}" if errors.elements else ""
    parts: list[Line] = [
        f"{count or counted(errors.differing, 'number')} {'differs' if errors.differing == 1 else 'differ'}"
    ]
    if errors.not_finite:
        parts.append(f"{errors.not_finite:,} with NaN or an infinity")
    for kind, error in (("absolute", errors.absolute), ("relative", errors.relative)):
        if error:
            parts.append((f"largest {kind} error {error.size:.3g}", *((" at ", Code(error.at)) if error.at else ())))
    return tuple(joined(parts, "; "))


def _mildness(errors: NumberErrors) -> tuple[bool, float]:
    return not errors.not_finite, -errors.relative.size if errors.relative else 0


def value_examples(diff: RecordDiff, most: int) -> list[Table | Paragraph]:
    """The rarest changes first, so that one flipped verdict is not lost among a thousand new timestamps."""
    counts = {(row_list.path, name): count for row_list in diff.lists for name, count in row_list.values.items()}
    changes = ((row, change) for row in diff.rows.changed for change in row.values)
    rarest = nsmallest(most, changes, key=lambda found: counts.get((found[0].list, found[1].field), 0))
    rows = [(_row(row), Code(c.field), Code(c.base), Code(c.head)) for row, c in rarest]
    total = sum(counts.values())
    return [Table(("Row", "Field", "Base", "Head"), rows), *_more(total - len(rows))]


def code_list(names: Sequence[str]) -> tuple[Span, ...]:
    """`a`, `b` and `c`, cut short when long."""
    items: list[Line] = [Code(name) for name in names[:_MOST_NAMES]]
    if len(names) > _MOST_NAMES:
        items.append(f"{len(names) - _MOST_NAMES:,} more")
    return (*joined(items[:-1], ", "), *([" and "] if len(items) > 1 else []), *joined(items[-1:], ""))


def _headline(diff: RecordDiff) -> str:
    counts = (
        (len(diff.fields.added), "field", "gained"),
        (len(diff.fields.removed), "field", "lost"),
        (len(diff.rows.added), "row", "added"),
        (len(diff.rows.removed), "row", "removed"),
        (len(diff.rows.changed), "row", "changed"),
    )
    return ", ".join(f"{counted(count, noun)} {verb}" for count, noun, verb in counts if count)


def _unchanged(lists: Sequence[RowList]) -> list[str]:
    """Not the top level, nor a list inside rows, nor one whose rows hold a list that differs."""
    differing = {row_list.path.partition("[]")[0] for row_list in lists if not row_list.unchanged}
    return [
        row_list.path
        for row_list in lists
        if row_list.path and row_list.path not in differing and "[]" not in row_list.path
    ]


def _shape(row_list: RowList) -> Iterator[Line]:
    subject = (Code(row_list.path), " rows") if row_list.path else ("Top-level rows",)
    for verb, fields in (("gain", row_list.fields.added), ("lose", row_list.fields.removed)):
        for count, names in _by_count(fields).items():
            yield (*subject, f" {verb} ", *code_list(names), f": {counted(count, 'row')}")


def _values(row_list: RowList) -> Line:
    counts = ((row_list.added, "added"), (row_list.removed, "removed"), (row_list.changed, "changed"))
    text = ", ".join(f"{counted(count, 'row')} {verb}" for count, verb in counts if count)
    fields = [(*code_list(names), f" in {count:,}") for count, names in _by_count(row_list.values).items()]
    detail = (" (", *joined(fields[:_MOST_NAMES], "; "), ")") if fields else ()
    return (Code(row_list.path) if row_list.path else "Top level", f": {text}", *detail) if text else ""


def _by_count(fields: Mapping[str, int]) -> dict[int, list[str]]:
    grouped = defaultdict(list)
    for name, count in fields.items():
        grouped[count].append(name)
    return grouped


def _rows_block(title: str, rows: Sequence[ExampleRow]) -> Folded:
    return Folded(title, [Bullets([_row(row) for row in rows[:_MOST_ROWS]]), *_more(len(rows) - _MOST_ROWS)])


def _row(row: ExampleRow) -> Line:
    return joined([Code(part) for part in (row.list, row.key) if part], " ") or "top level"


def _more(count: int) -> list[Paragraph]:
    return [Paragraph(f"… and {count:,} more.")] if count > 0 else []
