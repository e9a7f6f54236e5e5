"""Reading a webhook's delivery or an Actions event.

GitHub can null almost any field of an event. So every field here is optional, and one that is absent, null or of
the wrong type is None. Each reader then decides what it cannot do without.
"""

import json
import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, ValidationError, ValidationInfo, ValidatorFunctionWrapHandler, field_validator

from pawlbot.errors import PawlError
from pawlbot.github.payloads import Moment, Payload, at

QUEUE_PREFIX = "gh-readonly-queue/"
_QUEUE_BRANCH = re.compile(rf"{QUEUE_PREFIX}(.+)/pr-(\d{{1,9}})-([0-9a-f]+)")

_Number = Annotated[int, Field(gt=0, lt=10**9)]


class QueueEntry(NamedTuple):
    base_branch: str
    number: int
    parent: str  # the commit that the entry was put on top of


def queue_entry(branch: str) -> QueueEntry | None:
    """What the name of a merge queue's branch says."""
    found = _QUEUE_BRANCH.fullmatch(branch)
    return QueueEntry(found[1], int(found[2]), found[3]) if found else None


def _nested(*path: str) -> Any:
    return at(*path, default=None)


class _EventPart(Payload):
    @field_validator("*", mode="wrap")
    @classmethod
    def _default_if_malformed(cls, value: object, read: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
        try:
            return read(value)
        except ValidationError:
            return cls.model_fields[str(info.field_name)].get_default(call_default_factory=True)


class EventRepository(_EventPart):
    full_name: str | None = None
    id: int | None = None
    clone_url: str | None = None
    default_branch: str | None = None


class EventLabel(Payload):
    name: str


class EventPull(_EventPart):
    number: _Number | None = None
    title: str | None = None
    body: str | None = None
    labels: tuple[EventLabel, ...] | None = None
    updated_at: Moment | None = None
    head: str | None = _nested("head", "sha")
    base_branch: str | None = _nested("base", "ref")
    repository: EventRepository | None = _nested("base", "repo")


class EventIssue(_EventPart):
    number: _Number | None = None
    html_url: str | None = None
    pull_request: Any = None

    @property
    def may_be_pull(self) -> bool:
        return bool(self.pull_request) or self.html_url is None or self.html_url.split("/")[-2:-1] == ["pull"]


class EventMergeGroup(_EventPart):
    head_ref: str | None = None
    head_sha: str | None = None
    base_ref: str | None = None
    base_sha: str | None = None

    @property
    def branch(self) -> str | None:
        return self.head_ref and self.head_ref.removeprefix("refs/heads/")


class EventRun(_EventPart):
    path: str | None = None
    event: str | None = None
    display_title: str | None = None
    head_branch: str | None = None
    head_sha: str | None = None

    @property
    def workflow(self) -> str | None:
        """The name of its workflow's file."""
        return self.path and self.path.partition("@")[0].rpartition("/")[2]


class EventPayload(_EventPart):
    """Any kind of event. The parts that belong to other kinds are empty."""

    action: str | None = None
    installation: int | None = _nested("installation", "id")
    repository: EventRepository = Field(default_factory=EventRepository)
    sender: str | None = _nested("sender", "login")
    sender_type: str | None = _nested("sender", "type")
    number: _Number | None = None
    pull_request: EventPull = Field(default_factory=EventPull)
    label: EventLabel | None = None
    issue: EventIssue = Field(default_factory=EventIssue)
    comment: str | None = _nested("comment", "body")
    ref: str | None = None
    deleted: bool | None = None
    merge_group: EventMergeGroup = Field(default_factory=EventMergeGroup)
    workflow_run: EventRun = Field(default_factory=EventRun)
    check_id: int | None = _nested("check_run", "id")
    check_external_id: str | None = _nested("check_run", "external_id")

    @property
    def pull_number(self) -> int | None:
        return self.pull_request.number or self.number

    @property
    def label_name(self) -> str | None:
        """In lower case, since GitHub ignores a label's case."""
        return self.label.name.lower() if self.label else None

    @property
    def named_repository(self) -> EventRepository | None:
        """A pull request's event describes its repository twice."""
        return next((each for each in (self.repository, self.pull_request.repository) if each and each.full_name), None)


def read_event(data: object) -> EventPayload:
    return EventPayload.model_validate(data if isinstance(data, dict) else {})


def load_event_file(path: Path) -> object:
    """The JSON of the event that started an Actions job."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise PawlError(f"The event in {path} is not JSON: {error}.") from error
