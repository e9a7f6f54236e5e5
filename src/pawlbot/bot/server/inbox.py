"""What both inboxes promise: a stored job is carried out at least once, and one at a time for each key."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import stamina
import structlog

from pawlbot.errors import PawlError

FORMAT_VERSION = 1

_Value = TypeVar("_Value")
_log = structlog.get_logger()
_SPACING_SECONDS = 0.01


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
    with suppress(InboxError):  # the first attempt nearly always works, so it is spared the cost of stamina
        return await action()
    retry = stamina.AsyncRetryingCaller(attempts=None, timeout=None, wait_initial=1, wait_exp_base=1, wait_jitter=0)
    return await retry(_log_if_unavailable, action)


def _log_if_unavailable(error: BaseException) -> bool:
    if unavailable := isinstance(error, InboxError):
        _log.error("inbox unavailable", error=str(error))
    return unavailable


class Batches:
    """Stores many deliveries with one commit, so that a commit's cost limits neither their rate nor their latency.

    A lone submission is committed at once. Whatever arrives during a commit, or just after it, shares the next.
    """

    def __init__(self, commit: Callable[[Sequence[Job]], Awaitable[None]]) -> None:
        self._commit = commit
        self._open: tuple[list[Job], asyncio.Task[None]] | None = None
        self._committing = asyncio.Lock()
        self._next_at = 0.0

    async def submit(self, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        if self._open is None:
            batch: list[Job] = []
            commit = asyncio.create_task(self._close(batch))
            commit.add_done_callback(lambda task: task.cancelled() or task.exception())  # all may have stopped waiting
            self._open = batch, commit
        batch, commit = self._open
        batch.extend(jobs)
        await asyncio.shield(commit)

    async def _close(self, batch: list[Job]) -> None:
        clock = asyncio.get_running_loop().time
        async with self._committing:
            if (early := self._next_at - clock()) > 0:
                await asyncio.sleep(early)
            self._open, self._next_at = None, clock() + _SPACING_SECONDS
            await self._commit(_coalesced(batch))


def _coalesced(jobs: Sequence[Job]) -> list[Job]:
    merged: dict[str, Job] = {}
    for job in jobs:
        if (first := merged.setdefault(job.payload, job)) != job:
            delay, failures = min(first.delay, job.delay), max(first.failures, job.failures)
            merged[job.payload] = replace(job, delay=delay, failures=failures)
    return list(merged.values())
