"""The report of each `pawl baseline` command."""

from collections import Counter

from pawlbot.report.document import Block, Code, Document, Folded, Line, Paragraph, Table, counted, prose, skipped_block
from pawlbot.report.gate import finding_blocks, summary
from pawlbot.results.baseline import NEWLY_COUNTED, BaselineResult

_MOST_LISTED = 50
_DONE = {"create": "created with", "update": "now has", "resolve": "merged into"}


def document(result: BaselineResult) -> Document:
    entries = counted(result.entries, "entry", "entries")
    if result.action == "show":
        by_metric = Counter(item.metric for item in result.debt).most_common()
        return Document(
            f"Baseline: {entries}", _ranking(result), [f"{count:,} {metric}" for metric, count in by_metric]
        )
    blocks = [*finding_blocks(result.findings), skipped_block(result.skipped)]
    if result.action == "check":
        if any(found.status in ("improved", "fixed", "moved") for found in result.findings):
            blocks.append(Paragraph(prose("Run `pawl baseline update` to lock in the gains.")))
        elif any(found.remark == NEWLY_COUNTED for found in result.findings):
            blocks.append(Paragraph(prose("Run `pawl baseline update` to record what newly counts.")))
        return Document(f"Baseline: {summary(result.findings)}", blocks, [entries])
    if unrecorded := sum(found.blocking for found in result.findings):
        advice = f"{counted(unrecorded, 'finding')} not recorded. Fix them, or run `pawl baseline update --raise`."
        blocks.insert(0, Paragraph(prose(advice)))
    return Document(f"Baseline: {_DONE[result.action]} {entries}", blocks)


def _ranking(result: BaselineResult) -> list[Block]:
    folders: list[list[Line]] = [
        [Code(folder.path), f"{sum(folder.entries.values()):,}", next(iter(folder.entries))]
        for folder in result.folders
    ]
    worst: list[list[Line]] = [
        [Code(f"{spot.path}::{spot.unit}"), str(spot.edits), ", ".join(f"{it.metric} {it.value}" for it in spot.debt)]
        for spot in result.worst
    ]
    every: list[list[Line]] = [
        [Code(f"{item.path}::{item.unit}"), item.metric, str(item.value), str(item.limit or "")] for item in result.debt
    ]
    return [
        Table(["Folder", "Entries", "Mostly"], folders, "lrl"),
        Table(["Worst places", "Recent edits", "Debt"], worst, "lrl"),
        Paragraph(prose("To list entries, give a path, or use `--format json`."))
        if worst and len(every) > _MOST_LISTED
        else Folded("Every entry, the worst first", [Table(["Where", "Metric", "Value", "Limit"], every, "llrr")]),
    ]
