"""Credentials: a plain token, an App's own JWT, and the tokens of its installations."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime

from pawlbot.github.client import GitHub, Identity
from pawlbot.github.transport import Transport

_JWT_SECONDS = 9 * 60  # gidgethub backdates it by one more minute, and GitHub allows ten
_RENEW_EARLY = 5 * 60


@dataclass(frozen=True)
class PlainToken:
    """A token that was handed over, such as a workflow's `GITHUB_TOKEN`."""

    value: str = field(repr=False)
    slug: str = "github-actions"

    async def token(self) -> str:
        return self.value

    async def identity(self) -> Identity:
        return Identity(self.slug)

    def discard(self, token: str) -> bool:
        return False


class _RenewedToken:
    """A token that is made once for all who wait for it, and again shortly before it expires."""

    def __init__(self, app: "App", make: Callable[[], Awaitable[tuple[str, float]]]) -> None:
        self._app = app
        self._make = make
        self._lock = asyncio.Lock()
        self._token = ""
        self._expires_at = 0.0

    async def token(self) -> str:
        async with self._lock:
            if self._app.now() > self._expires_at - _RENEW_EARLY:
                self._token, self._expires_at = await self._make()
            return self._token

    async def identity(self) -> Identity:
        return await self._app.identity()

    def discard(self, token: str) -> bool:
        if token == self._token:
            self._expires_at = 0.0
        return True


class App:
    """A GitHub App. `github` calls as the App itself, and `installation` gives the client of one installation."""

    def __init__(self, transport: Transport, app_id: str, private_key: bytes) -> None:
        self._transport = transport
        self.now = transport.now
        self._app_id = app_id
        self._private_key = private_key
        self._identity: Identity | None = None
        self._installations: dict[int, GitHub] = {}
        self.github = GitHub(transport, _RenewedToken(self, self._sign))

    async def identity(self) -> Identity:
        if self._identity is None:
            self._identity = Identity((await self.github.get("/app"))["slug"])
        return self._identity

    def installation(self, installation: int) -> GitHub:
        """Always the same client, since it holds the installation's token, ETags and rate limits."""
        if installation not in self._installations:
            credential = _RenewedToken(self, lambda: self._installation_token(installation))
            self._installations[installation] = GitHub(self._transport, credential)
        return self._installations[installation]

    async def _sign(self) -> tuple[str, float]:
        from gidgethub.apps import get_jwt  # slow to import, and needless with a plain token

        # Loading an RSA key checks it, which takes tens of milliseconds.
        token = await asyncio.to_thread(get_jwt, app_id=self._app_id, private_key=self._private_key)
        return token, self.now() + _JWT_SECONDS

    async def _installation_token(self, installation: int) -> tuple[str, float]:
        made = await self.github.post("/app/installations/{id}/access_tokens", repeatable=True, id=installation)
        return made["token"], datetime.fromisoformat(made["expires_at"]).timestamp()
