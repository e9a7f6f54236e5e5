"""The paths that scripts, workflows, Dockerfiles and packaging rules name."""

import re
from collections.abc import Iterator
from posixpath import normpath
from typing import NamedTuple

_NAMES_PATHS = re.compile(
    r"\.(sh|bash|zsh|slurm|sbatch|ps1|bat|mk|cmake|[dD]ockerfile)$|^\.(github/(workflows|actions)|buildkite|circleci)/.*\.ya?ml$"
    r"|(^|/)((Docker|Container|Jenkins)file[^/]*|(GNU)?[mM]akefile|[jJ]ustfile|CMakeLists\.txt|meson\.build|MANIFEST\.in"
    r"|pyproject\.toml|setup\.cfg|tox\.ini|requirements[\w-]*\.txt"
    r"|(action|\.gitlab-ci|\.readthedocs|\.pre-commit-config|(docker-)?compose[\w.-]*)\.ya?ml)$"
)
_PYTHON_SCRIPT = re.compile(r"(^|/)(setup|noxfile|\w*build\w*)\.py$|^(\.?ci|\.github|scripts?|tools|bin|dev)/.*\.py$")
_SCRIPT_WITHOUT_SUFFIX = re.compile(r"(^|/)(\.?ci|scripts?|tools|bin)/[\w-]+$")
_COMMENT = re.compile(r"(?m)(?:^|[ \t])#.*|^[ \t]*//.*")
_NOT_A_STRING = re.compile(r"""(?s)(""" + '"""' + r""".*?""" + '"""' + r""")|("[^"\n]*"|'[^'\n]*')|[^\n]""")
_TOML_TABLE = re.compile(r"(?m)^\[+([\w.-]+).*(?:\n(?!\[).*)*")
_PACKAGING_TABLE = re.compile(
    r"project|build-system|tool\.(setuptools|hatch|poetry|flit|maturin|scikit|pdm|uv|pytest|cibuild)"
)
# A line that talks about a path, leaves it out, removes it or writes it does not need it.
_NEEDS_NOTHING = re.compile(
    r"^\W*(echo|printf|print|rm|mkdir|touch|prune|name:|description:|message)\b(?!.*(&&|;|\|))|^\W*(name|description):"
    r"|exclude|ignore|omit|skip|deselect|^\W*!|https?://|\brm -|git (show|checkout|diff)|help=",
    re.IGNORECASE,
)
_LISTED_NAME = re.compile(r"\s*[\"'][\w.-]+[\"']\s*")  # in a shell array, a name with no folder is only compared
_OPENS_AN_EXCLUSION = re.compile(r"(exclude|ignore|omit|skip|norecurse)\w*[\w\"' -]*[:=] *[\[({|]?\s*$", re.IGNORECASE)
_TESTS_OR_WRITES = (
    r"(?:-[defsxo] |>>? ?|--out\w*[ =]|\btee |\btouch |\bmkdir (?:-p )?|EXISTS |exists\(|isfile\()[\"']?\S*?"
)
_PATH = re.compile(r"(-m )?([\w.*/+@-]*\w[\w.*/+@-]*)")
_TAKES_FOLDERS = re.compile(
    r"^\s*(COPY|ADD|include|graft|recursive-include|cd|pushd|add_subdirectory|working-directory:|testpaths)\b"
)


class NamedPath(NamedTuple):
    text: str  # normalised, and without a variable in front
    line: int
    is_module: bool = False  # written with dots, as after `python -m`


def may_name_paths(path: str) -> bool:
    return any(pattern.search(path) for pattern in (_NAMES_PATHS, _PYTHON_SCRIPT, _SCRIPT_WITHOUT_SUFFIX))


def named_paths(path: str, source: str) -> Iterator[NamedPath]:
    """The words that may be paths that the file needs."""
    lines = _COMMENT.sub("", source).split("\n")
    excluded_below: int | None = None  # the indentation of the key that opened a list of exclusions
    for number, (line, searched) in enumerate(
        zip(lines, _searched(path, "\n".join(lines)).split("\n"), strict=True), 1
    ):
        indent = len(line) - len(line.lstrip(" \t-"))
        if not line.strip() or (excluded_below is not None and indent > excluded_below):
            continue
        excluded_below = indent if _OPENS_AN_EXCLUSION.search(line) else None
        if not _NEEDS_NOTHING.search(line) and not (path.endswith(".sh") and _LISTED_NAME.fullmatch(line)):
            yield from _paths_on(searched, number, is_packaging=path.endswith(("pyproject.toml", "setup.py")))


def is_tested_or_written(named: NamedPath, source: str) -> bool:
    """Whether the file asks if the path exists, or makes it. `docker build -f` does neither."""
    found = re.finditer(rf"(?m)^.*?{_TESTS_OR_WRITES}{re.escape(named.text)}(?![\w/.])", source)
    return any(not re.search(r"docker|podman|make |pip |kubectl", line[0]) for line in found)


def _searched(path: str, source: str) -> str:
    """The text with the same lines, but only Python's short strings, or the tables that describe a package."""
    if path.endswith(".py"):
        return _NOT_A_STRING.sub(lambda found: found[2] or "\n" * found[0].count("\n"), source)
    if path.endswith(".toml"):
        return _TOML_TABLE.sub(
            lambda table: table[0] if _PACKAGING_TABLE.match(table[1]) else "\n" * table[0].count("\n"), source
        )
    return source


def _paths_on(line: str, number: int, *, is_packaging: bool) -> Iterator[NamedPath]:
    for found in _PATH.finditer(line):
        word, before = found[2], line[: found.start(2)]
        if before.endswith("$"):
            word = word.partition("/")[2]
        text = re.sub(r"^(\.\./|/)+|(/\*+)+$", "", normpath(word))
        is_quoted_name = is_packaging and re.fullmatch(r"\w+(\.\w+)+", word) and line[found.end() :][:1] in ("'", '"')
        if found[1] or is_quoted_name:
            yield NamedPath(word, number, is_module=True)
        if "/" in word or "." in word.strip(".") or _TAKES_FOLDERS.match(line):
            yield NamedPath(text, number)
