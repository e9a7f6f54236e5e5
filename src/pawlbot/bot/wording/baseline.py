"""The baseline pull request, and the check on the default branch."""

from collections.abc import Sequence

from pawlbot.code.paths import BASELINE_FILE
from pawlbot.gate.baseline.file import Baseline
from pawlbot.report.document import Block, Code, Document, Line, Link, Paragraph, Table, counted, prose
from pawlbot.results.gate import GateFinding

TITLE = "Update Pawl's baseline"
FOREIGN_WORK = "The bot's branch holds other changes too, so Pawl leaves it alone. Merge or delete that branch."


def push_refused(branch: str, error: str) -> str:
    return f"GitHub refused the push to `{branch}`. Let the bot write to that branch, force pushes included. {error}"


def description(before: Baseline, after: Baseline, unrecorded: Sequence[GateFinding]) -> Document:
    changed = sorted(place for place in before.keys() | after.keys() if before.get(place) != after.get(place))
    rows: list[list[Line]] = [
        [place.metric, Code(f"{place.path}::{place.unit}"), str(before.get(place, "–")), str(after.get(place, "–"))]
        for place in changed
    ]
    explanation = (
        f"This brings `{BASELINE_FILE}` up to date with debt that was paid or moved, and with growth that was accepted "
        "on merged pull requests. Pawl rewrites this branch as the default branch moves."
    )
    return Document(
        f"Baseline: {counted(len(changed), 'entry', 'entries')} to update",
        [
            Paragraph(prose(explanation)),
            *_unrecorded(unrecorded),
            Table(["Metric", "Where", "Before", "After"], rows, "llrr"),
        ],
    )


def check_report(unrecorded: Sequence[GateFinding], pull_url: str | None, trouble: str | None) -> Document:
    blocks = [Paragraph(prose(f"Pawl could not keep its pull request: {trouble}"))] if trouble else []
    blocks += [Paragraph(Link("A pull request updates the baseline.", pull_url))] if pull_url else []
    if unrecorded:
        title = f"Baseline: {counted(len(unrecorded), 'debt')} reached this branch without a waiver"
    else:
        title = "Baseline: could not be updated" if trouble else "Baseline: no unaccepted debt"
    return Document(title, [*blocks, *_unrecorded(unrecorded)])


def could_not_check(message: str) -> Document:
    return Document("Baseline: could not be checked", [Paragraph(prose(message))])


def _unrecorded(findings: Sequence[GateFinding]) -> list[Block]:
    if not findings:
        return []
    advice = "Not recorded, as no merged pull request had it accepted. Fix it, or run `pawl baseline update --raise`."
    rows: list[list[Line]] = [
        [f.metric, Code(f"{f.path}::{f.unit}"), str(f.head), str(f.base if f.base is not None else "–")]
        for f in findings
    ]
    return [Paragraph(prose(advice)), Table(["Metric", "Where", "Measured", "Recorded"], rows, "llrr")]
