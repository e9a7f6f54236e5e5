"""Makes every Python that a command starts import its own checkout, whatever is installed in its environment.

Pawl copies this file to a folder on PYTHONPATH as `sitecustomize.py`. It runs in the user's interpreter, which may be
old and has no Pawl, and on every start, so it imports nothing that Python has not loaded already.
"""

from __future__ import annotations

# ruff: noqa: PTH110, PTH117, PTH118, PTH119, PTH120, PTH206
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CHECKOUT = os.environ.get("PAWL_CHECKOUT", "")
_WORK_TREE = os.environ.get("PAWL_WORK_TREE", "")
_INSTALLED = ("site-packages", "dist-packages")


def _inside(path: str, folder: str) -> bool:
    return bool(folder) and (path + os.sep).startswith(folder + os.sep)


def _own_twin(path: str) -> str | None:
    """For a path in the working tree or in the other side's checkout, the same place in this one."""
    path = os.path.realpath(path)
    if _inside(path, _CHECKOUT) or any(part in _INSTALLED for part in path.split(os.sep)):
        return None
    _, marker, rest = (path + os.sep).partition(os.sep + os.path.basename(_CHECKOUT) + os.sep)
    if marker:
        return os.path.normpath(os.path.join(_CHECKOUT, rest))
    python = os.path.realpath(sys.base_prefix)
    if _inside(path, _WORK_TREE) and not (_inside(python, _WORK_TREE) and _inside(path, python)):
        return _CHECKOUT + path[len(_WORK_TREE) :]
    return None


class _Redirected:
    """The finder of an editable install, answering with this checkout's file or with none."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = self._finder.find_spec(name, path, target)
        twin = _own_twin(spec.origin) if spec and spec.has_location else None
        if twin is None:
            return spec

        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, twin) if os.path.exists(twin) else None


def _prefer_checkout() -> None:
    sys.path[:] = [(os.path.isabs(entry) and _own_twin(entry)) or entry for entry in sys.path]
    installed = [index for index, entry in enumerate(sys.path) if entry.endswith(_INSTALLED)]
    # What this side's own setup has just installed comes first: it may have compiled parts that the source lacks.
    fresh = "PAWL_SETUP_CACHED" not in os.environ
    shared = [index for index in installed if not (fresh and _inside(sys.path[index], _CHECKOUT))]
    position = shared[0] if shared else len(sys.path)
    sys.path[position:position] = os.environ["PAWL_IMPORT_ROOTS"].split(os.pathsep)
    for index, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", ""):
            sys.meta_path[index] = _Redirected(finder)


def _run_hidden_sitecustomize() -> None:
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    _run_hidden_sitecustomize()
    if _CHECKOUT:
        _prefer_checkout()
