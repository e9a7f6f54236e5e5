"""Storing many deliveries with one commit, so that a commit's cost limits neither their rate nor their latency."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from pawlbot.bot.server.inbox import Job

_SPACING_SECONDS = 0.01


class Batches:
    """A lone submission is committed at once. Whatever arrives during a commit, or just after it, shares the next."""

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
