"""What the bot says about the default branch."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from pawlbot.bot.history.alerts import OpenRegression, Unanswered
from pawlbot.bot.history.rounds import MOST_ROUNDS
from pawlbot.bot.history.watch import Alert, Closure
from pawlbot.bot.wording import run_url, runner_name
from pawlbot.git.repository import HISTORY_BRANCH
from pawlbot.report.bisect import bisect_command
from pawlbot.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Line,
    Link,
    Listing,
    Paragraph,
    Span,
    Table,
    counted,
    joined,
    prose,
    reproduce_command,
)
from pawlbot.report.history.wording import cause, spread
from pawlbot.report.measurements import percent, percent_range
from pawlbot.report.profile.comment import profile_blocks
from pawlbot.results.common import Commits
from pawlbot.results.history import MetricFigure, OfSeries, Regression

_MOST_METRICS = 5  # of one regression
_MOST_LINKED = 5
_ACCEPT = "`/pawl accept REASON`"


def regressions(alert: Alert, found: Sequence[OpenRegression], url: str) -> Document:
    first = found[0].regression
    causes = dict.fromkeys(_cause(alert, each.regression, url) for each in found)
    rows = [_row(each, metric) for each in found for metric in each.regression.metrics[:_MOST_METRICS]]
    what_next = (
        f"This issue closes itself when the speed is back. To keep the change as it is, comment {_ACCEPT}, which "
        "needs write access. `/pawl retry` checks the branch at once."
    )
    blocks: list[Block] = [
        *map(Paragraph, causes),
        Paragraph(prose(what_next)),
        Table(["Benchmark", "On", "Change", "Interval", "Latest, against the mark"], rows, "llrrr"),
        Bullets([(Code(each.metric), ": ", *prose(each.note)) for each, _ in found if each.note]),
        Bullets([_closure(each, url) for each in alert.closures]),
        Paragraph("To reproduce it:"),
        Listing(_commands(first)),
        *_profile([each.regression for each in found]),
    ]
    footer: list[Line] = [("confirmed on fresh runs of ", _span_of(first, url))]
    footer.append(("last measured at ", _commit(found[0].series.measured, url)))
    return Document(_title([each.regression for each in found]), blocks, footer)


def _profile(found: Sequence[Regression]) -> Sequence[Block]:
    """Of the largest that has one."""
    profiled = next((each for each in found if each.profile and each.culprits), None)
    return profile_blocks(profiled.profile, profiled.culprits[0]) if profiled and profiled.profile else ()


def _title(found: Sequence[Regression]) -> Line:
    names, first = {each.benchmark for each in found}, found[0]
    if len(names) > 1:
        return f"{len(names):,} benchmarks got worse on the default branch"
    return Code(first.benchmark), " got worse on the default branch: ", *_size(first)


def _size(regression: Regression) -> tuple[Span, ...]:
    if regression.is_of_a_guard:
        return "the guard ", Code(regression.metric), " is broken"
    return Code(regression.metric), " is missing" if regression.change is None else f" {percent(regression.change)}"


def _row(found: OpenRegression, metric: MetricFigure) -> list[Line]:
    latest = next((each.change for each in found.series.metrics if each.name == metric.name), None)
    now = "no longer measured" if found.series.removed else percent(latest)
    name = Code(f"{found.regression.benchmark} · {metric.name}")
    return [name, _place(found.regression), percent(metric.change), percent_range(metric.interval), now]


def _place(series: OfSeries) -> str:
    return f"{runner_name(series.runner)} ({series.device})"


def _cause(alert: Alert, regression: Regression, url: str) -> Line:
    listed = regression.culprits[:_MOST_LINKED]
    numbers = dict.fromkeys(filter(None, map(alert.pulls.get, listed)))
    links = [Link(f"pull request {number}", f"{url}/pull/{number}") for number in numbers]
    links += [_commit(commit, url) for commit in listed] or [_span_of(regression, url)]
    return *cause(regression), " See ", *joined(links, ", "), "."


def _commit(commit: str, url: str) -> Link:
    return Link(commit[:7], f"{url}/commit/{commit}")


def _span_of(regression: Regression, url: str) -> Link:
    base, head = regression.base, regression.head
    return Link(f"{base[:7]} → {head[:7]}", f"{url}/compare/{base}...{head}")


def _commands(regression: Regression) -> str:
    name, base, head = regression.benchmark, regression.base, regression.head
    compare = reproduce_command(f"bench {shlex.quote(name)}", Commits(base=base, head=head, policy=head))
    return f"{compare.text}\n{bisect_command(name, base, head).text}"


def _closure(closure: Closure, url: str) -> Line:
    start = (Code(closure.benchmark), f" on {runner_name(closure.runner)}")
    if closure.accepted_by:
        return *start, " was accepted by ", Code(closure.accepted_by), f": {closure.reason}"
    return *start, " holds its mark again at ", _commit(closure.head, url), "."


def over(alert: Alert, url: str) -> Document:
    if alert.about == "setbacks":
        return Document("No benchmark is left without an answer")
    accepted = any(each.accepted_by for each in alert.closures)
    title = "Accepted, and the mark has moved" if accepted else "The speed is back"
    return Document(title, [Bullets([_closure(each, url) for each in alert.closures])])


def again(alert: Alert) -> Document:
    if alert.about == "setbacks":
        return Document("A further benchmark gives no answer")
    advice = f"Closing this issue does not move the mark: {_ACCEPT} does. Pawl will not reopen it a second time."
    return Document("It is still worse than its mark", [Paragraph(prose(advice))])


def blame(alert: Alert, regression: Regression, url: str) -> Document:
    interval = spread(regression.interval)
    finding = (*_size(regression), f"{interval} on {_place(regression)}, from ", _span_of(regression, url), ".")
    advice: Line = prose(f"Fix it, or comment {_ACCEPT} here, which needs write access.")
    if alert.number:
        advice = (Link(f"Issue {alert.number}", f"{url}/issues/{alert.number}"), " follows it until it is settled.")
    title = ("Bisecting shows that this pull request made ", Code(regression.benchmark), " worse")
    return Document(title, [Paragraph(finding), Paragraph(advice), Listing(_commands(regression))])


def setbacks(found: Sequence[Unanswered], url: str) -> Document:
    rows = [
        [Code(name), runner_name(runner), f"{setback.count:,}", _last_run(setback.reason, run_url(url, setback.run_id))]
        for name, runner, setback in found
    ]
    explanation = (
        f"At least {MOST_ROUNDS} runs in a row gave no answer, so a slowdown would go unnoticed. This issue closes "
        "itself when they do. `/pawl retry` checks the branch at once."
    )
    return Document(
        "Pawl can't tell whether the default branch holds its speed",
        [Paragraph(prose(explanation)), Table(["Benchmark", "On", "Runs", "The last one"], rows, "llr")],
        [counted(len(found), "benchmark")],
    )


def _last_run(reason: str, url: str | None) -> Line:
    return (*prose(reason), " ", Link("workflow run", url)) if url else prose(reason)


def commands_here(alert: Alert) -> Document:
    accept = f"{_ACCEPT}, at the start of a line and with a reason, moves the mark. "
    usage = f"{accept if alert.about == 'regressions' else ''}`/pawl retry` checks the default branch at once."
    return Document("Pawl did nothing", [Paragraph(prose(usage))])


def without_issue(report: Document, alert: Alert) -> Document:
    advice = f"Pawl could not write an issue for this, and tries again daily. Run `pawl doctor`. {alert.refusal}"
    return replace(report, blocks=[Paragraph(prose(advice)), *report.blocks])


def nothing_unreported() -> Document:
    return Document("Nothing is wrong that has no issue")


def cannot_write(refusal: str) -> Document:
    advice = f"Pawl needs `contents: write`, and no rule may keep it from the branch `{HISTORY_BRANCH}`. {refusal}"
    return Document("The default branch is not being measured", [Paragraph(prose(advice))])
