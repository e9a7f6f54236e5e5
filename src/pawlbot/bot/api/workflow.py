"""The workflow that carries out runs: dispatching it, watching it, and collecting what it uploads."""

import json
import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pawlbot.bot.events import titled_run
from pawlbot.bot.record import Run
from pawlbot.bot.services import Services
from pawlbot.errors import PawlError
from pawlbot.github.artifacts import download_artifact, find_artifact
from pawlbot.github.errors import RefusedError, TooLargeError
from pawlbot.github.payloads import WorkflowJobPayload, WorkflowRunPayload, timestamp
from pawlbot.results.common import to_json
from pawlbot.results.runs import RUN_WORKFLOW

MAX_ARTIFACT_BYTES = 64 << 20
_MEASURING_JOB = "measure"
_CLOCK_SKEW = 600


class RejectedError(PawlError):
    """An artifact is not one that the bot can accept."""


@dataclass(frozen=True, kw_only=True)
class RunProgress:
    """Where a dispatched run is. It is `finished` when its measuring job is, though a reporting job may follow."""

    stage: Literal["missing", "queued", "running", "finished"]  # missing: not listed yet, or deleted
    reached_runner: bool = False
    conclusion: str = ""
    started_at: float = 0
    finished_at: float = 0


class StartedRun(NamedTuple):
    id: int
    number: int  # of its pull request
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

    async def ids_of(self, run: Run) -> tuple[int, ...]:
        """The workflow runs that the bot started with this run's nonce. The lowest counts, as in the workflow."""
        if run.run_id and run.dispatches == 1:
            return (run.run_id,)
        ids = {each.id for each in await self.started_since(run.asked_at) if each.nonce == run.request.nonce}
        return tuple(sorted(ids | ({run.run_id} if run.run_id else set())))

    async def started_since(self, moment: float) -> list[StartedRun]:
        """The workflow runs that the bot has started."""
        path = "/repos/{+repo}/actions/workflows/{file}/runs?event=workflow_dispatch{&created}"
        created = f">={timestamp(moment - _CLOCK_SKEW)}"
        try:
            listing = await self._github.get_all(
                path, key="workflow_runs", repo=self._repository, file=RUN_WORKFLOW, created=created
            )
        except RefusedError:
            return []
        return [
            StartedRun(run.id, *title, completed=run.status == "completed")
            for run in WorkflowRunPayload.read_all(listing)
            if run.actor.login == self._login and (title := titled_run(run.display_title))
        ]

    async def progress(self, run_id: int) -> RunProgress:
        listing = await self._github.find("/repos/{+repo}/actions/runs/{id}/jobs", repo=self._repository, id=run_id)
        for job in WorkflowJobPayload.read_all(listing["jobs"] if listing else ()):
            if job.name == _MEASURING_JOB:
                progress = _job_progress(job)
                # Enterprise Server lists an artifact only once the whole run has ended.
                if progress.stage == "finished" and self._github.on_enterprise_server:
                    whole = await self._whole_run(run_id)
                    return progress if whole.stage == "finished" else RunProgress(stage="running")
                return progress
        return await self._whole_run(run_id)

    async def _whole_run(self, run_id: int) -> RunProgress:
        data = await self._github.find("/repos/{+repo}/actions/runs/{id}", repo=self._repository, id=run_id)
        if not data:
            return RunProgress(stage="missing")
        whole = WorkflowRunPayload.read(data)
        return RunProgress(stage="finished" if whole.status == "completed" else "queued", conclusion=whole.conclusion)

    async def cancel(self, run_id: int) -> bool:
        """False if it has to be asked again. GitHub refuses both a run that is over and one not queued yet."""
        try:
            path = "/repos/{+repo}/actions/runs/{id}/cancel"
            await self._github.post(path, repeatable=True, repo=self._repository, id=run_id)
        except RefusedError as error:
            if error.status == 409:
                data = await self._github.find("/repos/{+repo}/actions/runs/{id}", repo=self._repository, id=run_id)
                return not data or WorkflowRunPayload.read(data).status == "completed"
            if error.status != 404:  # deleted
                raise
        return True

    async def has_artifact(self, run_id: int) -> bool:
        return await find_artifact(self._github, self._repository, run_id) is not None

    async def download(self, run_id: int) -> bytes | None:
        """The archive that this run uploaded, if it still has one."""
        try:
            return await download_artifact(self._github, self._repository, run_id, MAX_ARTIFACT_BYTES)
        except TooLargeError as error:
            raise RejectedError(f"It is over the limit of {MAX_ARTIFACT_BYTES >> 20} MB.") from error

    async def _dispatch(self, body: dict[str, Any]) -> Any:
        path = "/repos/{+repo}/actions/workflows/{file}/dispatches"
        return await self._github.post(path, body, repo=self._repository, file=RUN_WORKFLOW)


def _job_progress(job: WorkflowJobPayload) -> RunProgress:
    if job.status != "completed":
        return RunProgress(stage="running" if job.status == "in_progress" else "queued")
    return RunProgress(
        stage="finished",
        reached_runner=bool(job.runner_name),
        conclusion=job.conclusion,
        started_at=job.started_at,
        finished_at=job.completed_at or job.started_at,
    )
