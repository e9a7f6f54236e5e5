"""Pull requests and their labels."""

from dataclasses import dataclass

from pawlbot.bot.events import LABELS, WAKE_WORKFLOW, woken_by_label
from pawlbot.bot.record import digest
from pawlbot.bot.services import Services
from pawlbot.github.approvals import LabelEvent, Timeline
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import PullPayload, RepositoryPayload

_RECENT = 100  # one page


@dataclass(frozen=True, kw_only=True)
class Pull:
    number: int
    url: str
    author: str
    by_bot: bool = False
    draft: bool = False
    open: bool
    merged: bool
    merge_commit: str = ""
    description: str
    head: str
    head_branch: str
    head_repository: str | None  # none once a fork is deleted
    from_fork: bool
    base: str  # GitHub's note of the base's tip, which can be long out of date
    base_branch: str
    default_branch: str
    labels: frozenset[str]  # Pawl's own only
    comments: int
    created_at: float
    updated_at: float

    @property
    def fingerprint(self) -> str:
        return digest(self.open, self.head, self.base_branch, self.description, sorted(self.labels))

    @property
    def repository_url(self) -> str:
        return self.url.rpartition("/pull/")[0]


def _pull(data: object) -> Pull:
    pull = PullPayload.read(data)
    return Pull(
        number=pull.number,
        url=pull.html_url,
        author=pull.user.login,
        by_bot=pull.user.type == "Bot",
        draft=pull.draft,
        open=pull.state == "open",
        merged=pull.merged_at is not None,
        merge_commit=pull.merge_commit_sha if pull.merged_at else "",
        description=pull.description,
        head=pull.head.sha,
        head_branch=pull.head.ref,
        head_repository=pull.head.repo.full_name if pull.head.repo else None,
        from_fork=pull.from_fork,
        base=pull.base.sha,
        base_branch=pull.base.ref,
        default_branch=pull.repository.default_branch,
        labels=pull.label_names.intersection(LABELS),
        comments=pull.comments,
        created_at=pull.created_at,
        updated_at=pull.updated_at,
    )


class Pulls:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._repository = repository
        self._swept = services.swept
        self._default_branch = ""
        self._all: list[Pull] | None = None  # from `list_recent`, if that was all of them
        self._has_wake_workflow = services.serverless

    async def default_branch(self) -> str:
        if not self._default_branch:
            repository = RepositoryPayload.read(await self._github.get("/repos/{+repo}", repo=self._repository))
            self._default_branch = repository.default_branch
        return self._default_branch

    async def get(self, number: int) -> Pull | None:
        data = await self._github.find("/repos/{+repo}/pulls/{n}", repo=self._repository, n=number)
        return _pull(data) if data else None

    async def list_open(self, base: str | None = None, most: int | None = None) -> list[Pull]:
        """The most recently updated first."""
        if base and (known := self._swept or self._all):
            return [pull for pull in known if pull.base_branch == base][:most]
        path = "/repos/{+repo}/pulls?state=open&sort=updated&direction=desc{&base}"
        found = []
        async for data in self._github.each(path, repo=self._repository, base=base):
            found.append(_pull(data))
            if len(found) == most:
                break
        if base is None and most is None and self._swept is not None:
            self._swept[:] = found
        return found

    async def list_recent(self) -> tuple[list[Pull], bool]:
        """The open pull requests that at most one call gives, and whether those are all."""
        found = self._swept or await self.list_open(most=_RECENT)
        self._all = found if self._swept or len(found) < _RECENT else None
        return found, self._all is not None

    async def latest_from(self, branch: str) -> Pull | None:
        """The open pull request from one of the repository's own branches, or else the last one."""
        head = f"{self._repository.partition('/')[0]}:{branch}"
        listing = await self._github.get("/repos/{+repo}/pulls?state=all{&head}", repo=self._repository, head=head)
        own = [pull for pull in map(_pull, listing) if not pull.from_fork]
        return max(own, key=lambda pull: (pull.open, pull.number), default=None)

    async def merged_since(self, moment: float) -> list[Pull]:
        """Into the default branch, oldest first."""
        path, merged = "/repos/{+repo}/pulls?state=closed&sort=updated&direction=desc{&base}", []
        async for data in self._github.each(path, repo=self._repository, base=await self.default_branch()):
            if (pull := _pull(data)).updated_at < moment:
                break
            merged += [pull] if pull.merge_commit else []
        return merged[::-1]

    async def that_merged(self, commit: str) -> Pull | None:
        """The pull request that brought a commit to the default branch."""
        listing = await self._github.find("/repos/{+repo}/commits/{commit}/pulls", repo=self._repository, commit=commit)
        merged = [pull for pull in map(_pull, listing or ()) if pull.merged and pull.base_branch == pull.default_branch]
        return max(merged, key=lambda pull: pull.merge_commit == commit, default=None)

    async def create(self, branch: str, base: str, title: str, body: str) -> Pull:
        """GitHub refuses a second open pull request for the same branches."""
        data = {"head": branch, "base": base, "title": title, "body": body}
        return _pull(await self._github.post("/repos/{+repo}/pulls", data, repo=self._repository))

    async def update(self, number: int, **fields: str) -> None:
        await self._github.patch("/repos/{+repo}/pulls/{n}", fields, repo=self._repository, n=number)

    async def remove_label(self, number: int, label: str) -> None:
        path = "/repos/{+repo}/issues/{n}/labels/{label}"
        await self._github.delete(path, repo=self._repository, n=number, label=label)

    async def wake_heads(self, pull: Pull, event: LabelEvent) -> frozenset[str]:
        """The commits of the wake workflow's runs for this label. A server has no such workflow."""
        if not self._has_wake_workflow:
            return frozenset()
        try:
            runs = await Timeline(self._github, self._repository).runs_started_by(
                event, pull.head_branch, WAKE_WORKFLOW
            )
        except RefusedError:
            return frozenset()
        return frozenset(
            run.head_sha for run in runs if woken_by_label(run.display_title) == (pull.number, event.label)
        )
