"""The quick part of reading a pull request: its policy, its real base, and what pushes have changed."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pawlbot.bot.analysis.cosmetic import cosmetic_edits
from pawlbot.bot.analysis.repository import open_mirror
from pawlbot.bot.record import digest
from pawlbot.config.loading import CONFIG_FILES, load_config
from pawlbot.config.model import Config
from pawlbot.definitions.configs import Configs, read_configs
from pawlbot.errors import PawlError
from pawlbot.git.repository import Repository
from pawlbot.judge.history import changed_paths, is_ancestor, merged_tree, real_base
from pawlbot.judge.trust import policy_commit


class Sides(NamedTuple):
    head: str
    base_tip: str
    base_branch: str
    default_tip: str


class Standing(NamedTuple):
    """Where an open pull request stands towards its base."""

    head: str
    base_tip: str
    judged_tip: str | None  # none when the bot's record is not at hand
    errored: bool


class Earlier(NamedTuple):
    """A commit that the pull request had, against the one that it has."""

    base: str  # the real base that it has now
    changed: frozenset[str]  # by the pushes since, apart from merging the base or rebasing
    own: frozenset[str] = frozenset()  # its commits since that base
    cosmetic: frozenset[str] = frozenset()  # changed only in comments or layout. Known only where something failed

    @property
    def recoded(self) -> frozenset[str]:
        return self.changed - self.cosmetic


@dataclass(frozen=True, kw_only=True)
class Survey:
    sides: Sides
    policy: str
    base: str
    policy_digest: str = ""
    config: Config = field(default_factory=Config)  # the policy's
    configs: Configs = field(default_factory=lambda: Configs.of(Config()))
    files: frozenset[str] = frozenset()
    earlier: dict[str, Earlier] = field(default_factory=dict)
    base_touched: bool = False  # the base has changed some of `files` since the last judgement
    error: str | None = None  # with an error no run starts, and none is cancelled


def survey(
    mirror: Path, sides: Sides, earlier: Collection[str], judged_tip: str | None, failed: Collection[str] = ()
) -> Survey:
    """`failed` are those of the earlier commits at which a run failed."""
    with open_mirror(mirror) as repository:
        base = real_base(repository, sides.base_tip, sides.head)
        files = changed_paths(repository, base, sides.head)
        policy, config, error = _find_policy(repository, sides)
        configs = Configs.of(config)
        with suppress(PawlError):  # the gate reports it
            configs = read_configs(repository, policy=policy, base=base, head=sides.head)
        return Survey(
            sides=sides,
            policy=policy,
            base=base,
            policy_digest=digest(repository.git("ls-tree", policy, *CONFIG_FILES, ".gitattributes").hex()),
            config=config,
            configs=configs,
            files=files,
            earlier={sides.head: _earlier(repository, sides.head, base, frozenset())}
            | _compare_all(repository, sides, earlier, failed),
            base_touched=judged_tip is None or _base_touched(repository, sides, judged_tip),
            error=error,
        )


def _base_touched(repository: Repository, sides: Sides, judged_tip: str) -> bool:
    moved = changed_paths(repository, judged_tip, sides.base_tip) if judged_tip != sides.base_tip else frozenset()
    return _concerns(repository, moved, Standing(sides.head, sides.base_tip, judged_tip, errored=True))


def _concerns(repository: Repository, moved: frozenset[str], standing: Standing) -> bool:
    """Whether the base has changed one of the pull request's files, or the configuration that may cure its error."""
    if not moved or (standing.errored and not moved.isdisjoint(CONFIG_FILES)):
        return bool(moved)
    merge_base = repository.merge_base(standing.base_tip, standing.head)
    return not moved.isdisjoint(changed_paths(repository, merge_base, standing.head))


def _find_policy(repository: Repository, sides: Sides) -> tuple[str, Config, str | None]:
    """The trusted commit and its configuration, or the defaults and what is wrong with it."""
    policy = policy_commit(repository, sides.default_tip, sides.base_tip, sides.base_branch)
    try:
        return policy, load_config(repository, policy), None
    except PawlError as error:
        return policy, Config(), str(error)


def _compare_all(
    repository: Repository, sides: Sides, commits: Collection[str], failed: Collection[str]
) -> dict[str, Earlier]:
    compared = {}
    for commit in set(commits) - {sides.head}:
        with suppress(PawlError):  # it shares no history with the present base
            merge_base = repository.merge_base(sides.base_tip, sides.head)
            caught_up = is_ancestor(repository, merge_base, commit)
            expected = commit if caught_up else merged_tree(repository, commit, merge_base)
            changed = changed_paths(repository, expected, sides.head)
            earlier = _earlier(repository, commit, real_base(repository, sides.base_tip, commit), changed)
            cosmetic = cosmetic_edits(repository, expected, sides.head, changed if commit in failed else ())
            compared[commit] = earlier._replace(cosmetic=cosmetic)
    return compared


def _earlier(repository: Repository, commit: str, base: str, changed: frozenset[str]) -> Earlier:
    return Earlier(base, changed, frozenset(repository.git("rev-list", f"{base}..{commit}").decode().split()))


def touched_by_base(mirror: Path, standings: dict[int, Standing], recent: float) -> set[int]:
    """The pull requests whose files the base has changed since their judgement or, failing one, since `recent`."""
    moved: dict[tuple[str | None, str], frozenset[str]] = {}
    touched = set()
    with open_mirror(mirror) as repository:
        for number, standing in standings.items():
            span = (standing.judged_tip, standing.base_tip)
            if span not in moved:
                moved[span] = _moved(repository, *span, recent)
            with suppress(PawlError):  # it shares no history with its base
                touched |= {number} if _concerns(repository, moved[span], standing) else set()
    return touched


def _moved(repository: Repository, before: str | None, tip: str, recent: float) -> frozenset[str]:
    if before is None or not repository.find_commit(before):
        older = repository.git("rev-list", "-1", "--first-parent", f"--min-age={int(recent)}", tip).strip().decode()
        before = older or repository.git("rev-list", "--first-parent", "--max-parents=0", tip).strip().decode()
    return changed_paths(repository, before, tip)
