"""Hosting the bot: each look gets its installation's client, its repository's mirror, and the workers."""

import hmac
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from pawlbot.bot.events import source_of
from pawlbot.bot.mirror import Mirrors
from pawlbot.bot.reconcile import reconcile, report_failure
from pawlbot.bot.server.inbox import Job
from pawlbot.bot.server.jobs import Bursts, GoneError, job_for
from pawlbot.bot.services import Offload, Services
from pawlbot.bot.subjects import Source, Subject
from pawlbot.bot.workers.pool import Workers
from pawlbot.github.addresses import site_of
from pawlbot.github.auth import App
from pawlbot.github.client import GitHub
from pawlbot.github.errors import RefusedError
from pawlbot.results.loading import parse


def record_key(secret: str) -> bytes:
    """The key that signs records. It differs from the secret, so that a public signature cannot sign a delivery."""
    return hmac.digest(secret.encode(), b"pawl record key", "sha256")


def clone_url(source: Source, api_url: str) -> str:
    """Where to fetch from. It comes from the settings, so that a forged delivery cannot redirect the token."""
    site = site_of(api_url)
    if site.scheme != "https":  # a stand-in for GitHub, which may keep its repositories anywhere
        return source.clone_url
    return str(site.with_path(f"/{source.name}.git"))


@dataclass(frozen=True)
class Looks:
    app: App
    mirrors: Mirrors
    workers: Workers
    bursts: Bursts
    record_key: bytes
    api_url: str

    async def look(self, job: Job) -> Sequence[Job]:
        if wait := self.bursts.wait(job.key):
            return [replace(job, delay=wait)]
        subject = await self._subject(job)
        async with self._services(subject.source) as services:
            return [job_for(*follow_up) for follow_up in await reconcile(subject, services)]

    async def report(self, job: Job, cause: str) -> None:
        subject = await self._subject(job)
        async with self._services(subject.source) as services:
            await report_failure(subject, services, cause)

    async def _subject(self, job: Job) -> Subject:
        subject = parse(Subject, job.payload, "A job in the inbox")
        source = subject.source
        if source.id and source.clone_url:
            return subject
        # A hand-made delivery. Records are signed with the id, so without it they would all seem forged.
        github = await self._client(source.installation)
        repository = await github.get("/repos/{+repo}", repo=source.name)
        return replace(subject, source=source_of(repository, source.installation))

    async def _client(self, installation: int) -> GitHub:
        github = self.app.installation(installation)
        try:
            await github.token()
        except RefusedError as error:
            if error.status == 404:
                raise GoneError(f"The App has no installation {installation}.") from error
            raise
        return github

    @asynccontextmanager
    async def _services(self, source: Source) -> AsyncIterator[Services]:
        identity = await self.app.identity()
        github = await self._client(source.installation)
        url = clone_url(source, self.api_url)
        async with self.mirrors.open(source.installation, source.name, url, github.token) as mirror:
            offload = cast(Offload, partial(self.workers.run, mirror.cache))
            yield Services(
                github=github,
                mirror=mirror,
                identity=identity,
                offload=offload,
                record_key=self.record_key,
                clock=self.app.now,
            )
