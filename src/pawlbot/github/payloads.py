"""GitHub's answers, as far as Pawl reads them.

A field is optional wherever GitHub's OpenAPI description lets it be null or absent, and unknown fields are ignored.
Times are seconds since the epoch.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from pawlbot.github.errors import GitHubError
from pawlbot.github.events import describe

GHOST = "ghost"  # GitHub's name for a deleted account


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


Moment = Annotated[float, BeforeValidator(lambda text: datetime.fromisoformat(str(text)).timestamp())]


def at(*path: str, default: Any = ...) -> Any:
    """A field that is read from a nested object."""
    return Field(default, validation_alias=AliasPath(*path))


class Payload(BaseModel):
    """A null is read as an absent field, so a field with a default is never null."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: object) -> object:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data

    @classmethod
    def read(cls, data: object) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, (cls.__name__, *first["loc"])))
            raise GitHubError(f"GitHub's answer has an unexpected form ({where}: {first['msg']}).") from error

    @classmethod
    def read_all(cls, listing: Iterable[object]) -> list[Self]:
        return [cls.read(data) for data in listing]


class UserPayload(Payload):
    login: str = GHOST
    type: str = ""  # "User", "Bot" or "Organization"; empty for a deleted account

    @property
    def is_person(self) -> bool:
        return self.type not in ("", "Bot")


_User = Annotated[UserPayload, Field(default_factory=UserPayload)]


class RepositoryPayload(Payload):
    id: int
    full_name: str
    clone_url: str = ""
    default_branch: str = ""


class LabelPayload(Payload):
    name: str = ""


class BranchPayload(Payload):
    """The head or the base of a pull request."""

    ref: str
    sha: str
    repo: RepositoryPayload | None = None  # none once a fork is deleted


class PullPayload(Payload):
    number: int
    html_url: str
    state: str
    title: str = ""
    body: str = ""
    draft: bool = False
    user: _User
    head: BranchPayload
    base: BranchPayload
    repository: RepositoryPayload = at("base", "repo")
    labels: tuple[LabelPayload, ...] = ()
    comments: int = 0  # a listing leaves it out
    created_at: Moment
    updated_at: Moment
    merged_at: Moment | None = None
    merge_commit_sha: str = ""  # once merged, the last commit that it put on its base

    @property
    def description(self) -> str:
        return describe(self.title, self.body)

    @property
    def label_names(self) -> frozenset[str]:
        """In lower case, since GitHub ignores a label's case."""
        return frozenset(label.name.lower() for label in self.labels)

    @property
    def from_fork(self) -> bool:
        return self.head.repo is None or self.head.repo.id != self.repository.id


class IssuePayload(Payload):
    number: int
    repository_url: str
    state: str
    user: _User
    body: str = ""
    closed_at: Moment | None = None


class WrittenPayload(Payload):
    """What a comment in the conversation and one on a line have in common."""

    id: int
    user: _User
    body: str = ""
    created_at: Moment
    updated_at: Moment
    eyes: int = at("reactions", "eyes", default=0)


class LineCommentPayload(WrittenPayload):
    pull_request_review_id: int = 0
    original_commit_id: str = ""  # `commit_id` moves along with the pull request


class ReviewPayload(Payload):
    id: int
    user: _User
    body: str = ""
    commit_id: str = ""  # empty once that commit is collected
    submitted_at: Moment | None = None  # none while it is pending


class CommentPayload(WrittenPayload):
    issue_url: str

    @property
    def number(self) -> int:
        """That of its issue or pull request."""
        return int(self.issue_url.rpartition("/")[2])


class ReactionPayload(Payload):
    user: _User


class IssueEventPayload(Payload):
    id: int
    event: str
    actor: _User
    label: LabelPayload = Field(default_factory=LabelPayload)
    commit_id: str | None = None
    created_at: Moment


class ActivityPayload(Payload):
    """One change of a branch, in a repository's activity log."""

    after: str
    timestamp: Moment
    actor: _User


class PermissionPayload(Payload):
    permission: str

    @property
    def may_write(self) -> bool:
        return self.permission in ("admin", "write")


class CheckRunPayload(Payload):
    id: int
    head_sha: str
    status: str
    external_id: str = ""
    app_slug: str = at("app", "slug", default="")


class StatusPayload(Payload):
    id: int
    context: str
    target_url: str = ""
    creator: _User


class ProtectedBranchPayload(Payload):
    required: tuple[str, ...] = at("protection", "required_status_checks", "contexts", default=())


class _RequiredCheck(Payload):
    context: str


class BranchRulePayload(Payload):
    required: tuple[_RequiredCheck, ...] = at("parameters", "required_status_checks", default=())


class WorkflowRunPayload(Payload):
    id: int
    head_sha: str
    display_title: str = ""
    status: str = ""
    conclusion: str = ""
    actor: _User
    head_repository_id: int | None = at("head_repository", "id", default=None)
    created_at: Moment


class WorkflowJobPayload(Payload):
    name: str
    status: str
    conclusion: str = ""
    runner_name: str = ""
    started_at: Moment
    completed_at: Moment | None = None


class ArtifactPayload(Payload):
    id: int
    name: str
    size_in_bytes: int
    expired: bool = False


class InstallationPayload(Payload):
    id: int
    suspended_at: Moment | None = None


class DeliveryPayload(Payload):
    """One attempt to deliver a webhook."""

    id: int
    guid: str  # the same for every attempt at one event
    status: str
    action: str = ""
    delivered_at: Moment
