"""Module names, and which file an import means."""

import sys
from collections.abc import Collection, Iterator, Sequence
from posixpath import dirname, join, normpath

from pawlbot.code.facts import Import


class Modules:
    def __init__(self, paths: Collection[str], source_roots: Sequence[str] = ()) -> None:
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
            files = (self._file(join(root, module.replace(".", "/"))) for root in (own_root, *self._roots))
            self._found[own_root, module] = next(filter(None, files), None)
        return self._found[own_root, module]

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
        return self._file("/".join(filter(None, parts[:-level] + module.split(".")))) if level <= len(parts) else None

    def _file(self, stem: str) -> str | None:
        return next((path for path in (join(stem, "__init__.py"), f"{stem}.py") if path in self._paths), None)


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
