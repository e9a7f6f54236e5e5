"""Fetching what a workflow run uploaded."""

from pawlbot.github.client import GitHub
from pawlbot.github.errors import RefusedError, TooLargeError
from pawlbot.github.payloads import ArtifactPayload
from pawlbot.results.runs import ARTIFACT_NAME


async def find_artifact(github: GitHub, repository: str, run_id: int) -> ArtifactPayload | None:
    """The newest of Pawl's artifacts on this run that has not expired. A job that is run again uploads another."""
    path = "/repos/{+repo}/actions/runs/{id}/artifacts{?name}"
    listing = await github.find(path, repo=repository, id=run_id, name=ARTIFACT_NAME)
    artifacts = ArtifactPayload.read_all(listing["artifacts"] if listing else ())
    usable = [artifact for artifact in artifacts if artifact.name == ARTIFACT_NAME and not artifact.expired]
    return max(usable, key=lambda artifact: artifact.id, default=None)


async def download_artifact(github: GitHub, repository: str, run_id: int, limit: int) -> bytes | None:
    """The run's zip archive, or None if it has none. Raises `TooLargeError` for one of over `limit` bytes."""
    artifact = await find_artifact(github, repository, run_id)
    if artifact is None:
        return None
    if artifact.size_in_bytes > limit:
        raise TooLargeError(limit)
    path = "/repos/{+repo}/actions/artifacts/{id}/zip"
    try:
        return await github.download(path, limit=limit, repo=repository, id=artifact.id)
    except RefusedError as error:
        if error.status in (404, 410):
            return None
        raise
