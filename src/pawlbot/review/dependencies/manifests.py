"""The requirements that a Python project's manifests declare. None of them is run."""

import ast
import configparser
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from posixpath import basename
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from pawlbot.code.python.source import parse_python
from pawlbot.code.python.syntax import string_of

_PINS = ("==", "===", "<", "<=", "~=")
_AFTER_REQUIREMENT = re.compile(r"(?:^|\s)(?:#|--(?!editable)).*")
_NAMED_ADDRESS = re.compile(
    r"(?:-e |--editable[ =])?(\w[\w+]*+://\S*?/([\w.-]+?)(?:\.git)?(?:@[^/#]+)?)(?:#egg=([\w.-]+).*)?"
)


class UnreadableManifestError(ValueError):
    pass


def requirements_in(path: str, text: str) -> dict[str, set[str]]:
    """By normalised name, what holds each requirement back: an exact version, an upper bound or an address."""
    reader = {"pyproject.toml": _pyproject, "setup.cfg": _setup_cfg, "setup.py": _setup_py}.get(basename(path), _lines)
    try:
        entries = list(reader(text))
    except (ValueError, SyntaxError, RecursionError, configparser.Error) as error:
        raise UnreadableManifestError from error
    pins: dict[str, set[str]] = {}
    for entry in entries:
        with suppress(InvalidRequirement):  # such as a path, or `-r other.txt`
            wanted = Requirement(entry)
            bounds = [str(bound) for bound in wanted.specifier if bound.operator in _PINS]
            pins.setdefault(canonicalize_name(wanted.name), set()).update(
                [f" @ {wanted.url}"] if wanted.url else bounds
            )
    return pins


def _lines(text: str) -> Iterator[str]:
    for line in text.replace("\\\n", "").splitlines():
        entry = _AFTER_REQUIREMENT.sub("", " ".join(line.split())).strip()
        address = _NAMED_ADDRESS.fullmatch(entry)
        yield f"{address[3] or address[2]} @ {address[1]}" if address else entry


def _pyproject(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    project, poetry = _table(document, "project"), _table(_table(document, "tool"), "poetry")
    for group in (
        project.get("dependencies"),
        _table(document, "build-system").get("requires"),
        *_table(project, "optional-dependencies").values(),
        *_table(document, "dependency-groups").values(),
    ):
        yield from (entry for entry in (group if isinstance(group, list) else ()) if isinstance(entry, str))
    for name, version in _table(poetry, "dependencies").items():
        if name != "python":
            yield f"{name}=={version}" if re.fullmatch(r"[\d.]+", str(version)) else name


def _table(parent: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def _setup_cfg(text: str) -> Iterable[str]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    extras = parser["options.extras_require"].values() if parser.has_section("options.extras_require") else ()
    return _lines("\n".join([parser.get("options", "install_requires", fallback=""), *extras]))


def _setup_py(text: str) -> Iterator[str]:
    """The strings of lists that stand under a name such as `install_requires`, `extras` or `get_dependencies`."""
    for node in ast.walk(parse_python(text)):
        match node:
            case ast.keyword(arg=str(name)) | ast.Assign(targets=[ast.Name(id=name)]) | ast.FunctionDef(name=name):
                if re.search("require|depend|deps|extras", name, re.IGNORECASE):
                    entries = (entry for inner in ast.walk(node) if isinstance(inner, ast.List) for entry in inner.elts)
                    yield from filter(None, map(string_of, entries))
