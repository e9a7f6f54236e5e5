"""What a ledger's row was measured on: the code and the device. A row holds only while both stay the same."""

import os
import platform
import tomllib
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from pawlbot.explore.launch import digest
from pawlbot.git.repository import Repository
from pawlbot.results.bench import Device


def code_hash(repository: Repository, commit: str, own_files: Collection[Path]) -> str:
    """Identifies a commit's files. Pawl's own are left out, so that adding a variant repeats nothing."""
    root = repository.work_tree and repository.work_tree.resolve()
    paths = [path.resolve() for path in own_files]
    own = tuple(f"{path.relative_to(root).as_posix()}/" for path in paths if root and path.is_relative_to(root))
    files: dict[str, object] = {
        path: entry
        for path, entry in repository.tree(commit).items()
        if not f"{path}/".startswith(("pawl.toml/", *own))
    }
    with suppress(ValueError):
        project = tomllib.loads((repository.read_file(commit, "pyproject.toml") or b"").decode("utf-8-sig"))
        if isinstance(project.get("tool"), dict):
            project["tool"].pop("pawl", None)
            files["pyproject.toml"] = project
    return digest(files)


def describe_device(gpus: Sequence[Device]) -> tuple[str, str]:
    """The device and its driver. Any GPU of a model counts as the same, since the next run may get another."""
    if not gpus:
        return f"no GPU, {_processor()}", ""
    models = Counter(gpu.model for gpu in gpus)
    drivers = sorted({gpu.driver for gpu in gpus})
    return ", ".join(f"{count} × {model}" for model, count in sorted(models.items())), ", ".join(drivers)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next(
        (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine()
    )
    return f"{os.cpu_count()} × {model}"
