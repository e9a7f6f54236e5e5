"""Watching GPUs while a sample runs."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import median

from pawlbot.results.bench import GpuUse
from pawlbot.runner.gpu.driver import DriverError, GpuState

_FIRST_LOOK_SECONDS = 0.05
_IN_USE_PERCENT = 10


class Watch:
    """Polls on a thread from its creation until `finish`."""

    def __init__(self, look: Callable[[], list[GpuState]], period: float, *, containers: bool) -> None:
        self._look = look
        self._containers = containers
        self._moments: list[list[GpuState]] = []
        self._ours: dict[int, bool | None] = {}
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._poll, args=(period,), daemon=True)
        self._thread.start()

    def finish(self, patience: float) -> GpuUse:
        self._done.set()
        self._thread.join(patience)
        use = _summarise(list(self._moments))
        return replace(use, disturbance="shared") if self._shared() else use

    def _poll(self, period: float) -> None:
        pause = _FIRST_LOOK_SECONDS
        while not self._done.wait(pause):
            pause = period
            with suppress(DriverError):  # the check after the sample reports a driver that stays down
                moment = self._look()
                unseen = {pid for state in moment for pid in state.pids} - self._ours.keys()
                self._ours |= {pid: _is_ours(pid) for pid in unseen}
                self._moments.append(moment)

    def _shared(self) -> bool:
        """Whether another program used the GPU. An unknown process is not enough if the benchmark starts containers."""
        owners = set(self._ours.values())
        return False in owners and (True in owners or not self._containers)


def _is_ours(pid: int) -> bool | None:
    """None for a process that can't be seen from here: inside a container, drivers give the host's ids."""
    import psutil

    try:
        return any(parent.pid == os.getpid() for parent in psutil.Process(pid).parents())
    except psutil.Error:
        return None


def _summarise(moments: Sequence[Sequence[GpuState]]) -> GpuUse:
    states = [state for moment in moments for state in moment]
    in_use = [state for state in states if (state.busy_percent or 0) >= _IN_USE_PERCENT] or states
    return GpuUse(
        peak_memory_mib=_peak(moments, "memory_mib"),
        peak_power_w=_peak(moments, "power_w"),
        clock_mhz=_typical(in_use, "clock_mhz"),
        memory_clock_mhz=_typical(in_use, "memory_clock_mhz"),
        disturbance="throttled" if any(state.throttled for state in in_use) else None,
    )


def _peak(moments: Sequence[Sequence[GpuState]], field: str) -> float | None:
    """The most that the GPUs used together at one moment."""
    return max((round(sum(known), 1) for moment in moments if (known := _known(moment, field))), default=None)


def _typical(states: Sequence[GpuState], field: str) -> float | None:
    return median(known) if (known := _known(states, field)) else None


def _known(states: Sequence[GpuState], field: str) -> list[float]:
    return [float(value) for state in states if (value := getattr(state, field)) is not None]
