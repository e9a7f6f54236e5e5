"""The keys that a benchmark's server and a probe's share."""

import re
from typing import Annotated

from pawlbot.config.section import Loosens, Section
from pawlbot.config.values import Duration, ShellCommand


class ServerConfig(Section):
    """A server on `$PAWL_PORT`, booted for each run, to which the command is the client."""

    command: Annotated[ShellCommand, Loosens.CHANGED]
    # An HTTP path that answers 2xx; without one, an open port is enough.
    ready: Annotated[str | None, Loosens.NEVER] = None
    ready_timeout: Annotated[Duration, Loosens.NEVER] = 900.0

    def __post_init__(self) -> None:
        if self.ready is not None and not re.fullmatch(r"/[!-~]*", self.ready):
            raise ValueError('has a `ready` that should be an HTTP path, such as "/health"')
