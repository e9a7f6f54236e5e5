"""What a measurement was made of, so that earlier ones are used only where they still apply."""

import hashlib
import json
import os
import platform
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pawlbot.config.bench import Benchmark
from pawlbot.git.comparison import Comparison, FileChange
from pawlbot.results.bench import Device
from pawlbot.results.common import to_json

_LATER_KEYS = {"max", "min", "pattern", "matrix", "unit"}
_DRIVER = ", driver "
_SAVED_RESULT = b'"kind": "bench"'


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def definition_hash(benchmark: Benchmark) -> str:
    """Ledgers store this, so a key that their release lacked counts only once it is set."""
    keys = json.loads(to_json(benchmark))
    del keys["budget"]["cost_per_hour"], keys["inputs"], keys["runners"], keys["profile"]  # they change no measurement
    for table in (keys, *keys["guards"].values(), *keys["workloads"].values()):
        for key in _LATER_KEYS & table.keys():
            if table[key] in (None, [], {}):
                del table[key]
    return hashlib.sha256(json.dumps(keys).encode()).hexdigest()[:16]


def change_hash(comparison: Comparison) -> str:
    """Identifies the code on both sides. Saving a result in the working tree does not alter it."""
    files = [
        (file.base_path, file.head_path, file.head) for file in comparison.files if not _is_output(comparison, file)
    ]
    return digest([comparison.base, files])


def _is_output(comparison: Comparison, file: FileChange) -> bool:
    """Whether a file that the head's commit lacks is a saved result, or is empty, as the shell leaves one to be."""
    repository, commits = comparison.repository, comparison.commits
    if not commits.uncommitted or not file.head or file.head_path in repository.tree(commits.head):
        return False
    content = repository.read_file(comparison.head, file.head_path)
    return content == b"" or (content is not None and content.startswith(b"{") and _SAVED_RESULT in content[:60])


def describe_device(gpus: Sequence[Device]) -> tuple[str, str]:
    """The device and its driver. Any GPU of a model counts as the same, since the next run may get another."""
    if not gpus:
        return f"no GPU, {_processor()}", ""
    models = Counter(gpu.model for gpu in gpus)
    drivers = sorted({gpu.driver for gpu in gpus})
    return ", ".join(f"{count} × {model}" for model, count in sorted(models.items())), ", ".join(drivers)


def machine_with(gpus: Sequence[Device]) -> str:
    """As a result's `machine` has it."""
    return _DRIVER.join(filter(None, describe_device(gpus)))


def device_of(machine: str) -> str:
    """The kind of device in a result's `machine`. Both sides of a pair share the driver, so it starts no series."""
    return machine.partition(_DRIVER)[0]


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next(
        (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine()
    )
    return f"{os.cpu_count()} × {model}"
