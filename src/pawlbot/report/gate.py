"""The gate's report. The baseline's is built from the same parts."""

from collections.abc import Sequence

from pawlbot.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Folded,
    Line,
    Paragraph,
    Strong,
    Table,
    commits_line,
    counted,
    prose,
    reproduce_command,
    skipped_block,
)
from pawlbot.results.gate import Debt, Finding, GateResult

_REGRESSIONS = ("new", "worse")
_IMPROVEMENTS = ("improved", "fixed")
_MOST_UNFOLDED = 5


def document(result: GateResult) -> Document:
    blocks = finding_blocks(result.findings, restored=bool(result.reverts))
    if result.reverts:
        blocks.insert(0, Paragraph(("This change exactly reverts ", Code(result.reverts[:7]), ".")))
    blocks += [
        Folded(f"Outside this change: {len(result.outside):,} over a limit", [debt_table(result.outside)]),
        skipped_block(result.skipped),
    ]
    checked = f"{counted(result.files, 'Python file')}, {counted(len(result.checked), 'metric')}"
    footer: list[Line] = [commits_line(result.commits), checked, reproduce_command("gate", result.commits)]
    return Document(f"Gate: {summary(result.findings)}", blocks, footer)


def summary(findings: Sequence[Finding]) -> str:
    blocking = sum(found.blocking for found in findings)
    waived = sum(found.waived for found in findings)
    notes = sum(found.status in _REGRESSIONS for found in findings) - blocking - waived
    improved = sum(found.status in _IMPROVEMENTS for found in findings)
    parts = [
        f"failed, {counted(blocking, 'finding')} to fix" if blocking else "passed",
        f"{waived:,} waived" if waived else "",
        counted(notes, "note") if notes else "",
        counted(improved, "improvement") if improved else "",
    ]
    return ", ".join(filter(None, parts))


def finding_blocks(findings: Sequence[Finding], *, restored: bool = False) -> list[Block]:
    def section(title: str, chosen: list[Finding], *, folded: bool = False) -> list[Block]:
        bullets = Bullets([_bullet(found) for found in chosen])
        if folded or not 0 < len(chosen) <= _MOST_UNFOLDED:
            return [Folded(f"{title}: {len(chosen):,}", [bullets])]
        return [Paragraph(Strong(title)), bullets]

    notes = [found for found in findings if found.status in _REGRESSIONS and not (found.blocking or found.waived)]
    plain_notes = [found for found in notes if not found.suppressed]
    return [
        Bullets([_bullet(found) for found in findings if found.blocking]),
        *section("Waived", [found for found in findings if found.waived]),
        *section("Silenced with noqa", [found for found in notes if found.suppressed]),
        *section("Improved", [found for found in findings if found.status in _IMPROVEMENTS]),
        *section("Restored debt" if restored else "Notes", plain_notes, folded=not restored),
        *section("Moved with its debt", [found for found in findings if found.status == "moved"], folded=True),
    ]


def debt_table(debt: Sequence[Debt]) -> Table:
    rows: list[Sequence[Line]] = [
        (Code(f"{item.path}::{item.unit}"), item.metric, str(item.value), str(item.limit or "")) for item in debt
    ]
    return Table(["Where", "Metric", "Value", "Limit"], rows, align="llrr")


def describe(found: Finding) -> str:
    """What happened, as a sentence with code in backticks."""
    if found.problem:
        sizes = f" ({found.base} → {found.head} modules)" if found.metric == "import-cycle" and found.base else ""
        return found.problem + sizes
    before = "new" if found.base is None else found.base
    after = "gone" if found.head is None else found.head
    limit = f", limit {found.limit}" if found.limit else ""
    origin = f", from `{found.origin}`" if found.origin else ""
    return f"`{found.unit}` {before} → {after}{limit}{origin}."


def _bullet(found: Finding) -> Line:
    where = Code(f"{found.path}:{found.line}" if found.line else found.path)
    metric = Strong(found.metric) if found.blocking else found.metric
    advice = (" ", *prose(found.action), " ", Code(found.key)) if found.blocking else ()
    return (where, " ", metric, ": ", *prose(describe(found)), *advice)
