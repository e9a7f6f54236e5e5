"""The keys that a benchmark's server and a probe's share."""

import re
from typing import Annotated

from pawlbot.config.section import Loosens, Section
from pawlbot.config.values import Duration, ShellCommand


class ServerConfig(Section):
    """A server on `$PAWL_PORT`, booted for each run, to which the command is the client."""

    command: Annotated[ShellCommand, Loosens.CHANGED]
    """Starts the server, which must listen on `127.0.0.1:$PAWL_PORT`. It may detach, as `docker run -d` does."""
    ready: Annotated[str | None, Loosens.NEVER] = None
    """An HTTP path, such as `"/health"`, that answers 2xx once the server is ready. Without one, an open port is
    enough."""
    ready_timeout: Annotated[Duration, Loosens.NEVER] = 900.0
    """The longest wait for the server to be ready."""

    def __post_init__(self) -> None:
        if self.ready is not None and not re.fullmatch(r"/[!-~]*", self.ready):
            raise ValueError('has a `ready` that should be an HTTP path, such as "/health"')
