"""One side of a difftest: its checkout, with Pawl's hooks in reach of every Python that runs there."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from pawlbot.git.repository import Entry, Repository
from pawlbot.results.common import SideName
from pawlbot.runner import storage
from pawlbot.runner.checkout import Checkout, Recipe, keeping_python_path
from pawlbot.runner.import_hook import STARTUP_FOLDER, STARTUP_MODULE
from pawlbot.runner.process import Finished, ShellCommand
from pawlbot.runner.session import Session

_HOOKS = {
    "pawl_pytest.py": "modules/pawl_pytest.py",
    "pawl_coverage.py": "modules/pawl_coverage.py",
    "pawl_calls.py": "modules/pawl_calls.py",
    "pawl_rewrite.py": "modules/pawl_rewrite.py",
    "pawl_snapshot.py": "modules/pawl_snapshot.py",
    "startup.py": f"{STARTUP_FOLDER}/{STARTUP_MODULE}.py",
}


class DifftestSide:
    def __init__(self, session: Session, repository: Repository, name: SideName, commit: str, recipe: Recipe) -> None:
        self.name = name
        self.commit = commit
        self.session = session
        self.repository = repository
        self.checkout = Checkout(session, repository, name, commit, recipe)
        self.root = self.checkout.root
        self._hooks = repository.scratch / "difftest-hooks"
        for source, target in _HOOKS.items():
            (self._hooks / target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(__file__).with_name("hooks") / source, self._hooks / target)

    def run(
        self, command: str, name: str, timeout: float, env: Mapping[str, str], stdout: Path | None = None
    ) -> Finished:
        return self.session.run(self.command(command, name, env, stdout), timeout)

    def command(self, command: str, name: str, env: Mapping[str, str], stdout: Path | None = None) -> ShellCommand:
        self.session.progress.show(f"{self.name}: {name}")
        folders = [self._hooks / STARTUP_FOLDER, self._hooks / "modules", self.checkout.env.get("PYTHONPATH")]
        hooked = {**env, "PYTHONPATH": os.pathsep.join(map(str, filter(None, folders)))}
        # `PYTHONPATH=src pytest` would drop the hooks, and with them the promise that a side imports its own code.
        command = keeping_python_path(command, hooked["PYTHONPATH"])
        return self.checkout.command(command, name, hooked, stdout)

    def place(self, files: Mapping[str, Entry | None]) -> None:
        """Write files of any commit into this checkout. None deletes."""
        blobs = self.repository.read_blobs(entry.blob for entry in files.values() if entry and entry.is_file)
        for path, entry in files.items():
            if entry is None or entry.is_file:
                self.write(path, entry and blobs[entry.blob], int(entry.mode[-3:], 8) if entry else 0)

    def write(self, path: str, content: bytes | None, mode: int) -> None:
        target = self.root / path
        if not target.parent.resolve().is_relative_to(self.root) or any(map(Path.is_file, target.parents)):
            return
        delete(target)
        if content is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            target.chmod(mode)
            # Cached bytecode is trusted while a file's size and whole second stay the same.
            for cached in target.parent.glob("__pycache__/*.pyc"):
                if cached.name.partition(".")[0] == target.stem:
                    cached.unlink()


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        storage.remove(path)
    else:
        path.unlink(missing_ok=True)


def files_matching(root: Path, pattern: str) -> list[Path]:
    """The regular files that a glob names. A folder stands for all that it holds."""
    found = (path for match in root.glob(pattern) for path in (match.rglob("*") if match.is_dir() else [match]))
    return sorted({path for path in found if path.is_file() and path.resolve().is_relative_to(root)})
