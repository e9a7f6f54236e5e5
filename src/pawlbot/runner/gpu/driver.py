"""What Pawl needs from a vendor's driver."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from pawlbot.errors import PawlError
from pawlbot.results.bench import Device


class DriverError(PawlError):
    """The driver is there, but does not answer."""


class Gpu(NamedTuple):
    device: Device
    selector: str  # its name in the vendor's visible-devices variable


class GpuState(NamedTuple):
    """One GPU at one moment. None where the driver would not say."""

    memory_mib: float | None
    busy_percent: float | None
    power_w: float | None
    clock_mhz: float | None
    memory_clock_mhz: float | None
    throttled: bool  # by heat or a hardware brake; running at the power cap is normal
    pids: frozenset[int]


class Driver(Protocol):
    poll_seconds: float

    def visible(self, env: Mapping[str, str]) -> list[Gpu]:
        """The GPUs that the visible-device variables leave, in their order."""

    def states(self, gpus: Sequence[Gpu]) -> list[GpuState]: ...

    def selecting(self, gpus: Sequence[Gpu]) -> dict[str, str]:
        """Variables under which a command sees these GPUs and no others."""


def hides_all(listed: str | None) -> bool:
    """Whether a visible-devices variable leaves no GPU on any machine, so that the driver need not answer."""
    return listed is not None and not re.match(r"\s*(\d|GPU-|MIG-)", listed)


def narrowed(gpus: Sequence[Gpu], listed: str | None) -> list[Gpu]:
    """Apply a visible-devices variable: indexes or id prefixes, up to the first that names no GPU."""
    if listed is None:
        return list(gpus)
    chosen: list[Gpu] = []
    for word in map(str.strip, listed.split(",")):
        named = [gpu for index, gpu in enumerate(gpus) if word == str(index) or _names(word, gpu)]
        if len(named) != 1 or named[0] in chosen:
            break
        chosen += named
    return chosen


def _names(word: str, gpu: Gpu) -> bool:
    return word.startswith(("GPU-", "MIG-")) and gpu.device.id.lower().startswith(word.lower())
