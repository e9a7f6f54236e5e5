"""GitHub's rate limits, as they apply to one credential."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping

from pawlbot.github.errors import RateLimitedError

POSTS_PER_MINUTE = 80  # GitHub's secondary limit on creating content
_FIRST_PAUSE = 60.0
_LONGEST_PAUSE = 3600.0


class RateLimits:
    """Holds back every request of a credential once GitHub has limited one of them."""

    def __init__(self, patience: float, posts_per_minute: int) -> None:
        self._patience = patience
        self._resume_at = 0.0
        self._unexplained_pause = _FIRST_PAUSE
        self._post_times: deque[float] = deque(maxlen=posts_per_minute)

    async def wait(self, *, creating: bool) -> None:
        """Return when a request may be sent, or raise if that is further off than the client's patience."""
        await self._wait_out_pause()
        if creating:
            await asyncio.sleep(self._reserve_post())
            await self._wait_out_pause()

    def note(self, status: int, headers: Mapping[str, str], body: bytes, now: float) -> bool:
        """Learn from an answer, and say whether it was a refusal for exceeding a limit."""
        asked = _pause_asked(headers, now)
        limited = status == 429 or (status == 403 and (asked is not None or b"rate limit" in body.lower()))
        if limited and asked is None:
            asked = self._unexplained_pause
            self._unexplained_pause = min(2 * asked, _LONGEST_PAUSE)
        elif status < 400:
            self._unexplained_pause = _FIRST_PAUSE
        if asked is not None:
            self._resume_at = max(self._resume_at, time.monotonic() + min(asked, _LONGEST_PAUSE))
        return limited

    async def _wait_out_pause(self) -> None:
        while (pause := self._resume_at - time.monotonic()) > 0:
            if pause > self._patience:
                raise RateLimitedError(pause)
            await asyncio.sleep(pause)

    def _reserve_post(self) -> float:
        now = time.monotonic()
        window_is_full = len(self._post_times) == self._post_times.maxlen
        turn = max(now, self._post_times[0] + 60) if window_is_full else now
        self._post_times.append(turn)
        return turn - now


def _pause_asked(headers: Mapping[str, str], now: float) -> float | None:
    if (retry_after := headers.get("retry-after", "")).isdecimal():
        return float(retry_after)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        # At least a second, so that a clock that runs ahead of GitHub's cannot cause a busy loop.
        return max(int(reset) - now, 1.0)
    return None
