"""The workflow that carries out runs: dispatching it, watching it, and collecting what it uploads."""

import json
import math
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from pawlbot.bot.events import titled_run
from pawlbot.bot.record import Run
from pawlbot.bot.services import Services
from pawlbot.errors import PawlError
from pawlbot.github.errors import RefusedError, TooLargeError
from pawlbot.github.payloads import login_of, seconds, timestamp
from pawlbot.results.common import to_json
from pawlbot.results.runs import ARTIFACT_NAME, RUN_WORKFLOW

MAX_ARTIFACT_BYTES = 64 << 20
_MEASURING_JOB = "measure"
_CLOCK_SKEW = 600


class RejectedError(PawlError):
    """An artifact is not one that the bot can accept."""


@dataclass(frozen=True, kw_only=True)
class RunProgress:
    """Where a dispatched run is. It is `finished` when its measuring job is, though a reporting job may follow."""

    stage: Literal["unlisted", "deleted", "queued", "running", "finished"]
    run_id: int | None = None
    duplicates: tuple[int, ...] = ()
    reached_runner: bool = False
    conclusion: str = ""
    started_at: float = 0
    finished_at: float = 0


class Listed(NamedTuple):
    id: int
    nonce: str
    completed: bool


class Workflow:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._login = services.identity.login
        self._repository = repository

    async def dispatch(self, run: Run, default_branch: str) -> int | None:
        """Start the default branch's workflow, and return the run's id if GitHub tells it."""
        inputs = {
            "request": to_json(run.request),
            "runner": json.dumps(run.limits.runner),
            "timeout-minutes": str(math.ceil(run.limits.timeout / 60)),
        }
        body = {"ref": default_branch, "inputs": inputs}
        try:
            answer = await self._dispatch(body | {"return_run_details": True})
        except RefusedError as error:
            if error.status != 422:
                raise
            answer = await self._dispatch(body)  # Enterprise Server before 3.21 knows no such parameter
        return answer["workflow_run_id"] if answer else None

    async def ids_of(self, run: Run) -> list[int]:
        """The workflow runs that the bot started with this run's nonce. The lowest counts, as in the workflow."""
        if run.run_id and run.dispatches == 1:
            return [run.run_id]
        listed = await self.runs_of(run.request.pull_request, run.asked_at)
        ids = {each.id for each in listed if each.nonce == run.request.nonce}
        return sorted(ids | ({run.run_id} if run.run_id else set()))

    async def runs_of(self, number: int, since: float) -> list[Listed]:
        """The workflow runs that the bot has started for a pull request."""
        path = "/repos/{+repo}/actions/workflows/{file}/runs?event=workflow_dispatch{&created}"
        created = f">={timestamp(since - _CLOCK_SKEW)}"
        try:
            listing = await self._github.get_all(
                path, key="workflow_runs", repo=self._repository, file=RUN_WORKFLOW, created=created
            )
        except RefusedError:
            return []
        return [
            Listed(data["id"], title[1], data["status"] == "completed")
            for data in listing
            if (title := titled_run(data["display_title"]))
            and title[0] == number
            and login_of(data["actor"]) == self._login
        ]

    async def progress(self, run: Run) -> RunProgress:
        ids = await self.ids_of(run)
        if not ids:
            return RunProgress(stage="unlisted")
        return replace(await self._progress(ids[0]), run_id=ids[0], duplicates=tuple(ids[1:]))

    async def _progress(self, run_id: int) -> RunProgress:
        listing = await self._github.find("/repos/{+repo}/actions/runs/{id}/jobs", repo=self._repository, id=run_id)
        for job in listing["jobs"] if listing else ():
            if job["name"] == _MEASURING_JOB:
                return _job_progress(job)
        whole = await self._github.find("/repos/{+repo}/actions/runs/{id}", repo=self._repository, id=run_id)
        if whole and whole["status"] == "completed":
            return RunProgress(stage="finished", conclusion=whole["conclusion"])
        return RunProgress(stage="queued" if whole else "deleted")

    async def cancel(self, run_id: int) -> None:
        try:
            path = "/repos/{+repo}/actions/runs/{id}/cancel"
            await self._github.post(path, repeatable=True, repo=self._repository, id=run_id)
        except RefusedError as error:
            if error.status not in (404, 409):  # deleted, or already over
                raise

    async def artifact(self, run_id: int) -> dict[str, Any] | None:
        path = "/repos/{+repo}/actions/runs/{id}/artifacts{?name}"
        listing = await self._github.find(path, repo=self._repository, id=run_id, name=ARTIFACT_NAME)
        usable = [
            a for a in (listing or {"artifacts": []})["artifacts"] if a["name"] == ARTIFACT_NAME and not a["expired"]
        ]
        return max(usable, key=lambda artifact: artifact["id"], default=None)

    async def download(self, run_id: int) -> bytes | None:
        """The archive that this run uploaded, if it still has one."""
        artifact = await self.artifact(run_id)
        if artifact is None:
            return None
        too_large = RejectedError(f"It is over the limit of {MAX_ARTIFACT_BYTES >> 20} MB.")
        if artifact["size_in_bytes"] > MAX_ARTIFACT_BYTES:
            raise too_large
        path = "/repos/{+repo}/actions/artifacts/{id}/zip"
        try:
            return await self._github.download(path, limit=MAX_ARTIFACT_BYTES, repo=self._repository, id=artifact["id"])
        except TooLargeError as error:
            raise too_large from error
        except RefusedError as error:
            if error.status in (404, 410):
                return None
            raise

    async def _dispatch(self, body: dict[str, Any]) -> Any:
        path = "/repos/{+repo}/actions/workflows/{file}/dispatches"
        return await self._github.post(path, body, repo=self._repository, file=RUN_WORKFLOW)


def _job_progress(job: dict[str, Any]) -> RunProgress:
    if job["status"] != "completed":
        return RunProgress(stage="running" if job["status"] == "in_progress" else "queued")
    return RunProgress(
        stage="finished",
        reached_runner=bool(job["runner_name"]),
        conclusion=job["conclusion"],
        started_at=seconds(job["started_at"]),
        finished_at=seconds(job["completed_at"] or job["started_at"]),
    )
