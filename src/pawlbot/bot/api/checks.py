"""The bot's check runs. Each one's `external_id` says what it shows, so an unchanged one is left alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pawlbot.bot.record import OpenChecks, PostedCheck, State, digest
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

CONCLUSIONS: dict[Verdict, State] = {
    "pass": "success",
    "waived": "success",
    "inconclusive": "action_required",  # GitHub would take `neutral` for a pass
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
    optional: bool = False  # posted only to replace one of its kind on that commit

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


def plan_checks(
    number: int, wanted: Sequence[Check], listed: Sequence[PostedCheck], earlier: OpenChecks | None
) -> list[CheckWrite | PostedCheck]:
    """For each wanted check, a write, or the posted check that already shows it. Every other pending check is ended.

    GitHub goes by a commit's newest check of a name, whichever pull request it was for. A finished one is taken to be
    the newest only if `earlier` agrees with the listing. A subject that has no record passes None.
    """
    remembered = (*earlier.pending, *earlier.finished) if earlier else listed
    by_id = dict(sorted({check.id: check for check in (*remembered, *listed)}.items()))
    newest = {(check.commit, check.kind): check for check in by_id.values()}
    own = [check for check in by_id.values() if check.number == number]
    usable = {check.id for check in own if check.pending or any(check.id == known.id for known in remembered)}
    shown = [
        _show(check, existing if existing and existing.id in usable else None)
        for check in wanted
        if (existing := newest.get((check.commit, check.kind))) or not check.optional
    ]
    in_use = {each.edits if isinstance(each, CheckWrite) else each.id for each in shown}
    return [_ending(stray) for stray in own if stray.pending and stray.id not in in_use] + shown


def _ending(stray: PostedCheck) -> CheckWrite:
    check = Check(kind=stray.kind, commit=stray.commit, state="cancelled", title=LEFT_BEHIND, summary="")
    return CheckWrite(check, stray.id, annotates=False)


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
        self._listed: dict[str, list[PostedCheck]] = {}

    async def get(self, check_id: int) -> PostedCheck | None:
        data = await self._github.find("/repos/{+repo}/check-runs/{id}", repo=self._repository, id=check_id)
        return next(iter(self._own([data] if data else [])), None)

    async def on(self, commit: str) -> list[PostedCheck]:
        """The bot's checks on a commit, for whichever pull request. A look lists them once."""
        if commit not in self._listed:
            path = "/repos/{+repo}/commits/{commit}/check-runs?filter=all"
            listing = await self._github.get_all(path, key="check_runs", repo=self._repository, commit=commit)
            self._listed[commit] = self._own(listing)
        return self._listed[commit]

    async def publish(
        self, number: int, wanted: Sequence[Check], earlier: OpenChecks | None = None, *, with_listing: bool = True
    ) -> tuple[PostedCheck, ...]:
        """Post these checks, and end every other that is pending. Returns those that show the wanted ones."""
        places = {(check.commit, check.kind) for check in wanted}
        unsure = earlier.commits if earlier and earlier.unsure_until else ()
        commits = sorted({check.commit for check in wanted}.union(unsure)) if with_listing else []
        listed = [check for commit in commits for check in await self.on(commit)]
        self._listed.clear()
        posted = [
            await self._write(number, each) if isinstance(each, CheckWrite) else each
            for each in plan_checks(number, wanted, listed, earlier)
        ]
        return tuple({(each.commit, each.kind): each for each in posted if (each.commit, each.kind) in places}.values())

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
