"""NVIDIA GPUs, through NVML."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pynvml

from pawlbot.results.bench import Device
from pawlbot.runner.gpu.driver import DriverError, Gpu, GpuState, hides_all, narrowed

CONTROL_DEVICE = Path("/dev/nvidiactl")  # it is there when the driver is, even in a container that lacks NVML
# NVML's reasons for a lower clock: hardware slowdown, software and hardware thermal slowdown, and the power brake.
_THROTTLING = 0x08 | 0x20 | 0x40 | 0x80


class Nvidia:
    poll_seconds = 0.25

    def __init__(self) -> None:
        self._handles: dict[str, Any] = {}

    def visible(self, env: Mapping[str, str]) -> list[Gpu]:
        listed = env.get("CUDA_VISIBLE_DEVICES")
        try:
            pynvml.nvmlInit()
            if listed and listed.startswith("MIG-"):  # a process can use one slice only
                name = listed.split(",")[0].strip()
                return [self._describe(pynvml.nvmlDeviceGetHandleByUUID(name), name)]
            return narrowed([self._describe(handle, str(i)) for i, handle in enumerate(_permitted())], listed)
        except pynvml.NVMLError as error:
            absent = error.value in (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
            if hides_all(listed) or (absent and not CONTROL_DEVICE.exists()):
                return []
            raise DriverError(f"NVIDIA's driver does not answer: {error}.") from error

    def states(self, gpus: Sequence[Gpu]) -> list[GpuState]:
        return [_state(self._handles[gpu.selector]) for gpu in gpus]

    def selecting(self, gpus: Sequence[Gpu]) -> dict[str, str]:
        # NVML numbers GPUs by their place on the bus, and CUDA by speed unless told otherwise.
        return {"CUDA_VISIBLE_DEVICES": ",".join(gpu.selector for gpu in gpus), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}

    def _describe(self, handle: Any, selector: str) -> Gpu:
        self._handles[selector] = handle
        memory = _ask(pynvml.nvmlDeviceGetMemoryInfo, handle)
        device = Device(
            vendor="nvidia",
            id=pynvml.nvmlDeviceGetUUID(handle),
            model=pynvml.nvmlDeviceGetName(handle),
            driver=pynvml.nvmlSystemGetDriverVersion(),
            memory_mib=memory and memory.total / 2**20,
        )
        return Gpu(device, selector)


def _permitted() -> list[Any]:
    """The handles of the GPUs that this process may use. NVML also counts the others, and CUDA does not."""
    handles, refusal = [], None
    for index in range(pynvml.nvmlDeviceGetCount()):
        try:
            handles.append(pynvml.nvmlDeviceGetHandleByIndex(index))
        except pynvml.NVMLError_NoPermission as error:
            refusal = error
    if refusal and not handles:
        raise refusal
    return handles


def _state(handle: Any) -> GpuState:
    memory = _ask(pynvml.nvmlDeviceGetMemoryInfo, handle)
    load = _ask(pynvml.nvmlDeviceGetUtilizationRates, handle)
    milliwatts = _ask(pynvml.nvmlDeviceGetPowerUsage, handle)
    return GpuState(
        memory_mib=memory and memory.used / 2**20,
        busy_percent=load and load.gpu,
        power_w=milliwatts and milliwatts / 1000,
        clock_mhz=_ask(pynvml.nvmlDeviceGetClockInfo, handle, pynvml.NVML_CLOCK_SM),
        memory_clock_mhz=_ask(pynvml.nvmlDeviceGetClockInfo, handle, pynvml.NVML_CLOCK_MEM),
        throttled=bool(_slowdown_reasons(handle) & _THROTTLING),
        pids=frozenset(process.pid for process in _ask(pynvml.nvmlDeviceGetComputeRunningProcesses, handle) or ()),
    )


def _slowdown_reasons(handle: Any) -> int:
    """Drivers before 535 have only the first of these queries, and those from CUDA 14 only the second."""
    names = ("nvmlDeviceGetCurrentClocksThrottleReasons", "nvmlDeviceGetCurrentClocksEventReasons")
    return max((_ask(getattr(pynvml, name), handle) or 0 for name in names if hasattr(pynvml, name)), default=0)


def _ask(query: Callable[..., Any], *arguments: object) -> Any:
    """The answer, or None: which queries work depends on the model, the driver and the container."""
    try:
        return query(*arguments)
    except pynvml.NVMLError as error:
        if error.value == pynvml.NVML_ERROR_GPU_IS_LOST:
            raise DriverError("The GPU has fallen off the bus.") from error
        return None
