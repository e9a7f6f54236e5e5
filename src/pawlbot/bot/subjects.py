"""What the bot can be asked to look at. A subject says where to look, never what to do."""

from typing import Literal, NamedTuple

from pawlbot.github.approvals import Labelled
from pawlbot.results.common import Data
from pawlbot.results.runs import DEFAULT_BRANCH_NUMBER


class Source(Data):
    """A repository, as one installation sees it."""

    name: str  # owner/name
    clone_url: str
    id: int = 0  # which a rename keeps
    installation: int = 0  # none in Actions

    @property
    def url(self) -> str:
        return self.clone_url.removesuffix(".git")

    def pull(self, number: int, *, reviewed: bool = False) -> "Subject":
        """The pull request, or the history for the number that a run on the default branch has."""
        if number == DEFAULT_BRANCH_NUMBER:
            return self.history()
        return Subject(source=self, kind="pull", number=number, reviewed=reviewed)

    def history(self) -> "Subject":
        return Subject(source=self, kind="history")


class Rerun(Data):
    """Someone pressed a button on one of the bot's checks."""

    check_id: int
    sender: str


class Subject(Data):
    """Equal subjects can be coalesced. Those with the same `key` must not be looked at together."""

    schema: Literal[1] = 1
    source: Source
    kind: Literal["pull", "push", "merge-group", "baseline", "history", "sweep"]
    number: int = 0  # pull
    branch: str = ""  # push, merge-group
    commit: str = ""  # merge-group
    forced: bool = False  # push
    labelled: Labelled | None = None
    rerun: Rerun | None = None
    reviewed: bool = False  # pull: look at its reviews too, which costs two calls
    twin_left: bool = False  # pull: another may have had its head, without its hearing of that

    @property
    def key(self) -> str:
        return f"{self.source.installation}/{self.source.name.lower()}/{self.kind}/{self.number or self.branch}"


class FollowUp(NamedTuple):
    subject: Subject
    delay: float = 0  # seconds
