"""What the event that started a workflow asks the gate to judge."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from pawlbot.github.payloads import description_of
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
    event = json.loads(Path(variable("GITHUB_EVENT_PATH")).read_bytes())
    if pull := event.get("pull_request"):
        # Not `base.sha`, which lags behind the branch, nor GITHUB_SHA, which is a trial merge.
        return GateEvent(
            head=pull["head"]["sha"],
            base=f"refs/heads/{pull['base']['ref']}",
            base_branch=pull["base"]["ref"],
            number=pull["number"],
            description=description_of(pull),
            labels=tuple(label["name"].lower() for label in pull["labels"]),
            label_just_added=event["label"]["name"].lower() if event["action"] == "labeled" else None,
            sender=event["sender"]["login"],
        )
    if group := event.get("merge_group"):
        queued = re.search(r"/pr-(\d+)-[0-9a-f]+$", group["head_ref"])
        return GateEvent(
            head=group["head_sha"],
            base_branch=group["base_ref"].removeprefix("refs/heads/"),
            base=group["base_sha"],
            number=int(queued[1]) if queued else None,
            labels=None,
        )
    return GateEvent(head=variable("GITHUB_SHA"))
