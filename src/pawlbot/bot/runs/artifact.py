"""Reading what a runner job uploaded. The measured code could have written any of it."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from pawlbot.bot.record import Run, Scorecard
from pawlbot.bot.runs.scorecards import MOST_PACKED_BYTES
from pawlbot.bot.wording import RESULT_BYTES, check_title, run_url
from pawlbot.bot.wording.runs import result_report
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.definitions.scores import Score
from pawlbot.errors import PawlError
from pawlbot.git.process import is_commit_id
from pawlbot.report.markdown import to_markdown
from pawlbot.results.common import Result, Verdict, to_json
from pawlbot.results.history import HistoryResult
from pawlbot.results.loading import parse, parse_result
from pawlbot.results.packing import packed
from pawlbot.results.runs import LEDGER_FILE, REQUEST_FILE, RESULT_FILE, RunRequest

MAX_RESULT_BYTES = 64 << 20
_MOST_SCORE_BYTES = 40_000  # before packing
_ANOTHER_REQUEST = "It answers another request than the one that Pawl dispatched."
_TOO_MANY_NAMES = "It has more names than Pawl can keep a record of. Ask for fewer in one run."


class Collected(NamedTuple):
    verdict: Verdict
    title: str
    markdown: str
    has_ledger: bool
    scores: Mapping[str, Score] = {}
    history: HistoryResult | None = None  # of a run on the default branch


def collect(archive: bytes, run: Run, repository_url: str) -> Collected:
    result = read_result(archive, run.request)
    document = result_report(run, result, run_url(repository_url, run.run_id))
    room = RESULT_BYTES // (run.tour.stops if run.tour else 1)
    markdown = to_markdown(document, limit=room, repository_url=repository_url)
    if len(markdown.encode()) > room:
        raise PawlError("Its report does not fit a comment, even with every row left out.")
    has_ledger = LEDGER_FILE in zipfile.ZipFile(io.BytesIO(archive)).namelist()
    return Collected(result.verdict, check_title(document), markdown, has_ledger, _scores(result, run.request))


def recover_scorecard(archive: bytes, nonce: str, run_id: int) -> Scorecard:
    """For a run whose record is lost. Only the artifact says what was asked, so only its failures may count."""
    request = _request_in(archive)
    if request.nonce != nonce or not (is_commit_id(request.head) and is_commit_id(request.base)):
        raise PawlError(_ANOTHER_REQUEST)
    result = read_result(archive, request)
    card = Scorecard.of(request, run_id, 0, Score(verdict=result.verdict), _scores(result, request))
    if len(packed(card)) > MOST_PACKED_BYTES:
        raise PawlError(_TOO_MANY_NAMES)
    return card


def _scores(result: Result, request: RunRequest) -> dict[str, Score]:
    """They go into the record, so where they are too large they lose their numbers."""
    scores = RUN_KINDS[request.verb].scores(result)
    for each in (scores, {name: Score(verdict=score.verdict) for name, score in scores.items()}):
        if len(to_json(each)) <= _MOST_SCORE_BYTES and len(packed(each)) <= MOST_PACKED_BYTES:
            return each
    raise PawlError(_TOO_MANY_NAMES)


def read_answer(archive: bytes, request: RunRequest) -> Result:
    """The result, provided that the job had this very request."""
    if _request_in(archive) != request:
        raise PawlError(_ANOTHER_REQUEST)
    return parse_result(_member(archive, RESULT_FILE), f"`{RESULT_FILE}`")


def _request_in(archive: bytes) -> RunRequest:
    return replace(parse(RunRequest, _member(archive, REQUEST_FILE), f"`{REQUEST_FILE}`"), briefing="")


def read_result(archive: bytes, request: RunRequest) -> Result:
    """The answer to a pull request's run, provided that it is of the kind and for the commits that were asked for."""
    result = read_answer(archive, request)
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
