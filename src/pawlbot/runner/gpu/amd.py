"""AMD GPUs, through `amd-smi --json`."""

import json
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pawlbot.results.bench import Device
from pawlbot.runner.gpu.driver import DriverError, Gpu, GpuState, hides_all, narrowed

_TIMEOUT_SECONDS = 30
_THERMAL_LIMITS = ("prochot", "socket_thermal", "vr_thermal", "hbm_thermal")
_BEFORE_JSON = re.compile(r'(?ms)\A.*?^\s*(?=\[\s*[{\]]|\{\s*")')
_SIGNS_OF_ROCM = (Path("/dev/kfd"), Path("/opt/rocm"))  # a laptop's graphics have the first alone


class _NoDriverError(DriverError):
    """`amd-smi` is installed on a machine with no AMD GPU."""


class Amd:
    poll_seconds = 3.0  # each look starts two programs

    def __init__(self) -> None:
        self._program = shutil.which("amd-smi") or shutil.which("amd-smi", path="/opt/rocm/bin")
        self._numbers: dict[str, int] = {}  # amd-smi's own, by device id

    def visible(self, env: Mapping[str, str]) -> list[Gpu]:
        chosen = env.get("HIP_VISIBLE_DEVICES", env.get("CUDA_VISIBLE_DEVICES"))
        if hides_all(chosen) or not (self._program or all(path.exists() for path in _SIGNS_OF_ROCM)):
            return []
        if not self._program:
            raise DriverError("ROCm is installed, but its `amd-smi` is not.")
        try:
            facts = self._ask("static", "--asic", "--driver", "--vram")
        except _NoDriverError:
            return []
        # The runtime numbers GPUs by their place in the kernel's topology, and amd-smi by the bus.
        listed = sorted(self._ask("list").items(), key=lambda item: (_number(item[1], "node_id") or 0, item[0]))
        present = [Gpu(self._describe(number, entry, facts.get(number, {})), "") for number, entry in listed]
        # HIP's variable counts within what ROCr's has left.
        left = narrowed(present, env.get("ROCR_VISIBLE_DEVICES"))
        numbered = [Gpu(gpu.device, str(index)) for index, gpu in enumerate(left)]
        return narrowed(numbered, chosen)

    def states(self, gpus: Sequence[Gpu]) -> list[GpuState]:
        numbers = [self._numbers[gpu.device.id] for gpu in gpus]
        metrics, processes = (self._ask(topic, "--gpu", *map(str, numbers)) for topic in ("metric", "process"))
        return [_state(metrics.get(number, {}), processes.get(number, {})) for number in numbers]

    def selecting(self, gpus: Sequence[Gpu]) -> dict[str, str]:
        return dict.fromkeys(("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"), ",".join(gpu.selector for gpu in gpus))

    def _describe(self, number: int, entry: Any, facts: Any) -> Device:
        serial = str(_field(facts, "asic", "asic_serial")).lower()
        # ROCr names a GPU after its serial number. Partitions of one GPU share it.
        name = f"GPU-{serial[2:]:0>16}" if serial.startswith("0x") else str(entry.get("uuid"))
        name += f"-{number}" if name in self._numbers else ""
        self._numbers[name] = number
        return Device(
            vendor="amd",
            id=name,
            model=str(_field(facts, "asic", "market_name") or "AMD GPU"),
            driver=str(_field(facts, "driver", "version") or "unknown"),
            memory_mib=_number(facts, "vram", "size"),
        )

    def _ask(self, *arguments: str) -> dict[int, Any]:
        """Each GPU's part of an answer. ROCm 6 prints a list, and ROCm 7 wraps it in `gpu_data`."""
        command = [str(self._program), *arguments, "--json"]
        try:
            done = subprocess.run(command, capture_output=True, timeout=_TIMEOUT_SECONDS, start_new_session=True)
            if done.returncode and b"amdgpu not found" in done.stdout + done.stderr:
                raise _NoDriverError("AMD's driver is not loaded.")
            done.check_returncode()
            # A warning may come before the JSON, and some releases print the JSON twice.
            answer, _ = json.JSONDecoder().raw_decode(_BEFORE_JSON.sub("", done.stdout.decode(errors="replace")))
            entries = answer.get("gpu_data", [answer]) if isinstance(answer, dict) else answer
            return {int(entry["gpu"]): entry for entry in entries}
        except (OSError, subprocess.SubprocessError, ValueError, KeyError, TypeError) as error:
            raise DriverError(f"`amd-smi {arguments[0]} --json` gave no usable answer.") from error


def _state(metrics: Any, processes: Any) -> GpuState:
    limits = [_field(metrics, "throttle", f"{name}_violation_status") for name in _THERMAL_LIMITS]
    # The older flag also counts the power cap, so it is used only where the newer ones are missing.
    flags = [flag for flag in limits if flag in ("ACTIVE", "NOT ACTIVE")] or [
        _field(metrics, "power", "throttle_status")
    ]
    running = [_field(entry, "process_info") for entry in _field(processes, "process_list") or ()]
    # amd-smi lists every process that has the driver open, under every GPU.
    holding = [process for process in running if _number(process, "memory_usage", "vram_mem")]
    return GpuState(
        memory_mib=_number(metrics, "mem_usage", "used_vram"),
        busy_percent=_number(metrics, "usage", "gfx_activity"),
        power_w=_number(metrics, "power", "socket_power"),
        clock_mhz=_number(metrics, "clock", "gfx_0", "clk"),
        memory_clock_mhz=_number(metrics, "clock", "mem_0", "clk"),
        throttled="ACTIVE" in flags or "THROTTLED" in flags,
        pids=frozenset(int(_number(process, "pid") or 0) for process in holding),
    )


def _field(record: Any, *path: str) -> Any:
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    return None if record == "N/A" else record


def _number(record: Any, *path: str) -> float | None:
    """A number, which comes bare or as `{"value": 750, "unit": "W"}`."""
    found = _field(record, *path)
    value = found.get("value") if isinstance(found, dict) else found
    return float(value) if isinstance(value, int | float) else None
