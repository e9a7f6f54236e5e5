"""Whom the bot heeds, and how it shows that it has. Anyone can comment, and GitHub allows 500 writes an hour."""

from collections import defaultdict
from collections.abc import Sequence

from pawlbot.bot.api.comments import DAY, Comment, reply_name
from pawlbot.bot.pull.actions import Acknowledge, ShowComment
from pawlbot.bot.pull.decide.asks import Ask, edited_comments, left_by_closing, new_asks, unread
from pawlbot.bot.pull.snapshot import Snapshot
from pawlbot.bot.record import Record
from pawlbot.bot.wording import replies
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown

MOST_FROM_OUTSIDERS = 5  # on one pull request in a day
_MOST_IGNORED_PEOPLE = 20  # each costs a call at every look, until the record has passed their comments
_LONGEST_IGNORED = 900


def heeded(snapshot: Snapshot, asks: Sequence[Ask]) -> tuple[list[Ask], tuple[float, ...]]:
    """The asks to carry out, and the times at which those without write access have been heeded."""
    times = [at for at in snapshot.record.outsiders_heeded if snapshot.now - at < DAY]
    outside = {
        (ask.origin, ask.id): ask.at for ask in asks if not _is_entitled(snapshot, ask) and _counts(snapshot, ask)
    }
    taken = list(outside)[: max(0, MOST_FROM_OUTSIDERS - len(times))]
    kept = [ask for ask in asks if _is_entitled(snapshot, ask) or (ask.origin, ask.id) in taken]
    return kept, (*times, *(outside[key] for key in taken)) if taken else snapshot.record.outsiders_heeded


def _is_entitled(snapshot: Snapshot, ask: Ask) -> bool:
    cancels_own = (ask.command.verb, ask.by) == ("cancel", snapshot.pull.author) and bool(snapshot.record.active_runs)
    return ask.by in snapshot.writers or cancels_own or not ask.is_written


def _counts(snapshot: Snapshot, ask: Ask) -> bool:
    return not ask.command.is_talk and (ask.origin != "comment" or ask.id > snapshot.record.carried_out)


def reactions(snapshot: Snapshot) -> list[Acknowledge]:
    asks, _ = heeded(snapshot, sorted(new_asks(snapshot), key=lambda ask: ask.at))
    asked = {(ask.origin, ask.id) for ask in asks if ask.origin != "comment" or ask.id > snapshot.record.carried_out}
    return [
        Acknowledge(comment.id, on_line=comment.origin == "line")
        for comment in unread(snapshot)
        if (comment.origin, comment.id) in asked and _takes_reaction(snapshot, comment)
    ]


def _takes_reaction(snapshot: Snapshot, comment: Comment) -> bool:
    """Eyes that are there may be someone else's. Only a maintainer's command is worth a write to make sure."""
    matters = comment.asks_something and comment.author in snapshot.writers
    return comment.origin != "review" and (matters or not comment.has_eyes)


def closed_notices(snapshot: Snapshot) -> list[ShowComment]:
    """One, for the latest command of a maintainer that has to wait for the pull request to be reopened."""
    left = [comment for comment in left_by_closing(snapshot) if comment.author in snapshot.writers]
    # A regression that was reported on its merged pull request is accepted there.
    waiting = [comment for comment in left if any(command.verb != "accept" for command in comment.commands)]
    return [ShowComment(f"closed-{comment.id}", to_markdown(replies.closed())) for comment in waiting[-1:]]


def worth_replying(snapshot: Snapshot, ask: Ask, *, flooded: bool) -> bool:
    """A reply has to wait for a complete listing, which a flood would put off for good, and all else with it."""
    return _is_entitled(snapshot, ask) or not (flooded and snapshot.listing_lags)


def reply_comments(
    snapshot: Snapshot, record: Record, answers: Sequence[tuple[Ask, Sequence[Document]]]
) -> tuple[ShowComment, ...]:
    """One comment for each comment, review, label or button that needs a reply and has none."""
    sent = {name for name in snapshot.thread.own if name.startswith("reply-")}
    comments = []
    for (name, unbounded), documents in _replies(snapshot, record, answers).items():
        if documents and name not in sent and not (unbounded and len(sent) >= 2 * MOST_FROM_OUTSIDERS):
            sent.add(name)
            comments.append(ShowComment(name, to_markdown(*documents)))
    return tuple(comments)


def _replies(
    snapshot: Snapshot, record: Record, answers: Sequence[tuple[Ask, Sequence[Document]]]
) -> dict[tuple[str, bool], list[Document]]:
    """By the reply's name, and whether it is to an outsider's label or button, which `heeded` lets through."""
    said: dict[tuple[str, bool], list[Document]] = defaultdict(list)
    for ask, documents in answers:
        unbounded = ask.by not in snapshot.writers and not ask.is_written
        said[reply_name(ask.origin, ask.id), unbounded] += documents
    for name in _reviews_without_sign(record, [ask for ask, _ in answers]):
        said[name, False] = said[name, False] or [replies.review_read()]
    for comment in edited_comments(snapshot):
        said[comment.reply, False] += [replies.edited()] if comment.author in snapshot.writers else []
    return said


def _reviews_without_sign(record: Record, asks: Sequence[Ask]) -> list[str]:
    """A review takes no reaction. A run that it starts is sign enough, and a reply would notify for the wait."""
    started = {run.asked_at for run in record.active_runs}
    return [reply_name(ask.origin, ask.id) for ask in asks if ask.origin == "review" and ask.at not in started]


def can_stay_unread(snapshot: Snapshot, answered: Sequence[Ask]) -> bool:
    """Whether all that is new was ignored, and is not yet worth a write to say so."""
    comments = [comment for comment in unread(snapshot) if comment.commands]
    people = {comment.author for comment in comments}
    recent = all(snapshot.now - comment.at < _LONGEST_IGNORED for comment in comments)
    ignored = bool(people) and not answered and people.isdisjoint(snapshot.writers)
    return ignored and recent and len(people) <= _MOST_IGNORED_PEOPLE
