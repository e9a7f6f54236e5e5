"""The report of each `pawl baseline` command."""

from collections import Counter

from pawlbot.report.document import Document, Folded, Paragraph, counted, prose, skipped_block
from pawlbot.report.gate import debt_table, finding_blocks, summary
from pawlbot.results.baseline import BaselineResult

_WORST_SHOWN = 25
_DONE = {"create": "created with", "update": "now has", "resolve": "merged into"}


def document(result: BaselineResult) -> Document:
    entries = counted(result.entries, "entry", "entries")
    if result.action == "show":
        by_metric = Counter(item.metric for item in result.debt).most_common()
        rest = result.debt[_WORST_SHOWN:]
        return Document(
            f"Baseline: {entries}, the worst first",
            [debt_table(result.debt[:_WORST_SHOWN]), Folded(f"{len(rest):,} more", [debt_table(rest)])],
            [f"{count:,} {metric}" for metric, count in by_metric],
        )
    blocks = [*finding_blocks(result.findings), skipped_block(result.skipped)]
    if result.action == "check":
        if any(found.status in ("improved", "fixed", "moved") for found in result.findings):
            blocks.append(Paragraph(prose("Run `pawl baseline update` to lock in the gains.")))
        return Document(f"Baseline: {summary(result.findings)}", blocks, [entries])
    if unrecorded := sum(found.blocking for found in result.findings):
        advice = f"{counted(unrecorded, 'finding')} not recorded. Fix them, or run `pawl baseline update --raise`."
        blocks.insert(0, Paragraph(prose(advice)))
    return Document(f"Baseline: {_DONE[result.action]} {entries}", blocks)
