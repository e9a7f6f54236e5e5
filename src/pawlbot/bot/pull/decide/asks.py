"""What people have asked of the bot since its last look, and which commit they meant."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from pawlbot.bot.api.comments import DAY, Comment
from pawlbot.bot.api.reviews import unread_remarks
from pawlbot.bot.commands import STARTING_VERBS, Command
from pawlbot.bot.pull.snapshot import LAG_SECONDS, Snapshot
from pawlbot.bot.record import GATE, Grant
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.github.approvals import (
    LabelEvent,
    closed_since,
    head_at,
    last_added,
    page_was_behind,
    possible_heads,
    retargeted_since,
)

_VERB_OF_LABEL = {kind.label: kind.verb for kind in RUN_KINDS.values()}
_EVIDENCE_SECONDS = 60  # how long to wait for a late webhook or listing before asking again
_LISTING_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class Ask:
    """A command, or a label or button that stands for one."""

    command: Command
    by: str
    at: float
    origin: Literal["comment", "review", "line", "label", "button"]
    id: int  # of that comment, review, label event or check
    commit: str | None = None  # what it was given for, where that is established
    label: str = ""
    reviewed: str | None = None  # the commit that its review was written for
    restored: bool = False  # the bot has seen it before, under a record that is lost

    @property
    def is_written(self) -> bool:
        return self.origin not in ("label", "button")

    @property
    def key(self) -> str:
        """What a waiver is for."""
        return self.command.words[0].strip("`") if self.command.verb == "waive" and self.command.words else ""

    @property
    def names_commit(self) -> bool:
        """A commit id in a waiver's reason is only text."""
        return self.command.verb in STARTING_VERBS and self.command.commit is not None


@dataclass(frozen=True, kw_only=True)
class Asks:
    ready: tuple[Ask, ...]  # oldest first
    last_comment: int  # every command up to this comment is ready, or was answered before
    spent_labels: tuple[str, ...]  # answered before, but still on the pull request
    waiting_since: float  # when others began to wait for a late webhook or listing, or 0
    remarks_wait: bool  # one of those is in a review, so no review is answered yet


def find_asks(snapshot: Snapshot) -> Asks:
    """The new asks, each with the commit that its author saw."""
    ready, waiting = _traced_and_waiting(snapshot)
    # Comments are answered in order, so one that waits holds up those after it.
    held_from = min((ask.id for ask in waiting if ask.origin == "comment"), default=math.inf)
    remarks_wait = any(ask.reviewed is not None for ask in waiting)
    ready = [ask for ask in ready if not _is_held(ask, held_from, remarks_wait=remarks_wait)]
    labels = _label_states(snapshot)
    unlisted = "unlisted" in labels.values() and snapshot.read_at - snapshot.pull.updated_at < _LISTING_SECONDS
    return Asks(
        ready=tuple(sorted(ready, key=lambda ask: ask.at)),
        last_comment=_last_answered(snapshot, held_from),
        spent_labels=tuple(label for label, state in labels.items() if state == "spent"),
        waiting_since=_waiting_since(snapshot) if waiting or unlisted else 0,
        remarks_wait=remarks_wait,
    )


def _last_answered(snapshot: Snapshot, held_from: float) -> int:
    answered = [comment.id for comment in _unread_comments(snapshot) if comment.id < held_from]
    return max(answered, default=snapshot.record.last_comment)


def _is_held(ask: Ask, held_from: float, *, remarks_wait: bool) -> bool:
    return ask.id >= held_from if ask.origin == "comment" else remarks_wait and ask.is_written


def _traced_and_waiting(snapshot: Snapshot) -> tuple[list[Ask], list[Ask]]:
    traced: list[Ask] = []
    waiting: list[Ask] = []
    for ask in new_asks(snapshot):
        found, waits = ask, False
        if implies_commit(snapshot, ask):
            commit = ask.commit or _trace(snapshot, ask)
            waits = not ask.commit and any(lags(snapshot, ask, commit) for lags in (_evidence_may_come, _log_may_lag))
            waits = waits or _reopening_is_unlisted(snapshot)
            found = replace(ask, commit=None if _saw_something_else(snapshot, ask) else commit)
        waits = waits or any(lags(snapshot, found) for lags in (_events_may_lag, _closing_may_lag, _retarget_may_lag))
        (waiting if waits and _may_wait_longer(snapshot, found) else traced).append(found)
    return traced, waiting


def _may_wait_longer(snapshot: Snapshot, ask: Ask) -> bool:
    """The bot's own writes count as updates, so the time since the last one is no bound."""
    longest = _LISTING_SECONDS if _is_refused_label(snapshot, ask) else LAG_SECONDS
    return snapshot.read_at - max(ask.at, _waiting_since(snapshot)) < longest


def _is_refused_label(snapshot: Snapshot, ask: Ask) -> bool:
    """Refusing a label removes it, which can't be undone, and someone else may have added it again."""
    return bool(ask.label) and (ask.commit is None or ask.by not in snapshot.writers)


def _waiting_since(snapshot: Snapshot) -> float:
    """A wait that has outlasted every bound was broken off, as by closing, so it starts anew."""
    since = snapshot.record.waiting_since
    return since if snapshot.read_at - since < _LISTING_SECONDS + _EVIDENCE_SECONDS else snapshot.read_at


def _events_may_lag(snapshot: Snapshot, ask: Ask) -> bool:
    """Whether something has happened since the ask that would matter to it, and that may not be listed yet."""
    pull, refused = snapshot.pull, _is_refused_label(snapshot, ask)
    # The ask's own update can be a second late. A retarget in that second shows only against a judgement.
    own_update = ask.at + 1 if snapshot.record.judged and not refused else ask.at
    if pull.updated_at <= own_update or snapshot.read_at - pull.updated_at >= _EVIDENCE_SECONDS:
        return False
    return refused or (bool(ask.key) and ask.commit is not None)


def _reopening_is_unlisted(snapshot: Snapshot) -> bool:
    """The pull request is open, and its events say that it is closed."""
    is_closed = closed_since(math.inf, snapshot.interruptions) is not None
    return is_closed and snapshot.read_at - snapshot.pull.updated_at < _EVIDENCE_SECONDS


def _log_may_lag(snapshot: Snapshot, ask: Ask, commit: str | None) -> bool:
    """A log that lacks both a push away and the push back looks whole, so alone it proves a waiver only in time."""
    witnessed = commit is not None and commit == _witness(snapshot, ask)
    return bool(ask.key) and not witnessed and snapshot.read_at - snapshot.pull.updated_at < _EVIDENCE_SECONDS


def _closing_may_lag(snapshot: Snapshot, ask: Ask) -> bool:
    """Whether a waiver's commit may have been pushed while the pull request was closed, and that is not listed yet."""
    pushed_once = sum(push.commit == ask.commit for push in snapshot.pushes) == 1
    if ask.command.verb != "waive" or (pushed_once and snapshot.record.caught_up_at == ask.commit):
        return False
    # The oldest push made the branch, before there was a pull request to close.
    moments = [push.at for push in snapshot.pushes[:-1] if push.commit == ask.commit]
    return any(snapshot.pull.created_at <= at <= ask.at and snapshot.read_at - at < _EVIDENCE_SECONDS for at in moments)


def _retarget_may_lag(snapshot: Snapshot, ask: Ask) -> bool:
    """Whether the bot first saw the base after a written waiver, so that only the events can show what it was then."""
    record = snapshot.record
    # A look can catch up without reading the reviews.
    saw_base = record.caught_up_at and (ask.origin == "comment" or record.caught_up_since < ask.at)
    waives = ask.command.verb == "waive" and ask.is_written and ask.commit is not None
    return waives and not saw_base and snapshot.read_at - snapshot.pull.updated_at < _EVIDENCE_SECONDS


def new_asks(snapshot: Snapshot) -> list[Ask]:
    """Who asked for what. A commit is filled in only where the ask itself names one."""
    labels = [label for label, state in _label_states(snapshot).items() if state == "new"]
    events = [event for label in labels if (event := last_added(label, snapshot.label_events or ()))]
    return [
        *(_label_ask(snapshot, event) for event in events),
        *(ask for comment in unread(snapshot) for ask in _comment_asks(snapshot, comment)),
        *_button_asks(snapshot),
    ]


def implies_commit(snapshot: Snapshot, ask: Ask) -> bool:
    """Whether the ask is for whatever was the head when it was made. A command to run a fork must name it."""
    verb = ask.command.verb
    implied = bool(ask.label) or verb == "waive" or (verb in STARTING_VERBS and not snapshot.pull.from_fork)
    return implied and not ask.names_commit and ask.by in snapshot.writers


def runs_fork_by_label(snapshot: Snapshot, ask: Ask) -> bool:
    return snapshot.pull.from_fork and ask.label in _VERB_OF_LABEL


def _trace(snapshot: Snapshot, ask: Ask) -> str | None:
    pushes = snapshot.pushes
    if pushes and pushes[0].commit != snapshot.pull.head and pushes[0].at < ask.at:
        pushes = ()  # the log lacks a push, which may have come before the ask
    if ask.reviewed is not None:
        # A review that is sent through the API gets the newest commit, seen or not. So the log has to agree.
        return ask.reviewed if not pushes or possible_heads(ask.at, pushes) == {ask.reviewed} else None
    commit = head_at(ask.at, pushes, _witness(snapshot, ask))
    if runs_fork_by_label(snapshot, ask):
        # To run a fork's code takes more: the log must agree with a workflow run that the label started.
        return commit if pushes and commit in snapshot.wake_heads.get(ask.id, ()) else None
    return commit


def _witness(snapshot: Snapshot, ask: Ask) -> str | None:
    """The head, if the bot saw it before the ask was made and it has been the head ever since."""
    # Comments are counted, and a new label shows at once. But a look can miss a label that was given anew.
    return snapshot.pull.head if snapshot.head_stayed and ask.label not in snapshot.record.waivers else None


def _saw_something_else(snapshot: Snapshot, ask: Ask) -> bool:
    """Whether the page may have shown another commit than the branch had, or for a waiver another base than now."""
    retargeted = ask.at <= snapshot.retargeted_at or retargeted_since(ask.at, snapshot.interruptions)
    waives = ask.command.verb == "waive"
    return (waives and retargeted) or page_was_behind(ask.at, snapshot.interruptions, snapshot.pushes)


def _evidence_may_come(snapshot: Snapshot, ask: Ask, commit: str | None) -> bool:
    log_lags = bool(snapshot.pushes) and snapshot.pushes[0].commit != snapshot.pull.head
    webhook_lags = ask.origin == "label" and commit is None
    since = max(ask.at, snapshot.pull.updated_at) if log_lags else ask.at
    return (log_lags or webhook_lags) and snapshot.read_at - since < _EVIDENCE_SECONDS


def is_borne_out(snapshot: Snapshot, grant: Grant) -> bool:
    """Whether GitHub's own records show this approval of a fork's commit."""
    was_given = _was_labelled if grant.origin == "label" else _was_commanded
    return grant.by in snapshot.writers and was_given(snapshot, grant)


def _was_commanded(snapshot: Snapshot, grant: Grant) -> bool:
    given = [each for each in snapshot.written if (each.id, each.author) == (grant.id, grant.by)]
    commands = [command for comment in given for command in comment.commands]
    return any(command.verb in STARTING_VERBS and command.commit == grant.commit for command in commands)


def _was_labelled(snapshot: Snapshot, grant: Grant) -> bool:
    events = [event for event in snapshot.label_events or () if (event.id, event.actor) == (grant.id, grant.by)]
    moments = [event.at for event in events if event.added and event.label in _VERB_OF_LABEL]
    return any(grant.commit in possible_heads(moment, snapshot.pushes) for moment in moments)


def doubted_comments(snapshot: Snapshot) -> list[Comment]:
    """Those whose commands count only if the bot has reacted to them."""
    comments = _unread_comments(snapshot)
    return [each for each in comments if _is_doubted(snapshot, each) and _open_commands(snapshot, each)]


def edited_comments(snapshot: Snapshot) -> list[Comment]:
    """New ones whose commands don't count, as someone else may have put them there."""
    edited = [each for each in unread(snapshot) if each.edited and each.asks_something]
    return [each for each in edited if not _is_carried_out(snapshot, each) and each.id not in snapshot.acknowledged]


def left_by_closing(snapshot: Snapshot) -> list[Comment]:
    """A closed pull request's recent commands that the bot has not seen while it was open."""
    comments = () if snapshot.pull.open or snapshot.listing_lags else snapshot.thread.commands
    recent = [each for each in comments if each.id > snapshot.record.last_comment and snapshot.now - each.at < DAY]
    return [each for each in recent if each.asks_something and not each.has_eyes]


def unread(snapshot: Snapshot) -> list[Comment]:
    read = snapshot.record.remarks
    remarks = [
        remark
        for remark in unread_remarks(snapshot.remarks or (), read, snapshot.read_at)
        if remark.shown_at > read.answered_until
        or remark.reply in read.held
        or not (remark.has_eyes or remark.reply in snapshot.thread.own)
    ]
    return [*_unread_comments(snapshot), *remarks]


def _is_carried_out(snapshot: Snapshot, comment: Comment) -> bool:
    return comment.origin == "comment" and comment.id <= snapshot.record.carried_out


def _unread_comments(snapshot: Snapshot) -> list[Comment]:
    comments = snapshot.thread.commands if snapshot.pull.open else ()
    return [comment for comment in comments if comment.id > snapshot.record.last_comment]


def _is_doubted(snapshot: Snapshot, comment: Comment) -> bool:
    """An edit may be the bot's own reaction, which GitHub can count as an update."""
    return comment.edited or _is_carried_out(snapshot, comment)


def _open_commands(snapshot: Snapshot, comment: Comment) -> list[Command]:
    """Of a comment that was carried out under a lost record, only the waivers that the bot did not refuse."""
    if not _is_carried_out(snapshot, comment):
        return comment.commands
    if comment.edited or comment.reply in snapshot.thread.own:
        return []
    return [command for command in comment.commands if command.verb == "waive"]


def _comment_asks(snapshot: Snapshot, comment: Comment) -> list[Ask]:
    if _is_doubted(snapshot, comment) and comment.id not in snapshot.acknowledged:
        return []
    record = snapshot.record
    return [
        Ask(
            command=command,
            by=comment.author,
            at=comment.at,
            origin=comment.origin,
            id=comment.id,
            commit=None if command.verb == "waive" else command.commit,
            reviewed=None if comment.origin == "comment" else comment.commit,
            restored=_is_carried_out(snapshot, comment) or (comment.has_eyes and record.judged is None),
        )
        for command in _open_commands(snapshot, comment)
    ]


def _button_asks(snapshot: Snapshot) -> list[Ask]:
    check, rerun = snapshot.pressed, snapshot.subject.rerun
    if not check or not rerun or check.number != snapshot.pull.number:
        return []
    review = Ask(command=Command("review"), by=rerun.sender, at=snapshot.now, origin="button", id=check.id)
    # A run's check has its nonce for a series, so the button works once.
    pressed_runs = [run for run in snapshot.record.ended_runs if run.nonce == check.series]
    retries = [replace(review, command=Command("retry", (run.verb,)), commit=run.request.head) for run in pressed_runs]
    return [review] if check.kind == GATE else retries


def _label_ask(snapshot: Snapshot, event: LabelEvent) -> Ask:
    verb = _VERB_OF_LABEL.get(event.label)
    return Ask(
        command=Command(verb) if verb else Command("waive", (event.label,)),
        by=event.actor,
        at=event.at,
        origin="label",
        id=event.id,
        commit=_commit_in_webhook(snapshot, event),
        label=event.label,
    )


def _commit_in_webhook(snapshot: Snapshot, event: LabelEvent) -> str | None:
    webhook = snapshot.subject.labelled
    return webhook.commit_for(event, snapshot.label_events or ()) if webhook else None


_LabelState = Literal["new", "unlisted", "spent", "settled"]


def _label_states(snapshot: Snapshot) -> dict[str, _LabelState]:
    if snapshot.label_events is None or not snapshot.pull.open:
        return {}
    webhook = snapshot.subject.labelled
    labels = sorted(snapshot.pull.labels.union([webhook.label] if webhook else []))
    return {
        label: _label_state(snapshot, label, [event for event in snapshot.label_events if event.label == label])
        for label in labels
    }


def _label_state(snapshot: Snapshot, label: str, events: list[LabelEvent]) -> _LabelState:
    added, present = last_added(label, events), label in snapshot.pull.labels
    if added is None or _newer_event_is_unlisted(snapshot, added, events[-1]):
        return "unlisted"
    proven = _commit_in_webhook(snapshot, added)
    if not _is_news(snapshot, added, proven):
        return "spent" if present and label not in snapshot.record.waivers else "settled"
    # The bot may remove a label just as it is added again, or before its webhook has come.
    taken_by_bot = events[-1].actor == snapshot.bot_login
    return "new" if present or (proven and taken_by_bot) else "settled"


def _is_news(snapshot: Snapshot, added: LabelEvent, proven: str | None) -> bool:
    """A late webhook is news if it shows that the label was for the head after all."""
    seen, head = snapshot.record.labels.get(added.label), snapshot.pull.head
    return seen is None or seen.id < added.id or (proven == head and seen.commit != head)


def _newer_event_is_unlisted(snapshot: Snapshot, added: LabelEvent, last: LabelEvent) -> bool:
    webhook, record = snapshot.subject.labelled, snapshot.record
    if webhook and webhook.is_newer_than(added, snapshot.label_events or ()):
        return True
    seen = record.labels.get(added.label)
    removed_by_bot = seen and seen.id == added.id and record.settled and added.label not in record.waivers
    return added.label in snapshot.pull.labels and (not last.added or bool(removed_by_bot))
