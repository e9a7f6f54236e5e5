"""Reading a webhook's delivery or an Actions event.

GitHub can null almost any field of an event. So a field that is absent, null or of the wrong type is None, and each
reader decides what it cannot do without. Nothing is refused, so the gate Action need not import pydantic for this.
"""

import json
import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pawlbot.errors import PawlError

QUEUE_PREFIX = "gh-readonly-queue/"
_QUEUE_BRANCH = re.compile(rf"{QUEUE_PREFIX}(.+)/pr-(\d{{1,9}})-([0-9a-f]+)")
_SURROGATE = re.compile(r"[\ud800-\udfff]")  # JSON can spell one, but it cannot be stored


class QueueEntry(NamedTuple):
    base_branch: str
    number: int
    parent: str  # the commit that the entry was put on top of


def queue_entry(branch: str) -> QueueEntry | None:
    """What the name of a merge queue's branch says."""
    found = _QUEUE_BRANCH.fullmatch(branch)
    return QueueEntry(found[1], int(found[2]), found[3]) if found else None


def describe(title: str, body: str) -> str:
    """A pull request's title and body, as the review reads them."""
    return f"{title}\n\n{body}"


class _Field(NamedTuple):
    """A value in an event. Each method follows a path of keys from it, and never fails."""

    value: object

    def at(self, *path: str) -> "_Field":
        value = self.value
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return _Field(value)

    def text(self, *path: str) -> str | None:
        value = self.at(*path).value
        return value if isinstance(value, str) and not _SURROGATE.search(value) else None

    def integer(self, *path: str) -> int | None:
        value = self.at(*path).value
        return value if type(value) is int else None  # not a bool

    def number(self, *path: str) -> int | None:
        """That of an issue or a pull request."""
        number = self.integer(*path)
        return number if number and 0 < number < 10**9 else None

    def seconds(self, *path: str) -> float | None:
        try:
            return datetime.fromisoformat(self.text(*path) or "").timestamp()
        except ValueError:
            return None


class EventRepository(NamedTuple):
    full_name: str
    id: int | None
    clone_url: str | None


class EventPull(NamedTuple):
    number: int | None
    description: str
    labels: tuple[str, ...] | None  # in lower case, since GitHub ignores a label's case
    updated_at: float | None
    head: str | None
    base_branch: str | None


class EventIssue(NamedTuple):
    number: int | None
    may_be_pull: bool
    body: str
    comment: str | None


class EventPush(NamedTuple):
    ref: str | None
    deleted: bool
    forced: bool
    default_branch: str | None


class EventMergeGroup(NamedTuple):
    branch: str | None
    head_sha: str | None
    base_branch: str | None
    base_sha: str | None


class EventRun(NamedTuple):
    workflow: str | None  # the name of its file
    event: str | None
    display_title: str | None
    head_branch: str | None
    head_sha: str | None


class EventCheck(NamedTuple):
    id: int | None
    external_id: str | None


class EventPayload:
    """Any kind of event. Each part is read when it is asked for, and those of other kinds are empty."""

    def __init__(self, data: object) -> None:
        self._root = root = _Field(data)
        self.action = root.text("action")
        self.installation = root.integer("installation", "id")
        self.sender = root.text("sender", "login")
        self.sender_type = root.text("sender", "type")
        self.label_name = _label_name(root.at("label"))

    def has(self, part: str) -> bool:
        return self._root.at(part).value is not None

    @property
    def repository(self) -> EventRepository | None:
        """A pull request's event describes its repository twice, and either will do."""
        for found in (self._root.at("repository"), self._root.at("pull_request", "base", "repo")):
            if name := found.text("full_name"):
                return EventRepository(name, found.integer("id"), found.text("clone_url"))
        return None

    @property
    def pull_request(self) -> EventPull:
        pull = self._root.at("pull_request")
        return EventPull(
            number=pull.number("number") or self._root.number("number"),
            description=describe(pull.text("title") or "", pull.text("body") or ""),
            labels=_label_names(pull.at("labels")),
            updated_at=pull.seconds("updated_at"),
            head=pull.text("head", "sha"),
            base_branch=pull.text("base", "ref"),
        )

    @property
    def issue(self) -> EventIssue:
        issue = self._root.at("issue")
        url = issue.text("html_url")
        may_be_pull = bool(issue.at("pull_request").value) or url is None or url.split("/")[-2:-1] == ["pull"]
        comment = self._root.text("comment", "body")
        return EventIssue(issue.number("number"), may_be_pull, issue.text("body") or "", comment)

    @property
    def review_text(self) -> str | None:
        """What a review or its comment says. An approval with no words has a null body, and a state."""
        review = self._root.at("review")
        if review.text("state"):
            return review.text("body") or ""
        return review.text("body") or self._root.text("comment", "body")

    @property
    def push(self) -> EventPush:
        root = self._root
        deleted, forced = (root.at(flag).value is True for flag in ("deleted", "forced"))
        return EventPush(root.text("ref"), deleted, forced, root.text("repository", "default_branch"))

    @property
    def merge_group(self) -> EventMergeGroup:
        group = self._root.at("merge_group")
        head, base = group.text("head_ref"), group.text("base_ref")
        return EventMergeGroup(
            branch=head and head.removeprefix("refs/heads/"),
            head_sha=group.text("head_sha"),
            base_branch=base and base.removeprefix("refs/heads/"),
            base_sha=group.text("base_sha"),
        )

    @property
    def workflow_run(self) -> EventRun:
        run = self._root.at("workflow_run")
        path = run.text("path")
        return EventRun(
            workflow=path and path.partition("@")[0].rpartition("/")[2],
            event=run.text("event"),
            display_title=run.text("display_title"),
            head_branch=run.text("head_branch"),
            head_sha=run.text("head_sha"),
        )

    @property
    def check_run(self) -> EventCheck:
        check = self._root.at("check_run")
        return EventCheck(check.integer("id"), check.text("external_id"))


def _label_name(label: _Field) -> str | None:
    name = label.text("name")
    return name and name.lower()


def _label_names(labels: _Field) -> tuple[str, ...] | None:
    """None unless every label has a name."""
    if not isinstance(labels.value, list):
        return None
    names = [_label_name(_Field(label)) for label in labels.value]
    return None if None in names else tuple(filter(None, names))


def load_event_file(path: Path) -> object:
    """The JSON of the event that started an Actions job."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise PawlError(f"The event in {path} is not JSON: {error}.") from error
