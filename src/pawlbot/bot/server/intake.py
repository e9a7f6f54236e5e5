"""The HTTP side: a delivery is verified, then stored, and only then answered."""

import asyncio
import math
from dataclasses import dataclass

import structlog
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from pawlbot.bot.events import Concerns
from pawlbot.bot.server.delivery import HEADERS, UNSIGNED, Delivery, is_signed, read_delivery
from pawlbot.bot.server.inbox import Inbox, InboxError
from pawlbot.bot.server.jobs import Bursts, job_for
from pawlbot.bot.server.telemetry import Metrics
from pawlbot.bot.workers.pool import WorkerLimitError, Workers

MAX_BODY_BYTES = 25 << 20  # GitHub sends nothing larger
_INLINE_BYTES = 512 << 10  # parsing more than this would hold up other deliveries
_BUFFER_BYTES = 256 << 20  # for all large bodies together: anyone can send one before its signature is known
_READ_SECONDS = 30

_TOO_LARGE = Delivery(413, f"The body is over {MAX_BODY_BYTES >> 20} MB.")
_NOT_STORED = Delivery(503, "The delivery could not be stored. Pawl will ask for it again.")

_log = structlog.get_logger()


@dataclass
class Intake:
    secret: str
    inbox: Inbox
    bursts: Bursts
    parser: Workers
    metrics: Metrics
    draining: asyncio.Event
    _buffered: int = 0

    def application(self) -> web.Application:
        application = web.Application()
        application.router.add_post("/webhook", self._webhook)
        application.router.add_get("/healthz", self._health)
        application.router.add_get("/metrics", self._metrics)
        return application

    async def _webhook(self, request: web.Request) -> web.Response:
        with self.metrics.intake_seconds.time():
            reading = await self._take(request)
        self.metrics.deliveries.labels(reading.status).inc()
        concerns = reading.concerns
        if concerns.subjects or concerns.problem or reading.status != 202:
            log = _log.warning if concerns.problem else _log.info
            log(
                "delivery",
                status=reading.status,
                answer=reading.message,
                id=request.headers.get("x-github-delivery", "")[:64],
                jobs=[subject.key for subject in concerns.subjects],
            )
        return web.Response(status=reading.status, text=reading.message + "\n")

    async def _take(self, request: web.Request) -> Delivery:
        headers = {name: request.headers[name] for name in HEADERS if name in request.headers}
        if not is_signed(headers):
            return UNSIGNED
        if (request.content_length or 0) > MAX_BODY_BYTES:
            return _TOO_LARGE
        try:
            reading = await self._read(request, headers)
            await self._store(reading.concerns)
        except (TimeoutError, ConnectionError):
            return Delivery(408, "The body did not arrive.")
        except (InboxError, WorkerLimitError, OSError) as error:
            _log.error("delivery not stored", error=str(error))
            return _NOT_STORED
        return reading

    async def _read(self, request: web.Request, headers: dict[str, str]) -> Delivery:
        body = bytearray()
        try:
            async with asyncio.timeout(_READ_SECONDS):
                async for chunk in request.content.iter_any():
                    body += chunk
                    self._buffered += len(chunk)
                    if len(body) > MAX_BODY_BYTES:
                        return _TOO_LARGE
                    if len(body) > _INLINE_BYTES and self._buffered > _BUFFER_BYTES:
                        return _NOT_STORED
            if len(body) > _INLINE_BYTES:
                return await self.parser.run(None, read_delivery, headers, body, self.secret)
            return read_delivery(headers, bytes(body), self.secret)
        finally:
            self._buffered -= len(body)

    async def _store(self, concerns: Concerns) -> None:
        if concerns.is_push:
            for subject in concerns.subjects:
                self.bursts.note(subject.key)
        if concerns.subjects:
            await self.inbox.submit([job_for(subject) for subject in concerns.subjects])

    async def _health(self, _: web.Request) -> web.Response:
        if self.draining.is_set():
            return web.Response(status=503, text="draining\n")
        if math.isnan(await self._inbox_size()):
            return web.Response(status=503, text="the inbox is unavailable\n")
        return web.Response(text="ok\n")

    async def _metrics(self, _: web.Request) -> web.Response:
        self.metrics.inbox.set(await self._inbox_size())
        return web.Response(body=generate_latest(self.metrics.registry), headers={"content-type": CONTENT_TYPE_LATEST})

    async def _inbox_size(self) -> float:
        try:
            return await self.inbox.size()
        except InboxError:
            return math.nan
