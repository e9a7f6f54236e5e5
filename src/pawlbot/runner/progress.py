"""What is running and how long is left, on standard error."""

import sys
import threading
import time
from contextlib import suppress

from pawlbot.results.durations import rough_duration

_REDRAW_SECONDS = 0.5
_LOG_SECONDS = 5.0


class Progress:
    """One line that redraws itself in a terminal. Anywhere else, a new line now and then, if there is news."""

    def __init__(self) -> None:
        self._text = ""
        self._ends_at = 0.0
        self._closed = threading.Event()
        self._painter: threading.Thread | None = None

    def show(self, text: str, seconds_left: float | None = None) -> None:
        """Say what is happening. `seconds_left` is the most that the work in hand should still take."""
        self._text = "".join(character if character.isprintable() else " " for character in text).replace("##[", "[")
        if seconds_left is not None:
            self._ends_at = time.monotonic() + seconds_left
        if self._painter is None:
            self._painter = threading.Thread(target=self._paint, daemon=True)
            self._painter.start()

    def close(self) -> None:
        self._closed.set()
        if self._painter:
            self._painter.join(1)

    def _line(self) -> str:
        left = self._ends_at - time.monotonic()
        return f"pawl: {self._text}" + (f" (at most {rough_duration(left)} left)" if 0 < left < float("inf") else "")

    def _paint(self) -> None:
        with suppress(OSError):  # a terminal that has gone is no reason to stop measuring
            if sys.stderr.isatty():
                self._redraw()
            else:
                self._log()

    def _log(self) -> None:
        printed = None
        while True:
            if self._text != printed:
                printed = self._text
                print(self._line(), file=sys.stderr, flush=True)
            if self._closed.wait(_LOG_SECONDS):
                return

    def _redraw(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:
            while not self._closed.is_set():
                live.update(Text(self._line(), no_wrap=True, overflow="ellipsis"), refresh=True)
                self._closed.wait(_REDRAW_SECONDS)
