"""What the bot adds to the gate's and the review's reports."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from pawlbot.bot.record import Waiver
from pawlbot.report import error
from pawlbot.report.document import Block, Bullets, Code, Document, Folded, Line, Link, Paragraph
from pawlbot.results.common import ErrorResult
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION

LEFT_BEHIND = "No longer followed here: see the pull request's latest commit"
UNJUDGED = "waiting for its verdict, as it has the same commit"
_UNFOLDED = 8


def checking(head: str) -> Document:
    return Document(f"Pawl is checking {head[:7]}")


def closed() -> Document:
    return Document("Pawl has stopped: the pull request is closed")


def too_many_twins(limit: int) -> str:
    return f"more than {limit} other open pull requests have this commit. Close some"


def for_twin(number: int, url: str, title: str) -> Document:
    explanation = (
        "A check belongs to a commit, so it shows the worst of the open pull requests that have it. That is now ",
        Link(f"pull request {number}", url),
        ". It is worked out again when that one changes or closes.",
    )
    return Document(f"#{number}: {title}", [Paragraph(explanation)])


def could_not_judge(message: str) -> Document:
    report = error.document(ErrorResult(error=message))
    return Document(report.title, report.blocks, [("To try again, comment ", Code("/pawl retry"))])


def folded_if_long(report: Document) -> Document:
    """A comment sits in the conversation, where a long list would bury all else."""
    blocks: list[Block] = []
    for block in report.blocks:
        if isinstance(block, Bullets) and len(block.items) > 2 * _UNFOLDED:
            rest = block.items[_UNFOLDED:]
            blocks += [Bullets(block.items[:_UNFOLDED]), Folded(f"{len(rest):,} more", [Bullets(rest)])]
        else:
            blocks.append(block)
    return replace(report, blocks=blocks)


def with_how_to_waive(report: Document) -> Document:
    """A blocking finding ends with its key, and only the bot has a use for that."""
    return replace(report, footer=[*report.footer, ("to dismiss a finding: ", Code("/pawl waive KEY REASON"))])


def outgrown(names: Collection[str], waivers: Mapping[str, Waiver]) -> list[Document]:
    """These waivers are in force, and what they were given for fails all the same."""
    lines = [_how_to_renew(name, waivers[name]) for name in sorted(names)]
    return [Document("The change has outgrown its waiver", [Bullets(lines)])] if lines else []


def _how_to_renew(name: str, waiver: Waiver) -> Line:
    grant = waiver.grant
    by_label = ("removes the label and adds it again",)
    again = by_label if grant.origin == "label" else ("comments ", Code(f"/pawl waive {name} REASON"))
    covers = f" does not cover what came after {grant.commit[:7]}. To cover that, a maintainer "
    return (Code(name), " from ", Code(grant.by), covers, *again, ".")


def waiver_notes(waivers: Mapping[str, Waiver], head: str) -> list[Document]:
    lines = [waiver_line(name, waiver, head) for name, waiver in sorted(waivers.items())]
    return [Document("Waivers", [Bullets(lines)])] if lines else []


def waiver_line(name: str, waiver: Waiver, head: str) -> Line:
    grant = waiver.grant
    reason = f": “{waiver.reason.removesuffix('.')}”." if waiver.reason else ", by label."
    line = (Code(name), " from ", Code(grant.by), f" at {grant.commit[:7]}{reason}")
    if grant.commit == head:
        return line
    scope = {
        BASELINE_RAISE: " Debt that came after that commit needs a new waiver.",
        SIZE_EXCEPTION: " It holds until the change has grown by a quarter.",
    }
    return (*line, scope.get(name, ""))
