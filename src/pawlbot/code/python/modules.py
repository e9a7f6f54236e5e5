"""Module names, and which file an import means.

A module is known by its path without `.py`, and a package by its folder.
"""

import sys
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from functools import cached_property
from posixpath import basename, dirname, join, normpath

from pawlbot.code.facts import Import


def module_of(path: str) -> str:
    return dirname(path) if basename(path) == "__init__.py" else path.removesuffix(".py")


def short_name_of(path: str) -> str:
    """The last part of the dotted name of a file's module."""
    return basename(module_of(path))


def file_of(module: str, paths: Container[str]) -> str | None:
    """As in Python, a package comes before a file of the same name."""
    return next((path for path in (join(module, "__init__.py"), f"{module}.py") if path in paths), None)


class Modules:
    def __init__(self, paths: Collection[str], source_roots: Sequence[str] = (), projects: Container[str] = ()) -> None:
        self._projects = projects  # folders with a manifest of their own
        self._paths = set(paths)
        self._declared = [normpath(f"/{root}").strip("/") for root in source_roots]
        self._packages = {dirname(path) for path in paths if path.endswith("/__init__.py")}
        self._root_by_path: dict[str, str] = {}
        self._found: dict[tuple[str, str], str | None] = {}
        inferred = {self.root_of(f"{package}/__init__.py") for package in self._packages}
        # A package deep in the tree, such as an example's, is not on everyone's path. A `src` folder is.
        shared = sorted(root for root in inferred if root.rpartition("/")[2] in ("src", "python", "lib"))
        self._roots = list(dict.fromkeys([*self._declared, "", "src", *shared]))

    def root_of(self, path: str) -> str:
        """The folder that a file's module name starts from."""
        if path not in self._root_by_path:
            self._root_by_path[path] = self._infer_root(path)
        return self._root_by_path[path]

    def _infer_root(self, path: str) -> str:
        if declared := [root for root in self._declared if not root or path.startswith(f"{root}/")]:
            return max(declared, key=len)
        folders = list(_folders_above(path))
        if "src" in folders and "src" not in self._packages:
            return "src"
        outermost = next((folder for folder in reversed(folders) if folder in self._packages), path)
        return dirname(outermost)

    def name_of(self, path: str) -> str:
        relative = path.removeprefix(self.root_of(path)).lstrip("/")
        return relative.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def find(self, module: str, importer: str = "") -> str | None:
        """The file of an absolute module name, as seen from the file `importer`."""
        if not module or module.partition(".")[0] in sys.stdlib_module_names:
            return None
        own_root = self.root_of(importer)
        if (own_root, module) not in self._found:
            roots = (own_root, *self._roots, *self.roots_of_project(own_root))
            files = (file_of(join(root, module.replace(".", "/")), self._paths) for root in roots)
            self._found[own_root, module] = next(filter(None, files), None)
        return self._found[own_root, module]

    def roots_of_project(self, folder: str) -> tuple[str, ...]:
        """Where the project around a folder keeps its packages. No `__init__.py` shows that for a namespace package."""
        project = next((above for above in _folders_above(f"{folder}/") if above in self._projects), None)
        return (project, join(project, "src")) if project else ()

    def source_of(self, importer: str, row: Import) -> str | None:
        """The file of the module named after `from` or `import`."""
        return self._resolve(importer, row.level, row.module)

    def target_of(self, importer: str, row: Import) -> str | None:
        """The same, or the submodule when the imported name is one."""
        submodule = row.name and self._resolve(importer, row.level, f"{row.module}.{row.name}".lstrip("."))
        return submodule or self.source_of(importer, row)

    def _resolve(self, importer: str, level: int, module: str) -> str | None:
        if not level:
            return self.find(module, importer)
        parts = importer.split("/")
        if level > len(parts):
            return None
        return file_of("/".join(filter(None, parts[:-level] + module.split("."))), self._paths)

    def package_off_the_path(self, name: str, importer: str) -> str | None:
        """For a top-level name that `find` misses: another project's package in this tree, or a namespace package."""
        namesakes = self.top_level.get(name, [])
        if len(namesakes) == 1 and namesakes[0] in self._packages:
            return namesakes[0]
        folders = (join(root, name) for root in (self.root_of(importer), "", "src"))
        return next((folder for folder in folders if folder in self.folders), None)

    @cached_property
    def top_level(self) -> dict[str, list[str]]:
        """By name, the modules anywhere in the tree that are not inside a package."""
        modules: dict[str, list[str]] = {}
        for module in map(module_of, self._paths):
            if join(dirname(module), "__init__.py") not in self._paths:
                modules.setdefault(basename(module), []).append(module)
        return modules

    @cached_property
    def folders(self) -> set[str]:
        return folders_of(self._paths)


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder that holds one of the paths, at any depth."""
    innermost = {path.rpartition("/")[0] for path in paths}
    return {above for folder in innermost for above in _folders_above(f"{folder}/")}


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
