"""`pawl init`: the files that adopt Pawl in a repository."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from pawlbot.admin.replay import Progress, recent_merges, replay
from pawlbot.admin.workflows import ActionSource, Mode, read_template, workflow_files
from pawlbot.config.loading import has_config, load_config
from pawlbot.errors import PawlError
from pawlbot.gate.baseline.file import BASELINE_FILE, format_baseline
from pawlbot.gate.baseline.survey import survey
from pawlbot.git.comparison import compare
from pawlbot.git.process import run_git
from pawlbot.git.repository import Repository
from pawlbot.results.init import InitResult

_SETUP_STEPS: dict[Mode, str] = {
    "gate": "Run `pawl setup` to create the labels.",
    "serverless": "Run `pawl setup` to create the labels.",
    "server": "Run `pawl setup --webhook-url URL` to create the labels and the GitHub App, then start `pawl serve`.",
}


def run_init(
    repository: Repository,
    mode: Mode,
    source: ActionSource | None,
    merges: int,
    progress: Progress = iter,
) -> InitResult:
    """Write whichever of the configuration, the baseline and the workflows are missing."""
    root = repository.work_tree
    if root is None:
        raise PawlError("This repository has no working tree. Run `pawl init` in a clone that has one.")
    branch = _default_branch(repository)
    comparison = compare(repository, branch)
    config = load_config(repository, comparison.head)

    # Beside settings that live in another file, a new pawl.toml would shadow them.
    elsewhere = has_config(repository, comparison.head) and not (root / "pawl.toml").exists()
    wanted = {} if elsewhere else {"pawl.toml": read_template("pawl.toml")}
    # The default branch's debt, not the working tree's: a baseline above what the base measures fails the gate.
    wanted[BASELINE_FILE] = format_baseline(survey(repository, comparison.base, config).as_baseline())
    wanted |= workflow_files(mode, source, default_branch=branch.removeprefix("origin/"))
    history = replay(repository, recent_merges(repository, comparison.base_tip, merges), comparison.head, progress)

    written = tuple(path for path, text in wanted.items() if _create(root, path, text))
    return InitResult(
        verdict="pass",
        written=written,
        kept=tuple(path for path in wanted if path not in written),
        history=history,
        next_steps=tuple(_next_steps(root, mode, source, written)),
    )


def _default_branch(repository: Repository) -> str:
    try:
        return repository.default_branch()
    except PawlError:
        repository.resolve("HEAD")
        current = repository.git("branch", "--show-current").strip()
        if not current:
            raise PawlError("Cannot tell which branch is the default. Switch to it, then run this again.") from None
        return os.fsdecode(current)


def _create(root: Path, path: str, text: str) -> bool:
    target = root / path
    if not target.parent.resolve().is_relative_to(root):
        raise PawlError(f"`{Path(path).parent}` is a link that leaves the repository. Make it a folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with target.open("xb") as file:
            file.write(text.encode())
    except FileExistsError:
        return False
    return True


def _of_other_modes(root: Path, mode: Mode) -> list[str]:
    """Workflows that are there for another mode. Left in place, they would judge each pull request twice."""
    every = {path for other in get_args(Mode) for path in workflow_files(other)}
    return sorted(path for path in every - workflow_files(mode).keys() if (root / path).exists())


def _ignored(root: Path, paths: Sequence[str]) -> list[str]:
    listed = "".join(f"{path}\n" for path in paths).encode()
    return run_git(["check-ignore", "--stdin"], cwd=root, stdin=listed, accept=(0, 1, 128)).decode().splitlines()


def _next_steps(root: Path, mode: Mode, source: ActionSource | None, written: Sequence[str]) -> Iterator[str]:
    if left := _of_other_modes(root, mode):
        yield f"Delete {', '.join(f'`{path}`' for path in left)}, which `{mode}` mode does not use."
    if ignored := _ignored(root, written):
        yield f"Git ignores some of the new files, so run `git add --force {' '.join(ignored)}`."
    if written:
        yield "Commit the new files and merge them into the default branch. `pawl gate` already works locally."
    if source is None and any(path.endswith(".yml") for path in written):
        yield (
            "Tell the workflows where Pawl is: set the repository variables `PAWL_REPOSITORY` (the OWNER/REPO that "
            "holds Pawl) and `PAWL_COMMIT` (a full commit id in it)."
        )
    yield _SETUP_STEPS[mode]
    yield "Run `pawl doctor` to check the installation."
