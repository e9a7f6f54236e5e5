"""The inbox of one machine: a SQLite file that a single server owns."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import TypeVar

import filelock

from pawlbot.bot.server.inbox import FORMAT_VERSION, Batches, Handler, InboxError, Job, check_version, persist

_Value = TypeVar("_Value")

_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    BEGIN;
    CREATE TABLE IF NOT EXISTS jobs (
        id INTEGER PRIMARY KEY,
        key TEXT NOT NULL,
        payload TEXT NOT NULL,
        due REAL NOT NULL,
        failures INTEGER NOT NULL,
        running INTEGER NOT NULL DEFAULT 0
    );
    CREATE UNIQUE INDEX IF NOT EXISTS waiting_once ON jobs (payload) WHERE running = 0;
    CREATE INDEX IF NOT EXISTS by_turn ON jobs (running, due);
    UPDATE OR REPLACE jobs SET running = 0 WHERE running = 1;  -- what the last server left unfinished
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_SUBMIT = """
    INSERT INTO jobs (key, payload, due, failures) VALUES (?, ?, ?, ?)
    ON CONFLICT (payload) WHERE running = 0 DO UPDATE
    SET due = min(due, excluded.due), failures = max(failures, excluded.failures)
    WHERE excluded.due < due OR excluded.failures > failures
"""
_NEXT = """
    SELECT id, key, payload, due, failures FROM jobs
    WHERE running = 0 AND key NOT IN (SELECT key FROM jobs WHERE running = 1)
    ORDER BY due, id LIMIT 1
"""
_LONGEST_NAP = 60.0  # in case the clock is set


class SqliteInbox:
    def __init__(self, database: sqlite3.Connection, thread: ThreadPoolExecutor) -> None:
        self._database = database
        self._thread = thread
        self._changed = asyncio.Event()
        self._batches = Batches(self._commit)

    async def submit(self, jobs: Sequence[Job]) -> None:
        await self._batches.submit(jobs)

    async def serve(self, handler: Handler, *, concurrency: int, drain: float) -> None:
        running: set[asyncio.Task[None]] = set()
        try:
            while True:
                self._changed.clear()
                _reap(running)
                turn = await persist(lambda: self._transact(self._claim)) if len(running) < concurrency else None
                if isinstance(turn, tuple):
                    running.add(task := asyncio.create_task(self._carry_out(handler, *turn)))
                    task.add_done_callback(lambda _: self._changed.set())
                else:
                    await self._nap(turn)
        finally:
            await _drain(running, drain)

    async def size(self) -> int:
        return await self._transact(lambda: int(self._database.execute("SELECT count(*) FROM jobs").fetchone()[0]))

    async def _nap(self, seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()

    async def _commit(self, batch: Sequence[Job]) -> None:
        await self._transact(lambda: self._insert(batch))
        self._changed.set()

    async def _carry_out(self, handler: Handler, row: int, job: Job) -> None:
        following = await handler(job)

        def finish() -> None:
            self._database.execute("DELETE FROM jobs WHERE id = ?", (row,))
            self._insert(following)

        await persist(lambda: self._transact(finish))

    def _insert(self, jobs: Sequence[Job]) -> None:
        now = time.time()
        self._database.executemany(_SUBMIT, [(job.key, job.payload, now + job.delay, job.failures) for job in jobs])

    def _claim(self) -> tuple[int, Job] | float:
        """The next job and its row, or the seconds until there may be one."""
        found = self._database.execute(_NEXT).fetchone()
        if found is None:
            return _LONGEST_NAP
        row, key, payload, due, failures = found
        if (early := float(due) - time.time()) > 0:
            return min(early, _LONGEST_NAP)
        self._database.execute("UPDATE jobs SET running = 1 WHERE id = ?", (row,))
        return row, Job(key, payload, failures=failures)

    async def _transact(self, statements: Callable[[], _Value]) -> _Value:
        def transaction() -> _Value:
            with self._database:
                return statements()

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, transaction)
        except sqlite3.Error as error:
            raise InboxError(f"Cannot use the inbox: {error}.") from error


def _reap(running: set[asyncio.Task[None]]) -> None:
    for task in [task for task in running if task.done()]:
        running.remove(task)
        task.result()


async def _drain(running: set[asyncio.Task[None]], seconds: float) -> None:
    if running:
        await asyncio.wait(running, timeout=seconds)
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)


@asynccontextmanager
async def open_sqlite_inbox(path: Path) -> AsyncIterator[SqliteInbox]:
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(path.with_suffix(".lock"), timeout=1))
            database = stack.enter_context(closing(sqlite3.connect(path, check_same_thread=False)))
            check_version(database.execute("PRAGMA user_version").fetchone()[0], str(path))
            database.executescript(_SCHEMA)
        except filelock.Timeout:
            raise InboxError(
                f"Another server is using {path}. Stop it, or set PAWL_DATABASE_URL to run several."
            ) from None
        except sqlite3.Error as error:
            raise InboxError(
                f"Cannot open the inbox {path}: {error}. If the disk is full, delete the `mirrors` folder beside it. "
                "If it is damaged, move it away: the sweep will catch up."
            ) from error
        yield SqliteInbox(database, stack.enter_context(ThreadPoolExecutor(1, thread_name_prefix="inbox")))
