"""The folder that the two steps of a run share. Its `artifact` folder is fit to upload at every moment."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pawlbot.errors import PawlError
from pawlbot.files import write_atomically
from pawlbot.results.common import ErrorResult, Result, to_json
from pawlbot.results.loading import parse, parse_result
from pawlbot.results.runs import LEDGER_FILE, REQUEST_FILE, RESULT_FILE, RunRequest

_UNFINISHED = "The job ended before it had a result: it was cancelled, ran out of time, or was killed."


class JobFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.clone = self.path / "repository.git"
        self.logs = self.path / "logs"
        self.artifact = self.path / "artifact"
        self.ledger = self.artifact / LEDGER_FILE
        self.earlier = self.path / "earlier.json"  # the result that this run adds to
        self._started = self.path / "started"  # the Action makes it before it installs Pawl

    def begin(self, request: str) -> None:
        self.artifact.mkdir(parents=True, exist_ok=True)
        self.write(REQUEST_FILE, request)
        if not self._started.exists():
            self._started.touch()

    def seconds_spent(self) -> float:
        return time.time() - self._started.stat().st_mtime

    def request(self) -> RunRequest:
        request = parse(RunRequest, (self.artifact / REQUEST_FILE).read_bytes(), "The request")
        for commit in (request.base, request.head, request.policy):
            if not re.fullmatch(r"[0-9a-f]{40}", commit):
                raise PawlError(f"The request names `{commit}`, and only a full commit id pins what runs.")
        return request

    def earlier_result(self) -> Result | None:
        """The result to add to. Asking again after a verdict measures afresh."""
        if not self.earlier.exists():
            return None
        result = parse_result(self.earlier.read_bytes(), "The earlier result")
        return result if result.verdict in ("inconclusive", "error") else None

    def write(self, name: str, text: str) -> None:
        write_atomically(self.artifact / name, text.encode())

    def save(self, result: Result) -> None:
        self.write(RESULT_FILE, to_json(result))

    @contextmanager
    def recording_errors(self) -> Iterator[None]:
        """However the block ends, even by SIGKILL, the artifact says why there is no result."""
        self.save(ErrorResult(error=_UNFINISHED))
        try:
            yield
        except Exception as error:
            expected = isinstance(error, PawlError | OSError)
            self.save(ErrorResult(error=str(error) if expected else f"Internal error ({error!r})."))
            raise
