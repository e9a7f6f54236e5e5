"""Which issues there should be, and what they are about. No I/O."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pawlbot.bot.api.comments import DAY
from pawlbot.bot.history.rounds import MOST_ROUNDS
from pawlbot.bot.history.watch import Alert, Closure, Lapse, RunnerBook, member_of
from pawlbot.bot.pull.snapshot import LAG_SECONDS
from pawlbot.bot.record import digest
from pawlbot.results.history import HistoryRecord, HistoryState, Regression, Series


class OpenRegression(NamedTuple):
    regression: Regression
    series: Series


class Unanswered(NamedTuple):
    benchmark: str
    runner: tuple[str, ...]
    setback: Lapse


def regressions_of(alert: Alert, state: HistoryState) -> list[OpenRegression]:
    """The largest first. A broken guard has no size, and goes before them all."""
    found = [OpenRegression(each, series) for series in state.series for each in series.regressions]
    own = [each for each in found if member_of(each.regression) in alert.members]
    return sorted(own, key=lambda each: (each.regression.change is not None, -abs(each.regression.change or 0)))


def unanswered(books: Sequence[RunnerBook]) -> list[Unanswered]:
    setbacks = [Unanswered(name, book.runner, each) for book in books for name, each in book.setbacks.items()]
    return [each for each in setbacks if each.setback.count >= MOST_ROUNDS]


def with_regressions(
    alerts: Sequence[Alert], before: HistoryState, state: HistoryState, records: Sequence[HistoryRecord], now: float
) -> list[Alert]:
    """Follow the records that led from one state to the other. Regressions with one cause share an issue."""
    followed = [_followed(each, before, state, records) if each.about == "regressions" else each for each in alerts]
    placed = {member for alert in followed for member in alert.members}
    causes = {_cause(each.regression): alert.name for alert in followed for each in regressions_of(alert, state)}
    by_name = {alert.name: alert for alert in followed}
    for regression in state.regressions:
        if (member := member_of(regression)) not in placed:
            name = causes.setdefault(_cause(regression), digest(member, now))
            alert = by_name.get(name) or Alert(name=name, about="regressions", since=now)
            by_name[name] = replace(alert, members=(*alert.members, member))
    return list(by_name.values())


def _cause(regression: Regression) -> tuple[str, ...]:
    return regression.culprits or ("found at", regression.head)


def _followed(alert: Alert, before: HistoryState, state: HistoryState, records: Sequence[HistoryRecord]) -> Alert:
    still_open = regressions_of(alert, state)
    members = tuple(member_of(each.regression) for each in still_open)
    ended = [each.regression for each in regressions_of(alert, before) if member_of(each.regression) not in members]
    keys = {each.series.key for each in still_open}
    confirming = [record.time for record in records if record.key in keys and record.outcome == "worse"]
    return replace(
        alert,
        members=tuple(member for member in alert.members if member in members),
        closures=(*alert.closures, *_closures(ended, records)),
        confirmed_at=max([alert.confirmed_at, *confirming]),
    )


def _closures(ended: Sequence[Regression], records: Sequence[HistoryRecord]) -> list[Closure]:
    return [
        Closure(
            benchmark=record.benchmark,
            runner=record.runner,
            head=record.head,
            accepted_by=record.by,
            reason=record.note if record.by else "",
        )
        for record in records
        if any(each.key == record.key and each.id in record.closed for each in ended)
    ]


def with_setbacks(alerts: Sequence[Alert], books: Sequence[RunnerBook], now: float) -> list[Alert]:
    """One issue for all of them. If someone closes it, only a further benchmark opens it again."""
    members = tuple(digest(each.benchmark, each.runner) for each in unanswered(books))
    own = next((alert for alert in alerts if alert.about == "setbacks"), None)
    if not (own or members):
        return list(alerts)
    alert = own or Alert(name=digest(members, now), about="setbacks", since=now)
    if own and not set(members) <= set(own.members):
        alert = replace(alert, confirmed_at=now, insisted=False)
    return [*(each for each in alerts if each is not own), replace(alert, members=members)]


def with_facts(alert: Alert, state: HistoryState, books: Sequence[RunnerBook]) -> Alert:
    shown = [(each, series.measured, series.metrics, series.removed) for each, series in regressions_of(alert, state)]
    return replace(alert, facts=digest(unanswered(books) if alert.about == "setbacks" else shown))


def is_due(alert: Alert, now: float) -> bool:
    """Whether it has to be published though nothing about it has changed."""
    if alert.claimed_at:
        return now - alert.claimed_at >= LAG_SECONDS  # whatever that look posted is listed by now
    return bool(alert.refusal) and now - alert.shown_at >= DAY


def claimed(alerts: Sequence[Alert], before: Sequence[Alert], now: float) -> tuple[tuple[Alert, ...], tuple[str, ...]]:
    """The alerts, and the names of those that this look is to publish."""
    names = tuple(each.name for each in alerts if is_due(each, now) or not (each.claimed_at or each in before))
    return tuple(replace(each, claimed_at=now) if each.name in names else each for each in alerts), names


def should_insist(alert: Alert, closed_at: float) -> bool:
    """Closing an issue accepts nothing. So it is opened again, once, when a run that began later shows the same."""
    return bool(alert.members) and not alert.insisted and alert.confirmed_at > closed_at
