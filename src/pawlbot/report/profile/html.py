"""A profile as a page, or as a section of another's, with a differential flame graph."""

from collections.abc import Iterator
from math import sqrt

from pawlbot.report.document import Document, prose
from pawlbot.report.page import html_line, html_page, html_table, html_text
from pawlbot.report.profile import wording
from pawlbot.report.profile.comment import notable_rows, row_cells
from pawlbot.results.profile import ProfileDiff, ProfileResult, ProfileRow, ProfileTable

_ROWS = 15
_LEGEND = (
    '<p class="legend">Callers are above what they call. A box is as wide as its time on both sides together. '
    '<span class="worse">Red</span> took longer at the head and <span class="head">blue</span> less; the stronger, '
    "the more. Point at a box for its times.</p>"
)


def to_html(result: ProfileResult) -> str:
    return html_page(Document(wording.headline(result), footer=[wording.method(result)]), [profile_section(result)])


def profile_section(diff: ProfileDiff) -> str:
    parts = [f"<p>{html_line(wording.summary(diff))}</p>"]
    parts += [f'<p class="legend">{html_line(prose(note))}</p>' for note in diff.notes]
    parts += [f"<h3>{html_text(wording.total(diff))}</h3>", *_source(diff)]
    for table in diff.others:
        parts += [f"<details><summary>{html_text(wording.total(table))}</summary>", *_source(table), "</details>"]
    return '<section class="profile">{}</section>'.format("\n".join(parts))


def _source(table: ProfileTable) -> Iterator[str]:
    rows = [_cells(table, row) for row in notable_rows(table, _ROWS)]
    if rows:
        yield html_table(list(rows[0]), [list(cells.values()) for cells in rows])
    if table.flame:
        height = max(box.depth for box in table.flame) + 1
        yield _LEGEND
        yield f'<figure><div class="flame" style="--rows:{height}">{"".join(_boxes(table))}</div></figure>'


def _cells(table: ProfileTable, row: ProfileRow) -> dict[str, str]:
    blame = ' <b class="worse">stands out</b>' if row.blamed else ""
    cells = {"Own time in": html_line(wording.row_label(row, None)) + blame}
    cells |= {heading: html_text(text) for heading, text in row_cells(table, row).items()}
    if any(each.with_callees for each in table.rows):
        times = (wording.amount(table, time) for time in row.with_callees or ())
        cells["With callees"] = html_text(" → ".join(times) or "–")
    return cells


def _boxes(table: ProfileTable) -> Iterator[str]:
    whole = sum(box.base + box.head for box in table.flame if not box.depth) or 1
    # A change of under a fiftieth of the time stays pale, even where it is the largest.
    strongest = max(whole / 100, *(abs(box.head - box.base) for box in table.flame))
    free_from = {0: 0.0}  # at each depth
    for box in table.flame:
        left, width, added = free_from.get(box.depth, 0), (box.base + box.head) / whole, box.head - box.base
        free_from[box.depth], free_from[box.depth + 1] = left + width, left
        style = f"left:{left:.3%};width:{width:.3%};--row:{box.depth};--tint:{0.55 * sqrt(abs(added) / strongest):.0%}"
        title = html_text(f"{box.name}: {wording.both_sides(table, box.base, box.head)}")
        name = html_text(box.name.replace("at::native::", ""))
        yield f'<div class="{"more" if added > 0 else "less"}" style="{style}" title="{title}">{name}</div>'
