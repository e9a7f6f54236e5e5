"""Repairing what webhooks missed: another try at every failed delivery, then a look at every repository."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import structlog

from pawlbot.bot.events import source_of
from pawlbot.bot.server.inbox import Job
from pawlbot.bot.server.jobs import SWEEP, job_for
from pawlbot.bot.server.telemetry import Metrics
from pawlbot.bot.subjects import Subject
from pawlbot.github.auth import App
from pawlbot.github.errors import APP_CREDENTIALS_FIX, GitHubError, RefusedError
from pawlbot.github.payloads import DeliveryPayload, InstallationPayload

_SPACING = 0.25  # seconds between repositories, so that events never queue behind a whole sweep
_HEAD_START = 10.0  # for redeliveries, since a look that finds a label without its event asks for it again
_KEPT_SECONDS = 3 * 24 * 3600  # how long GitHub keeps a delivery
_OVERLAP_SECONDS = 300  # a delivery can be listed late
_MOST_LISTED = 10_000
_MOST_ASKED = 150  # inside GitHub's limit for one endpoint in a minute
_ASKS_PER_DELIVERY = 3
_IRREPLACEABLE = ("labeled", "rerequested", "requested_action")  # they say what no later look can find out

_log = structlog.get_logger()


class Sweep:
    def __init__(self, app: App, interval: float, metrics: Metrics) -> None:
        self._app = app
        self._interval = interval
        self._metrics = metrics
        self._since = time.time() - _KEPT_SECONDS
        self._asked: Counter[str] = Counter()

    async def run(self) -> Sequence[Job]:
        """A job for each repository, and the next sweep. A failure for one installation does not stop the others."""
        start = min(_HEAD_START, self._interval / 2)
        try:
            if not await self._recover():
                start = 0
        except GitHubError as error:
            _log.warning("deliveries not recovered", error=str(error))
        subjects = []
        for installation in await self._installations():
            if not installation.suspended_at:
                subjects += await self._repositories(installation.id)
        spacing = min(_SPACING, self._interval / (len(subjects) + 1))
        looks = [job_for(subject, start + place * spacing) for place, subject in enumerate(subjects)]
        return [*looks, replace(SWEEP, delay=self._interval)]

    async def _installations(self) -> list[InstallationPayload]:
        try:
            return InstallationPayload.read_all(await self._app.github.get_all("/app/installations"))
        except RefusedError as error:
            if error.status != 401:
                raise
            raise GitHubError(f"{error}. {APP_CREDENTIALS_FIX}") from error

    async def _repositories(self, installation: int) -> list[Subject]:
        github = self._app.installation(installation)
        try:
            listed = await github.get_all("/installation/repositories", key="repositories")
        except GitHubError as error:
            _log.warning("installation not swept", installation=installation, error=str(error))
            return []
        return [
            Subject(source=source_of(repository, installation), kind="sweep")
            for repository in listed
            if not repository.get("archived") and not repository.get("disabled")
        ]

    async def _recover(self) -> bool:
        """Ask for failed deliveries again, and say whether there were any."""
        deliveries = await self._recent()
        missed = _missed(deliveries)
        self._asked = Counter({delivery.guid: self._asked[delivery.guid] for delivery in missed})
        wanted = [delivery for delivery in missed if self._asked[delivery.guid] < _ASKS_PER_DELIVERY]
        for delivery in wanted[:_MOST_ASKED]:
            await self._ask(delivery)
        if deliveries and len(wanted) <= _MOST_ASKED:
            self._since = max(self._since, deliveries[0].delivered_at - _OVERLAP_SECONDS)
        return bool(wanted)

    async def _recent(self) -> list[DeliveryPayload]:
        """Deliveries since the last sweep, newest first."""
        found: list[DeliveryPayload] = []
        async for data in self._app.github.each("/app/hook/deliveries"):
            delivery = DeliveryPayload.read(data)
            if delivery.delivered_at < self._since or len(found) == _MOST_LISTED:
                break
            found.append(delivery)
        return found

    async def _ask(self, delivery: DeliveryPayload) -> None:
        try:
            await self._app.github.post("/app/hook/deliveries/{id}/attempts", repeatable=True, id=delivery.id)
            self._metrics.redeliveries.inc()
        except RefusedError as error:
            _log.warning("redelivery refused", delivery=delivery.guid, error=str(error))
        self._asked[delivery.guid] += 1


def _missed(deliveries: list[DeliveryPayload]) -> list[DeliveryPayload]:
    """One delivery for each event that never arrived. Labels and buttons come first, then the rest, oldest first."""
    received = {delivery.guid for delivery in deliveries if delivery.status == "OK"}
    missed = {delivery.guid: delivery for delivery in reversed(deliveries) if delivery.guid not in received}
    return sorted(missed.values(), key=lambda delivery: delivery.action not in _IRREPLACEABLE)
