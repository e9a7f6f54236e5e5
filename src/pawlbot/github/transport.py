"""One HTTP exchange with a GitHub server, and the answers that are kept for conditional requests."""

import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from pawlbot.github.errors import GitHubError, TooLargeError
from pawlbot.github.limits import POSTS_PER_MINUTE

_KEPT_BYTES = 128 << 20
_HEADER_BYTES = 2048  # a generous guess, so that many tiny answers are bounded too
_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=10, sock_read=30)
_CLOCK_TOLERANCE = 3.0  # the Date header has whole seconds, and takes time to arrive
_CONNECTIONS = 50  # GitHub allows 100 requests at once


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes


class KeptAnswers:
    """The latest answers that had an ETag, by credential and URL, within a fixed amount of memory."""

    def __init__(self, limit: int = _KEPT_BYTES) -> None:
        self._answers: OrderedDict[tuple[object, str], Answer] = OrderedDict()
        self._room = limit

    def get(self, owner: object, url: str) -> Answer | None:
        return self._answers.get((owner, url))

    def keep(self, owner: object, url: str, answer: Answer) -> None:
        self.forget(owner, url)
        self._answers[owner, url] = answer
        self._room -= len(answer.body) + _HEADER_BYTES
        while self._room < 0:
            self.forget(*next(iter(self._answers)))

    def forget(self, owner: object, url: str) -> None:
        if answer := self._answers.pop((owner, url), None):
            self._room += len(answer.body) + _HEADER_BYTES


@dataclass
class Transport:
    """What all clients of one GitHub server share. Get one from `connect`."""

    session: aiohttp.ClientSession
    api_url: str
    patience: float = 120.0  # the longest rate-limit pause that a call waits out, in seconds
    posts_per_minute: int = POSTS_PER_MINUTE
    observe: Callable[[str, int], None] | None = None  # told each method and status; 0 stands for no answer
    kept: KeptAnswers = field(default_factory=KeptAnswers)
    _skew: float = 0.0

    def now(self) -> float:
        """The time by GitHub's clock, which its timestamps must be compared with, however wrong this machine's is."""
        return time.time() + self._skew

    async def exchange(self, method: str, url: str, headers: Mapping[str, str], body: bytes, limit: int) -> Answer:
        target = URL(url, encoded=True)
        if target.origin() != URL(self.api_url).origin():
            raise GitHubError(f"Refusing to send a token to {target.origin()}, since the API is at {self.api_url}.")
        status = 0
        try:
            async with self.session.request(method, target, headers=headers, data=body or None) as response:
                status = response.status
                if not response.history and (date := parsedate_tz(response.headers.get("date", ""))):
                    skew = mktime_tz(date) + 0.5 - time.time()
                    self._skew = skew if abs(skew) > _CLOCK_TOLERANCE else 0.0
                return Answer(status, response.headers, await _read(response, limit if response.ok else 1 << 20))
        finally:
            if self.observe:
                self.observe(method, status)


async def _read(response: aiohttp.ClientResponse, limit: int) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if max(len(body), response.content_length or 0) > limit:
            raise TooLargeError(limit)
    return bytes(body)


@asynccontextmanager
async def connect(api_url: str) -> AsyncIterator[Transport]:
    """Connect to `https://api.github.com`, or to an Enterprise Server's `https://HOST/api/v3`."""
    # aiohttp's `trust_env` would also read ~/.netrc, whose entries clash with the Authorization header.
    address = URL(api_url)
    proxy = getproxies().get("https") if address.scheme == "https" and not proxy_bypass(address.host or "") else None
    connector = aiohttp.TCPConnector(limit=_CONNECTIONS)
    async with aiohttp.ClientSession(
        connector=connector, timeout=_TIMEOUT, proxy=proxy, cookie_jar=aiohttp.DummyCookieJar()
    ) as session:
        yield Transport(session, api_url.rstrip("/"))
