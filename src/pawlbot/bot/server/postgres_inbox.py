"""The inbox that replicas share: Procrastinate on PostgreSQL.

Its `lock` runs one job of a key at a time, and its `queueing_lock` makes equal waiting jobs one. A scheduled job
would hold up every later job with its lock, so a delay is a separate job with no lock, which submits the real one.
"""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import procrastinate
import psycopg
import stamina
import structlog
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job as StoredJob
from procrastinate.jobs import Status
from procrastinate.schema import SchemaManager

from pawlbot.bot.server.inbox import FORMAT_VERSION, Batches, Handler, InboxError, Job, check_version, persist

_QUEUE = "pawl"
_SCHEMA_LOCK = int.from_bytes(b"pawl")
_POLL_SECONDS = 0.25  # nothing announces that a delay is over, or that a lock is free
_DATABASE_SECONDS = 5  # well inside the ten that GitHub waits for an answer
_ROWS_FOR_A_QUERY = 15  # listing this many more jobs costs about as much as one more query
_RETRY = stamina.AsyncRetryingCaller(attempts=10, timeout=None, wait_initial=0, wait_jitter=0.01)

_log = structlog.get_logger()


class PostgresInbox:
    def __init__(self, app: procrastinate.App, connector: procrastinate.PsycopgConnector, takeover: float) -> None:
        self._connector = connector
        self._app = app
        self._jobs = app.job_manager
        self._takeover = takeover
        self._beat = takeover / 6
        self._ended: set[int | None] = set()
        self._known: set[str | None] = set()  # the queueing locks of jobs that probably wait: a hint, never trusted
        self._batches = Batches(self._defer)
        app.task(name="look", queue=_QUEUE, pass_context=True)(self._look)
        app.task(name="wake", queue=_QUEUE, pass_context=True)(self._wake)

    async def submit(self, jobs: Sequence[Job]) -> None:
        with _translated():
            async with asyncio.timeout(_DATABASE_SECONDS):
                await self._batches.submit(jobs)

    async def serve(self, handler: Handler, *, concurrency: int, drain: float) -> None:
        rescuer = asyncio.create_task(self._rescue_forever())
        try:
            await persist(lambda: self._work(handler, concurrency, drain))
        finally:
            rescuer.cancel()

    async def size(self) -> int:
        with _translated():
            async with asyncio.timeout(_DATABASE_SECONDS):
                queues = await self._jobs.list_queues_async(queue=_QUEUE)
        return sum(queue["todo"] + queue["doing"] for queue in queues)

    async def _work(self, handler: Handler, concurrency: int, drain: float) -> None:
        """Run Procrastinate's worker, and raise `InboxError` if it stops unasked, as it does without the database."""
        cause = "The worker stopped."
        try:
            await self._app.run_worker_async(
                queues=[_QUEUE],
                concurrency=concurrency,
                additional_context={"handler": handler},
                delete_jobs="always",
                install_signal_handlers=False,
                shutdown_graceful_timeout=drain,
                fetch_job_polling_interval=_POLL_SECONDS,
                update_heartbeat_interval=self._beat,
                stalled_worker_timeout=self._takeover,
            )
        except ConnectorException as error:
            cause = str(error.__cause__ or error)
        if not _is_cancelled():
            raise InboxError(cause)

    async def _defer(self, jobs: Sequence[Job]) -> None:
        # By key, which keeps each key's order, and makes it rare for two replicas' batches to deadlock.
        wanted = [_stored(job) for job in sorted(jobs, key=lambda job: job.key)]
        async with asyncio.timeout(_DATABASE_SECONDS):
            try:
                await self._merge(wanted)  # as in `persist`, the first attempt is spared the cost of stamina
            except (AlreadyEnqueued, ConnectorException) as error:
                if not _is_conflict(error):
                    raise
                await _RETRY(_is_conflict, self._merge, wanted)

    async def _merge(self, wanted: Sequence[StoredJob]) -> None:
        """Defer the jobs that are not waiting yet, and replace those that wait with a later turn or fewer failures.

        Procrastinate refuses a whole batch if one job of it is already waiting, so those that probably are waiting
        are looked up first. If it still refuses, the next attempt looks up all of them.
        """
        locks = {job.queueing_lock for job in wanted}
        waiting = await self._waiting(locks & self._known)
        self._known |= locks
        changes = [change for job in wanted if (change := _change(waiting.get(job.queueing_lock), job))]
        if replaced := [old.id for job in changes if (old := waiting.get(job.queueing_lock)) and old.id]:
            async with self._connector.pool.connection() as connection, connection.transaction():
                for job_id in replaced:
                    await self._jobs.cancel_job_by_id_async(job_id, delete_job=True, connection=connection)
                await self._jobs.batch_defer_jobs_async(changes, connection=connection)
        elif changes:
            await self._jobs.batch_defer_jobs_async(changes)

    async def _waiting(self, locks: set[str | None]) -> dict[str | None, StoredJob]:
        """The waiting jobs with these locks, from one query each or from one listing, whichever is cheaper."""
        if len(self._known) < _ROWS_FOR_A_QUERY * (len(locks) - 1):
            waiting = {job.queueing_lock: job for job in await self._jobs.list_jobs_async(queue=_QUEUE, status="todo")}
            self._known = set(waiting)
            return waiting
        listings = await asyncio.gather(
            *(self._jobs.list_jobs_async(queue=_QUEUE, status="todo", queueing_lock=lock) for lock in locks)
        )
        return {job.queueing_lock: job for listing in listings for job in listing}

    async def _wake(self, context: procrastinate.JobContext, /, key: str, payload: str, failures: int) -> None:
        self._known.discard(context.job.queueing_lock)
        await self._conclude(context, [Job(key, payload, failures=failures)])

    async def _look(self, context: procrastinate.JobContext, /, key: str, payload: str, failures: int) -> None:
        self._known.discard(context.job.queueing_lock)
        job = Job(key, payload, failures=failures)
        following: Sequence[Job] = [job]  # unless the handler gets to its end
        try:
            with suppress(TimeoutError):
                async with self._lease(context.job.worker_id):
                    following = await context.additional_context["handler"](job)
        finally:
            await self._conclude(context, following)

    async def _conclude(self, context: procrastinate.JobContext, following: Sequence[Job]) -> None:
        # When stopping there is no time to wait for the database. The job then stays, and is taken over.
        try:
            await (self.submit(following) if context.should_abort() else persist(lambda: self.submit(following)))
        finally:
            self._ended.add(context.job.id)

    @asynccontextmanager
    async def _lease(self, worker: int | None) -> AsyncIterator[None]:
        """Cancel the block if heartbeats fail, before another replica can take its job over."""
        term = self._takeover - 2 * self._beat

        async def renew(deadline: asyncio.Timeout) -> None:
            # The worker's own heartbeat is not enough: it ends when draining begins.
            while worker is not None and not _is_cancelled():
                await asyncio.sleep(self._beat)
                asked_at = asyncio.get_running_loop().time()
                with suppress(ConnectorException):
                    await self._jobs.update_heartbeat(worker)
                    if not deadline.expired() and not _is_cancelled():
                        deadline.reschedule(asked_at + term)

        async with asyncio.timeout(term) as deadline:
            renewer = asyncio.create_task(renew(deadline))
            try:
                yield
            finally:
                renewer.cancel()

    async def _rescue_forever(self) -> None:
        while not _is_cancelled():
            ended = set(self._ended)
            await asyncio.sleep(self._beat)
            with suppress(InboxError, ConnectorException):  # the database is away, or another replica was quicker
                for stored in await self._abandoned(ended):
                    _log.warning("job taken over", key=stored.task_kwargs["key"])
                    await self.submit([_job(stored.task_kwargs)])
                    await self._jobs.finish_job(stored, Status.ABORTED, delete_job=True)
                self._ended -= ended
                if self._known and len(self._known) > 2 * await self.size():  # other replicas took most of them
                    self._known.clear()

    async def _abandoned(self, ended: set[int | None]) -> list[StoredJob]:
        """The jobs of dead replicas, and those whose end this replica could not record."""
        stalled = await self._jobs.get_stalled_jobs(queue=_QUEUE, seconds_since_heartbeat=self._takeover)
        running = await self._jobs.list_jobs_async(queue=_QUEUE, status="doing") if ended else []
        return [*stalled, *(stored for stored in running if stored.id in ended)]


def _is_cancelled() -> bool:
    """Whether this task was asked to stop. The connection pool, or an error, can swallow the `CancelledError`."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _is_conflict(error: BaseException) -> bool:
    """Whether another replica stored one of the same jobs meanwhile."""
    return isinstance(error, AlreadyEnqueued) or isinstance(error.__cause__, psycopg.errors.DeadlockDetected)


def _stored(job: Job) -> StoredJob:
    delayed = job.delay > 0
    task = "wake" if delayed else "look"
    return StoredJob(
        queue=_QUEUE,
        task_name=task,
        task_kwargs={"key": job.key, "payload": job.payload, "failures": job.failures},
        lock=None if delayed else _digest(job.key),
        queueing_lock=f"{task}:{_digest(job.payload)}",
        scheduled_at=datetime.now(UTC) + timedelta(seconds=job.delay) if delayed else None,
    )


def _change(waiting: StoredJob | None, new: StoredJob) -> StoredJob | None:
    """The job with the earlier turn and the more failures of the two, or None if the one that waits has both."""
    if waiting is None:
        return new
    turn = min(filter(None, (waiting.scheduled_at, new.scheduled_at)), default=None)
    fields = max(waiting.task_kwargs, new.task_kwargs, key=lambda fields: _job(fields).failures)
    if (turn, fields) == (waiting.scheduled_at, waiting.task_kwargs):
        return None
    return new.evolve(scheduled_at=turn, task_kwargs=fields)


def _job(fields: Mapping[str, Any]) -> Job:
    return Job(fields["key"], fields["payload"], failures=fields["failures"])


def _digest(text: str) -> str:
    """A short name for a lock, since an entry in PostgreSQL's index has a size limit."""
    return hashlib.sha256(text.encode()).hexdigest()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise InboxError(f"PostgreSQL did not answer within {_DATABASE_SECONDS} s.") from error
    except (AlreadyEnqueued, ConnectorException, psycopg.Error) as error:
        raise InboxError(f"Cannot use the database at PAWL_DATABASE_URL: {error.__cause__ or error}") from error


async def _prepare(url: str) -> None:
    """Create the tables, once, however many replicas start together."""
    try:
        psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:  # its message would quote the password
        raise InboxError("PAWL_DATABASE_URL is not of the form postgresql://USER:PASSWORD@HOST/DATABASE.") from None
    async with await psycopg.AsyncConnection.connect(url, connect_timeout=10) as connection:
        await connection.execute("SELECT pg_advisory_xact_lock(%s)", [_SCHEMA_LOCK])
        await connection.execute("CREATE TABLE IF NOT EXISTS pawl_format (version integer PRIMARY KEY)")
        for (version,) in await (await connection.execute("SELECT version FROM pawl_format")).fetchall():
            check_version(version, "PostgreSQL")
        await connection.execute("INSERT INTO pawl_format VALUES (%s) ON CONFLICT DO NOTHING", [FORMAT_VERSION])
        if await (await connection.execute("SELECT to_regclass('procrastinate_jobs')")).fetchone() == (None,):
            await connection.execute(SchemaManager.get_schema())


@asynccontextmanager
async def open_postgres_inbox(url: str, *, takeover: float) -> AsyncIterator[PostgresInbox]:
    """`takeover` is the silence, in seconds, after which a replica counts as dead."""
    with _translated():
        await _prepare(url)
    connector = procrastinate.PsycopgConnector(
        conninfo=url,
        min_size=2,
        max_size=10,
        timeout=_DATABASE_SECONDS,
        reconnect_timeout=_DATABASE_SECONDS,  # or its growing pauses would outlast the outage by minutes
        configure=lambda connection: connection.set_autocommit(True),  # spares two round trips a query
        kwargs={"tcp_user_timeout": 30_000, "keepalives_idle": 10},
    )
    async with procrastinate.App(connector=connector).open_async() as app:
        yield PostgresInbox(app, connector, takeover)
