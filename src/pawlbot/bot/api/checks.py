"""The bot's check runs. Each one's `external_id` says what it shows, so an unchanged one is left alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pawlbot.bot.record import OpenChecks, PostedCheck, digest
from pawlbot.bot.services import Services
from pawlbot.bot.wording import check_title
from pawlbot.bot.wording.verdicts import LEFT_BEHIND
from pawlbot.github.payloads import CheckRunPayload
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

    @property
    def content(self) -> str:
        return digest(self.state, self.title, self.summary, self.url)


def check_showing(report: Document, *, kind: str, commit: str, state: State) -> Check:
    return Check(kind=kind, commit=commit, state=state, title=check_title(report), summary=to_markdown(report))


def check_name(kind: str) -> str:
    return "Pawl" if kind == GATE else f"Pawl {kind}"


class CheckWrite(NamedTuple):
    """One call that creates a check or edits one."""

    check: Check
    edits: int | None  # the id of the check to edit
    annotates: bool  # GitHub appends annotations, so a series sends them once


def commits_to_list(wanted: Sequence[Check], earlier: OpenChecks) -> list[str]:
    """Those whose checks the record can't tell enough about."""
    known = {(check.commit, check.kind) for check in earlier.pending}
    commits = {check.commit for check in wanted if (check.commit, check.kind) not in known}
    return sorted(commits.union(earlier.commits if earlier.unsure_until else ()))


def plan_checks(wanted: Sequence[Check], posted: Sequence[PostedCheck]) -> list[CheckWrite | PostedCheck]:
    """For each wanted check, a write, or the posted check that already shows it. Every other pending check is ended."""
    by_id = dict(sorted({check.id: check for check in posted}.items()))
    newest = {(check.commit, check.kind): check for check in by_id.values()}
    shown = [_show(check, newest.get((check.commit, check.kind))) for check in wanted]
    in_use = {each.edits if isinstance(each, CheckWrite) else each.id for each in shown}
    return shown + [
        _show(Check(kind=stray.kind, commit=stray.commit, state="cancelled", title=LEFT_BEHIND, summary=""), stray)
        for stray in by_id.values()
        if stray.pending and stray.id not in in_use
    ]


def _show(check: Check, existing: PostedCheck | None) -> CheckWrite | PostedCheck:
    if existing is None:
        return CheckWrite(check, None, annotates=bool(check.annotations))
    same_series = existing.series == check.series
    if same_series and existing.content == check.content:
        return existing
    editable = existing.pending or (same_series and not check.pending)
    return CheckWrite(check, existing.id if editable else None, annotates=bool(check.annotations) and not same_series)


class Checks:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._slug = services.identity.slug
        self._hears_buttons = not services.serverless
        self._repository = repository

    async def get(self, check_id: int) -> PostedCheck | None:
        data = await self._github.find("/repos/{+repo}/check-runs/{id}", repo=self._repository, id=check_id)
        return next(iter(self._own([data] if data else [])), None)

    async def on(self, commit: str, number: int = 0) -> list[PostedCheck]:
        """The bot's checks for one pull request on a commit."""
        path = "/repos/{+repo}/commits/{commit}/check-runs?filter=all"
        listing = await self._github.get_all(path, key="check_runs", repo=self._repository, commit=commit)
        return [check for check in self._own(listing) if check.number == number]

    async def publish(
        self, number: int, wanted: Sequence[Check], earlier: OpenChecks = _NONE
    ) -> tuple[PostedCheck, ...]:
        """Post these checks, end every other that is pending, and return those that now are."""
        listed = [check for commit in commits_to_list(wanted, earlier) for check in await self.on(commit, number)]
        shown = [
            await self._write(number, each) if isinstance(each, CheckWrite) else each
            for each in plan_checks(wanted, [*earlier.pending, *listed])
        ]
        return tuple(check for check in shown if check.pending)

    async def _write(self, number: int, write: CheckWrite) -> PostedCheck:
        body = self._body(number, write)
        if write.edits:
            path, repeatable = "/repos/{+repo}/check-runs/{id}", not write.annotates
            data = await self._github.patch(path, body, repeatable=repeatable, repo=self._repository, id=write.edits)
        else:
            body |= {"name": check_name(write.check.kind), "head_sha": write.check.commit}
            data = await self._github.post("/repos/{+repo}/check-runs", body, repo=self._repository)
        return _posted(CheckRunPayload.read(data))

    def _body(self, number: int, write: CheckWrite) -> dict[str, Any]:
        check = write.check
        body: dict[str, Any] = {
            "external_id": f"pawl/{number}/{check.kind}/{check.series}/{check.content}",
            "output": {"title": check.title[:_MAX_TITLE], "summary": check.summary or check.title},
            "actions": [check.button] if check.button and self._hears_buttons else [],
        }
        body |= {"status": check.state} if check.pending else {"status": "completed", "conclusion": check.state}
        if check.url:
            body["details_url"] = check.url
        if write.annotates:
            body["output"]["annotations"] = list(check.annotations)
        return body

    def _own(self, listing: list[object]) -> list[PostedCheck]:
        checks = CheckRunPayload.read_all(listing)
        return [
            _posted(each) for each in checks if each.app_slug == self._slug and _EXTERNAL_ID.fullmatch(each.external_id)
        ]


def _posted(check: CheckRunPayload) -> PostedCheck:
    _, number, kind, series, content = check.external_id.split("/")
    return PostedCheck(
        id=check.id,
        commit=check.head_sha,
        number=int(number),
        kind=kind,
        series=series,
        content=content,
        pending=check.status != "completed",
    )
