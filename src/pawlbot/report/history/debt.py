"""Debt over time, in words."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from pawlbot.report.document import Block, Code, Folded, Line, Paragraph, Table, counted, prose
from pawlbot.report.history.wording import day
from pawlbot.results.debt import DebtHistory, DebtTrend


def debt_blocks(debt: DebtHistory | None, *, in_title: bool) -> list[Block]:
    if debt is None:
        return []
    summary = [] if in_title else [f"Debt: {debt_summary(debt)}."]
    return [
        Paragraph(prose(" ".join([*summary, *debt_caveats(debt)]))),
        _table("Metric", debt.metrics),
        Folded("Debt by folder", [_table("Folder", debt.folders)]),
    ]


def debt_summary(debt: DebtHistory) -> str:
    first, last = debt.versions[0], debt.versions[-1]
    now = counted(last.entries, "entry", "entries")
    if last.entries == first.entries:
        return f"{now}, as on {day(first.time)}"
    return f"{now}, {'down' if last.entries < first.entries else 'up'} from {first.entries:,} on {day(first.time)}"


def debt_caveats(debt: DebtHistory) -> Iterator[str]:
    for before, after in pairwise(debt.versions):
        if after.format > before.format:
            yield f"More counts as debt since {day(after.time)}, when the file moved to format {after.format}."
    if debt.unreadable:
        yield f"It leaves out {counted(debt.unreadable, 'version')} of the file that can't be read."
    if debt.shallow:
        yield "This clone is shallow: for earlier versions, run `git fetch --unshallow`."


def debt_change(trend: DebtTrend) -> str:
    change = trend.entries[-1] - trend.entries[0]
    return f"{change:+,}".replace("-", "−") if change else "±0"


def _table(heading: str, trends: Sequence[DebtTrend]) -> Table:
    rows: list[list[Line]] = [
        [Code(each.name), f"{each.entries[0]:,}", f"{each.entries[-1]:,}", debt_change(each)] for each in trends
    ]
    return Table([heading, "At first", "Now", "Change"], rows, "lrrr")
