"""What the bot remembers about the default branch, besides the records. It is one signed file beside them."""

import hmac
import json
import secrets
from collections.abc import Iterable
from dataclasses import field
from typing import Literal

from pawlbot.bot.record import Run, RunBook, digest
from pawlbot.bot.record_line import NewerRecordError
from pawlbot.errors import PawlError
from pawlbot.history.records import Signer
from pawlbot.results.common import Data, to_json
from pawlbot.results.history import Regression
from pawlbot.results.loading import parse
from pawlbot.results.runs import Verb

WATCH_FILE = "bot/state"
VERB: Verb = "bench"  # a run on the branch shares that kind's policy and queue
_VERSION = 1


class Lapse(Data):
    """A benchmark's latest runs, in a row, that gave no answer."""

    count: int
    reason: str
    run_id: int | None = None


class RunnerBook(RunBook):
    """The branch's runs on one runner. A round checks each of its benchmarks once, and is usually one run."""

    runner: tuple[str, ...]
    head: str = ""  # of the latest round
    started_at: float = 0
    rounds: int = 0  # at that head
    owed: tuple[str, ...] = ()  # the benchmarks that this round has yet to check
    unfinished: tuple[str, ...] = ()  # those that are worth another round at the same head
    setbacks: dict[str, Lapse] = field(default_factory=dict)  # by benchmark

    @property
    def run(self) -> Run | None:
        return self.runs.get(VERB)


class Closure(Data):
    """How one of an issue's regressions ended."""

    benchmark: str
    runner: tuple[str, ...]
    head: str
    accepted_by: str = ""  # none if it was fixed
    reason: str = ""


class PendingReply(Data):
    thread: int
    name: str
    text: str


class Alert(Data):
    """One issue: for the regressions that share a cause, or for all the benchmarks that keep giving no answer."""

    name: str
    about: Literal["regressions", "setbacks"]
    since: float
    members: tuple[str, ...] = ()  # digests of what is still wrong. With none, the issue is to be closed
    closures: tuple[Closure, ...] = ()
    facts: str = ""  # a digest of all that the issue shows
    confirmed_at: float = 0  # when the latest run began that gives a reason to open it again
    replies: tuple[PendingReply, ...] = ()
    has_refused: bool = False  # someone without write access. Only the first gets a reply
    # Written before anything is posted, and cleared afterwards. Until it is old, no other look posts for this alert.
    claimed_at: float = 0

    number: int | None = None
    shown_at: float = 0
    insisted: bool = False  # the bot has once reopened or replaced it
    refusal: str = ""  # why GitHub would not open it
    pulls: dict[str, int] = field(default_factory=dict)  # by culprit; 0 for a commit that was pushed directly
    told: tuple[int, ...] = ()  # the pull requests that have their comment

    @property
    def threads(self) -> tuple[int, ...]:
        """Where it takes commands."""
        return (self.number, *self.told) if self.number else self.told


class BranchWatch(Data):
    serial: int = 0  # rises with each write
    books: tuple[RunnerBook, ...] = ()
    alerts: tuple[Alert, ...] = ()
    last_comment: int = 0
    merges_read_at: float = 0  # the waivers of pull requests that were merged by then are in the records

    @property
    def runs(self) -> list[Run]:
        return [run for book in self.books for run in book.active_runs]


def runner_key(labels: Iterable[str]) -> tuple[str, ...]:
    """GitHub takes labels in any order and any case, so respelling them must not start a new series."""
    return tuple(sorted({label.lower() for label in labels}))


def member_of(regression: Regression) -> str:
    return digest(regression.key, regression.id)


def encode_watch(watch: BranchWatch, sign: Signer) -> str:
    """No two writes are alike. Two looks that made the very same commit would both take the branch to be theirs."""
    body = json.dumps({"version": _VERSION, "write": secrets.token_hex(8)} | json.loads(to_json(watch)))
    return f"{sign(body.encode())}\n{body}\n"


def decode_watch(content: bytes, sign: Signer) -> BranchWatch | None:
    """None if it is damaged, or is not the bot's."""
    signature, _, body = content.strip().partition(b"\n")
    if not hmac.compare_digest(signature.strip(), sign(body).encode()):
        return None
    try:
        version = parse(dict[str, object], body, "The state").get("version")
        if isinstance(version, int) and version > _VERSION:
            raise NewerRecordError(f"A newer Pawl wrote `{WATCH_FILE}` in the history. Upgrade Pawl.")
        return parse(BranchWatch, body, "The state")
    except NewerRecordError:
        raise
    except PawlError:
        return None
