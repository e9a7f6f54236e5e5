"""Running ruff on copies of some files, where no setting of the measured commit can reach it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from posixpath import dirname
from typing import Any, NamedTuple

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from pawlbot.code.python.modules import folders_of
from pawlbot.code.revision import Revision
from pawlbot.errors import PawlError

_NEWEST_PYTHON_TRIED = 20
# Ruff settings that are taken from the trusted commit. They describe the code, and exempt no file or rule.
_TRUSTED_SETTINGS = ("line-length", "target-version", "builtins")


class Diagnostic(NamedTuple):
    path: str
    code: str
    line: int
    message: str
    suppressed: bool


def run_ruff(
    revision: Revision, paths: Iterable[str], selectors: list[str], trusted: Revision, *, with_suppressed: bool = True
) -> list[Diagnostic]:
    """What `noqa` comments suppress takes a second run to find."""
    sources = revision.sources(paths)
    if not sources:
        return []
    options = [f"--select={','.join(selectors)}", '--config=include=["*"]', *_trusted_options(trusted)]
    with tempfile.TemporaryDirectory(prefix="pawl-ruff-") as scratch:
        folder = Path(scratch).resolve()
        _write_files(folder, dict.fromkeys(_packages(revision, sources, selectors), "") | sources)
        reported = _run(folder, [*options, "."])
        may_suppress = with_suppressed and any("noqa" in source.lower() for source in sources.values())
        everything = _run(folder, [*options, "--ignore-noqa", "."]) if may_suppress else []
    shown = {_identity(row) for row in reported}
    rows = {_identity(row): row for row in (*everything, *reported) if row["code"] not in (None, "invalid-syntax")}
    diagnostics = (
        Diagnostic(_relative(row, folder), row["code"], row["location"]["row"], row["message"], key not in shown)
        for key, row in rows.items()
    )
    return [diagnostic for diagnostic in diagnostics if diagnostic.path in sources]


def _packages(revision: Revision, paths: Iterable[str], selectors: list[str]) -> list[str]:
    """The `__init__.py` files that ruff needs to see. Only rules other than Pyflakes' look beyond a file's own."""
    fronts = [path for path in revision.tree if path.endswith("__init__.py")]
    if not all(re.fullmatch(r"F\d*", selector) for selector in selectors):
        return fronts
    around = folders_of(paths)
    return [path for path in fronts if dirname(path) in around]


def python_that_parses(source: str) -> str | None:
    """The oldest Python, newer than the running one, whose grammar takes this source."""
    if not _breaks_grammar(source, sys.version_info.minor):
        return None  # ruff is more lenient here, and Python's own verdict stands
    for minor in range(sys.version_info.minor + 1, _NEWEST_PYTHON_TRIED):
        with suppress(PawlError):  # a version that this ruff has not heard of
            if not _breaks_grammar(source, minor):
                return f"3.{minor}"
    return None


def _breaks_grammar(source: str, minor: int) -> bool:
    options = ["--select=E902", "--preview", "--ignore-noqa", f"--target-version=py3{minor}", "-"]
    return bool(_run(Path(tempfile.gettempdir()), options, stdin=source))


def _run(folder: Path, options: list[str], stdin: str = "") -> list[dict[str, Any]]:
    neutral = ["--isolated", "--no-cache", "--no-fix", "--no-respect-gitignore", "--config=exclude=[]", "--exit-zero"]
    finished = subprocess.run(
        [find_ruff_bin(), "check", *neutral, "--output-format=json", *options],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if not name.startswith("RUFF_")},
        input=stdin.encode(errors="replace"),
        capture_output=True,
    )
    if finished.returncode:
        reason = " ".join(finished.stderr.decode(errors="replace").split("For more information")[0].split())
        raise PawlError(f"ruff could not run. Check `gate.ruff` in the configuration. It said: {reason[:400]}")
    rows: list[dict[str, Any]] = json.loads(finished.stdout)
    return rows


def _write_files(folder: Path, sources: Mapping[str, str]) -> None:
    for path, source in sources.items():
        file = (folder / path).resolve()
        if not file.is_relative_to(folder):
            raise PawlError(f"`{path}` leads out of the repository. Remove it from the commit.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source, encoding="utf-8", errors="replace")


def _trusted_options(trusted: Revision) -> list[str]:
    settings: dict[str, Any] = {"target-version": f"py3{sys.version_info.minor}"}
    for path, text in trusted.sources(["pyproject.toml", "ruff.toml", ".ruff.toml"]).items():
        with suppress(tomllib.TOMLDecodeError, AttributeError, TypeError):
            table = tomllib.loads(text)
            if oldest := re.search(r"[>~=]= *3\.(\d+)", table.get("project", {}).get("requires-python", "")):
                settings["target-version"] = f"py3{max(7, int(oldest[1]))}"
            table = table.get("tool", {}).get("ruff", {}) if path == "pyproject.toml" else table
            settings |= {name: table[name] for name in _TRUSTED_SETTINGS if name in table}
    return [f"--config={name}={json.dumps(value)}" for name, value in settings.items()]


def _identity(row: dict[str, Any]) -> str:
    return json.dumps([row["filename"], row["code"], row["location"], row["message"]])


def _relative(row: dict[str, Any], folder: Path) -> str:
    return Path(row["filename"]).relative_to(folder).as_posix()
