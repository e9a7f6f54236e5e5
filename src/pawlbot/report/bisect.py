"""The report of `pawl bisect`."""

import shlex
from collections.abc import Iterator

from pawlbot.report.document import (
    Block,
    Bullets,
    Code,
    CommandLine,
    Document,
    Folded,
    Line,
    Listing,
    Paragraph,
    Span,
    Table,
    counted,
    joined,
    prose,
)
from pawlbot.report.measurements import percent, percent_range
from pawlbot.results.bisect import BisectResult, Setback
from pawlbot.results.durations import rough_duration


def document(result: BisectResult) -> Document:
    cost = [counted(result.runs, "run"), counted(result.builds, "build"), rough_duration(result.seconds)]
    spared = f", of which {result.unaffected:,} did not touch it" if result.unaffected else ""
    ends = f"{result.good[:7]} → {result.bad[:7]}, {counted(result.commits, 'commit')}{spared}"
    command = bisect_command(result.benchmark, result.good, result.bad, result.metric, result.policy)
    return Document(headline(result), list(_blocks(result)), [ends, ", ".join(cost), command])


def headline(result: BisectResult) -> Line:
    name, steps = Code(result.benchmark), result.steps
    if result.answer == "gradual":
        return "Bisect: ", name, " got worse gradually, with no single cause"
    if result.answer == "no-difference":
        return "Bisect: ", name, " did not get worse"
    if not steps:
        return "Bisect: could not tell what made ", name, " worse"
    if len(steps) > 1:
        return "Bisect: ", name, f" got worse in {len(steps)} separate steps"
    suspects = steps[0].suspects
    who = suspects[0].commit[:7] if len(suspects) == 1 else f"one of {len(suspects)} neighbouring commits"
    return f"Bisect: {who} ", *_deed(result)


def bisect_command(name: str, good: str, bad: str, metric: str | None = None, policy: str | None = None) -> CommandLine:
    words = [name, "--good", good[:12], "--bad", bad[:12]]
    if metric:
        words += ["--metric", metric]
    if policy:
        words += ["--policy", policy[:12]]
    return CommandLine(f"pawl bisect {shlex.join(words)}")


def _deed(result: BisectResult) -> tuple[Span, ...]:
    name, target = Code(result.benchmark), result.target
    if target and target.symptom == "guard":
        return "broke the guard ", Code(target.name), " of ", name
    return ("broke ", name) if target and target.symptom == "failure" else ("made ", name, " worse")


def _blocks(result: BisectResult) -> Iterator[Block]:
    if result.reason:
        yield Paragraph(prose(result.reason + (" Run the same command to go on." if result.resumable else "")))
    yield from _commits(result)
    yield from _symptom(result)
    if failure := result.failure or result.crash:
        yield Paragraph(prose(failure.message if result.failure else f"At the bad commit: {failure.message}"))
        yield Listing(failure.excerpt)
    yield Bullets([prose(note) for note in result.notes])
    if result.skipped:
        items = [(Code(each.name[:12]), ": ", *prose(each.reason)) for each in result.skipped]
        yield Folded(f"{counted(len(items), 'commit')} can't be measured", [Bullets(items)])


def _commits(result: BisectResult) -> Iterator[Block]:
    if result.steps:
        yield Table(
            ["Commit", "Change", "Interval", "Subject"], [row for step in result.steps for row in _rows(step)], "lrll"
        )
    if any(len(step.suspects) > 1 for step in result.steps):
        yield Paragraph("Commits joined by “or” can't be told apart, since only the last of them can be measured.")
    if result.leads:
        rows: list[list[Line]] = [
            [Code(each.commit[:12]), f"{each.probability:.0%}", each.subject] for each in result.leads
        ]
        yield Table(["Likeliest so far", "Chance", "Subject"], rows, "lrl")


def _rows(step: Setback) -> Iterator[list[Line]]:
    first, *others = step.suspects
    yield [Code(first.commit[:12]), percent(step.change), percent_range(step.interval), first.subject]
    for each in others:
        yield [("or ", Code(each.commit[:12])), "", "", each.subject]


def _symptom(result: BisectResult) -> Iterator[Block]:
    if not (target := result.target) or not target.name:
        return
    if result.change is not None:
        words = (
            f"changed by {percent(result.change)} ({percent_range(result.interval)}) from the good commit to the bad."
        )
    elif target.limit is not None:
        words = f"is past its limit of {target.limit:,.10g} at the bad commit."
    elif target.symptom == "failure":
        words = "is missing at the bad commit."
    else:
        words = "is the number that it followed."
    yield Paragraph(joined([Code(target.name), words], " "))
