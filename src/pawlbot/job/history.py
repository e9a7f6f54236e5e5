"""Fetching enough of a repository for the gate to answer as it would in a full clone."""

from pathlib import Path

from pawlbot.code.reverts import COMMITS_SEARCHED
from pawlbot.git.repository import Repository, open_repository
from pawlbot.job.clone import fetch
from pawlbot.job.workflow import Origin

BASE, POLICY = "refs/pawl/base", "refs/pawl/policy"
_DEPTHS = (COMMITS_SEARCHED + 100, 5_000, 2**31 - 1)  # git takes the last for "everything"


def fetch_history(clone: Path, origin: Origin, base: str, *heads: str) -> None:
    """Fetch `base` as `BASE`, the default branch as `POLICY`, and the commits `heads`."""
    refspecs = [f"{base}:{BASE}", f"HEAD:{POLICY}", *(f"{head}:refs/pawl/{head}" for head in heads)]
    for depth in _DEPTHS:
        fetch(clone, origin, refspecs, depth=depth)
        with open_repository(clone) as repository:
            if all(_is_deep_enough(repository, head) for head in heads):
                return


def _is_deep_enough(repository: Repository, head: str) -> bool:
    """Finding a common ancestor is not enough: a nearer one may lie beyond where a side's own history is cut."""
    shallow = repository.git_dir / "shallow"
    if not shallow.exists():
        return True
    merge_base = repository.find_merge_base(BASE, head)
    if not merge_base:
        return False
    needed = repository.git("rev-list", f"{BASE}...{head}")
    needed += repository.git("rev-list", f"--max-count={COMMITS_SEARCHED}", merge_base)
    return set(shallow.read_bytes().split()).isdisjoint(needed.split())
