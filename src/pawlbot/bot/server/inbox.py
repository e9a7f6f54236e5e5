"""What both inboxes promise: a stored job is carried out at least once, and one at a time for each key."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import structlog

from pawlbot.errors import PawlError

FORMAT_VERSION = 1

_Value = TypeVar("_Value")
_log = structlog.get_logger()


@dataclass(frozen=True)
class Job:
    """Something to look at. Waiting jobs with one payload become one, with the earliest turn and the most failures."""

    key: str  # jobs that share it never run at the same time
    payload: str
    delay: float = 0.0  # seconds from its submission; a job that is not due holds up no other
    failures: int = 0


# Returns the jobs to submit next, a retry included. They are stored before this job is forgotten.
Handler = Callable[[Job], Awaitable[Sequence[Job]]]


class InboxError(PawlError):
    """The inbox cannot be read or written."""


class Inbox(Protocol):
    async def submit(self, jobs: Sequence[Job]) -> None:
        """Return once the jobs would survive a crash, or raise `InboxError`."""

    async def serve(self, handler: Handler, *, concurrency: int, drain: float) -> None:
        """Carry out jobs until cancelled. Running jobs then get `drain` seconds, and go back if they need more."""

    async def size(self) -> int:
        """How many jobs are stored: running, waiting or not yet due."""


def check_version(found: int, where: str) -> None:
    if found > FORMAT_VERSION:
        raise InboxError(
            f"The inbox in {where} has format {found}, and this Pawl reads up to {FORMAT_VERSION}. Upgrade Pawl."
        )


async def persist(action: Callable[[], Awaitable[_Value]]) -> _Value:
    """Repeat an operation on the inbox until the disk has room again, or the database is back."""
    while True:
        try:
            return await action()
        except InboxError as error:
            _log.error("inbox unavailable", error=str(error))
            await asyncio.sleep(1)
