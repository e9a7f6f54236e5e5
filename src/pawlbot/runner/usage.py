"""The processor time and the memory that a command uses, with all its descendants."""

import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from resource import struct_rusage
from typing import NamedTuple

_LOOK_SECONDS = 1.0  # seldom, so that looking does not disturb the command
_RUSAGE_BYTES = 1 if sys.platform == "darwin" else 1024


class ResourceUsage(NamedTuple):
    cpu_seconds: float = 0.0
    peak_bytes: int = 0  # resident memory


class UsageMeter:
    """Counts for the descendants of this process.

    The kernel knows each process's own peak. Only looking can show what several hold at one time.
    """

    def __init__(self) -> None:
        self._ended_cpu = 0.0
        self._peak = 0
        self._next_look = time.monotonic() + _LOOK_SECONDS

    @property
    def ended(self) -> ResourceUsage:
        """The total, once every process has ended."""
        return ResourceUsage(self._ended_cpu, self._peak)

    def add_ended(self, used: struct_rusage) -> None:
        self._ended_cpu += used.ru_utime + used.ru_stime
        self._peak = max(self._peak, used.ru_maxrss * _RUSAGE_BYTES)

    def seconds_to_next_look(self) -> float:
        return max(0.0, self._next_look - time.monotonic())

    def look_if_due(self) -> None:
        if not self.seconds_to_next_look():
            self.look()

    def look(self) -> ResourceUsage:
        """The total so far, with the processes that still run."""
        import psutil

        cpu, resident = self._ended_cpu, 0
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error, OSError):
                times = process.cpu_times()
                cpu += times.user + times.system + times.children_user + times.children_system
                resident += process.memory_info().rss
                if own_peak := re.search(rb"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_bytes()):
                    self._peak = max(self._peak, int(own_peak[1]) * 1024)
        self._peak = max(self._peak, resident)
        self._next_look = time.monotonic() + _LOOK_SECONDS
        return ResourceUsage(cpu, self._peak)
