"""SIGINT and SIGTERM as a request that is honoured at safe points, so that no clean-up is ever cut in half."""

import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# Actions sends SIGINT, and SIGTERM 7.5 s later. The rest of that time is for writing the result.
CLEAN_UP_SECONDS = 5.5
_WRITING_SECONDS = 2.0


class Cancelled(KeyboardInterrupt):
    """A signal asked Pawl to stop. Whatever it had started has been ended."""


class OutOfTime(Exception):
    """The session's time limit came. The command that it cut short is not at fault."""


class Cancellation:
    """Becomes readable, for `select`, once cancelling is requested."""

    def __init__(self) -> None:
        self._readable, self._writable = os.pipe()
        self._requested_at: float | None = None

    @property
    def requested(self) -> bool:
        return self._requested_at is not None

    def fileno(self) -> int:
        return self._readable

    def request(self, *_: object) -> None:
        if not self.requested:
            self._requested_at = time.monotonic()
            os.write(self._writable, b"!")

    def sleep(self, seconds: float) -> None:
        select.select([self], [], [], max(seconds, 0))

    def clip(self, seconds: float, *, spare: float) -> float:
        """`seconds`, or after a request what is left of the time for cleaning up, less `spare`."""
        if self._requested_at is None:
            return seconds
        return max(0.05, min(seconds, self._requested_at + CLEAN_UP_SECONDS - spare - time.monotonic()))

    def close(self) -> None:
        os.close(self._readable)
        os.close(self._writable)


@contextmanager
def catching_signals() -> Iterator[Cancellation]:
    cancellation = Cancellation()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as nohup leaves it
        numbers.append(signal.SIGHUP)
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, cancellation.request) for number in numbers if in_main_thread}
    try:
        yield cancellation
    finally:
        for number, handler in previous.items():
            signal.signal(number, _after_a_while(handler) if cancellation.requested else handler)
        cancellation.close()


def _after_a_while(handler: Any) -> Callable[[int, object], None]:
    """`handler`, once there has been time to write the result: an impatient second Ctrl-C must not lose it."""
    end = time.monotonic() + _WRITING_SECONDS

    def handle(number: int, _: object) -> None:
        if time.monotonic() > end:
            signal.signal(number, handler)
            signal.raise_signal(number)

    return handle
