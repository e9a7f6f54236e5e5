"""What is running and how long is left, on standard error."""

import sys
import time
from typing import TYPE_CHECKING

from pawlbot.results.durations import rough_duration

if TYPE_CHECKING:
    from rich.live import Live

_QUIET_SECONDS = 5.0  # between the lines of a log


class Progress:
    """One line that redraws itself in a terminal, and an occasional line anywhere else."""

    def __init__(self) -> None:
        self._text = ""
        self._ends_at: float | None = None
        self._printed_at = time.monotonic()
        self._live: Live | None = None

    def show(self, text: str, seconds_left: float | None = None) -> None:
        """Say what is happening. `seconds_left` is the most that the work in hand should still take."""
        self._text = "".join(character if character.isprintable() else " " for character in text).replace("##[", "[")
        if seconds_left is not None:
            self._ends_at = time.monotonic() + seconds_left
        if sys.stderr.isatty():
            self._live = self._live or self._start_live()
        elif time.monotonic() - self._printed_at >= _QUIET_SECONDS:
            self._printed_at = time.monotonic()
            print(self._line(), file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._live:
            self._live.stop()

    def _line(self) -> str:
        left = (self._ends_at or 0) - time.monotonic()
        return f"pawl: {self._text}" + (f" (at most {rough_duration(left)} left)" if left > 0 else "")

    def _start_live(self) -> "Live":
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        live = Live(
            console=Console(stderr=True),
            get_renderable=lambda: Text(self._line(), no_wrap=True, overflow="ellipsis"),
            refresh_per_second=2,
            transient=True,
            redirect_stdout=False,
        )
        live.start(refresh=True)
        return live
