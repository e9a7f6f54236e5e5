"""Words that every report of the history shares."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime

from pawlbot.report.document import (
    Block,
    Bullets,
    Code,
    CommandLine,
    Line,
    Paragraph,
    Span,
    Strong,
    counted,
    joined,
    prose,
)
from pawlbot.report.measurements import percent, percent_range
from pawlbot.results.common import Skipped
from pawlbot.results.history import Cause, MetricFigure, OfSeries, Regression

_MOST_LISTED = 5
_WITHOUT_CULPRIT: dict[Cause, str] = {
    "gradual": "It came gradually, with no single cause",
    "pending": "The next record goes on looking for the cause",
}


def day(time: int) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d")


def place(series: OfSeries) -> str:
    return f"{series.device} ({', '.join(series.runner)})" if series.runner else series.device


def figure(metric: MetricFigure) -> tuple[Span, ...]:
    """A metric with its change."""
    if metric.verdict == "removed":
        return Code(metric.name), " is missing"
    return Code(metric.name), "" if metric.change is None else f" {percent(metric.change)}{spread(metric.interval)}"


def spread(interval: tuple[float, float] | None) -> str:
    """What follows a change. Nothing, if every run gave the same."""
    return f" ({percent_range(interval)})" if interval and interval[0] != interval[1] else ""


def slower_title(regressions: Sequence[Regression]) -> Line:
    names = list(dict.fromkeys(each.benchmark for each in regressions))
    if len(names) > 1:
        return f"{len(names):,} benchmarks are worse than their marks"
    return Code(names[0]), " is worse than its mark"


def regression_blocks(regressions: Sequence[Regression]) -> list[Block]:
    if not regressions:
        return []
    names = dict.fromkeys(each.benchmark for each in regressions)
    accept = CommandLine(f"pawl history accept {shlex.quote(*names) if len(names) == 1 else 'NAME'}")
    ways = dict.fromkeys(
        (Code("/pawl accept REASON"), " on its issue") if each.runner else accept for each in regressions
    )
    return [
        Bullets([_regression(each) for each in regressions]),
        Paragraph(("Fix it, or let it stand with ", *joined(ways, " or "), ".")),
    ]


def unreadable_blocks(unreadable: Sequence[Skipped]) -> list[Block]:
    if not unreadable:
        return []
    advice = "Restore each from the log of `pawl/history`, or remove it there with `git rm`."
    return [
        Paragraph(
            (
                Strong(f"{counted(len(unreadable), 'record')} can't be read,"),
                " and may hold a regression. ",
                *prose(advice),
            )
        ),
        Bullets([(Code(each.name), ": ", *prose(each.reason)) for each in unreadable]),
    ]


def _regression(regression: Regression) -> Line:
    figures = [figure(metric) for metric in regression.metrics[:_MOST_LISTED]]
    if regression.is_of_a_guard:
        figures[0] = ("the guard ", Code(regression.metric), " ", *prose(regression.note))
    if more := len(regression.metrics) - len(figures):
        figures.append((f"and {more:,} more",))
    start = (Code(regression.benchmark), f" on {place(regression)}, since {day(regression.since)}: ")
    return (*start, *joined(figures, ", "), ". ", *cause(regression))


def cause(regression: Regression) -> tuple[Span, ...]:
    if not regression.culprits:
        words = _WITHOUT_CULPRIT.get(regression.cause, "Bisecting could not tell the cause")
        return f"{words}, in ", Code(f"{regression.base[:7]}..{regression.head[:7]}"), "."
    subjects = dict(zip(regression.culprits, regression.subjects, strict=False))
    commits = [
        (Code(commit[:7]), *((" (", Code(subjects[commit]), ")") if subjects.get(commit) else ()))
        for commit in regression.culprits[:_MOST_LISTED]
    ]
    more = len(regression.culprits) - len(commits)
    if len(commits) == 1:
        start = "Caused by "
    elif regression.steps == len(regression.culprits):
        start = "Each of these added to it: "
    else:
        start = "Caused by one or more of these, which could not all be measured: "
    return start, *joined(commits, ", "), f" and {more:,} more." if more else "."
