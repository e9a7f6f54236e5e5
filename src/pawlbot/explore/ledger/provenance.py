"""What a ledger's row was measured on: the code and the device. A row holds only while both stay the same."""

import tomllib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pawlbot.bench.identity import digest
from pawlbot.git.repository import Repository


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
