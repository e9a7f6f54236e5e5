"""Documents as plain text for a terminal or a CI log."""

import re
from collections.abc import Iterator
from textwrap import indent

from pawlbot.report.document import (
    Block,
    Bullets,
    Document,
    Folded,
    Line,
    Link,
    Listing,
    Paragraph,
    Span,
    Table,
    joined,
    one_row,
    printable,
    spans,
)

# An Actions runner obeys a log line that opens with `::`, or that holds `##[` anywhere.
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)


def to_text(document: Document) -> str:
    pieces = [plain(document.title), *map(_block, document.blocks), plain(joined(document.footer, " · "))]
    return inert_in_logs("\n\n".join(filter(None, pieces))) + "\n"


def plain(line: Line) -> str:
    """A line on one row, without markup."""
    return one_row("".join(map(_span, spans(line))))


def inert_in_logs(text: str) -> str:
    """Text that an Actions runner cannot take for a workflow command."""
    return _WORKFLOW_COMMAND.sub(r"\g<0> ", text)


def _span(span: Span) -> str:
    if isinstance(span, Link):
        return f"{span.text} ({span.url})"
    return span if isinstance(span, str) else span.text


def _block(block: Block) -> str:
    match block:
        case Paragraph(line):
            return plain(line)
        case Bullets(items):
            return "\n".join(f"- {plain(item)}" for item in items)
        case Table():
            return "\n".join(_table(block)) if block.rows else ""
        case Listing(text):
            return indent(printable(text.rstrip("\n")), "    ")
        case Folded(summary, blocks):
            body = "\n\n".join(filter(None, map(_block, blocks)))
            return f"{plain(summary)}\n{indent(body, '  ')}" if body else ""


def _table(table: Table) -> Iterator[str]:
    rows = [[plain(cell) for cell in row] for row in (table.headings, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, table.align.ljust(len(widths)), strict=True)
        yield "  ".join(cell.rjust(width) if side == "r" else cell.ljust(width) for cell, width, side in cells).rstrip()
