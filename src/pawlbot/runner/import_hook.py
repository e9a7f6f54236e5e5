"""Makes every Python that a command starts import its own checkout, whatever is installed in its environment.

Pawl copies this file to a folder on PYTHONPATH as `sitecustomize.py`. It runs in the user's interpreter, which may be
old and has no Pawl, and on every start, so it imports little that Python has not loaded already. Its settings are in a
file beside it, since tools such as pyperf pass PYTHONPATH on to their workers but no variable of Pawl's.
"""

from __future__ import annotations

# ruff: noqa: PTH110, PTH112, PTH117, PTH118, PTH119, PTH120, PTH123, PTH206, PTH208
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A folder of this name on PYTHONPATH holds a module of Pawl's, which runs before the program does.
STARTUP_FOLDER, STARTUP_MODULE = "pawl-startup", "pawl_startup"
_INSTALLED = ("site-packages", "dist-packages")


def _read(*path: str) -> str:
    try:
        with open(os.path.join(*path), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


_CHECKOUT, _WORK_TREE, _SETUP_CACHED, *_ROOTS = (_read(os.path.dirname(__file__), "settings") or "\0\0").split("\0")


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


class _Forbidden:
    """A finder that refuses the files which the other side installed in an environment that both use."""

    def __init__(self, packages: str, record: str) -> None:
        paths = [line.partition(",")[0] for line in record.splitlines()]
        self._names = {path.partition("/")[0].partition(".")[0] for path in paths}
        self._files = {os.path.join(packages, path) for path in paths}

    def find_spec(self, name: str, path: Any = None, _target: Any = None) -> None:
        if name.partition(".")[0] in self._names:
            from importlib.machinery import PathFinder

            spec = PathFinder.find_spec(name, path)
            if spec and spec.origin in self._files:
                # No ImportError, which a fallback for a missing extension would swallow.
                raise RuntimeError(f"`{name}` is the other side's build. Make a virtual environment in `setup`.")


def _installed_from(packages: str, distribution: str) -> str:
    """The local path that a distribution was copied from, if any."""
    text = _read(packages, distribution, "direct_url.json")
    if "file://" not in text or '"editable":true' in text.replace(" ", ""):
        return ""
    path = text.partition("file://")[2].partition('"')[0]
    if "%" not in path:
        return path

    from urllib.parse import unquote

    return unquote(path)


def _replace_copy(packages: str, distribution: str) -> list[str]:
    source = _installed_from(packages, distribution)
    project = source and (source if _inside(source, _CHECKOUT) else _own_twin(source))
    if not project:
        return []
    record = _read(packages, distribution, "RECORD")
    if project == source and ".so," in record:  # this side's own build has compiled parts that its source lacks
        return []
    if project != source and os.path.basename(_CHECKOUT) in source.split(os.sep):
        sys.meta_path.insert(0, _Forbidden(packages, record))
    return [os.path.join(project, "src"), project]


def _replace_copies(packages: str) -> list[str]:
    """The import roots of this repository's projects that were installed in `packages`, wherever in it they lie."""
    roots = []
    for distribution in os.listdir(packages) if os.path.isdir(packages) else ():
        if distribution.endswith(".dist-info"):
            roots += _replace_copy(packages, distribution)
    return [root for root in roots if os.path.isdir(root) and not os.path.exists(os.path.join(root, "__init__.py"))]


def _prefer_checkout() -> None:
    sys.path[:] = [(os.path.isabs(entry) and _own_twin(entry)) or entry for entry in sys.path]
    installed = [index for index, entry in enumerate(sys.path) if entry.endswith(_INSTALLED)]
    # What this side's own setup has just installed comes first: it may have compiled parts that the source lacks.
    shared = [index for index in installed if _SETUP_CACHED or not _inside(sys.path[index], _CHECKOUT)]
    projects = [root for index in shared for root in _replace_copies(sys.path[index])]
    position = shared[0] if shared else len(sys.path)
    sys.path[position:position] = dict.fromkeys([*_ROOTS, *projects])


def _redirect_editable_finders() -> None:
    for index, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", ""):
            sys.meta_path[index] = _Redirected(finder)


def _run_hidden_sitecustomize() -> None:
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


def _run_startup_module() -> None:
    others = [entry for entry in sys.path if os.path.basename(entry) != STARTUP_FOLDER]
    try:
        if len(others) < len(sys.path):
            __import__(STARTUP_MODULE)
    except ImportError:  # this Python was built without a module that it needs
        pass
    finally:
        sys.path[:] = others


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    _run_startup_module()
    _run_hidden_sitecustomize()
    if _CHECKOUT:
        _prefer_checkout()
        _redirect_editable_finders()
