"""Which waiver labels count, and for which commit, worked out with a read-only token and no record to go by."""

from pawlbot.errors import PawlError
from pawlbot.github.approvals import Timeline, head_at, last_added, page_was_behind, retargeted_since
from pawlbot.github.auth import PlainToken
from pawlbot.github.client import GitHub
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import GHOST, PullPayload
from pawlbot.github.transport import connect
from pawlbot.job.event import GateEvent
from pawlbot.job.workflow import Origin


async def trace_labels(origin: Origin, subject: GateEvent, waivers: set[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The commit of each of these labels that counts, and the reason for each that is there but doesn't."""
    commits, reasons = {}, {}
    async with connect(origin.api_url) as transport:
        github = GitHub(transport, PlainToken(origin.token))
        try:
            data = await github.get("/repos/{+repo}/pulls/{n}", repo=origin.repository, n=subject.number)
        except RefusedError as error:
            return {}, dict.fromkeys(sorted(waivers), _refused(error))
        pull, timeline = PullPayload.read(data), Timeline(github, origin.repository)
        for label in sorted(waivers & pull.label_names):
            try:
                commits[label] = await _commit_of(label, timeline, pull, subject)
            except PawlError as error:
                reasons[label] = _refused(error) if isinstance(error, RefusedError) else str(error)
    return commits, reasons


async def _commit_of(label: str, timeline: Timeline, pull: PullPayload, subject: GateEvent) -> str:
    """The head when the label was added. Raises `PawlError` with the reason when the label doesn't count."""
    if label == subject.label_just_added:  # the listings may not have caught up yet
        await _require_write_access(timeline, subject.sender)
        return subject.head
    events = await timeline.events(pull.number)
    event = last_added(label, events.labels)
    if event is None or event.actor == GHOST:
        raise PawlError("GitHub does not say who added it. Remove it and add it again.")
    await _require_write_access(timeline, event.actor)
    if retargeted_since(event.at, events.interruptions):
        # It would now cover the old base's changes too.
        raise PawlError("The base branch changed after it was added. Remove it and add it again.")
    source = pull.head.repo
    runs = await timeline.runs_started_by(event, pull.head.ref)
    first_run_head = next((run.head_sha for run in runs if run.head_repository_id == (source and source.id)), "")
    pushes = await timeline.pushes(source.full_name if source else None, pull.head.ref)
    commit = head_at(event.at, pushes, first_run_head)
    if commit and not page_was_behind(event.at, events.interruptions, pushes):
        return commit
    raise PawlError("Pawl cannot tell which commit it was added for. Remove it and add it again.")


async def _require_write_access(timeline: Timeline, user: str) -> None:
    if not await timeline.may_write(user):
        raise PawlError(f"`{user}` added it, and has no write access.")


def _refused(error: RefusedError) -> str:
    return f"{error}. The job needs `pull-requests: read` and `actions: read`."
