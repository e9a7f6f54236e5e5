"""What is launched, and what one launch of it measured."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pawlbot.config.bench import ARGS_PLACEHOLDER
from pawlbot.results.bench import GpuUse
from pawlbot.results.common import Better
from pawlbot.results.failure import Failure

SEED_LIMIT = 2**31


class Reading(NamedTuple):
    value: float  # in `unit`. Only a reader gives one that is not finite
    unit: str = ""  # one unit a quantity within a format, so two sides compare only if these are equal
    better: Better | None = None  # None where the format does not say
    primary: bool = True  # decides stopping and failure, unless the configuration says otherwise
    work: bool = False  # counts work done, such as completed requests: doing less of it is no speed-up


def with_args(command: str, args: tuple[str, ...]) -> str:
    return ARGS_PLACEHOLDER.sub(lambda _: shlex.join(args), command)


@dataclass(frozen=True)
class Launch:
    """One side's code, with extra arguments and variables. A variable that is None is unset."""

    side: str
    commit: str
    args: tuple[str, ...] = ()
    env: Mapping[str, str | None] = field(default_factory=dict)

    def fill(self, command: str) -> str:
        return with_args(command, self.args)


@dataclass(frozen=True)
class Sample:
    seconds: float = 0.0  # all that it cost, a server's boot included
    readings: Mapping[str, Reading] = field(default_factory=dict)
    gpu: GpuUse | None = None
    failure: Failure | None = None
    unread: str = ""  # what to declare, if the command wrote a result that nothing reads

    @property
    def disturbance(self) -> Literal["throttled", "shared"] | None:
        return self.gpu.disturbance if self.gpu else None
