"""Pull requests, their labels, and who did what to them when."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from pawlbot.bot.events import LABELS, WAKE_WORKFLOW, woken_by_label
from pawlbot.bot.record import digest
from pawlbot.bot.services import Services
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import description_of, grants_write, login_of, seconds, timestamp

_RECENT_PUSHES = 100
_WAKE_SECONDS = 120  # from a label to the creation of the run that it wakes


@dataclass(frozen=True, kw_only=True)
class Pull:
    number: int
    url: str
    author: str
    open: bool
    merged: bool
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

    def run_url(self, run_id: int | None) -> str | None:
        return f"{self.url.rpartition('/pull/')[0]}/actions/runs/{run_id}" if run_id else None


class LabelEvent(NamedTuple):
    id: int
    label: str
    added: bool
    actor: str
    at: float


class Push(NamedTuple):
    commit: str
    at: float


def pull_from(data: dict[str, Any]) -> Pull:
    repository, head_repository = data["base"]["repo"], data["head"]["repo"]
    return Pull(
        number=data["number"],
        url=data["html_url"],
        author=login_of(data["user"]),
        open=data["state"] == "open",
        merged=data["merged_at"] is not None,
        description=description_of(data),
        head=data["head"]["sha"],
        head_branch=data["head"]["ref"],
        head_repository=head_repository and head_repository["full_name"],
        from_fork=not head_repository or head_repository["id"] != repository["id"],
        base=data["base"]["sha"],
        base_branch=data["base"]["ref"],
        default_branch=repository["default_branch"],
        labels=frozenset(label["name"].lower() for label in data["labels"]).intersection(LABELS),
        comments=data.get("comments", 0),
        created_at=seconds(data["created_at"]),
        updated_at=seconds(data["updated_at"]),
    )


class Pulls:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._repository = repository
        self._swept = services.swept
        self._writers: dict[str, bool] = {}

    async def default_branch(self) -> str:
        return str((await self._github.get("/repos/{+repo}", repo=self._repository))["default_branch"])

    async def get(self, number: int) -> Pull | None:
        data = await self._github.find("/repos/{+repo}/pulls/{n}", repo=self._repository, n=number)
        return pull_from(data) if data else None

    async def list_open(self, base: str | None = None, most: int | None = None) -> list[Pull]:
        """The most recently updated first."""
        if base and self._swept:
            return [pull for pull in self._swept if pull.base_branch == base][:most]
        path = "/repos/{+repo}/pulls?state=open&sort=updated&direction=desc{&base}"
        found = []
        async for data in self._github.each(path, repo=self._repository, base=base):
            found.append(pull_from(data))
            if len(found) == most:
                break
        if base is None and self._swept is not None:
            self._swept[:] = found
        return found

    async def latest_from(self, branch: str) -> Pull | None:
        """The open pull request from one of the repository's own branches, or else the last one."""
        head = f"{self._repository.partition('/')[0]}:{branch}"
        listing = await self._github.get("/repos/{+repo}/pulls?state=all{&head}", repo=self._repository, head=head)
        own = [pull for pull in map(pull_from, listing) if not pull.from_fork]
        return max(own, key=lambda pull: (pull.open, pull.number), default=None)

    async def create(self, branch: str, base: str, title: str, body: str) -> Pull:
        """GitHub refuses a second open pull request for the same branches."""
        data = {"head": branch, "base": base, "title": title, "body": body}
        return pull_from(await self._github.post("/repos/{+repo}/pulls", data, repo=self._repository))

    async def update(self, number: int, **fields: str) -> None:
        await self._github.patch("/repos/{+repo}/pulls/{n}", fields, repo=self._repository, n=number)

    async def may_write(self, user: str) -> bool:
        if user not in self._writers:
            path = "/repos/{+repo}/collaborators/{user}/permission"
            answer = await self._github.find(path, repo=self._repository, user=user)
            self._writers[user] = bool(answer) and grants_write(answer)
        return self._writers[user]

    async def label_events(self, number: int) -> list[LabelEvent]:
        """Each time that one of Pawl's labels was added or removed, oldest first."""
        events = await self._github.get_all("/repos/{+repo}/issues/{n}/events", repo=self._repository, n=number)
        return sorted(
            LabelEvent(e["id"], name, e["event"] == "labeled", login_of(e["actor"]), seconds(e["created_at"]))
            for e in events
            if e["event"] in ("labeled", "unlabeled") and (name := e["label"]["name"].lower()) in LABELS
        )

    async def remove_label(self, number: int, label: str) -> None:
        path = "/repos/{+repo}/issues/{n}/labels/{label}"
        await self._github.delete(path, repo=self._repository, n=number, label=label)

    async def pushes(self, pull: Pull) -> list[Push]:
        """GitHub's own log of the head branch, newest first. Empty where it can't be read, as on a private fork."""
        if pull.head_repository:
            path = "/repos/{+repo}/activity{?ref,per_page}"
            ref = f"refs/heads/{pull.head_branch}"
            with suppress(RefusedError):
                log = await self._github.get(path, repo=pull.head_repository, ref=ref, per_page=_RECENT_PUSHES)
                return [Push(entry["after"], seconds(entry["timestamp"])) for entry in log]
        return []

    async def commits_woken_by(self, pull: Pull, event: LabelEvent) -> set[str]:
        """The heads of the wake runs that GitHub started for this label's giver, just after the label."""
        path = "/repos/{+repo}/actions/workflows/{file}/runs?event=pull_request{&actor,created}"
        since = f">={timestamp(event.at)}"
        try:
            runs = await self._github.get_all(
                path, key="workflow_runs", repo=self._repository, file=WAKE_WORKFLOW, actor=event.actor, created=since
            )
        except RefusedError:
            return set()
        return {
            run["head_sha"]
            for run in runs
            if login_of(run["actor"]) == event.actor
            and 0 <= seconds(run["created_at"]) - event.at <= _WAKE_SECONDS
            and woken_by_label(run["display_title"]) == (pull.number, event.label)
        }
