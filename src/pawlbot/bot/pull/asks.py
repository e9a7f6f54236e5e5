"""What people have asked of the bot since its last look, who they are, and which commit they meant."""

from dataclasses import dataclass, field, replace
from typing import Literal

from pawlbot.bot.api.checks import GATE
from pawlbot.bot.api.comments import Comment, Thread, reply_name
from pawlbot.bot.api.pulls import LabelEvent, Pull, Push
from pawlbot.bot.api.site import Site
from pawlbot.bot.commands import STARTING_VERBS, Command, parse_commands
from pawlbot.bot.record import Grant, Record
from pawlbot.bot.subjects import Labelled, Rerun, Subject
from pawlbot.results.labels import WAIVER_LABELS
from pawlbot.results.runs import RUN_KINDS

_VERB_OF_LABEL = {kind.label: kind.verb for kind in RUN_KINDS.values()}
_SAME_EVENT_SECONDS = 10  # between a label's webhook and its entry in the pull request's events
_EVIDENCE_SECONDS = 60  # how long to wait for a late webhook or listing before asking again
_LISTING_SECONDS = 600


@dataclass(frozen=True)
class Ask:
    """A command, or a label or button that stands for one."""

    command: Command
    by: str
    at: float
    origin: Literal["comment", "label", "button"]
    id: int
    may_write: bool
    commit: str | None = None  # what it was given for, where that is established
    label: str = ""
    restored: bool = False  # the bot has seen it before, under a record that is lost

    @property
    def names_commit(self) -> bool:
        """A commit id in a waiver's reason is only text."""
        return self.command.verb in STARTING_VERBS and self.command.commit is not None


@dataclass
class Asks:
    items: list[Ask] = field(default_factory=list)
    last_comment: int = 0
    spent_labels: list[str] = field(default_factory=list)  # dealt with before, but still on the pull request
    waiting_for_evidence: bool = False


def head_at(moment: float, pushes: list[Push], known_earlier: str) -> str | None:
    """The head at that moment. Within one second the order is unknown, so only a push `known_earlier` counts."""
    return next((push.commit for push in pushes if push.at < moment or push == (known_earlier, moment)), None)


class AskReader:
    def __init__(self, site: Site, pull: Pull, thread: Thread, record: Record) -> None:
        self._site = site
        self._pull = pull
        self._thread = thread
        self._record = record
        self._reported = self._record.judged.head if self._record.judged else None
        self._pushes: list[Push] | None = None
        self._asks = Asks(last_comment=self._record.last_comment)

    async def read(self, subject: Subject) -> Asks:
        await self._read_labels(subject.labelled)
        for comment in self._thread.commands:
            if comment.id > self._record.last_comment and not await self._read_comment(comment):
                self._asks.waiting_for_evidence = True
                break
        if subject.rerun:
            await self._read_button(subject.rerun)
        self._asks.items.sort(key=lambda ask: ask.at)
        return self._asks

    async def confirms(self, grant: Grant) -> bool:
        """Whether GitHub's own records bear out an approval of a fork's commit."""
        if not await self._site.pulls.may_write(grant.by):
            return False
        return self._was_commanded(grant) if grant.origin == "comment" else await self._was_labelled(grant)

    def _was_commanded(self, grant: Grant) -> bool:
        given = [comment for comment in self._thread.commands if (comment.id, comment.author) == (grant.id, grant.by)]
        commands = [command for comment in given for command in parse_commands(comment.body)]
        return any(command.verb in STARTING_VERBS and command.commit == grant.commit for command in commands)

    async def _was_labelled(self, grant: Grant) -> bool:
        for event in await self._site.pulls.label_events(self._pull.number):
            if (event.id, event.actor) == (grant.id, grant.by) and event.added and event.label in _VERB_OF_LABEL:
                return head_at(event.at, await self._log(), grant.commit) == grant.commit
        return False

    async def _read_comment(self, comment: Comment) -> bool:
        """False if it has to wait for the push log to catch up."""
        carried_out = comment.id <= self._record.carried_out
        commands = await (self._granted_waivers(comment) if carried_out else self._new_commands(comment))
        may_write = bool(commands) and await self._site.pulls.may_write(comment.author)
        asks = []
        for command in commands:
            commit = None if command.verb == "waive" else command.commit
            if may_write and not commit and self._implies_head(command):
                if await self._log_lags(comment.at):
                    return False
                commit = await self._head_at(comment.at)
            ask = Ask(command, comment.author, comment.at, "comment", comment.id, may_write, commit)
            asks.append(replace(ask, restored=carried_out or self._seen_before(comment)))
        self._asks.items += asks
        self._asks.last_comment = comment.id
        return True

    def _seen_before(self, comment: Comment) -> bool:
        return comment.has_eyes and not self._reported

    async def _new_commands(self, comment: Comment) -> list[Command]:
        # The bot's own reaction may be what GitHub counted as an update.
        if comment.edited and not await self._site.comments.was_acknowledged(comment):
            return []
        if commands := parse_commands(comment.body):
            await self._site.comments.acknowledge(comment)
        return commands

    async def _granted_waivers(self, comment: Comment) -> list[Command]:
        """The bot reacts to every command, and replies to those that it refuses."""
        waivers = [command for command in parse_commands(comment.body) if command.verb == "waive"]
        doubtful = comment.edited or reply_name("comment", comment.id) in self._thread.own
        return waivers if waivers and not doubtful and await self._site.comments.was_acknowledged(comment) else []

    def _implies_head(self, command: Command) -> bool:
        return command.verb == "waive" or (command.verb in STARTING_VERBS and not self._pull.from_fork)

    async def _read_button(self, rerun: Rerun) -> None:
        check = await self._site.checks.get(rerun.check_id)
        if not check or check.number != self._pull.number:
            return
        # The series is the run's nonce, so a button works once.
        run = next((run for run in self._record.ended_runs if run.request.nonce == check.series), None)
        if run or check.kind == GATE:
            command = Command("retry", (check.kind,)) if run else Command("review")
            may_write = await self._site.pulls.may_write(rerun.sender)
            commit = run.request.head if run else None
            self._asks.items.append(Ask(command, rerun.sender, self._site.now(), "button", check.id, may_write, commit))

    async def _read_labels(self, webhook: Labelled | None) -> None:
        labels = {*self._pull.labels, *([webhook.label] if webhook else [])}
        # A push spares the call for waivers in force. If one was given anew, its own event or a sweep tells.
        services = self._site.services
        if webhook is None and self._reported != self._pull.head and (services.brief or not services.serverless):
            labels -= self._record.waivers.keys()
        events = await self._site.pulls.label_events(self._pull.number) if labels else []
        for label in sorted(labels):
            own_webhook = webhook if webhook and webhook.label == label else None
            await self._read_label(label, [event for event in events if event.label == label], own_webhook)

    async def _read_label(self, label: str, events: list[LabelEvent], webhook: Labelled | None) -> None:
        present = label in self._pull.labels
        event = next((event for event in reversed(events) if event.added), None)
        if event is None or self._listing_lags(event, events[-1], webhook):
            self._asks.waiting_for_evidence |= self._site.now() - self._pull.updated_at < _LISTING_SECONDS
            return
        proven = _commit_in(webhook, event)
        if self._is_news(event, proven):
            if present or (proven and self._taken_by_bot(events[-1])):
                await self._ask_for_label(event, proven)
        elif present and label not in self._record.waivers:
            self._asks.spent_labels.append(label)

    def _is_news(self, event: LabelEvent, proven: str | None) -> bool:
        """A late webhook is news if it shows that the label was for the head after all."""
        seen = self._record.labels.get(event.label)
        if seen is None or seen.id < event.id:
            return True
        return proven == self._pull.head and seen.commit != self._pull.head

    def _taken_by_bot(self, last: LabelEvent) -> bool:
        """The bot may remove a run label just as it is added again, or before its webhook has come."""
        return last.label in _VERB_OF_LABEL and last.actor == self._site.services.identity.login

    def _listing_lags(self, added: LabelEvent, last: LabelEvent, webhook: Labelled | None) -> bool:
        if webhook and webhook.at > added.at + _SAME_EVENT_SECONDS:
            return True
        if added.label not in self._pull.labels:
            return False
        seen = self._record.labels.get(added.label)
        removed_by_bot = (
            seen and seen.id == added.id and self._record.settled and added.label not in self._record.waivers
        )
        return not last.added or bool(removed_by_bot)

    async def _ask_for_label(self, event: LabelEvent, commit: str | None) -> None:
        may_write = await self._site.pulls.may_write(event.actor)
        if may_write and commit is None:
            commit = await self._trace(event)
            unsure = commit is None or await self._log_lags(event.at)
            if unsure and self._site.now() - event.at < _EVIDENCE_SECONDS:
                self._asks.waiting_for_evidence = True
                return
        waiving = event.label in WAIVER_LABELS
        self._asks.items.append(
            Ask(
                command=Command("waive", (event.label,)) if waiving else Command(_VERB_OF_LABEL[event.label]),
                by=event.actor,
                at=event.at,
                origin="label",
                id=event.id,
                may_write=may_write,
                commit=commit,
                label=event.label,
            )
        )

    async def _trace(self, event: LabelEvent) -> str | None:
        """The commit that a label was given for, without its webhook."""
        if not self._pull.from_fork or event.label in WAIVER_LABELS:
            return await self._head_at(event.at)
        if not self._site.services.serverless:
            return None
        # A fork writes its own wake workflow, but not the run's actor and commit, nor the times of its pushes.
        commit = head_at(event.at, await self._log(), self._record.caught_up_at)
        return commit if commit in await self._site.pulls.commits_woken_by(self._pull, event) else None

    async def _head_at(self, moment: float) -> str | None:
        # Not the head last reported on: a push can be judged while an earlier ask is still missing from its listing.
        pushes, known_earlier = await self._log(), self._record.caught_up_at
        return head_at(moment, pushes, known_earlier) if pushes else known_earlier or None

    async def _log_lags(self, moment: float) -> bool:
        pushes = await self._log()
        return bool(pushes) and pushes[0].commit != self._pull.head and self._site.now() - moment < _EVIDENCE_SECONDS

    async def _log(self) -> list[Push]:
        if self._pushes is None:
            self._pushes = await self._site.pulls.pushes(self._pull)
        return self._pushes


def _commit_in(webhook: Labelled | None, event: LabelEvent) -> str | None:
    if webhook and webhook.sender == event.actor and abs(webhook.at - event.at) <= _SAME_EVENT_SECONDS:
        return webhook.commit
    return None
