"""A run's first step, and the only one with a token: fetch the pinned commits and what to resume from."""

import asyncio
import io
import os
import sys
import zipfile
from functools import partial

from pawlbot.definitions.kinds import RUN_KINDS, RunKind
from pawlbot.errors import PawlError
from pawlbot.job.clone import fetch
from pawlbot.job.folder import JobFolder
from pawlbot.job.workflow import Origin
from pawlbot.results.runs import LEDGER_FILE, RESULT_FILE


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
            _resume(folder, origin, request.resume_from, RUN_KINDS[request.verb])


def _resume(folder: JobFolder, origin: Origin, run: int, kind: RunKind) -> None:
    """Fetch an earlier run's ledger or result. Start anew if it is gone or damaged, but fail if GitHub is down."""
    from pawlbot.explore.ledger.file import MAX_LEDGER_BYTES, read_ledger
    from pawlbot.github.errors import UnavailableError

    what, member, path, check = (
        ("ledger", LEDGER_FILE, folder.ledger, partial(read_ledger, folder.ledger))
        if kind.keeps_ledger
        else ("comparison", RESULT_FILE, folder.earlier, folder.earlier_result)
    )
    try:
        with zipfile.ZipFile(io.BytesIO(asyncio.run(_download(origin, run, MAX_LEDGER_BYTES)))) as archive:
            path.write_bytes(archive.open(member).read(MAX_LEDGER_BYTES + 1))
        check()
    except UnavailableError:
        raise
    except (PawlError, KeyError, zipfile.BadZipFile):
        path.unlink(missing_ok=True)
        print(f"Starting a new {what}: that of run {run} has expired or cannot be read.", file=sys.stderr)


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
