"""The bot's check runs. Each one's `external_id` says what it shows, so an unchanged one is left alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pawlbot.bot.record import OpenChecks, digest
from pawlbot.bot.services import Services
from pawlbot.bot.wording.verdicts import LEFT_BEHIND
from pawlbot.results.common import Verdict

GATE = "gate"
FAILED = "failed"  # the series of a check that only reports trouble, and that a sweep tries to replace
_MAX_TITLE = 255
_NONE = OpenChecks()

State = Literal["queued", "in_progress", "success", "failure", "neutral", "cancelled"]
CONCLUSIONS: dict[Verdict, State] = {
    "pass": "success",
    "waived": "success",
    "inconclusive": "neutral",
    "fail": "failure",
    "error": "failure",
}


@dataclass(frozen=True, kw_only=True)
class Check:
    kind: str  # GATE, a run's verb, or "baseline"
    commit: str
    state: State
    title: str
    summary: str
    series: str = ""  # a finished check is edited only within its series: one run, or one set of annotations
    annotations: Sequence[dict[str, Any]] = ()
    url: str | None = None
    button: dict[str, str] | None = None

    @property
    def pending(self) -> bool:
        return self.state in ("queued", "in_progress")


class Posted(NamedTuple):
    id: int
    number: int  # the pull request, or 0
    kind: str
    series: str
    content: str
    pending: bool
    commit: str


def check_name(kind: str) -> str:
    return "Pawl" if kind == GATE else f"Pawl {kind}"


class Checks:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._slug = services.identity.slug
        self._repository = repository

    async def get(self, check_id: int) -> Posted | None:
        data = await self._github.find("/repos/{+repo}/check-runs/{id}", repo=self._repository, id=check_id)
        return self._own(data) if data else None

    async def on(self, commit: str, number: int = 0) -> list[Posted]:
        """The bot's checks for one pull request on a commit, oldest first."""
        path = "/repos/{+repo}/commits/{commit}/check-runs?filter=all"
        listing = await self._github.get_all(path, key="check_runs", repo=self._repository, commit=commit)
        return sorted(posted for data in listing if (posted := self._own(data)) and posted.number == number)

    async def publish(self, number: int, wanted: Sequence[Check], earlier: OpenChecks = _NONE) -> tuple[int, ...]:
        """Post these checks, end every other that is pending, and return the ids of those that now are."""
        commits = dict.fromkeys([*(check.commit for check in wanted), *earlier.commits])
        posted = [check for commit in commits for check in await self.on(commit, number)]
        unlisted = set(earlier.ids).difference(check.id for check in posted)
        posted += [check for check_id in unlisted if (check := await self.get(check_id))]
        latest = {(check.commit, check.kind): check for check in sorted(posted)}
        used = {await self._post(number, check, latest.get((check.commit, check.kind))): check for check in wanted}
        for stray in posted:
            if stray.pending and stray.id not in used:
                ending = Check(kind=stray.kind, commit=stray.commit, state="cancelled", title=LEFT_BEHIND, summary="")
                await self._post(number, ending, stray)
        return tuple(check_id for check_id, check in used.items() if check.pending)

    async def _post(self, number: int, check: Check, existing: Posted | None) -> int:
        content = digest(check.state, check.title, check.summary, check.url)
        if existing and (existing.series, existing.content) == (check.series, content):
            return existing.id
        body = self._body(check)
        body["external_id"] = f"pawl/{number}/{check.kind}/{check.series}/{content}"
        editable = existing and (existing.pending or (existing.series == check.series and not check.pending))
        annotating = bool(check.annotations) and not (existing and existing.series == check.series)
        if annotating:
            body["output"]["annotations"] = list(check.annotations)
        if existing and editable:
            path = "/repos/{+repo}/check-runs/{id}"
            await self._github.patch(path, body, repeatable=not annotating, repo=self._repository, id=existing.id)
            return existing.id
        body |= {"name": check_name(check.kind), "head_sha": check.commit}
        return int((await self._github.post("/repos/{+repo}/check-runs", body, repo=self._repository))["id"])

    def _body(self, check: Check) -> dict[str, Any]:
        body: dict[str, Any] = {"output": {"title": check.title[:_MAX_TITLE], "summary": check.summary or check.title}}
        body |= {"status": check.state} if check.pending else {"status": "completed", "conclusion": check.state}
        return (
            body
            | {"actions": [check.button] if check.button else []}
            | ({"details_url": check.url} if check.url else {})
        )

    def _own(self, data: dict[str, Any]) -> Posted | None:
        match (data["external_id"] or "").split("/"):
            case ["pawl", number, kind, series, content] if number.isdecimal():
                if (data["app"] or {}).get("slug") == self._slug:
                    pending = data["status"] != "completed"
                    return Posted(data["id"], int(number), kind, series, content, pending, data["head_sha"])
        return None
