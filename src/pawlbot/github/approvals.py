"""Which commit someone saw when they added a label or wrote a command. The bot and the Action both decide it here.

GitHub stores no commit with a label or a comment. The best evidence is the label's own event, and the next best is the
branch's push log. The functions at the top are pure, and `Timeline` fetches what they need.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from pawlbot.github.client import GitHub
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import ActivityPayload, IssueEventPayload, PermissionPayload, WorkflowRunPayload, timestamp
from pawlbot.results.common import Data

_SAME_EVENT_SECONDS = 10  # between a label's webhook and its entry in the pull request's events
_RUN_START_SECONDS = 120  # from a label to the creation of the workflow run that it starts
_RECENT_PUSHES = 100


class LabelEvent(NamedTuple):
    id: int
    label: str  # in lower case
    added: bool
    actor: str
    at: float


class Push(NamedTuple):
    commit: str
    at: float


class Labelled(Data):
    """A label's own webhook, which names the commit that was the head when the label was added."""

    label: str
    commit: str
    sender: str
    at: float

    def commit_for(self, event: LabelEvent) -> str | None:
        """The commit, if this webhook reports that very event."""
        same = (self.label, self.sender) == (event.label, event.actor)
        return self.commit if same and abs(self.at - event.at) <= _SAME_EVENT_SECONDS else None

    def is_newer_than(self, event: LabelEvent) -> bool:
        return self.label == event.label and self.at > event.at + _SAME_EVENT_SECONDS


def last_added(label: str, events: Sequence[LabelEvent]) -> LabelEvent | None:
    return next((event for event in reversed(events) if event.added and event.label == label), None)


def logged_head_at(moment: float, pushes: Sequence[Push], known_earlier: str) -> str | None:
    """The head at that moment, going by a push log with the newest first.

    GitHub's times have whole seconds, so a push in the same second counts only if it is the commit `known_earlier`.
    """
    return next((push.commit for push in pushes if push.at < moment or push == (known_earlier, moment)), None)


def head_at(moment: float, pushes: Sequence[Push], known_earlier: str) -> str | None:
    """The same, but where the log can't be read, the commit that is known to have been the head by then."""
    return logged_head_at(moment, pushes, known_earlier) if pushes else known_earlier or None


def fork_head_at(moment: float, pushes: Sequence[Push], known_earlier: str, run_heads: Collection[str]) -> str | None:
    """To run a fork's code takes more: the log must agree with a workflow run that the label started."""
    commit = logged_head_at(moment, pushes, known_earlier)
    return commit if commit in run_heads else None


class Timeline:
    """Who did what to a repository's pull requests, and when."""

    def __init__(self, github: GitHub, repository: str) -> None:
        self._github = github
        self._repository = repository

    async def may_write(self, user: str) -> bool:
        path = "/repos/{+repo}/collaborators/{user}/permission"
        answer = await self._github.find(path, repo=self._repository, user=user)
        return bool(answer) and PermissionPayload.read(answer).may_write

    async def label_events(self, number: int) -> tuple[LabelEvent, ...]:
        """Each time that a label was added or removed, oldest first."""
        events = await self._events(number, "labeled", "unlabeled")
        return tuple(
            LabelEvent(
                event.id, event.label.name.lower(), event.event == "labeled", event.actor.login, event.created_at
            )
            for event in sorted(events, key=lambda event: event.id)
        )

    async def retargeted_after(self, number: int, label: LabelEvent) -> bool:
        return any(event.id > label.id for event in await self._events(number, "base_ref_changed"))

    async def _events(self, number: int, *kinds: str) -> list[IssueEventPayload]:
        listing = await self._github.get_all("/repos/{+repo}/issues/{n}/events", repo=self._repository, n=number)
        return IssueEventPayload.read_all(data for data in listing if data["event"] in kinds)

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
