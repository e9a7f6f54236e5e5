"""What the bot adds to the gate's and the review's reports."""

from collections.abc import Mapping

from pawlbot.bot.record import Waiver
from pawlbot.report import error
from pawlbot.report.document import Bullets, Code, Document, Line, counted
from pawlbot.results.common import ErrorResult
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION

LEFT_BEHIND = "No longer followed here: see the pull request's latest commit"


def checking(head: str) -> Document:
    return Document(f"Pawl is checking {head[:7]}")


def could_not_judge(message: str) -> Document:
    report = error.document(ErrorResult(error=message))
    return Document(report.title, report.blocks, [("To try again, comment ", Code("/pawl retry"))])


def waiver_notes(waivers: Mapping[str, Waiver], head: str, merged_before: int) -> list[Document]:
    lines = [_waiver(name, waiver, head) for name, waiver in sorted(waivers.items())]
    if merged_before:
        lines.append(f"{counted(merged_before, 'finding')}: debt that is already merged on a trusted branch.")
    return [Document("Waivers", [Bullets(lines)])] if lines else []


def _waiver(name: str, waiver: Waiver, head: str) -> Line:
    grant = waiver.grant
    reason = f": “{waiver.reason}”" if waiver.reason else ", by label."
    line = (Code(name), " from ", Code(grant.by), f" at {grant.commit[:7]}{reason}")
    if grant.commit == head:
        return line
    scope = {
        BASELINE_RAISE: " Debt that came after that commit needs a new waiver.",
        SIZE_EXCEPTION: " It holds until the change has grown by a quarter.",
    }
    return (*line, scope.get(name, ""))
