"""Holding GPUs: locked against other Pawl runs, and idle before and after each sample."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from pawlbot.results.durations import rough_duration
from pawlbot.results.failure import Failure
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.gpu.driver import Driver, DriverError, Gpu, GpuState
from pawlbot.runner.gpu.watch import Watch
from pawlbot.runner.session import Session
from pawlbot.runner.storage import try_lock

# Above what a driver and a desktop keep for themselves.
_BUSY_MEMORY_MIB = 2048
_BUSY_MEMORY_SHARE = 0.1
_BUSY_PERCENT = 50
_LEAK_MIB = 512
_RETRY_SECONDS = 0.5


class Lease(NamedTuple):
    session: Session
    driver: Driver
    gpus: Sequence[Gpu]
    idle: Sequence[GpuState]  # as they were when leased
    patience: float

    def watch(self, *, containers: bool) -> Watch:
        return Watch(lambda: self.driver.states(self.gpus), self.driver.poll_seconds, containers=containers)

    def wait_until_free(self, error: str, advice: str) -> None:
        """Wait until the GPUs are as they were when leased. Raises `RunFailed`, as this class of error."""

        def obstacle() -> str | None:
            found = map(_in_use_since, self.gpus, self.driver.states(self.gpus), self.idle)
            return next(filter(None, found), None)

        _wait(self.session, obstacle, self.patience, error, advice)


@contextmanager
def lease_gpus(session: Session, count: int | None, patience: float, env: Mapping[str, str]) -> Iterator[Lease | None]:
    """Hold `count` idle GPUs, or with None all the visible ones. Yields None where none is needed and none is held."""
    driver, visible = _find(session, count, env)
    if driver is None:
        yield None
        return
    wanted = count or len(visible)
    with ExitStack() as locks:
        held: dict[Gpu, GpuState] = {}

        def obstacle() -> str | None:
            obstacles = _take(driver, visible, wanted, held, locks)
            if len(held) == wanted:
                return None
            held.clear()
            locks.close()  # holding some while waiting for the rest could deadlock two runs
            return obstacles[0]

        advice = "Free it, raise `gpu-wait`, or set `gpus = 0` if this benchmark needs none."
        _wait(session, obstacle, patience, "gpu-busy", advice)
        yield Lease(session, driver, list(held), list(held.values()), patience)


def _find(session: Session, count: int | None, env: Mapping[str, str]) -> tuple[Driver | None, list[Gpu]]:
    if count == 0:
        return None, []
    driver, visible, trouble = session.once(f"GPUs under {env}", lambda: _detect({**os.environ, **env}))
    if trouble:
        raise _refusal("gpu-driver", f"{trouble} Mend that, or set `gpus = 0` if this benchmark needs no GPU.")
    if count and len(visible) < count:
        needed = f"{count} GPUs" if count > 1 else "1 GPU"
        raise _refusal("gpu-missing", f"The benchmark needs {needed}. This machine shows {len(visible) or 'none'}.")
    return driver, visible


def _detect(env: Mapping[str, str]) -> tuple[Driver | None, list[Gpu], str]:
    from pawlbot.runner.gpu.amd import Amd
    from pawlbot.runner.gpu.nvidia import Nvidia

    trouble = ""
    drivers: list[Driver] = [Nvidia(), Amd()]
    for driver in drivers:
        try:
            if visible := driver.visible(env):
                return driver, visible, ""
        except DriverError as error:
            trouble = str(error)
    return None, [], trouble


def _take(
    driver: Driver, visible: Sequence[Gpu], wanted: int, held: dict[Gpu, GpuState], locks: ExitStack
) -> list[str]:
    """Lock idle GPUs into `held` until there are enough, and say what was wrong with the others."""
    obstacles = []
    for gpu, state in zip(visible, driver.states(visible), strict=True):
        if len(held) == wanted:
            break
        if busy := _busy(gpu, state):
            obstacles.append(busy)
        elif lock := try_lock(_lock_file(gpu), reentrant=True):
            locks.callback(lock.release)
            held[gpu] = state
        else:
            obstacles.append(f"GPU {gpu.selector} is held by another Pawl run")
    return obstacles


def _lock_file(gpu: Gpu) -> Path:
    # Not TMPDIR or the cache: runners on one machine each have their own.
    return Path(os.environ.get("PAWL_LOCK_DIR") or "/tmp", f"pawl-{re.sub(r'[^A-Za-z0-9]+', '-', gpu.device.id)}.lock")


def _busy(gpu: Gpu, state: GpuState) -> str | None:
    if state.memory_mib is None and state.busy_percent is None and not state.pids:
        return f"GPU {gpu.selector} may be busy, as its driver gives neither its load nor its memory"
    if (state.busy_percent or 0) >= _BUSY_PERCENT:
        return f"GPU {gpu.selector} is {state.busy_percent:.0f}% busy"
    return _occupied(gpu, state, max(_BUSY_MEMORY_MIB, _BUSY_MEMORY_SHARE * (gpu.device.memory_mib or 0)))


def _in_use_since(gpu: Gpu, state: GpuState, idle: GpuState) -> str | None:
    return _occupied(gpu, state, (idle.memory_mib or 0) + _LEAK_MIB)


def _occupied(gpu: Gpu, state: GpuState, most_memory: float) -> str | None:
    if state.pids:
        return f"GPU {gpu.selector} is in use by process {min(state.pids)}"
    if (state.memory_mib or 0) > most_memory:
        return f"GPU {gpu.selector} has {state.memory_mib:,.0f} MiB of memory in use"
    return None


def _wait(session: Session, obstacle: Callable[[], str | None], patience: float, error: str, advice: str) -> None:
    give_up_at = time.monotonic() + patience
    try:
        while found := obstacle():
            if time.monotonic() >= give_up_at:
                raise _refusal(error, f"{found}, after a wait of {rough_duration(patience)}. {advice}")
            session.progress.show(f"waiting: {found}")
            session.sleep(min(_RETRY_SECONDS, patience))
    except DriverError as trouble:
        raise _refusal("gpu-driver", str(trouble)) from trouble


def _refusal(error: str, message: str) -> RunFailed:
    return RunFailed(Failure(side="", stage="gpu", error=error, cause="environment", message=message))
