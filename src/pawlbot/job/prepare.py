"""A run's first step, and the only one with a token: fetch the pinned commits and the ledger to resume from."""

import asyncio
import io
import os
import sys
import zipfile

from pawlbot.errors import PawlError
from pawlbot.job.clone import fetch
from pawlbot.job.folder import JobFolder
from pawlbot.job.workflow import Origin
from pawlbot.results.runs import LEDGER_FILE


def prepare(folder: JobFolder, request_text: str) -> None:
    folder.begin(request_text)
    with folder.recording_errors():
        request, origin = folder.request(), Origin.from_environment()
        pinned = {"base": request.base, "head": request.head, "policy": request.policy}
        refspecs = [f"{commit}:refs/pawl/{name}" for name, commit in pinned.items()]
        if branch := os.environ.get("GITHUB_REF_NAME"):  # tools such as asv look for the default branch by its name
            refspecs.append(f"{request.policy}:refs/heads/{branch}")
        # With history and tags, from which many builds take their version.
        fetch(folder.clone, origin, refspecs)
        if request.resume_from is not None:
            _resume(folder, origin, request.resume_from)


def _resume(folder: JobFolder, origin: Origin, run: int) -> None:
    """Fetch an earlier run's ledger. Start a new one if it is gone or damaged, but fail if GitHub is down."""
    from pawlbot.explore.ledger.file import MAX_LEDGER_BYTES, read_ledger
    from pawlbot.github.errors import UnavailableError

    try:
        with zipfile.ZipFile(io.BytesIO(asyncio.run(_download(origin, run, MAX_LEDGER_BYTES)))) as archive:
            folder.ledger.write_bytes(archive.open(LEDGER_FILE).read(MAX_LEDGER_BYTES + 1))
        read_ledger(folder.ledger)
    except UnavailableError:
        raise
    except (PawlError, KeyError, zipfile.BadZipFile):
        folder.ledger.unlink(missing_ok=True)
        print(f"Starting a new ledger: that of run {run} has expired or cannot be read.", file=sys.stderr)


async def _download(origin: Origin, run: int, limit: int) -> bytes:
    from pawlbot.github.artifacts import download_artifact
    from pawlbot.github.auth import PlainToken
    from pawlbot.github.client import GitHub
    from pawlbot.github.transport import connect

    async with connect(origin.api_url) as transport:
        archive = await download_artifact(GitHub(transport, PlainToken(origin.token)), origin.repository, run, limit)
    if archive is None:
        raise PawlError(f"Run {run} has no artifact.")
    return archive
