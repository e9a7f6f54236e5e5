"""The review's report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from posixpath import basename

from pawlbot.report.document import (
    Block,
    Bullets,
    Code,
    CommandLine,
    Document,
    Folded,
    Line,
    Paragraph,
    RuleLabel,
    Span,
    Strong,
    Table,
    commits_line,
    committed_head,
    counted,
    joined,
    location,
    prose,
    reproduce_command,
    skipped_block,
)
from pawlbot.results.common import rule_of
from pawlbot.results.review import (
    INTERFACE_NOUNS,
    InterfaceChange,
    Lines,
    ReviewFinding,
    ReviewProgress,
    ReviewResult,
    Summary,
    UnitChange,
)

_SKIPS_IN_FOOTER = 2
_MOST_ROWS = 3
_LONGEST_SHOWN = 120  # characters of a signature or a default, before and after
_DESCRIPTION_RULES = {"absent-name", "wrong-number", "undeclared-effect"}
_STATUSES = ("changed", "added", "removed", "renamed", "moved")


def document(result: ReviewResult) -> Document:
    progress, summary = result.progress, result.summary
    statuses = dict.fromkeys(progress.new, " (new)") if progress else {}
    commits = {"head": committed_head(result.commits), "base": result.commits.base, "base_tip": result.base_tip}
    blocking, notes, waived = list[Line](), list[Line](), list[Line]()
    for finding in result.findings:
        (blocking if finding.blocking else waived if finding.waived else notes).append(
            _item(finding, statuses, commits)
        )
    counts = [f"failed, {counted(len(blocking), 'finding')} to fix" if blocking else "nothing blocks"]
    if notes:
        counts.append(counted(len(notes), "note"))
    if waived:
        counts.append(f"{len(waived):,} waived")
    title = f"Review: {', '.join(counts)}"
    blocks: list[Block] = [Bullets(blocking), *_progress(progress)]
    if summary.production.files or summary.tests.files or result.findings:
        blocks.insert(0, Paragraph(_overview(summary)))
    else:
        title += f" ({_line_counts(summary)})"
    blocks += [
        Folded(counted(len(notes), "note"), [Bullets(notes)]),
        Folded(f"{len(waived):,} waived", [Bullets(waived)]),
        _details(summary),
    ]
    if len(result.skipped) > _SKIPS_IN_FOOTER:
        blocks.append(skipped_block(result.skipped))
    return Document(title, blocks, list(_footer(result)))


def _item(finding: ReviewFinding, statuses: dict[str, str], commits: dict[str, str | None]) -> Line:
    # The line is left out: GitHub shows none, and the count starts at the title.
    place: Span = "Description" if finding.line else ""
    if finding.path:
        place = location(finding.path, finding.line, commits.get(finding.found_in))
    return (
        *((place, " ") if place else ()),
        RuleLabel(finding.rule),
        statuses.get(finding.key, ""),
        ": ",
        *prose(f"{finding.problem} {finding.impact} {finding.action} "),
        Code(finding.key),
    )


def _progress(progress: ReviewProgress | None) -> Iterator[Block]:
    if progress is None:
        return
    if progress.same_change:
        yield Paragraph(
            f"The change itself is identical to {progress.since[:7]}: the push only merged the base, or rebased."
        )
    if progress.fixed or progress.holding or progress.new:
        counts = f"{len(progress.fixed):,} fixed, {len(progress.holding):,} left, {len(progress.new):,} new"
        fixed = joined(
            ((f"{rule_of(entry.key)} ", Code(entry.subject.replace("`", ""))) for entry in progress.fixed),
            ", ",
        )
        yield Paragraph((f"Since the last review: {counts}.", *((" Fixed: ", *fixed, ".") if fixed else ())))


def _line_counts(summary: Summary) -> str:
    classes = {
        "production": summary.production,
        "tests": summary.tests,
        "docs": summary.docs,
        "generated and data": summary.other,
    }
    return ", ".join(f"{name} {_lines(lines)}" for name, lines in classes.items() if lines.files) or "no file changes"


def _lines(lines: Lines) -> str:
    return f"+{lines.added:,}/−{lines.removed:,} in {counted(lines.files, 'file')}"


def _overview(summary: Summary) -> Line:
    text = f"Lines: {_line_counts(summary)}."
    if summary.moved_lines:
        text += f" {summary.moved_lines // 2:,} production lines only moved."
    if summary.reverts:
        text += f" It exactly reverts {summary.reverts[:7]}."
    does = (span for sentence in summary.does for span in prose(f" {sentence}"))
    return (Strong("What it does:"), *does, " ", text) if summary.does else text


def _details(summary: Summary) -> Folded:
    statuses = Counter[str](unit.status for unit in summary.units)
    identical = Counter[str](unit.status for unit in summary.units if unit.identical)
    parts = [
        f"{statuses[status]:,} {status}" + (f" ({identical[status]:,} identical)" if identical[status] else "")
        for status in _STATUSES
        if statuses[status]
    ]
    heading = [f"Functions and classes: {', '.join(parts)}"] if parts else []
    if summary.interface:
        heading.append(counted(len(summary.interface), "interface change"))
    units = sorted(summary.units, key=lambda unit: (unit.identical, -_weight(unit)))
    table = Table(("Unit", "File", "What", "Complexity", "Lines"), list(map(_unit_row, units[:_MOST_ROWS])), "lllrr")
    interface = Bullets(list(map(_interface_item, summary.interface[:_MOST_ROWS])))
    is_cut = max(len(units), len(summary.interface)) > _MOST_ROWS
    rest = [Paragraph((Code("--format json"), " lists them all."))] if is_cut else []
    return Folded("; ".join(heading), [interface, table, *rest])


def _weight(unit: UnitChange) -> int:
    before, after = (side.length if side else 0 for side in (unit.base, unit.head))
    return abs(after - before)


def _unit_row(unit: UnitChange) -> Sequence[Line]:
    sides = [side for side in (unit.base, unit.head) if side]
    return (
        joined(map(Code, dict.fromkeys(side.name for side in sides)), " → "),
        joined(map(Code, map(basename, dict.fromkeys(side.path for side in sides))), " → "),
        f"{unit.status}, identical" if unit.identical else unit.status,
        " → ".join(dict.fromkeys(str(side.complexity) for side in sides if side.complexity)),
        " → ".join(dict.fromkeys(f"{side.length:,}" for side in sides)),
    )


def _interface_item(change: InterfaceChange) -> Line:
    if change.base and change.head and len(change.base + change.head) > _LONGEST_SHOWN:
        return f"{change.kind} of ", Code(change.name), " changed"
    if change.base and change.head:
        return f"{change.kind} of ", Code(change.name), ": ", Code(change.base), " → ", Code(change.head)
    return f"{INTERFACE_NOUNS[change.kind]} ", Code(change.name), " added" if change.head else " removed"


def _footer(result: ReviewResult) -> Iterator[Line]:
    yield f"{counted(len(result.checked), 'rule')} checked"
    if len(result.skipped) <= _SKIPS_IN_FOOTER:
        yield from (("Skipped: ", *prose(f"{skip.name} ({skip.reason})")) for skip in result.skipped)
    yield commits_line(result.commits) + (f", merged on trial with {result.base_tip[:7]}" if result.base_tip else "")
    # Results that the first release saved have the base's tip only beside their commits.
    words = [reproduce_command("review", replace(result.commits, base_tip=result.base_tip), result.terms).text]
    if not _DESCRIPTION_RULES.isdisjoint(result.checked):
        words.append("--description FILE")
    if "probes" in result.checked:
        words.append("--difftest FILE")
    yield CommandLine(" ".join(words))
