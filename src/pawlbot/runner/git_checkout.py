"""A commit's files in a folder with a real `.git`, which borrows its objects and never writes to the repository."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from pawlbot.errors import PawlError
from pawlbot.git.process import as_options, git_environment, run_git
from pawlbot.git.repository import Repository, open_repository
from pawlbot.runner.failures import command_failure
from pawlbot.runner.process import ShellCommand
from pawlbot.runner.session import Session

_TIMEOUT_SECONDS = 3600
_ORIGIN = "refs/remotes/origin/"


def check_out(session: Session, repository: Repository, commit: str, root: Path, side: str) -> None:
    """Fill `root`. Submodules come too, where the working tree has their commits."""
    repository.fetch_files(commit)
    _create_git_folder(repository, commit, root)
    settings = [f"core.hooksPath={os.devnull}", f"lfs.storage={repository.object_folders[0].with_name('lfs')}"]
    options = as_options(*settings, "checkout.workers=0")
    text = shlex.join(
        ["git", *options, "checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", commit]
    )
    finished = session.run(ShellCommand(text, root, git_environment(), f"{side}-checkout"), _TIMEOUT_SECONDS)
    if not finished.ok:
        raise command_failure(finished, side, "checkout", root)
    finished.log.unlink(missing_ok=True)
    if (root / ".gitmodules").exists():
        for path, submodule, pinned in _submodules(session.cleanup, repository, commit):
            check_out(session, submodule, pinned, root / path, side)


def _create_git_folder(repository: Repository, commit: str, root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    run_git(
        ["init", "--quiet", "--template=", f"--object-format={'sha1' if len(commit) == 40 else 'sha256'}"], cwd=root
    )
    git_folder = root / ".git"
    (git_folder / "objects/info").mkdir(exist_ok=True)
    alternates = b"".join(os.fsencode(folder) + b"\n" for folder in repository.object_folders)
    (git_folder / "objects/info/alternates").write_bytes(alternates)
    if (shallow := repository.object_folders[0].with_name("shallow")).exists():
        shutil.copyfile(shallow, git_folder / "shallow")
    # Builds take their version from tags, asv looks up branches, and submodules take their address from the remote's.
    if refs := _tags_and_branches(repository):
        (git_folder / "packed-refs").write_bytes(refs)
    if address := os.fsdecode(repository.git("config", "remote.origin.url", accept=(0, 1))).strip():
        run_git(["config", "remote.origin.url", re.sub(r"^(https?://)[^/]*@", r"\1", address)], cwd=root)


def _tags_and_branches(repository: Repository) -> bytes:
    """As `packed-refs` lists them. A branch that only `origin` has is a local one too, as after `git switch`."""
    listing = repository.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/tags", "refs/heads", _ORIGIN)
    refs = dict(line.split() for line in os.fsdecode(listing).splitlines())
    for name in refs.keys() - {f"{_ORIGIN}HEAD"}:
        refs.setdefault(name.replace(_ORIGIN, "refs/heads/", 1), refs[name])
    return os.fsencode("".join(f"{target} {name}\n" for name, target in sorted(refs.items())))


def _submodules(stack: ExitStack, repository: Repository, commit: str) -> Iterator[tuple[str, Repository, str]]:
    for path, entry in repository.tree(commit).items():
        if entry.is_submodule and repository.work_tree and (repository.work_tree / path / ".git").exists():
            with suppress(PawlError):  # an empty folder is left for `setup` to fill
                submodule = stack.enter_context(open_repository(repository.work_tree / path))
                yield path, submodule, submodule.resolve(entry.blob)
