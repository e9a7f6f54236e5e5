"""The branches that a change is held to: whose configuration applies, and whose debt counts as already merged."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from pawlbot.config.loading import load_config
from pawlbot.config.model import Config
from pawlbot.errors import PawlError
from pawlbot.git.repository import Repository

_MOST_LONG_LIVED = 50


class TrustedTips(NamedTuple):
    default: str
    long_lived: tuple[str, ...] = ()


def policy_commit(repository: Repository, default_tip: str, base_tip: str, base_branch: str | None) -> str:
    """The commit whose configuration a pull request is held to.

    That is the default branch's tip, unless it lists the base as long-lived: a stack's parent is not reviewed yet.
    """
    try:
        config = load_config(repository, default_tip)
    except PawlError:
        return default_tip  # whoever loads it next reports the fault, or lets a repair through
    return base_tip if base_branch and config.bot.is_long_lived(base_branch) else default_tip


def long_lived_tips(config: Config, branches: Mapping[str, str]) -> tuple[str, ...]:
    """The tips of the long-lived branches among `branches`, which maps names to commits."""
    tips = [tip for name, tip in sorted(branches.items()) if config.bot.is_long_lived(name)]
    return tuple(tips[-_MOST_LONG_LIVED:])


def tips_in_clone(repository: Repository, config: Config, base: str | None) -> TrustedTips | None:
    """The trusted branches as a developer's clone has them: `origin`'s copies or, without that remote, its own.

    None for a base that is not a branch, such as `HEAD~1`. Otherwise a commit on `main` would excuse its own debt.
    """
    branches = repository.branches()
    if base is not None and base.removeprefix("refs/heads/").removeprefix("refs/remotes/") not in branches:
        return None
    published = {name.removeprefix("origin/"): tip for name, tip in branches.items() if name.startswith("origin/")}
    with suppress(PawlError):  # the clone has no default branch
        return TrustedTips(branches[repository.default_branch()], long_lived_tips(config, published or branches))
    return None
