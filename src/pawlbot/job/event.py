"""What the event that started a workflow asks the gate to judge."""

import os
from dataclasses import dataclass
from pathlib import Path

from pawlbot.errors import PawlError
from pawlbot.github.events import EventMergeGroup, EventPayload, load_event_file, queue_entry
from pawlbot.job.workflow import variable


@dataclass(frozen=True, kw_only=True)
class GateEvent:
    head: str
    base: str = "HEAD"  # a ref or commit of the remote, whose HEAD is the default branch
    base_branch: str | None = None
    number: int | None = None
    description: str | None = None
    labels: tuple[str, ...] | None = ()  # none when the event doesn't say
    label_just_added: str | None = None
    sender: str = ""


def read_subject() -> GateEvent:
    name = os.environ.get("GITHUB_EVENT_NAME", "")
    event = EventPayload(load_event_file(Path(variable("GITHUB_EVENT_PATH"))))
    if name.startswith("pull_request") or event.has("pull_request"):
        return _of_pull_request(event)
    if name == "merge_group" or event.has("merge_group"):
        return _of_merge_group(event.merge_group)
    return GateEvent(head=variable("GITHUB_SHA"))


def _of_pull_request(event: EventPayload) -> GateEvent:
    pull = event.pull_request
    if not pull.head or not pull.base_branch:
        raise PawlError("GitHub's event does not name the pull request's head and base. Push again to get another.")
    # Not `base.sha`, which lags behind the branch, nor GITHUB_SHA, which is a trial merge.
    return GateEvent(
        head=pull.head,
        base=f"refs/heads/{pull.base_branch}",
        base_branch=pull.base_branch,
        number=pull.number,
        description=pull.description,
        labels=pull.labels,
        label_just_added=event.label_name if event.action == "labeled" and event.sender else None,
        sender=event.sender or "",
    )


def _of_merge_group(group: EventMergeGroup) -> GateEvent:
    if not group.head_sha or not group.base_sha or not group.base_branch:
        raise PawlError("GitHub's event does not name the merge group's head and base. Queue the pull request again.")
    entry = queue_entry(group.branch or "")
    return GateEvent(
        head=group.head_sha,
        base=group.base_sha,
        base_branch=group.base_branch,
        number=entry.number if entry else None,
        labels=None,
    )
