"""Two moves of a branch that can change any verdict on it: a force push, and a change of policy."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from pawlbot.bot.analysis.repository import open_mirror
from pawlbot.config.loading import CONFIG_FILES, load_config
from pawlbot.config.model import Config
from pawlbot.errors import PawlError
from pawlbot.git.repository import Repository
from pawlbot.judge.history import is_ancestor


class BranchMove(NamedTuple):
    before: str | None  # none if it is not known
    tip: str


def rewinds(mirror: Path, moves: Collection[BranchMove]) -> set[BranchMove]:
    """Those after which the branch no longer has the commit that it was at."""
    with open_mirror(mirror) as repository:
        return {
            move
            for move in moves
            if move.before
            and not (repository.find_commit(move.before) and is_ancestor(repository, move.before, move.tip))
        }


def policy_changes(mirror: Path, moves: Collection[BranchMove], recent: float) -> set[BranchMove]:
    """Those that change the configuration. Where the start is not known, the commits since `recent` count."""
    with open_mirror(mirror) as repository:
        return {move for move in moves if _changes_policy(repository, move, recent)}


def _changes_policy(repository: Repository, move: BranchMove, recent: float) -> bool:
    before = move.before and repository.find_commit(move.before)
    if not before:
        options = ("--first-parent", "--min-parents=1", f"--max-age={int(recent)}")
        edits = repository.git("rev-list", *options, move.tip, "--", *CONFIG_FILES).decode().split()
        before = repository.find_commit(f"{edits[-1]}^") if edits else None
    return before is not None and _config_at(repository, before) != _config_at(repository, move.tip)


def _config_at(repository: Repository, commit: str) -> Config | str:
    try:
        return load_config(repository, commit)
    except PawlError as error:
        return str(error)
