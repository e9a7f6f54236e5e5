"""Documents as GitHub Markdown that fits a comment."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from pawlbot.report.document import (
    Block,
    Bullets,
    Document,
    Folded,
    Line,
    Link,
    Listing,
    Paragraph,
    RuleLabel,
    Span,
    Table,
    counted,
    joined,
    printable,
    spans,
)
from pawlbot.report.escaping import clipped, fence_for, inline_html, inline_markdown

# A check's summary holds 65,535 bytes and a comment 65,536 characters, so bytes are what to count.
COMMENT_BYTES = 65_000
MAX_LISTING_CHARACTERS = 6_000
_SHORTEST_ROW_BYTES = 4


@dataclass
class _Rows:
    """One block as rows that can be dropped from the end."""

    heading: str
    rows: list[str]
    total: int
    kept: int = 0

    def render(self) -> str:
        return self.heading + "\n".join(self.rows[: self.kept]) if self.kept else ""


@dataclass
class _Part:
    blocks: list[_Rows] = field(default_factory=list)
    summary: str | None = None  # set when folded

    def render(self) -> str:
        body = "\n\n".join(filter(None, (block.render() for block in self.blocks)))
        if body and self.summary is not None:
            return f"<details><summary>{self.summary}</summary>\n\n{body}\n\n</details>"
        return body


@dataclass
class _Linker:
    """Renders one document's lines, in order. Only a rule's first mention is a link, which keeps a long list short."""

    repository_url: str
    mentioned: set[str] = field(default_factory=set)

    def inline(self, line: Line, *, in_table: bool = False) -> str:
        linked = tuple(map(self._linked, spans(line)))
        return inline_markdown(linked, in_table=in_table, repository_url=self.repository_url)

    def _linked(self, span: Span) -> Span:
        if not isinstance(span, RuleLabel) or span.text in self.mentioned:
            return span

        from pawlbot.config.manual import rule_url

        self.mentioned.add(span.text)
        url = rule_url(span.text)
        return Link(span.text, url, span.strong) if url else span


def to_markdown(*documents: Document, limit: int = COMMENT_BYTES, repository_url: str = "") -> str:
    """The documents in at most `limit` bytes. Whole rows are dropped to fit, folded and last ones first.

    With the repository's web address, each place in a paragraph, list or table links to its commit.
    """
    most_rows = limit // _SHORTEST_ROW_BYTES
    layouts = [_layout(document, most_rows, _Linker(repository_url)) for document in documents]
    turns = _by_importance(layouts)

    def render(rows_allowed: int) -> str:
        for block in turns:
            block.kept = 0
        for block in turns[:rows_allowed]:
            block.kept += 1
        return "\n\n".join(map(_render_document, documents, layouts)) + "\n"

    if len((whole := render(len(turns))).encode()) <= limit:
        return whole
    fitting = bisect_right(range(len(turns)), limit, key=lambda count: len(render(count).encode()))
    return render(max(fitting - 1, 0))


def _by_importance(layouts: Sequence[Sequence[_Part]]) -> list[_Rows]:
    """Each row's block. Documents take turns, so that a long one does not crowd out another's first rows."""
    ranked = [
        ((part.summary is not None, place, inner, row), block)
        for parts in layouts
        for place, part in enumerate(parts)
        for inner, block in enumerate(part.blocks)
        for row in range(len(block.rows))
    ]
    return [block for _, block in sorted(ranked, key=lambda each: each[0])]


def _render_document(document: Document, parts: Sequence[_Part]) -> str:
    pieces = [f"### {inline_markdown(document.title)}", *(part.render() for part in parts)]
    if dropped := sum(block.total - block.kept for part in parts for block in part.blocks):
        pieces.append(f"*{counted(dropped, 'less important row')} left out to fit. `--format json` lists them all.*")
    return "\n\n".join(filter(None, [*pieces, small_print(document.footer)]))


def small_print(lines: Sequence[Line]) -> str:
    return f"<sub>{inline_markdown(joined(lines, ' · '))}</sub>" if lines else ""


def _layout(document: Document, most_rows: int, linker: _Linker) -> list[_Part]:
    return [_part(block, most_rows, linker) for block in document.blocks]


def _part(block: Block, most_rows: int, linker: _Linker) -> _Part:
    if isinstance(block, Folded):
        return _Part([_rows(inner, most_rows, linker) for inner in block.blocks], inline_html(block.summary))
    return _Part([_rows(block, most_rows, linker)])


def _rows(block: Paragraph | Bullets | Table | Listing, most_rows: int, linker: _Linker) -> _Rows:
    inline = linker.inline

    def table_row(cells: Sequence[Line]) -> str:
        return f"| {' | '.join(inline(cell, in_table=True) for cell in cells)} |"

    match block:
        case Paragraph(line):
            return _Rows("", [inline(line)], 1)
        case Bullets(items):
            return _Rows("", [f"- {inline(item)}" for item in items[:most_rows]], len(items))
        case Table(headings, rows, align):
            rule = "|".join("--:" if letter == "r" else "---" for letter in align.ljust(len(headings)))
            return _Rows(f"{table_row(headings)}\n|{rule}|\n", list(map(table_row, rows[:most_rows])), len(rows))
        case Listing(text):
            shown = printable(clipped(text.rstrip("\n"), MAX_LISTING_CHARACTERS))
            fence = fence_for(shown, 3)
            return _Rows("", [f"{fence}\n{shown}\n{fence}"], 1)
