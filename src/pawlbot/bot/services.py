"""What a look needs from whatever hosts the bot: a server, or one Actions job."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, TypeVarTuple

from pawlbot.bot.mirror import Mirror
from pawlbot.github.client import GitHub, Identity

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Offload(Protocol):
    """Run a module-level function off the event loop. A crash, or a limit on time or memory, raises PawlError."""

    def __call__(self, function: Callable[[*Arguments], T], /, *arguments: *Arguments) -> Awaitable[T]: ...


@dataclass(frozen=True, kw_only=True)
class Services:
    """All for one repository."""

    github: GitHub
    mirror: Mirror
    identity: Identity
    offload: Offload
    record_key: bytes = b""  # signs the bot's records, where the host has a secret
    serverless: bool = False  # webhooks don't arrive, so labels are traced through workflow runs
    brief: bool = False  # a job for a push, the commonest event, leaves the baseline and renewed labels to the next
    frequent: bool = False  # a job for an event, whose sweep spends calls only on what has just been active
    swept: list[Any] | None = None  # in an Actions job, the open pull requests that its sweep listed
    clock: Callable[[], float] = time.time

    @property
    def hears_labels_later(self) -> bool:
        """Whether a look may leave a label that was given anew to its own webhook, or to the next job's sweep."""
        return self.brief or not self.serverless
