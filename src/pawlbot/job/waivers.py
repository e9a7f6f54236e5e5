"""Which waiver labels count, and for which commit, worked out with a read-only token and no record to go by."""

from dataclasses import dataclass, field
from typing import Any

from pawlbot.errors import PawlError
from pawlbot.github.auth import PlainToken
from pawlbot.github.client import GitHub
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import grants_write, seconds, timestamp
from pawlbot.github.transport import connect
from pawlbot.job.event import GateEvent
from pawlbot.job.workflow import Origin

_RUN_START_SECONDS = 300  # from a label to the creation of the run that it starts


@dataclass
class _Tracer:
    github: GitHub
    repo: str
    subject: GateEvent
    pull: Any = field(repr=False)

    async def commit_of(self, label: str) -> str:
        """The head when the label was added. Raises `PawlError` with the reason when it doesn't count."""
        if label == self.subject.label_just_added:  # the listings may not have caught up yet
            await self._require_write_access(self.subject.sender)
            return self.subject.head
        events = await self.github.get_all("/repos/{+repo}/issues/{n}/events", repo=self.repo, n=self.subject.number)
        given = [event for event in events if event["event"] == "labeled" and event["label"]["name"].lower() == label]
        if not given or not given[-1]["actor"]:
            raise PawlError("GitHub does not say who added it. Remove it and add it again.")
        user = given[-1]["actor"]["login"]
        await self._require_write_access(user)
        return await self._head_of_run(user, given[-1]["created_at"])

    async def _require_write_access(self, user: str) -> None:
        access = await self.github.get("/repos/{+repo}/collaborators/{user}/permission", repo=self.repo, user=user)
        if not grants_write(access):
            raise PawlError(f"`{user}` added it, and has no write access.")

    async def _head_of_run(self, user: str, labelled: str) -> str:
        """Adding the label started a run, and GitHub keeps that run's commit."""
        until = timestamp(seconds(labelled) + _RUN_START_SECONDS)
        runs = await self.github.get_all(
            "/repos/{+repo}/actions/runs?event=pull_request{&actor,branch,created}",
            key="workflow_runs",
            repo=self.repo,
            actor=user,
            branch=self.pull["head"]["ref"],
            created=f"{labelled}..{until}",
        )
        source = (self.pull["head"]["repo"] or {}).get("id")
        if ours := [run for run in runs if (run["head_repository"] or {}).get("id") == source]:
            return str(min(ours, key=lambda run: run["id"])["head_sha"])
        raise PawlError("Pawl cannot tell which commit it was added for. Remove it and add it again.")


async def trace_labels(origin: Origin, subject: GateEvent, waivers: set[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The commit of each of these labels that counts, and the reason for each that is there but doesn't."""
    commits, reasons = {}, {}
    async with connect(origin.api_url) as transport:
        github = GitHub(transport, PlainToken(origin.token))
        try:
            pull = await github.get("/repos/{+repo}/pulls/{n}", repo=origin.repository, n=subject.number)
        except RefusedError as error:
            return {}, dict.fromkeys(sorted(waivers), _refused(error))
        tracer = _Tracer(github, origin.repository, subject, pull)
        for label in sorted(waivers & {label["name"].lower() for label in pull["labels"]}):
            try:
                commits[label] = await tracer.commit_of(label)
            except PawlError as error:
                reasons[label] = _refused(error) if isinstance(error, RefusedError) else str(error)
    return commits, reasons


def _refused(error: RefusedError) -> str:
    return f"{error}. The job needs `pull-requests: read` and `actions: read`."
