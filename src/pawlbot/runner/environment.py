"""The environment of measured code: no secrets, no way to steer the workflow, and only its own side's code."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from pawlbot.runner.redaction import is_secret

# The job's tokens, the files through which a step steers later steps, and whatever aims git at another repository.
# PAWL_PROFILE would turn a command's profiler on in the runs that decide.
_NEVER_PASSED = re.compile(
    r"(ACTIONS|INPUT|STATE)_.*|GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY|TOKEN|WORKSPACE)|GH_TOKEN|OLDPWD|PAWL_PROFILE"
    r"|GIT_(?!SSL_|EXEC_PATH|ALLOW_PROTOCOL|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|AUTHOR_|COMMITTER_).*"
)
_COMPILE_CACHES = (
    "CUDA_CACHE_PATH",
    "CUPY_CACHE_DIR",
    "DG_JIT_CACHE_DIR",
    "FLASHINFER_WORKSPACE_BASE",
    "MIOPEN_CUSTOM_CACHE_DIR",
    "NUMBA_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "VLLM_CACHE_ROOT",
)
_OPT_IN_CACHES = ("JAX_COMPILATION_CACHE_DIR", "PYTHONPYCACHEPREFIX", "CARGO_TARGET_DIR")  # setting one turns it on
_USUAL_SOURCE_FOLDERS = ("src", "python", "lib")


def inherited_environment(pass_env: Collection[str] = ()) -> dict[str, str]:
    """Pawl's own environment, less its secrets. `pass_env` lets named ones through, but never the job's own."""
    return {
        name: value
        for name, value in os.environ.items()
        if not _NEVER_PASSED.fullmatch(name) and (name in pass_env or not is_secret(name, value))
    }


def compile_caches(folder: Path) -> dict[str, str]:
    """Variables that keep compiled kernels under `folder`, so that one side never runs the other's."""
    names = [*_COMPILE_CACHES, *(name for name in _OPT_IN_CACHES if name in os.environ)]
    return {name: str(folder / name.lower()) for name in names}


def import_roots(root: Path, folder: str, declared: Sequence[str]) -> list[Path]:
    """The folders of a checkout from which its Python packages are imported."""
    projects = dict.fromkeys([root / folder, root])
    usual = [project / name for project in projects for name in _USUAL_SOURCE_FOLDERS]
    holding_packages = [path for path in usual if path.is_dir() and not (path / "__init__.py").exists()]
    # The inside of a package is no root: its `types.py` or `utils.py` would hide other modules.
    outside_packages = [path for path in projects if path == root or not (path / "__init__.py").exists()]
    return [*(root / path for path in declared), *holding_packages, *outside_packages]


def own_search_path(env: Mapping[str, str], work_tree: Path | None, root: Path) -> str:
    """PATH, with each folder that the repository tracks replaced by the checkout's copy."""

    def own(entry: str) -> str:
        if work_tree and Path(entry).is_relative_to(work_tree):
            twin = root / Path(entry).relative_to(work_tree)
            return str(twin) if twin.is_dir() else entry
        return entry

    return os.pathsep.join(map(own, env.get("PATH", os.defpath).split(os.pathsep)))
