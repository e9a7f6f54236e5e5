"""The issues that the bot opens."""

from pawlbot.bot.events import ISSUE_MARKER
from pawlbot.bot.services import Services
from pawlbot.github.payloads import IssuePayload, timestamp


class Issues:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._login = services.identity.login
        self._repository = repository

    async def get(self, number: int) -> IssuePayload | None:
        """None if it was deleted, or was transferred: GitHub then redirects to the other repository."""
        data = await self._github.find("/repos/{+repo}/issues/{n}", repo=self._repository, n=number)
        issue = IssuePayload.read(data) if data else None
        return issue if issue and issue.repository_url.lower().endswith(f"/{self._repository.lower()}") else None

    async def find(self, name: str, since: float) -> IssuePayload | None:
        """The bot's first issue of this name, of those that changed since then."""
        path = "/repos/{+repo}/issues?state=all{&creator,since}"
        listing = await self._github.get_all(path, repo=self._repository, creator=self._login, since=timestamp(since))
        own = (issue for issue in IssuePayload.read_all(listing) if issue.user.login == self._login)
        named = [issue for issue in own if issue.body.startswith(_marker(name))]
        return min(named, key=lambda issue: issue.number, default=None)

    async def create(self, name: str, title: str, text: str) -> IssuePayload:
        data = {"title": title, "body": _marker(name) + text}
        return IssuePayload.read(await self._github.post("/repos/{+repo}/issues", data, repo=self._repository))

    async def update(self, issue: IssuePayload, name: str, text: str, *, reopen: bool) -> None:
        """The title is left alone, as people edit it."""
        body = _marker(name) + text
        if reopen or body.strip() != issue.body.strip():
            await self._patch(issue.number, {"body": body} | ({"state": "open"} if reopen else {}))

    async def close(self, number: int) -> None:
        await self._patch(number, {"state": "closed", "state_reason": "completed"})

    async def _patch(self, number: int, fields: dict[str, str]) -> None:
        await self._github.patch("/repos/{+repo}/issues/{n}", fields, repo=self._repository, n=number)


def _marker(name: str) -> str:
    return f"{ISSUE_MARKER}{name} -->\n"
