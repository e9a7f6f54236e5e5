"""The bot's checks. Each one carries an id that says what it shows, so an unchanged one is left alone.

Without a server they are commit statuses, where the token may write those. A check run made by a workflow joins the
commit's oldest suite, which a later run hides, so a rule that required it could wait for ever.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import filterfalse
from typing import Any, NamedTuple

from pawlbot.bot.record import GATE, OpenChecks, PostedCheck, State, digest
from pawlbot.bot.services import Services
from pawlbot.bot.subjects import Source
from pawlbot.bot.wording import check_title
from pawlbot.bot.wording.verdicts import LEFT_BEHIND
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import CheckRunPayload, StatusPayload
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown
from pawlbot.results.common import Verdict

FINDINGS = "findings"  # the check run that carries the annotations, where the gate has a status
FAILED = "failed"  # the series of a check that only reports trouble, and that a sweep tries to replace
_MAX_TITLE = 255
_MAX_DESCRIPTION = 140
_ID_IN_URL = re.compile(r"\?(pawl/[0-9]{1,9}/[a-z]+/\w*/\w+)(/going)?$")
_STATUS_STATES = {"success": "success", "failure": "failure", "cancelled": "error"}  # any other is "pending"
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
    if_required: bool = False  # optional too, unless the base branch requires it. See `Site.checks_for`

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
    ends: PostedCheck | None = None  # a pending check that is no longer wanted


def plan_checks(
    number: int, wanted: Sequence[Check], listed: Sequence[PostedCheck], earlier: OpenChecks | None
) -> list[CheckWrite | PostedCheck]:
    """For each wanted check, a write, or the posted check that already shows it. Every other pending check is ended.

    GitHub goes by a commit's newest check of a name, whichever pull request it was for. A finished one is taken to be
    the newest only if `earlier` agrees with the listing. A subject that has no record passes None.
    """
    remembered = (*earlier.pending, *earlier.finished) if earlier else listed
    newest, current = _newest_and_current([*remembered, *listed])
    going = [check for check in current if check.number == number and check.pending]
    usable = {check.id for check in (*going, *remembered) if check.number == number}
    usable.difference_update(earlier.hidden if earlier else ())
    shown = [step for check in wanted for step in _plan_one(check, newest.get((check.commit, check.kind)), usable)]
    return [*map(_ending, _strays(going, wanted, shown)), *shown]


def _strays(
    going: Sequence[PostedCheck], wanted: Sequence[Check], shown: Sequence[CheckWrite | PostedCheck]
) -> list[PostedCheck]:
    """The pending ones that are neither reused nor, being statuses, replaced by a new one."""
    reused = {step.edits if isinstance(step, CheckWrite) else step.id for step in shown}
    places = {(check.commit, check.kind) for check in wanted}
    left = [check for check in going if check.id not in reused]
    return [check for check in left if not (check.is_status and (check.commit, check.kind) in places)]


def _newest_and_current(posted: Sequence[PostedCheck]) -> tuple[dict[tuple[str, str], PostedCheck], list[PostedCheck]]:
    """The newest by commit and kind, and all but the statuses that a newer one has replaced."""
    in_order = [check for _, check in sorted({check.id: check for check in posted}.items())]
    newest = {(check.commit, check.kind): check for check in in_order}
    return newest, [check for check in in_order if not check.is_status or check is newest[check.commit, check.kind]]


def _plan_one(check: Check, newest: PostedCheck | None, usable: set[int]) -> list[CheckWrite | PostedCheck]:
    if newest is None and check.optional:
        return []
    return [_show(check, newest if newest and newest.id in usable else None)]


def _ending(stray: PostedCheck) -> CheckWrite:
    check = Check(kind=stray.kind, commit=stray.commit, state="cancelled", title=LEFT_BEHIND, summary="")
    return CheckWrite(check, stray.id, annotates=False, ends=stray)


def _show(check: Check, existing: PostedCheck | None) -> CheckWrite | PostedCheck:
    if existing is None:
        return CheckWrite(check, None, annotates=bool(check.annotations))
    same_series = existing.series == check.series
    if same_series and existing.content == check.content:
        return existing
    editable = existing.pending or (same_series and not check.pending)
    return CheckWrite(check, existing.id if editable else None, annotates=bool(check.annotations) and not same_series)


class Checks:
    def __init__(self, services: Services, source: Source) -> None:
        self._runs = _CheckRuns(services, source.name)
        self._statuses = _Statuses(services, source) if services.serverless else None
        self._swept = services.swept
        self._listed: dict[tuple[str, bool], list[PostedCheck]] = {}

    async def get(self, check_id: int) -> PostedCheck | None:
        return await self._runs.get(check_id)

    async def on(self, commit: str, *, runs_only: bool = False) -> list[PostedCheck]:
        """The bot's checks on a commit, for whichever pull request."""
        statuses = await self._list(commit, statuses=True) if self._statuses and not runs_only else []
        return statuses or await self._list(commit, statuses=False)

    async def latest_on(self, commit: str) -> list[PostedCheck]:
        """The same in one call, which misses the check runs of a workflow that may not post statuses."""
        return await self._list(commit, statuses=self._statuses is not None)

    async def publish(
        self, number: int, wanted: Sequence[Check], earlier: OpenChecks | None = None, *, with_listing: bool = True
    ) -> tuple[PostedCheck, ...]:
        """Post these checks, and end every other that is pending. Returns those that show the wanted ones."""
        gate = next((check for check in wanted if check.kind == GATE), None)
        if self._statuses and self._statuses.forbidden:
            self._statuses = None
        if self._statuses and (gate or not wanted) and not _has_check_run(wanted, earlier):
            try:
                return await self._publish_statuses(number, wanted, earlier, with_listing)
            except RefusedError as error:
                if error.status != 403:
                    raise
                self._statuses = None  # the workflow lacks the permission
        listed = await self._listing(wanted, earlier, statuses=False) if with_listing else []
        return await self._carry_out(number, plan_checks(number, wanted, listed, earlier), statuses=False)

    async def _publish_statuses(
        self, number: int, wanted: Sequence[Check], earlier: OpenChecks | None, with_listing: bool
    ) -> tuple[PostedCheck, ...]:
        gates = [check for check in wanted if check.kind == GATE]
        if earlier and gates and not _remembered_gates(wanted, earlier):
            # It has to be posted whatever a listing says, and a refusal then costs a single call.
            listings = dict(self._listed)  # `earlier` makes up for what they then lack
            first = await self._carry_out(number, [CheckWrite(gates[0], None, False)], statuses=True)
            self._listed = listings
            earlier = earlier.after([*earlier.pending, *earlier.finished, *first])
        listed = await self._listing(wanted, earlier, statuses=True) if with_listing else []
        wanted = [*wanted, *(_findings_of(gate) for gate in gates if not gate.pending)]
        steps = plan_checks(number, wanted, listed, earlier)
        return await self._carry_out(
            number, list(filterfalse(partial(self._hides_another, number), steps)), statuses=True
        )

    def _hides_another(self, number: int, step: CheckWrite | PostedCheck) -> bool:
        """Ending a status takes a new one, which would hide that of another pull request with that head."""
        ended = step.ends if isinstance(step, CheckWrite) else None
        heads = {pull.head for pull in self._swept or () if pull.number != number}
        return ended is not None and ended.is_status and ended.commit in heads

    async def _listing(
        self, wanted: Sequence[Check], earlier: OpenChecks | None, *, statuses: bool
    ) -> list[PostedCheck]:
        unsure = earlier.commits if earlier and earlier.unsure_until else ()
        commits = sorted({check.commit for check in wanted}.union(unsure))
        return [check for commit in commits for check in await self._list(commit, statuses=statuses)]

    async def _list(self, commit: str, *, statuses: bool) -> list[PostedCheck]:
        """A listing serves until the next write."""
        if (commit, statuses) not in self._listed:
            self._listed[commit, statuses] = await self._medium(statuses=statuses).on(commit)
        return self._listed[commit, statuses]

    async def _carry_out(
        self, number: int, steps: Sequence[CheckWrite | PostedCheck], *, statuses: bool
    ) -> tuple[PostedCheck, ...]:
        self._listed.clear()
        shown = []
        for step in steps:
            if isinstance(step, PostedCheck):
                shown.append(step)
            elif step.ends:
                await self._medium(statuses=step.ends.is_status).write(number, step)
            else:
                shown.append(await self._medium(statuses=statuses and step.check.kind != FINDINGS).write(number, step))
        return tuple(shown)

    def _medium(self, *, statuses: bool) -> "_CheckRuns | _Statuses":
        return self._statuses if statuses and self._statuses else self._runs


def _remembered_gates(wanted: Sequence[Check], earlier: OpenChecks) -> list[PostedCheck]:
    places = {(check.commit, GATE) for check in wanted}
    return [check for check in (*earlier.pending, *earlier.finished) if (check.commit, check.kind) in places]


def _has_check_run(wanted: Sequence[Check], earlier: OpenChecks | None) -> bool:
    """A commit keeps to check runs once it has one, as GitHub would demand both it and a status of the same name."""
    return earlier is not None and any(not check.is_status for check in _remembered_gates(wanted, earlier))


def _findings_of(gate: Check) -> Check:
    """A status has no annotations, and no room for the report, which a merge queue shows nowhere else."""
    return replace(gate, kind=FINDINGS, state="neutral", optional=not gate.annotations and gate.state != "failure")


class _Statuses:
    def __init__(self, services: Services, source: Source) -> None:
        self._github = services.github
        self._login = services.identity.login
        self._source = source
        self.forbidden = False  # a listing has shown that the workflow lacks the permission

    async def on(self, commit: str) -> list[PostedCheck]:
        """The newest of each name."""
        try:
            path = "/repos/{+repo}/commits/{commit}/statuses"
            listing = await self._github.get_all(path, repo=self._source.name, commit=commit)
        except RefusedError as error:
            self.forbidden, listing = error.status == 403, []
        newest = {
            status.context: status for status in sorted(StatusPayload.read_all(listing), key=lambda each: each.id)
        }
        return [
            replace(_posted(status.id, commit, found[1], pending=bool(found[2])), is_status=True)
            for status in newest.values()
            if status.creator.login == self._login and (found := _ID_IN_URL.search(status.target_url))
        ]

    async def write(self, number: int, write: CheckWrite) -> PostedCheck:
        check, external_id = write.check, _external_id(number, write.check)
        page = check.url or f"{self._source.url}/pull/{number}"
        body = {
            "context": check_name(check.kind),
            "state": _STATUS_STATES.get(check.state, "pending"),
            "description": "".join(letter for letter in check.title if letter <= "\uffff")[:_MAX_DESCRIPTION],
            "target_url": f"{page}?{external_id}{'/going' if check.pending else ''}",
        }
        path = "/repos/{+repo}/statuses/{commit}"
        data = await self._github.post(path, body, repeatable=True, repo=self._source.name, commit=check.commit)
        posted = _posted(StatusPayload.read(data).id, check.commit, external_id, pending=check.pending)
        return replace(posted, is_status=True)


class _CheckRuns:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._slug = services.identity.slug
        self._hears_buttons = not services.serverless
        self._repository = repository

    async def get(self, check_id: int) -> PostedCheck | None:
        data = await self._github.find("/repos/{+repo}/check-runs/{id}", repo=self._repository, id=check_id)
        return next(iter(self._own([data] if data else [])), None)

    async def on(self, commit: str) -> list[PostedCheck]:
        path = "/repos/{+repo}/commits/{commit}/check-runs?filter=all"
        return self._own(await self._github.get_all(path, key="check_runs", repo=self._repository, commit=commit))

    async def write(self, number: int, write: CheckWrite) -> PostedCheck:
        body = self._body(number, write)
        if write.edits:
            path, repeatable = "/repos/{+repo}/check-runs/{id}", not write.annotates
            data = await self._github.patch(path, body, repeatable=repeatable, repo=self._repository, id=write.edits)
        else:
            body |= {"name": check_name(write.check.kind), "head_sha": write.check.commit}
            data = await self._github.post("/repos/{+repo}/check-runs", body, repo=self._repository)
        return _posted_run(CheckRunPayload.read(data))

    def _body(self, number: int, write: CheckWrite) -> dict[str, Any]:
        check = write.check
        body: dict[str, Any] = {
            "external_id": _external_id(number, check),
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
            _posted_run(each)
            for each in checks
            if each.app_slug == self._slug and _EXTERNAL_ID.fullmatch(each.external_id)
        ]


def _external_id(number: int, check: Check) -> str:
    return f"pawl/{number}/{check.kind}/{check.series}/{check.content}"


def _posted_run(check: CheckRunPayload) -> PostedCheck:
    return _posted(check.id, check.head_sha, check.external_id, pending=check.status != "completed")


def _posted(check_id: int, commit: str, external_id: str, *, pending: bool) -> PostedCheck:
    _, number, kind, series, content = external_id.split("/")
    return PostedCheck(
        id=check_id, commit=commit, number=int(number), kind=kind, series=series, content=content, pending=pending
    )
