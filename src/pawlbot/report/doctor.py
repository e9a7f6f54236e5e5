"""The report of `pawl doctor`."""

from collections import Counter

from pawlbot.report.document import Block, Bullets, Document, Folded, Line, Paragraph, Strong, counted, prose
from pawlbot.results.doctor import Diagnosis, DoctorResult


def document(result: DoctorResult) -> Document:
    def listed(status: str) -> Bullets:
        return Bullets([_line(check) for check in result.checks if check.status == status])

    counts = Counter(check.status for check in result.checks)
    summary = []
    if counts["fault"]:
        summary.append(f"{counted(counts['fault'], 'fault')} to fix")
    if counts["unchecked"]:
        summary.append(f"{counts['unchecked']} not checked")
    unchecked: list[Block] = [Paragraph("Not checked:"), listed("unchecked")] if counts["unchecked"] else []
    advice: list[Block] = [Paragraph("Worth changing:"), listed("advice")] if counts["advice"] else []
    if advice:
        summary.append(f"{counts['advice']} worth changing")
    return Document(
        f"Doctor: {', '.join(summary) or 'all is well'}",
        [listed("fault"), *unchecked, *advice, Folded(f"{counts['ok']} in order", [listed("ok")])],
    )


def _line(check: Diagnosis) -> Line:
    return (Strong(check.topic.capitalize()), ": ", *prose(f"{check.finding} {check.fix}".strip()))
