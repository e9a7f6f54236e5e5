"""The modules that a tree has no Python for, yet may have once it is built and installed."""

import re
from functools import cached_property
from posixpath import basename

from pawlbot.code.revision import Revision

_REQUIREMENTS = re.compile(r"pyproject\.toml|setup\.(?:py|cfg)|(?:.*/)?requirements[\w/-]*\.txt")
_BUILDS = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|\w*build\w*\.(py|sh|rs)|CMakeLists\.txt|\w+\.cmake|meson\.build|Cargo\.toml"
    r"|Makefile|BUILD(\.bazel)?|\.gitignore|\.gitmodules)$"
)
_EXTENSION = re.compile(
    r"Extension\(\s*+(?:name\s*+=\s*+)?f?[\"'](?:[\w{}]*+\.)*+(\w++)[\"'](?:,\s*+(?:sources\s*+=\s*+)?\[([^\]]*+))?"
    r"|(?:_add_module|_extension_target)\(\s*+(\w++)"
)
_DATA_PATTERN = re.compile(r"(?m)^\S+/\*\.(?!py|so$)\w+$")  # such as `pkg/data/*.model`, which builds no module
_OTHER_SOURCES = ("", ".pyi", ".pyx", ".so", ".pyd", ".c", ".cc", ".cpp", ".cu", ".rs", ".py.in")
_USUALLY_BUILT = re.compile(
    r"_.*|.*(version|_pb2\w*|_cuda|_cpp|_C|_ext|_extension|_pybind|_bindings?|generated)|lib\w*|C"
)


class Packaging:
    def __init__(self, revision: Revision) -> None:
        self._revision = revision

    def has_other_source(self, module: str) -> bool:
        """Whether a stub, a file to compile, a link or a submodule stands where the module would."""
        return any(module + suffix in self._revision.tree for suffix in _OTHER_SOURCES)

    def may_build(self, module: str) -> bool:
        """Whether its name, or a file that describes the build, suggests that a build writes this module."""
        name = basename(module)
        if _USUALLY_BUILT.fullmatch(name) and not any(path.endswith(f"/{name}.py") for path in self._revision.tree):
            return True
        is_data_folder = any(path.startswith(f"{module}/") for path in self._revision.tree)
        word = re.escape(name)
        named = rf"\b{re.escape(basename(module[: -len(name) - 1]))}[./]{word}\b|(?:^|[\"'(/]){word}(?:\.py|[\"'/ )]|$)"
        return is_data_folder or bool(re.search(named, _DATA_PATTERN.sub("", self._build_files), re.MULTILINE))

    def extensions(self, source: str) -> set[str]:
        """The last names of the compiled modules that list this source file. If none does, of all of them."""
        declared = self._extensions
        listing = {name for name, text in declared if re.search(rf"[\"'/]{re.escape(basename(source))}[\"']", text)}
        return listing or {name for name, _ in declared}

    @cached_property
    def _extensions(self) -> list[tuple[str, str]]:
        """Each one's name, and the text from there to the end of its list of sources."""
        return [(found[1] or found[3], found[2] or "") for found in _EXTENSION.finditer(self._build_files)]

    def requires(self, name: str) -> bool:
        """Whether the project depends on a package of this name, which an import may mean instead of the tree's."""
        package = rf"(?:py(?:thon-)?)?{name.replace('_', '[-_]')}"
        pattern = rf"(?:^|[\"']){package} ?[<>=~!]=|^{package}$"
        pattern += rf"|^ *(?:\w*(?:dependencies|requires) ?= ?\[.*)?[\"']{package}[\"']"
        return bool(re.search(pattern, self._requirements, re.MULTILINE | re.IGNORECASE))

    def is_own_package(self, name: str) -> bool:
        """Whether this is the project itself, which its examples' requirements may well list."""
        is_named = re.search(rf"\bname ?= ?[\"']{name.replace('_', '[-_]')}[\"']", self._requirements)
        return bool(is_named) and any(f"/{path}".endswith(f"/{name}/__init__.py") for path in self._revision.tree)

    @cached_property
    def _requirements(self) -> str:
        return "\n".join(self._revision.sources(filter(_REQUIREMENTS.fullmatch, self._revision.tree)).values())

    @cached_property
    def _build_files(self) -> str:
        return "\n".join(self._revision.sources(filter(_BUILDS.search, self._revision.tree)).values())
