"""The jobs in the inbox, and when one is put off: after a failure, or during a burst of pushes."""

import asyncio
import random
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

import structlog

from pawlbot.bot.server.inbox import Handler, Job
from pawlbot.bot.server.telemetry import Metrics
from pawlbot.bot.subjects import Subject
from pawlbot.errors import PawlError
from pawlbot.github.errors import RateLimitedError
from pawlbot.results.common import to_json

SWEEP = Job("sweep", "sweep")  # any other job's payload is a subject

REPORT_AFTER = 7  # about two minutes, at the default pace: a short outage troubles nobody
GIVE_UP_AFTER = 32  # about five hours
_LONGEST_BACKOFF = 900.0
_JOB_SECONDS = 1800
_QUIET_SECONDS = 1.0
_LONGEST_WAIT = 30.0


_log = structlog.get_logger()


class GoneError(PawlError):
    """A job's installation no longer exists, so the job is dropped."""


def job_for(subject: Subject, delay: float = 0.0) -> Job:
    return Job(subject.key, to_json(subject), delay)


@dataclass(frozen=True)
class Supervisor:
    """Runs each job within a time limit. When one fails, it schedules the retry, and in the end reports it."""

    work: Handler
    report: Callable[[Job, str], Awaitable[None]]
    metrics: Metrics
    first_backoff: float

    async def handle(self, job: Job) -> Sequence[Job]:
        kind = "sweep" if job.key == SWEEP.key else "look"
        started = time.monotonic()
        with structlog.contextvars.bound_contextvars(job=job.key), self.metrics.running.track_inprogress():
            outcome, following = await self._attempt(job)
            seconds = time.monotonic() - started
            _log.info("job ended", outcome=outcome, seconds=round(seconds, 3))
        self.metrics.jobs.labels(kind, outcome).inc()
        self.metrics.job_seconds.labels(kind).observe(seconds)
        return following

    async def _attempt(self, job: Job) -> tuple[str, Sequence[Job]]:
        try:
            async with asyncio.timeout(_JOB_SECONDS):
                return "done", await self.work(job)
        except RateLimitedError as error:
            return "rate-limited", [replace(job, delay=error.seconds + random.uniform(0, self.first_backoff))]
        except GoneError as error:
            _log.warning("job dropped", error=str(error))
            return "gone", []
        except Exception as error:
            return await self._failed(replace(job, failures=job.failures + 1), error)

    async def _failed(self, job: Job, error: Exception) -> tuple[str, Sequence[Job]]:
        expected = isinstance(error, PawlError | OSError)
        log = _log.error if job.failures >= REPORT_AFTER else _log.warning
        log("job failed", failures=job.failures, error=str(error) or repr(error), exc_info=not expected)
        # And again later, since whatever stops the job may have stopped the report too.
        if job.failures % REPORT_AFTER == 0 and job.key != SWEEP.key:
            await self._report(job, error)
        if job.failures >= GIVE_UP_AFTER and job.key != SWEEP.key:
            return "abandoned", []
        backoff = min(self.first_backoff * 2 ** min(job.failures - 1, GIVE_UP_AFTER), _LONGEST_BACKOFF)
        return "failed", [replace(job, delay=backoff * random.uniform(0.75, 1))]

    async def _report(self, job: Job, error: Exception) -> None:
        # Only Pawl's own messages are fit for a public page.
        cause = str(error) if isinstance(error, PawlError) else f"{type(error).__name__}; see the server's log."
        try:
            async with asyncio.timeout(_JOB_SECONDS):
                await self.report(job, cause)
        except Exception as second:
            _log.error("failure not reported", error=str(second) or repr(second))


class Bursts:
    """Lets a run of quick pushes end before the look. A single push is never held back."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._recent: OrderedDict[str, tuple[float, float]] = OrderedDict()  # each key's first and last push

    def note(self, key: str) -> None:
        now = self._clock()
        while self._recent and next(iter(self._recent.values()))[1] <= now - _QUIET_SECONDS:
            self._recent.popitem(last=False)
        first, _ = self._recent.pop(key, (now, now))
        self._recent[key] = (first if now - first < _LONGEST_WAIT + _QUIET_SECONDS else now, now)

    def wait(self, key: str) -> float:
        """Seconds until the key's burst is over, or zero if it is in none."""
        first, last = self._recent.get(key, (0.0, 0.0))
        if first == last:
            return 0.0
        return max(min(last + _QUIET_SECONDS, first + _LONGEST_WAIT) - self._clock(), 0.0)
