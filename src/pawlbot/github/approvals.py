"""Which commit someone saw when they added a label or wrote a command. The bot and the Action both decide it here.

GitHub stores no commit with a label or a comment. The best evidence is the label's own event, and the next best is the
branch's push log. Where neither settles it, nothing is granted. The functions are pure, and `Timeline` fetches what
they need.
"""

from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from pawlbot.github.client import GitHub
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import ActivityPayload, IssueEventPayload, PermissionPayload, WorkflowRunPayload, timestamp
from pawlbot.results.common import Data

_SAME_EVENT_SECONDS = 10  # between a label's webhook and its entry in the pull request's events
_RUN_START_SECONDS = 120  # from a label to the creation of the workflow run that it starts
_RECENT_PUSHES = 100
_INTERRUPTIONS = ("closed", "reopened", "base_ref_changed", "head_ref_force_pushed")


class LabelEvent(NamedTuple):
    id: int
    label: str  # in lower case
    added: bool
    actor: str
    at: float


class Interruption(NamedTuple):
    """Something other than an ordinary push that changes what a pull request's page shows."""

    event: str  # "closed", "reopened", "base_ref_changed" or "head_ref_force_pushed"
    at: float
    commit: str | None  # the head after a force push, where GitHub gives it


class PullEvents(NamedTuple):
    """Each oldest first."""

    labels: tuple[LabelEvent, ...]
    interruptions: tuple[Interruption, ...]


class Push(NamedTuple):
    commit: str
    at: float


class Labelled(Data):
    """A label's own webhook, which names the commit that was the head when the label was added."""

    label: str
    commit: str
    sender: str
    at: float

    def commit_for(self, event: LabelEvent, events: Sequence[LabelEvent]) -> str | None:
        """The commit, if this webhook reports that very event, and none of the others is as near in time."""
        gap = abs(self.at - event.at)
        nearest = [each for each in self._alike(events) if abs(self.at - each.at) <= gap]
        return self.commit if nearest == [event] and gap <= _SAME_EVENT_SECONDS else None

    def is_newer_than(self, event: LabelEvent, events: Sequence[LabelEvent]) -> bool:
        """Whether it reports none of the listed events, and came no earlier than this one."""
        is_listed = any(abs(self.at - each.at) <= _SAME_EVENT_SECONDS for each in self._alike(events))
        return self.label == event.label and self.at >= event.at and not is_listed

    def _alike(self, events: Sequence[LabelEvent]) -> list[LabelEvent]:
        return [each for each in events if each.added and (each.label, each.actor) == (self.label, self.sender)]


def last_added(label: str, events: Sequence[LabelEvent]) -> LabelEvent | None:
    return next((event for event in reversed(events) if event.added and event.label == label), None)


def possible_heads(moment: float, pushes: Sequence[Push]) -> set[str | None]:
    """What the head can have been at that moment, going by a push log with the newest first.

    GitHub's times have whole seconds, so a push in the same second adds one. None is for a time before the log.
    """
    before = next((push.commit for push in pushes if push.at < moment), None)
    return {before, *(push.commit for push in pushes if push.at == moment)}


def head_at(moment: float, pushes: Sequence[Push], witness: str | None) -> str | None:
    """The head at that moment. Where the log leaves it open, it takes a witness: a commit that other evidence names."""
    possible = possible_heads(moment, pushes)
    if witness and (witness in possible or not pushes):
        return witness
    return possible.pop() if len(possible) == 1 else None


def closed_since(moment: float, interruptions: Sequence[Interruption]) -> float | None:
    """When the pull request was closed, if it can still have been closed at that moment."""
    since = None
    for event, at, _ in interruptions:
        if event == "closed" and at <= moment and since is None:
            since = at
        elif event == "reopened" and at < moment:
            since = None
    return since


def page_was_behind(moment: float, interruptions: Sequence[Interruption], pushes: Sequence[Push]) -> bool:
    """A closed pull request goes on showing the head that it was closed with, whatever is pushed to its branch."""
    since = closed_since(moment, interruptions)
    return since is not None and (not pushes or any(since <= push.at <= moment for push in pushes))


def retargeted_since(moment: float, interruptions: Sequence[Interruption]) -> bool:
    """A new base makes another change of the same commit."""
    return any(event == "base_ref_changed" and at >= moment for event, at, _ in interruptions)


class Timeline:
    """Who did what to a repository's pull requests, and when."""

    def __init__(self, github: GitHub, repository: str) -> None:
        self._github = github
        self._repository = repository

    async def may_write(self, user: str) -> bool:
        path = "/repos/{+repo}/collaborators/{user}/permission"
        answer = await self._github.find(path, repo=self._repository, user=user)
        return bool(answer) and PermissionPayload.read(answer).may_write

    async def events(self, number: int) -> PullEvents:
        listing = await self._github.get_all("/repos/{+repo}/issues/{n}/events", repo=self._repository, n=number)
        kinds = ("labeled", "unlabeled", *_INTERRUPTIONS)
        events = sorted(
            IssueEventPayload.read_all(data for data in listing if data["event"] in kinds), key=attrgetter("id")
        )
        return PullEvents(
            labels=tuple(
                LabelEvent(each.id, each.label.name.lower(), each.event == "labeled", each.actor.login, each.created_at)
                for each in events
                if each.event not in _INTERRUPTIONS
            ),
            interruptions=tuple(
                Interruption(each.event, each.created_at, each.commit_id)
                for each in events
                if each.event in _INTERRUPTIONS
            ),
        )

    async def pushes(self, head_repository: str | None, branch: str) -> tuple[Push, ...]:
        """GitHub's own log of a branch, newest first. Empty where it can't be read, as on a private or deleted fork."""
        if head_repository:
            path, ref = "/repos/{+repo}/activity{?ref,per_page}", f"refs/heads/{branch}"
            with suppress(RefusedError):
                log = await self._github.get(path, repo=head_repository, ref=ref, per_page=_RECENT_PUSHES)
                return tuple(Push(entry.after, entry.timestamp) for entry in ActivityPayload.read_all(log))
        return ()

    async def runs_started_by(self, event: LabelEvent, branch: str, workflow: str = "") -> list[WorkflowRunPayload]:
        """The runs that this label can have started, oldest first. A fork can't forge a run's actor or commit."""
        scope = "/workflows/{file}" if workflow else ""
        listing = await self._github.get_all(
            "/repos/{+repo}/actions" + scope + "/runs?event=pull_request{&actor,branch,created}",
            key="workflow_runs",
            repo=self._repository,
            file=workflow,
            actor=event.actor,
            branch=branch,
            created=f"{timestamp(event.at)}..{timestamp(event.at + _RUN_START_SECONDS)}",
        )
        runs = sorted(WorkflowRunPayload.read_all(listing), key=lambda run: run.id)
        return [
            run
            for run in runs
            if run.actor.login == event.actor and 0 <= run.created_at - event.at <= _RUN_START_SECONDS
        ]
