"""The plain things that a repository holds."""

from dataclasses import dataclass, field
from functools import wraps
from typing import Any


def atomic(method):
    """Keep API calls out while a driver method changes state."""

    @wraps(method)
    def locked(self, *arguments, **options):
        with self.github.lock:
            return method(self, *arguments, **options)

    return locked


@dataclass
class Reaction:
    id: int
    user: str
    content: str
    created: float


@dataclass(eq=False)
class Comment:
    id: int
    pull: Any = field(repr=False)
    user: str
    body: str
    created: float
    updated: float
    edits: int = 0
    reactions: list = field(default_factory=list)


@dataclass(eq=False)
class Review:
    id: int
    pull: Any = field(repr=False)
    user: str
    body: str
    created: float
    state: str
    commit: str  # the one that the reviewer's page showed


@dataclass(eq=False)
class ReviewComment(Comment):
    review: Review | None = None
    path: str = ""


@dataclass
class Notification:
    user: str
    sender: str
    body: str  # as it was then


@dataclass
class IssueEvent:
    id: int
    event: str
    actor: str
    created: float
    label: str | None = None
    commit: str | None = None


@dataclass(eq=False)
class Check:
    id: int
    user: str
    created: float
    name: str
    head_sha: str
    status: str = "queued"
    conclusion: str | None = None
    external_id: str = ""
    details_url: str | None = None
    completed: float | None = None
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations: list = field(default_factory=list)
    actions: list = field(default_factory=list)
    suite: Any = field(default=None, repr=False)  # the workflow run that it shows under, or None for an App's own


@dataclass
class Status:
    """A commit status. Its properties let a test read it as it would a check."""

    id: int
    user: str
    created: float
    sha: str
    state: str
    context: str
    description: str | None
    target_url: str | None

    name = property(lambda self: self.context)
    head_sha = property(lambda self: self.sha)
    title = property(lambda self: self.description)
    status = property(lambda self: "in_progress" if self.state == "pending" else "completed")
    conclusion = property(lambda self: {"pending": None, "error": "failure"}.get(self.state, self.state))


@dataclass
class Job:
    id: int
    name: str
    labels: list
    created: float
    status: str = "queued"
    conclusion: str | None = None
    started: float | None = None
    completed: float | None = None


@dataclass
class Artifact:
    id: int
    run: Any = field(repr=False)
    name: str
    content: bytes = field(repr=False)
    created: float
    expired: bool = False


@dataclass
class Push:
    id: int
    user: str
    created: float
    branch: str
    before: str | None
    after: str | None


@dataclass
class MergeGroup:
    branch: str
    head: str
    base_ref: str
    base: str
