"""Waiting for a server that a command started, on loopback."""

import select
import socket
import time
from collections.abc import Callable
from contextlib import closing

from pawlbot.runner.session import Session

HOST = "127.0.0.1"
_PROBE_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 0.5


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        port: int = probe.getsockname()[1]
    return port


def wait_until_ready(session: Session, port: int, path: str | None, timeout: float, lost: Callable[[], bool]) -> bool:
    """False once the time is up, or the server is `lost`."""
    started = time.monotonic()
    waited = 0.0
    # A health check that generates a token can be slow, so each try is given longer than the last.
    while not _answers(session, port, path, min(_PROBE_SECONDS + waited, timeout - waited, session.seconds_left)):
        waited = time.monotonic() - started
        session.sleep(min(0.005 + waited / 20, _LONGEST_PAUSE_SECONDS))
        if waited >= timeout or lost():
            return False
    return True


def _answers(session: Session, port: int, path: str | None, patience: float) -> bool:
    from http.client import HTTPConnection, HTTPException

    # Unlike urllib, this never goes through a proxy and follows no redirect.
    with closing(HTTPConnection(HOST, port, timeout=_PROBE_SECONDS)) as connection:
        try:
            connection.connect()
            if path is None:
                return True
            connection.request("GET", path)
            answered = select.select([connection.sock, session.cancellation], [], [], max(patience, 0))[0]
            return connection.sock in answered and 200 <= connection.getresponse().status < 300
        except (OSError, HTTPException):
            return False
