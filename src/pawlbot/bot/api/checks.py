"""The bot's check runs. Each one's `external_id` says what it shows, so an unchanged one is left alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pawlbot.bot.record import OpenChecks, PostedCheck, digest
from pawlbot.bot.services import Services
from pawlbot.bot.wording.markup import check_title
from pawlbot.bot.wording.verdicts import LEFT_BEHIND
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown
from pawlbot.results.common import Verdict

GATE = "gate"
FAILED = "failed"  # the series of a check that only reports trouble, and that a sweep tries to replace
_MAX_TITLE = 255
_EXTERNAL_ID = re.compile(r"pawl/[0-9]{1,9}/[a-z]+/\w*/\w+")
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


def check_showing(report: Document, *, kind: str, commit: str, state: State) -> Check:
    return Check(kind=kind, commit=commit, state=state, title=check_title(report), summary=to_markdown(report))


def check_name(kind: str) -> str:
    return "Pawl" if kind == GATE else f"Pawl {kind}"


class Checks:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._slug = services.identity.slug
        self._repository = repository

    async def get(self, check_id: int) -> PostedCheck | None:
        data = await self._github.find("/repos/{+repo}/check-runs/{id}", repo=self._repository, id=check_id)
        return _posted(data) if data and self._is_own(data) else None

    async def on(self, commit: str, number: int = 0) -> list[PostedCheck]:
        """The bot's checks for one pull request on a commit."""
        path = "/repos/{+repo}/commits/{commit}/check-runs?filter=all"
        listing = await self._github.get_all(path, key="check_runs", repo=self._repository, commit=commit)
        return [check for check in map(_posted, filter(self._is_own, listing)) if check.number == number]

    async def publish(
        self, number: int, wanted: Sequence[Check], earlier: OpenChecks = _NONE
    ) -> tuple[PostedCheck, ...]:
        """Post these checks, end every other that is pending, and return those that now are."""
        posted = await self._existing(number, wanted, earlier)
        latest = {(check.commit, check.kind): check for check in posted}
        shown = [await self._post(number, check, latest.get((check.commit, check.kind))) for check in wanted]
        for stray in posted:
            if stray.pending and all(stray.id != check.id for check in shown):
                ending = Check(kind=stray.kind, commit=stray.commit, state="cancelled", title=LEFT_BEHIND, summary="")
                await self._post(number, ending, stray)
        return tuple(check for check in shown if check.pending)

    async def _existing(self, number: int, wanted: Sequence[Check], earlier: OpenChecks) -> list[PostedCheck]:
        """The record's checks, and GitHub's for the commits of which the record can't tell enough."""
        known = {(check.commit, check.kind) for check in earlier.pending}
        commits = {check.commit for check in wanted if (check.commit, check.kind) not in known}
        commits.update(earlier.commits if earlier.unsure_until else ())
        listed = [check for commit in sorted(commits) for check in await self.on(commit, number)]
        return [check for _, check in sorted({check.id: check for check in [*earlier.pending, *listed]}.items())]

    async def _post(self, number: int, check: Check, existing: PostedCheck | None) -> PostedCheck:
        content = digest(check.state, check.title, check.summary, check.url)
        same_series = existing is not None and existing.series == check.series
        if existing and same_series and existing.content == content:
            return existing
        body = self._body(check)
        body["external_id"] = f"pawl/{number}/{check.kind}/{check.series}/{content}"
        if check.annotations and not same_series:
            body["output"]["annotations"] = list(check.annotations)
        if existing and (existing.pending or (same_series and not check.pending)):
            path, repeatable = "/repos/{+repo}/check-runs/{id}", "annotations" not in body["output"]
            data = await self._github.patch(path, body, repeatable=repeatable, repo=self._repository, id=existing.id)
        else:
            body |= {"name": check_name(check.kind), "head_sha": check.commit}
            data = await self._github.post("/repos/{+repo}/check-runs", body, repo=self._repository)
        return _posted(data)

    def _body(self, check: Check) -> dict[str, Any]:
        body: dict[str, Any] = {"output": {"title": check.title[:_MAX_TITLE], "summary": check.summary or check.title}}
        body |= {"status": check.state} if check.pending else {"status": "completed", "conclusion": check.state}
        return (
            body
            | {"actions": [check.button] if check.button else []}
            | ({"details_url": check.url} if check.url else {})
        )

    def _is_own(self, data: dict[str, Any]) -> bool:
        return (data["app"] or {}).get("slug") == self._slug and bool(_EXTERNAL_ID.fullmatch(data["external_id"] or ""))


def _posted(data: dict[str, Any]) -> PostedCheck:
    _, number, kind, series, content = data["external_id"].split("/")
    return PostedCheck(
        id=data["id"],
        commit=data["head_sha"],
        number=int(number),
        kind=kind,
        series=series,
        content=content,
        pending=data["status"] != "completed",
    )
