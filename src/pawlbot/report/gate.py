"""The gate's report. The baseline's is built from the same parts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pawlbot.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Folded,
    Line,
    Paragraph,
    RuleLabel,
    Strong,
    commits_line,
    committed_head,
    counted,
    joined,
    location,
    prose,
    reproduce_command,
    skipped_block,
)
from pawlbot.results.common import GivenWaiver, Terms
from pawlbot.results.gate import GateFinding, GateResult
from pawlbot.results.labels import BASELINE_RAISE

_LABEL_ADVICE = Paragraph(("A maintainer can accept this debt with the ", Code(BASELINE_RAISE), " label."))
_LABEL_OUTGROWN = Paragraph((Code(BASELINE_RAISE), " covers only the debt that was there when it was given."))
_GROUPS = {"new": "note", "worse": "note", "improved": "improved", "fixed": "improved", "moved": "moved"}
_IMPORTANCE = ("blocking", "waived", "suppressed", "note", "improved", "moved")
_MOST_UNFOLDED = 5
_MOST_KEYS = 7
_NAME = re.compile("`[^`]+`")


def document(result: GateResult) -> Document:
    blocks = finding_blocks(result.findings, committed_head(result.commits), restored=bool(result.reverts))
    if result.verdict == "fail":
        has_label = any(waiver.name == BASELINE_RAISE for waiver in result.terms.waivers)
        blocks.insert(1, _LABEL_OUTGROWN if has_label else _LABEL_ADVICE)
    if result.reverts:
        blocks.insert(0, Paragraph(("This change exactly reverts ", Code(result.reverts[:7]), ".")))
    if merged := result.terms.already_merged:
        note = f"Not charged again, as already merged on a trusted branch: {counted(merged, 'finding')}."
        blocks.append(Paragraph(note))
    if places := len({(item.path, item.unit) for item in result.outside}):
        blocks.append(Paragraph(f"Outside this change: {counted(places, 'place')} over a limit in these files."))
    blocks += [*_unlisted(result), skipped_block(result.skipped)]
    checked = f"{_files(result)}, {counted(len(result.checked), 'metric')}"
    terms = result.terms
    if result.verdict == "waived" and terms == Terms():  # saved by the first release, which kept no terms
        terms = Terms(waivers=(GivenWaiver(name=BASELINE_RAISE),))
    command = reproduce_command("gate", result.commits, terms)
    footer: list[Line] = [commits_line(result.commits), checked, command]
    return Document(f"Gate: {summary(result.findings)}", blocks, footer)


def _files(result: GateResult) -> str:
    by_language = ", ".join(counted(language.files, f"{language.title} file") for language in result.languages)
    return by_language or counted(result.files, "source file")


def _unlisted(result: GateResult) -> Iterator[Block]:
    for language in result.languages if result.findings else ():
        if not language.listed:
            text = f'{language.title} findings are only notes until `gate.languages` lists "{language.key}".'
            yield Paragraph(prose(f"{text} `pawl init` prints the lines to add."))


def summary(findings: Sequence[GateFinding]) -> str:
    counts = Counter(_group(group[0]) for group in _by_line(findings))
    blocking, waived, improved = counts["blocking"], counts["waived"], counts["improved"]
    notes = counts["note"] + counts["suppressed"]
    parts = [
        f"failed, {counted(blocking, 'finding')} to fix" if blocking else "passed",
        f"{waived:,} waived" if waived else "",
        counted(notes, "note") if notes else "",
        counted(improved, "improvement") if improved else "",
    ]
    return ", ".join(filter(None, parts))


def finding_blocks(
    findings: Sequence[GateFinding], commit: str | None = None, *, restored: bool = False
) -> list[Block]:
    groups: dict[str, list[Line]] = defaultdict(list)
    for group in _by_line(findings):
        groups[_group(group[0])].append(_bullet(group, commit))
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


def by_unit(findings: Sequence[GateFinding]) -> list[list[GateFinding]]:
    """What is reported together: all the measurements of one unit, the most important first."""
    together = defaultdict(list)
    for number, found in enumerate(findings):
        together[number if found.problem else (found.path, found.entry, found.waived)].append(found)
    return [sorted(group, key=lambda found: _IMPORTANCE.index(_group(found))) for group in together.values()]


def _by_line(findings: Sequence[GateFinding]) -> list[list[GateFinding]]:
    """A line for each unit, but one for all of a file's dead names of which the same is said, such as its imports."""
    together: dict[object, list[GateFinding]] = defaultdict(list)
    for number, group in enumerate(by_unit(findings)):
        first = group[0]
        wording, names = _NAME.subn("", first.problem)
        is_dead_name = first.metric == "dead-code" and names == 1
        together[(first.path, _group(first), wording, first.remark, first.action) if is_dead_name else number] += group
    return list(together.values())


def describe(group: Sequence[GateFinding]) -> str:
    """What happened to one unit, as a sentence with code in backticks."""
    first = group[0]
    if first.problem:
        problem = f"{first.problem.removesuffix('.')} ({first.remark})." if first.remark else first.problem
        alike = ", ".join(f"`{found.unit}` (line {found.line})" for found in group[1:])
        return f"{problem} Likewise {alike}." if alike else problem
    # A new unit may inherit one measurement from the unit that it was split from.
    others = "".join(
        f"; {found.metric} {_values(found)}{'' if first.origin else _origin(found)}" for found in group[1:]
    )
    return f"`{first.unit}` {_values(first)}{others}{_origin(first)}."


def _origin(found: GateFinding) -> str:
    return f", from `{found.origin}`" if found.origin else ""


def _values(found: GateFinding) -> str:
    before = "new" if found.base is None else found.base
    after = "gone" if found.head is None else found.head
    limit = f", limit {found.limit}" if found.limit else ""
    return f"{before} → {after}{limit}" + (f" ({found.remark})" if found.remark else "")


def _bullet(group: Sequence[GateFinding], commit: str | None) -> Line:
    first = group[0]
    metric = RuleLabel(first.metric, strong=first.blocking)
    keys = [Code(found.key) for found in group if found.blocking]
    shown = joined(keys, " ") if len(keys) <= _MOST_KEYS else prose("`--format json` has their keys.")
    advice = (" ", *prose(first.action), " ", *shown) if first.blocking else ()
    where = location(first.path, first.line, commit if first.line and first.status != "fixed" else None)
    return (where, " ", metric, ": ", *prose(describe(group)), *advice)
