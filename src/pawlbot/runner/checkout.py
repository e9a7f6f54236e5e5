"""One side of a comparison, ready to run: its files, its setup and its environment."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from pawlbot.git.repository import Repository
from pawlbot.results.failure import Failure, Stage
from pawlbot.runner import storage
from pawlbot.runner.environment import compile_caches, import_roots, inherited_environment, own_search_path
from pawlbot.runner.failures import RunFailed, blame, command_failure, full_disk
from pawlbot.runner.git_checkout import check_out
from pawlbot.runner.process import Finished, ShellCommand
from pawlbot.runner.session import Session
from pawlbot.runner.setup_cache import Slot, claim_slot

Variables = Mapping[str, str | None]  # None unsets

# Every checkout has this name, by which the import hook knows the other side's.
_ROOT_NAME = "pawl-checkout"
# An assignment in the shell, but not a keyword argument in inline Python. The group is empty if the value is.
_SETS_PYTHON_PATH = re.compile(r"(?<![\w$,.-])(?<!, )(?<!\w\()PYTHONPATH=(?=([^\s;&|]?))")


def keeping_python_path(command: str, folders: str) -> str:
    """The shell command, with `folders` put first wherever it sets PYTHONPATH."""
    return _SETS_PYTHON_PATH.sub(lambda found: found[0] + shlex.quote(folders) + (":" if found[1] else ""), command)


@dataclass(frozen=True)
class Recipe:
    """How to make a checkout ready."""

    setup: str | None = None
    setup_timeout: float = 3600.0
    setup_cache: tuple[str, ...] = ()  # patterns of the files that `setup` depends on
    folder: str = "."  # where commands run
    env: Mapping[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()  # secrets to let through
    python_path: tuple[str, ...] = ()  # import roots beyond the usual ones
    strict: bool = True  # see `ShellCommand.strict`. A teardown never is, so that all of it is tried


class Checkout:
    """Creating one checks the commit out; `set_up` then runs its setup. It goes when the session closes."""

    def __init__(self, session: Session, repository: Repository, side: str, commit: str, recipe: Recipe) -> None:
        self.side = side
        self._session = session
        self._recipe = recipe
        self._held = session.cleanup.enter_context(ExitStack())
        self._caches = session.new_folder()
        self._slot = self._claim_slot(repository, commit)
        self.root = (self._slot.folder if self._slot else session.new_folder()) / _ROOT_NAME
        self.cwd = self.root / recipe.folder
        session.progress.show(f"checking out the {side}")
        storage.remove(self.root)
        check_out(session, repository, commit, self.root, side)
        self.env = self._environment(repository.work_tree)
        self._hook = self.root.with_name("import-hook")
        self._write_hook(setup_cached=False)

    @property
    def import_roots(self) -> list[Path]:
        return import_roots(self.root, self._recipe.folder, self._recipe.python_path)

    def set_up(self) -> None:
        """Run `setup`, or restore what it made last time. Raises `RunFailed`."""
        if not self.cwd.is_dir():
            raise self.failure("setup", "not-found", f"There is no folder `{self._recipe.folder}`.")
        if self._slot and self._slot.restore(self.root):
            self._write_hook(setup_cached=True)
        elif self._recipe.setup:
            self._session.progress.show(f"setting up the {self.side}")
            self.require(self.run(self._recipe.setup, "setup", self._recipe.setup_timeout), "setup")
            if self._slot:
                self._slot.record(self.root)

    def discard(self) -> None:
        """Free its disk before the session closes."""
        if not self._slot:
            storage.remove(self.root.parent)
        storage.remove(self._caches)
        self._held.close()

    def command(
        self,
        text: str,
        name: str,
        env: Variables | None = None,
        stdout: Path | None = None,
        startup: Path | None = None,
    ) -> ShellCommand:
        """`startup` is a `STARTUP_FOLDER`, whose module each Python of the command then runs first."""
        hooks = os.pathsep.join(map(str, filter(None, [self._hook, startup])))
        merged = {key: value for key, value in {**self.env, **(env or {})}.items() if value is not None}
        # The hook comes first even when a variant, or the command itself, brings a PYTHONPATH of its own.
        merged["PYTHONPATH"] = os.pathsep.join(filter(None, [hooks, merged.get("PYTHONPATH")]))
        text = keeping_python_path(text, hooks)
        strict = self._recipe.strict and name != "teardown"
        return ShellCommand(text, self.cwd, merged, f"{self.side}-{name}", stdout, strict)

    def run(
        self, text: str, name: str, timeout: float, env: Variables | None = None, stdout: Path | None = None
    ) -> Finished:
        return self._session.run(self.command(text, name, env, stdout), timeout)

    def require(self, finished: Finished, stage: Stage) -> Finished:
        """Raise `RunFailed`, classed, unless the command succeeded."""
        if not finished.ok:
            raise command_failure(finished, self.side, stage, self.cwd)
        return finished

    def failure(self, stage: Stage, error: str, message: str, finished: Finished | None = None) -> RunFailed:
        """A failure of this side that no exit status shows."""
        return full_disk(self.side, stage, self.cwd, finished) or RunFailed(
            Failure(
                side=self.side,
                stage=stage,
                error=error,
                cause=blame(self.side),
                message=message,
                excerpt=finished.excerpt if finished else "",
                workspace=str(self.cwd),
                log=str(finished.log) if finished else "",
            )
        )

    def _claim_slot(self, repository: Repository, commit: str) -> Slot | None:
        if not self._recipe.setup_cache:
            return None
        identity = (self.side, self._recipe, os.environ.get("PATH"))
        if slot := claim_slot(repository, commit, self._recipe.setup_cache, identity):
            self._held.callback(slot.release)
        return slot

    def _environment(self, work_tree: Path | None) -> dict[str, str]:
        recipe = self._recipe
        env = inherited_environment(recipe.pass_env) | compile_caches(self._caches)
        own = {
            "PATH": own_search_path(env, work_tree, self.root),
            "PWD": str(self.cwd),
            "PAWL_SIDE": self.side,
            "PAWL_CHECKOUT": str(self.root),
            "PAWL_WORK_TREE": str(work_tree or ""),
        }
        return env | own | dict(recipe.env)

    def _write_hook(self, *, setup_cached: bool) -> None:
        self._hook.mkdir(exist_ok=True)
        shutil.copyfile(Path(__file__).with_name("import_hook.py"), self._hook / "sitecustomize.py")
        settings = [self.root, self.env["PAWL_WORK_TREE"], "cached" if setup_cached else "", *self.import_roots]
        (self._hook / "settings").write_bytes(b"\0".join(map(os.fsencode, settings)))
