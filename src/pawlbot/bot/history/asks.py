"""Commands on a regression's issue, and on the pull request that it blames. No I/O."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pawlbot.bot.api.comments import Comment, Thread
from pawlbot.bot.commands import MID_SENTENCE, Command
from pawlbot.bot.history import wording
from pawlbot.bot.history.alerts import regressions_of
from pawlbot.bot.history.watch import Alert, BranchWatch, PendingReply
from pawlbot.bot.wording import replies
from pawlbot.history.accepting import acceptance
from pawlbot.history.state import fold
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown
from pawlbot.results.history import HistoryRecord, HistoryState

_LONGEST_REASON = 200
_LONGEST_IGNORED = 900


class IssueAsk(NamedTuple):
    alert: str
    thread: int
    comment: Comment
    command: Command


class Heard(NamedTuple):
    watch: BranchWatch
    state: HistoryState
    records: tuple[HistoryRecord, ...] = ()
    acknowledged: tuple[int, ...] = ()
    retry: bool = False


def find_asks(watch: BranchWatch, threads: Mapping[int, Thread]) -> list[IssueAsk]:
    """Oldest first. On a pull request only `accept` is meant for the alert."""
    asks = [
        IssueAsk(alert.name, number, comment, command)
        for alert in watch.alerts
        for number in alert.threads
        for comment in (threads[number].commands if number in threads else ())
        if comment.id > watch.last_comment and comment.at >= int(alert.since)
        for command in comment.commands
        if not command.is_talk and (number == alert.number or command.verb == "accept")
    ]
    return sorted(asks, key=lambda ask: ask.comment.id)


def hear(
    watch: BranchWatch, state: HistoryState, asks: Sequence[IssueAsk], writers: Collection[str], now: float
) -> Heard:
    heard = Heard(watch, state)
    for ask in asks:
        heard = _heed(heard, ask, now) if ask.comment.author in writers else _refuse(heard, ask)
    # Anyone can comment, so what needs no answer is worth a commit only now and then.
    if asks and (heard != Heard(watch, state) or now - asks[0].comment.at >= _LONGEST_IGNORED):
        return heard._replace(watch=replace(heard.watch, last_comment=asks[-1].comment.id))
    return heard


def _refuse(heard: Heard, ask: IssueAsk) -> Heard:
    alert = _alert(heard, ask)
    if alert.has_refused:
        return heard
    reply = replies.not_allowed(ask.comment.author, "/pawl retry" if ask.command.verb == "retry" else "/pawl accept")
    return _replying(_with_alert(heard, replace(alert, has_refused=True)), ask, reply)


def _heed(heard: Heard, ask: IssueAsk, now: float) -> Heard:
    alert, command = _alert(heard, ask), ask.command
    if ask.comment.edited:
        return _replying(heard, ask, replies.edited())
    if command.verb == MID_SENTENCE:
        return _replying(heard, ask, replies.mid_sentence(command.words[0]))
    accepts = command.verb == "accept" and bool(command.words) and alert.about == "regressions"
    if not (accepts or command.verb == "retry"):
        return _replying(heard, ask, wording.commands_here(alert))
    heard = heard._replace(acknowledged=(*heard.acknowledged, ask.comment.id))
    return _accept(heard, ask, now) if accepts else heard._replace(retry=True)


def _accept(heard: Heard, ask: IssueAsk, now: float) -> Heard:
    reason = " ".join(ask.command.words)[:_LONGEST_REASON]
    while left := regressions_of(_alert(heard, ask), heard.state):
        regression, series = left[0]
        record = replace(acceptance(heard.state, series, int(now), only=regression), by=ask.comment.author, note=reason)
        heard = heard._replace(state=fold([record], heard.state), records=(*heard.records, record))
    return heard


def _replying(heard: Heard, ask: IssueAsk, reply: Document) -> Heard:
    alert = _alert(heard, ask)
    pending = PendingReply(thread=ask.thread, name=ask.comment.reply, text=to_markdown(reply))
    if any(each.name == pending.name for each in alert.replies):
        return heard
    return _with_alert(heard, replace(alert, replies=(*alert.replies, pending)))


def _alert(heard: Heard, ask: IssueAsk) -> Alert:
    return next(alert for alert in heard.watch.alerts if alert.name == ask.alert)


def _with_alert(heard: Heard, alert: Alert) -> Heard:
    alerts = tuple(alert if each.name == alert.name else each for each in heard.watch.alerts)
    return heard._replace(watch=replace(heard.watch, alerts=alerts))
