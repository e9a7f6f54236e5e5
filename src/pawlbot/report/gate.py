"""The gate's report. The baseline's is built from the same parts."""

from collections import Counter, defaultdict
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
    location,
    prose,
    reproduce_command,
    skipped_block,
)
from pawlbot.results.common import GivenWaiver, Terms
from pawlbot.results.gate import Debt, GateFinding, GateResult
from pawlbot.results.labels import BASELINE_RAISE

_GROUPS = {"new": "note", "worse": "note", "improved": "improved", "fixed": "improved", "moved": "moved"}
_MOST_UNFOLDED = 5


def document(result: GateResult) -> Document:
    blocks = finding_blocks(result.findings, restored=bool(result.reverts))
    if result.verdict == "fail":
        blocks.insert(1, Paragraph(("A maintainer can accept this debt with the ", Code(BASELINE_RAISE), " label.")))
    if result.reverts:
        blocks.insert(0, Paragraph(("This change exactly reverts ", Code(result.reverts[:7]), ".")))
    if merged := result.terms.already_merged:
        note = f"Not charged again, as already merged on a trusted branch: {counted(merged, 'finding')}."
        blocks.append(Paragraph(note))
    blocks += [
        Folded(f"Outside this change: {len(result.outside):,} over a limit", [debt_table(result.outside)]),
        skipped_block(result.skipped),
    ]
    checked = f"{counted(result.files, 'Python file')}, {counted(len(result.checked), 'metric')}"
    terms = result.terms
    if result.verdict == "waived" and terms == Terms():  # saved by the first release, which kept no terms
        terms = Terms(waivers=(GivenWaiver(name=BASELINE_RAISE),))
    command = reproduce_command("gate", result.commits, terms)
    footer: list[Line] = [commits_line(result.commits), checked, command]
    return Document(f"Gate: {summary(result.findings)}", blocks, footer)


def summary(findings: Sequence[GateFinding]) -> str:
    counts = Counter(map(_group, findings))
    blocking, waived, improved = counts["blocking"], counts["waived"], counts["improved"]
    notes = counts["note"] + counts["suppressed"]
    parts = [
        f"failed, {counted(blocking, 'finding')} to fix" if blocking else "passed",
        f"{waived:,} waived" if waived else "",
        counted(notes, "note") if notes else "",
        counted(improved, "improvement") if improved else "",
    ]
    return ", ".join(filter(None, parts))


def finding_blocks(findings: Sequence[GateFinding], *, restored: bool = False) -> list[Block]:
    groups: dict[str, list[Line]] = defaultdict(list)
    for found in findings:
        groups[_group(found)].append(_bullet(found))
    return [
        Bullets(groups["blocking"]),
        *_section("Waived", groups["waived"]),
        *_section("Silenced with noqa", groups["suppressed"]),
        *_section("Improved", groups["improved"]),
        *_section("Restored debt" if restored else "Notes", groups["note"], folded=not restored),
        *_section("Moved with its debt", groups["moved"], folded=True),
    ]


def _group(found: GateFinding) -> str:
    flags = {"blocking": found.blocking, "waived": found.waived, "suppressed": found.suppressed}
    return next(filter(flags.get, flags), _GROUPS[found.status])


def _section(title: str, items: Sequence[Line], *, folded: bool = False) -> list[Block]:
    if folded or not 0 < len(items) <= _MOST_UNFOLDED:
        return [Folded(f"{title}: {len(items):,}", [Bullets(items)])]
    return [Paragraph(Strong(title)), Bullets(items)]


def debt_table(debt: Sequence[Debt]) -> Table:
    rows: list[Sequence[Line]] = [
        (Code(f"{item.path}::{item.unit}"), item.metric, str(item.value), str(item.limit or "")) for item in debt
    ]
    return Table(["Where", "Metric", "Value", "Limit"], rows, align="llrr")


def describe(found: GateFinding) -> str:
    """What happened, as a sentence with code in backticks."""
    if found.problem:
        return found.problem
    before = "new" if found.base is None else found.base
    after = "gone" if found.head is None else found.head
    limit = f", limit {found.limit}" if found.limit else ""
    origin = f", from `{found.origin}`" if found.origin else ""
    return f"`{found.unit}` {before} → {after}{limit}{origin}."


def _bullet(found: GateFinding) -> Line:
    where = location(found.path, found.line)
    metric = Strong(found.metric) if found.blocking else found.metric
    advice = (" ", *prose(found.action), " ", Code(found.key)) if found.blocking else ()
    return (where, " ", metric, ": ", *prose(describe(found)), *advice)
