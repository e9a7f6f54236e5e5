import io
import sys

import pytest

from pawlbot.runner.progress import Progress
from tests.support.processes import wait_until


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_says_what_runs_and_the_time_left_and_obeys_no_name(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    progress = Progress()
    progress.show("[bold]decode\n::error::: pair 2", 7200)
    wait_until(lambda: "left" in screen.getvalue())
    progress.close()
    assert "pawl: [bold]decode ::error::: pair 2 (at most 2.0 h left)" in screen.getvalue()
    assert ("\x1b" in screen.getvalue()) == terminal
