"""The REST client. Paths are URI templates, filled and escaped from the keyword arguments."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import aiohttp
import gidgethub
import stamina
from gidgethub import sansio
from yarl import URL

from pawlbot import __version__
from pawlbot.github.addresses import API_VERSION, is_enterprise_server
from pawlbot.github.errors import RefusedError, UnavailableError, UnknownOutcomeError
from pawlbot.github.limits import RateLimits
from pawlbot.github.transport import Answer, Transport

_PAGE_SIZE = 100
_ATTEMPTS = 5
_FIRST_BACKOFF = 0.15
_MAX_JSON_BYTES = 100 << 20


@dataclass(frozen=True)
class Identity:
    """Who a client's writes appear to come from."""

    slug: str  # `app.slug` on its check runs

    @property
    def login(self) -> str:
        """`user.login` on its comments."""
        return f"{self.slug}[bot]"


class Credential(Protocol):
    async def token(self) -> str: ...

    async def identity(self) -> Identity: ...

    def discard(self, token: str) -> bool:
        """Forget a token that GitHub rejected, and say whether another can be had."""


@dataclass(frozen=True)
class _Request:
    method: str
    url: str
    body: bytes = b""
    repeatable: bool = True
    limit: int = _MAX_JSON_BYTES

    def __str__(self) -> str:
        return f"{self.method} {URL(self.url).path}"


class _TransientError(Exception):
    """Another attempt is both safe and useful."""


class GitHub:
    """Calls GitHub with one credential. It retries only what is safe to repeat, and obeys rate limits."""

    def __init__(self, transport: Transport, credential: Credential) -> None:
        self._transport = transport
        self._credential = credential
        self._limits = RateLimits(transport.patience, transport.posts_per_minute)

    @property
    def on_enterprise_server(self) -> bool:
        return is_enterprise_server(self._transport.api_url)

    async def token(self) -> str:
        """A token that is good for some minutes yet, for git."""
        return await self._credential.token()

    async def identity(self) -> Identity:
        return await self._credential.identity()

    async def get(self, path: str, /, **variables: str | int | None) -> Any:
        return (await self._get(self._url(path, variables)))[0]

    async def find(self, path: str, /, **variables: str | int | None) -> Any:
        """Like `get`, but None for what does not exist."""
        try:
            return await self.get(path, **variables)
        except RefusedError as error:
            if error.status in (404, 410):
                return None
            raise

    async def each(self, path: str, /, *, key: str | None = None, **variables: str | int | None) -> AsyncIterator[Any]:
        """The items of a listing, fetching pages as they are needed. `key` names the list, where it is wrapped."""
        url: str | None = str(URL(self._url(path, variables), encoded=True).update_query(per_page=_PAGE_SIZE))
        while url:
            page, following = await self._get(url)
            items = page[key] if key else page
            if not isinstance(items, list):
                raise TypeError(f"{path} wraps its list in an object: pass `key`")
            if len(items) >= _PAGE_SIZE and not following:
                # A full last page keeps its ETag when another page appears after it, which a 304 would hide.
                self._transport.kept.forget(self, url)
            for item in items:
                yield item
            url = following

    async def get_all(self, path: str, /, *, key: str | None = None, **variables: str | int | None) -> list[Any]:
        return [item async for item in self.each(path, key=key, **variables)]

    async def post(
        self, path: str, data: object = None, /, *, repeatable: bool = False, **variables: str | int | None
    ) -> Any:
        """Raises `UnknownOutcomeError` rather than risk a second effect, unless the caller says it is `repeatable`."""
        return await self._write("POST", self._url(path, variables), data, repeatable)

    async def patch(self, path: str, data: object, /, *, repeatable: bool = True, **variables: str | int | None) -> Any:
        """Pass `repeatable=False` with a check run's annotations, which GitHub appends."""
        return await self._write("PATCH", self._url(path, variables), data, repeatable)

    async def delete(self, path: str, /, **variables: str | int | None) -> None:
        """Deleting what is already gone succeeds."""
        try:
            await self._write("DELETE", self._url(path, variables), None, repeatable=True)
        except RefusedError as error:
            if error.status != 404:
                raise

    async def download(self, path: str, /, *, limit: int, **variables: str | int | None) -> bytes:
        """A file of at most `limit` bytes. The token does not follow a redirect to another host."""
        request = _Request("GET", self._url(path, variables), limit=limit)
        answer = await self._send(request)
        if answer.status != 200:
            _decipher(request, answer)
        return answer.body

    def _url(self, path: str, variables: dict[str, str | int | None]) -> str:
        # uritemplate drops a zero or a False unless it comes as text.
        texts = {name: json.dumps(value) if isinstance(value, int) else value for name, value in variables.items()}
        return sansio.format_url(path, texts, base_url=self._transport.api_url)

    async def _get(self, url: str) -> tuple[Any, str | None]:
        request = _Request("GET", url)
        kept = self._transport.kept.get(self, url)
        answer = await self._send(request, etag=kept.headers["etag"] if kept else None)
        if kept and answer.status == 304:
            answer = kept
        deciphered = _decipher(request, answer)
        if "etag" in answer.headers:
            self._transport.kept.keep(self, url, answer)
        return deciphered

    async def _write(self, method: str, url: str, data: object, repeatable: bool) -> Any:
        request = _Request(method, url, b"" if data is None else json.dumps(data).encode(), repeatable)
        return _decipher(request, await self._send(request))[0]

    async def _send(self, request: _Request, etag: str | None = None) -> Answer:
        renewed = False

        async def attempt() -> Answer:
            nonlocal renewed
            await self._limits.wait(creating=request.method == "POST" and not request.repeatable)
            token = await self.token()
            answer = await self._exchange(request, _headers(token, etag, has_body=bool(request.body)))
            if answer.status == 401 and not renewed and self._credential.discard(token):
                renewed = True
                raise _TransientError("401")
            return answer

        with suppress(_TransientError):  # the first attempt nearly always works, so it is spared the cost of stamina
            return await attempt()
        await asyncio.sleep(_FIRST_BACKOFF)
        wait = 2 * _FIRST_BACKOFF
        retry = stamina.AsyncRetryingCaller(_ATTEMPTS - 1, timeout=None, wait_initial=wait, wait_jitter=_FIRST_BACKOFF)
        try:
            return await retry(_TransientError, attempt)
        except _TransientError as trouble:
            where = self._transport.api_url
            raise UnavailableError(f"{request} failed {_ATTEMPTS} times at {where} ({trouble}).") from trouble

    async def _exchange(self, request: _Request, headers: dict[str, str]) -> Answer:
        try:
            answer = await self._transport.exchange(request.method, request.url, headers, request.body, request.limit)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise _TransientError(str(error)) from error  # nothing was sent
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _TransientError(_unless_unsafe(request, type(error).__name__)) from error
        if self._limits.note(answer.status, answer.headers, answer.body, self._transport.now()):
            raise _TransientError("rate limited")
        if answer.status >= 500:
            raise _TransientError(_unless_unsafe(request, str(answer.status)))
        return answer


def _headers(token: str, etag: str | None, *, has_body: bool) -> dict[str, str]:
    # GitHub takes every kind of token as a bearer token, which gidgethub calls `jwt`.
    headers = sansio.create_headers(f"pawl/{__version__}", accept="application/vnd.github+json", jwt=token)
    headers["x-github-api-version"] = API_VERSION
    if etag:
        headers["if-none-match"] = etag
    if has_body:
        headers["content-type"] = "application/json"
    return headers


def _unless_unsafe(request: _Request, trouble: str) -> str:
    if not request.repeatable:
        raise UnknownOutcomeError(f"{request} failed ({trouble}), and may have taken effect.")
    return trouble


def _decipher(request: _Request, answer: Answer) -> tuple[Any, str | None]:
    """The answer's data, and the URL of the next page."""
    try:
        data, _, following = sansio.decipher_response(answer.status, answer.headers, answer.body)
    except gidgethub.HTTPException as error:
        raise RefusedError(f"GitHub refused {request} ({answer.status}): {error}", answer.status) from error
    except ValueError as error:
        raise UnavailableError(f"{request} failed ({_unless_unsafe(request, 'unreadable answer')}).") from error
    return data, following
