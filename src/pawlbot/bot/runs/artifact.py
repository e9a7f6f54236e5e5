"""Reading what a runner job uploaded. The measured code could have written any of it."""

import io
import zipfile
import zlib
from typing import NamedTuple

from pawlbot.bot.record import Run
from pawlbot.bot.wording import RESULT_BYTES, check_title
from pawlbot.bot.wording.runs import result_report
from pawlbot.errors import PawlError
from pawlbot.report.markdown import to_markdown
from pawlbot.results.common import Result, Verdict
from pawlbot.results.loading import parse, parse_result
from pawlbot.results.runs import LEDGER_FILE, REQUEST_FILE, RESULT_FILE, RunRequest

MAX_RESULT_BYTES = 64 << 20


class Collected(NamedTuple):
    verdict: Verdict
    title: str
    markdown: str
    has_ledger: bool


def collect(archive: bytes, run: Run, url: str | None) -> Collected:
    result = read_result(archive, run.request)
    document = result_report(run, result, url)
    markdown = to_markdown(document, limit=RESULT_BYTES)
    if len(markdown.encode()) > RESULT_BYTES:
        raise PawlError("Its report does not fit a comment, even with every row left out.")
    has_ledger = LEDGER_FILE in zipfile.ZipFile(io.BytesIO(archive)).namelist()
    return Collected(result.verdict, check_title(document), markdown, has_ledger)


def read_result(archive: bytes, request: RunRequest) -> Result:
    """The result, provided that it answers this very request."""
    if parse(RunRequest, _member(archive, REQUEST_FILE), f"`{REQUEST_FILE}`") != request:
        raise PawlError("It answers another request than the one that Pawl dispatched.")
    result = parse_result(_member(archive, RESULT_FILE), f"`{RESULT_FILE}`")
    if result.kind == "error":
        return result
    if result.kind != request.verb:
        raise PawlError(f"It holds a `{result.kind}` result, and the run was `{request.verb}`.")
    commits = getattr(result, "commits", None)
    if not commits or (commits.base, commits.head, commits.uncommitted) != (request.base, request.head, False):
        raise PawlError("Its result is for other commits than the approved ones.")
    return result


def _member(archive: bytes, name: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            # Only these two methods stop expanding once enough has been read.
            if files.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile
            content = files.open(name).read(MAX_RESULT_BYTES + 1)
    except KeyError:
        raise PawlError(f"It has no `{name}`.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise PawlError("It is not a readable zip archive.") from error
    if len(content) > MAX_RESULT_BYTES:
        raise PawlError(f"`{name}` is over the limit of {MAX_RESULT_BYTES >> 20} MB.")
    return content
