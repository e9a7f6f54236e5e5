"""Putting the server together, and running it until a signal."""

import asyncio
import gc
import os
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import structlog
from aiohttp import web

from pawlbot import __version__
from pawlbot.bot.mirror import Mirrors
from pawlbot.bot.server.inbox import Inbox, Job, persist
from pawlbot.bot.server.intake import Intake
from pawlbot.bot.server.jobs import SWEEP, Bursts, Supervisor
from pawlbot.bot.server.looks import Looks, record_key
from pawlbot.bot.server.settings import ServerSettings
from pawlbot.bot.server.sqlite_inbox import open_sqlite_inbox
from pawlbot.bot.server.sweep import Sweep
from pawlbot.bot.server.telemetry import Metrics, configure_logging
from pawlbot.bot.workers.pool import WorkerLimits, Workers
from pawlbot.errors import PawlError
from pawlbot.git.process import run_git
from pawlbot.github.auth import App
from pawlbot.github.transport import connect

_PATIENCE = 5.0  # a job that must wait longer for a rate limit gives up its place
_CLOSING_SECONDS = 8
_PARSER_LIMITS = WorkerLimits(seconds=30, memory=1 << 30, niceness=0)  # GitHub is waiting for its answer

_log = structlog.get_logger()


async def run_serve(settings: ServerSettings, host: str, port: int) -> None:
    private_key = settings.private_key()
    run_git(["version"], cwd=Path("/"))  # so that a machine without git stops the start, and not every job
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise PawlError(f"Cannot use PAWL_DATA_DIR ({settings.data_dir}): {error.strerror}.") from error
    configure_logging(settings.log_format)
    metrics, bursts, draining = Metrics(), Bursts(), asyncio.Event()
    secret = settings.webhook_secret.get_secret_value()
    async with AsyncExitStack() as stack:
        inbox = await stack.enter_async_context(_open_inbox(settings))
        transport = await stack.enter_async_context(connect(settings.github_api_url))
        transport = replace(
            transport, patience=_PATIENCE, posts_per_minute=settings.posts_per_minute, observe=metrics.count_request
        )
        workers = Workers(settings.workers, WorkerLimits(settings.analysis_seconds, settings.analysis_memory_mb << 20))
        parser = Workers(1, _PARSER_LIMITS)
        stack.push_async_callback(workers.close)
        stack.push_async_callback(parser.close)
        app = App(transport, settings.app_id, private_key)
        key = record_key((settings.record_key or settings.webhook_secret).get_secret_value())
        looks = Looks(app, Mirrors(settings.data_dir / "mirrors"), workers, bursts, key, settings.github_api_url)
        for stop in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(stop, draining.set)
        gc.freeze()  # or each full collection would walk every imported module while deliveries wait
        # Deliveries are still taken while jobs drain: the next server finds them in the inbox.
        await stack.enter_async_context(_listen(Intake(secret, inbox, bursts, parser, metrics, draining), host, port))
        await _work(settings, inbox, looks, metrics, draining)
    _log.info("stopped")


def _open_inbox(settings: ServerSettings) -> AbstractAsyncContextManager[Inbox]:
    if settings.database_url is None:
        return open_sqlite_inbox(settings.data_dir / "inbox.sqlite3")
    if not find_spec("procrastinate"):
        raise PawlError(
            "PAWL_DATABASE_URL needs the PostgreSQL extra. In Pawl's clone, run `pip install '.[postgres]'`."
        )
    from pawlbot.bot.server.postgres_inbox import open_postgres_inbox

    return open_postgres_inbox(settings.database_url.get_secret_value(), takeover=settings.takeover_seconds)


@asynccontextmanager
async def _listen(intake: Intake, host: str, port: int) -> AsyncIterator[None]:
    runner = web.AppRunner(intake.application(), access_log=None, auto_decompress=False, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise PawlError(f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port.") from error
        _log.info("listening", host=host, port=runner.addresses[0][1], version=__version__)
        yield
    finally:
        await runner.cleanup()


async def _work(
    settings: ServerSettings, inbox: Inbox, looks: Looks, metrics: Metrics, draining: asyncio.Event
) -> None:
    sweep = Sweep(looks.app, settings.sweep_seconds, metrics)

    async def work(job: Job) -> Sequence[Job]:
        return await (sweep.run() if job.key == SWEEP.key else looks.look(job))

    handler = Supervisor(work, looks.report, metrics, settings.retry_seconds).handle
    async with asyncio.TaskGroup() as group:
        tasks = [
            group.create_task(inbox.serve(handler, concurrency=settings.concurrency, drain=settings.drain_seconds)),
            group.create_task(persist(lambda: inbox.submit([SWEEP]))),
            group.create_task(_trim_mirrors(looks.mirrors, settings, metrics)),
        ]
        await draining.wait()
        _log.info("draining")
        asyncio.get_running_loop().call_later(settings.drain_seconds + _CLOSING_SECONDS, _abandon)
        for task in tasks:
            task.cancel()


def _abandon() -> None:
    """Exit when draining hangs, as on a silent database. The next start does the unfinished jobs again."""
    _log.error("did not drain in time")
    os._exit(2)


async def _trim_mirrors(mirrors: Mirrors, settings: ServerSettings, metrics: Metrics) -> None:
    while True:
        with suppress(OSError, PawlError):  # jobs meet the same trouble with the disk, and report it
            metrics.mirror_bytes.set(await mirrors.trim(settings.disk_mb << 20))
        await asyncio.sleep(settings.sweep_seconds)
