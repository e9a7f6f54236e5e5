"""The answer to `/pawl status`."""

from collections.abc import Sequence

from pawlbot.bot.record import Record, Run
from pawlbot.bot.runs.queue import runs_ahead
from pawlbot.bot.wording.runs import state_of
from pawlbot.bot.wording.verdicts import waiver_line
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.report.document import Block, Bullets, Code, Document, Line, Link, Paragraph, Strong, joined


def status_page(record: Record, elsewhere: Sequence[Run], head: str, repository_url: str) -> Document:
    waivers = [waiver_line(name, waiver, head) for name, waiver in sorted(record.waivers.items())]
    runs = [_run(run) for verb in RUN_KINDS if (run := record.latest(verb))]
    blocks = [*_section("Waivers", waivers), *_section("Runs", runs)]
    for run in record.active_runs:
        if run.state == "waiting":
            ahead = [_rival(other, repository_url) for other in runs_ahead(run, [*record.runs.values(), *elsewhere])]
            blocks += _section(f"Ahead of {run.verb} in the queue", ahead)
    return Document(f"Status at {head[:7]}", blocks)


def _section(title: str, lines: Sequence[Line]) -> list[Block]:
    return [Paragraph(Strong(title)), Bullets(lines)] if lines else [Paragraph((Strong(title), ": none"))]


def _run(run: Run) -> Line:
    names = (" of ", *joined(map(Code, run.asked), ", ")) if run.asked else ()
    return (
        Code(run.verb),
        *names,
        f" at {run.request.head[:7]}, approved by ",
        Code(run.grant.by),
        f": {state_of(run)}",
    )


def _rival(run: Run, repository_url: str) -> Line:
    number = run.request.pull_request
    return (
        Link(f"pull request {number}", f"{repository_url}/pull/{number}") if number else "the default branch",
        ": ",
        Code(run.verb),
        f", {state_of(run)}",
    )
