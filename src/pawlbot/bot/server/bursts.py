"""Letting a run of quick pushes end before looking. A single push is never held back."""

import time
from collections import OrderedDict
from collections.abc import Callable

_QUIET_SECONDS = 1.0
_LONGEST_WAIT = 30.0


class Bursts:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._recent: OrderedDict[str, tuple[float, float]] = OrderedDict()  # each key's first and last push

    def note(self, key: str) -> None:
        now = self._clock()
        while self._recent and next(iter(self._recent.values()))[1] <= now - _QUIET_SECONDS:
            self._recent.popitem(last=False)
        first, _ = self._recent.pop(key, (now, now))
        self._recent[key] = (first if now - first < _LONGEST_WAIT + _QUIET_SECONDS else now, now)

    def wait(self, key: str) -> float:
        """Seconds until the key's burst is over, or zero if it is in none."""
        first, last = self._recent.get(key, (0.0, 0.0))
        if first == last:
            return 0.0
        return max(min(last + _QUIET_SECONDS, first + _LONGEST_WAIT) - self._clock(), 0.0)
