"""The configurations that bear on a change, and the rules for them that every kind of run shares."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from pawlbot.code.paths import is_only_read
from pawlbot.config.loading import CONFIG_FILES, ConfigError, load_config
from pawlbot.config.model import Config
from pawlbot.errors import PawlError, nearest_or_all
from pawlbot.git.comparison import Comparison
from pawlbot.git.repository import Repository
from pawlbot.results.labels import BASELINE_RAISE

T = TypeVar("T")


class Configs(NamedTuple):
    trusted: Config
    inherited: Config  # where the head left the trusted branch. Only what differs from this is a proposal
    base: Config  # at the merge base, which in a stack is later than that
    head: Config

    @classmethod
    def of(cls, config: Config) -> "Configs":
        """For a commit by itself, which is trusted."""
        return cls(config, config, config, config)


def read_configs(repository: Repository, *, policy: str, base: str, head: str) -> Configs:
    """A configuration that was broken, and has since been mended, is taken to be the trusted one.

    Raises `ConfigError` if the change breaks its own, or if the trusted one is broken and the change is no repair.
    """

    @cache
    def load(commit: str) -> Config | ConfigError:
        try:
            return load_config(repository, commit)
        except ConfigError as error:
            return error

    trusted, at_base, at_head = load(policy), load(base), load(head)
    if isinstance(trusted, ConfigError):
        if isinstance(at_base, Config) or isinstance(at_head, ConfigError):
            raise trusted
        trusted = Config()
    if isinstance(at_head, ConfigError) and not (isinstance(at_base, ConfigError) and at_base.args == at_head.args):
        raise at_head
    inherited = load(repository.find_merge_base(policy, head) or base)
    return Configs(trusted, *(each if isinstance(each, Config) else trusted for each in (inherited, at_base, at_head)))


def configs_of(comparison: Comparison) -> Configs:
    return read_configs(comparison.repository, policy=comparison.policy, base=comparison.base, head=comparison.head)


def includes_config(paths: Collection[str]) -> bool:
    return any(path in paths for path in CONFIG_FILES)


def proposals(trusted: Mapping[str, T], inherited: Mapping[str, T], head: Mapping[str, T]) -> dict[str, T | None]:
    """The entries that the change sets, where that is not already the policy. None is for one that it removes."""
    values = {key: head.get(key) for key in (*inherited, *head)}
    return {key: value for key, value in values.items() if value not in (inherited.get(key), trusted.get(key))}


class Secrets(NamedTuple):
    passed: tuple[str, ...]
    withheld: tuple[str, ...]

    @property
    def note(self) -> str:
        names = ", ".join(f"`{name}`" for name in self.withheld)
        return f"It did not get {names}: a change needs `{BASELINE_RAISE}` to add to `pass-env`." if names else ""


def grant_secrets(asked: Sequence[str], trusted: Collection[str], labels: Collection[str]) -> Secrets:
    """Without the label, a definition gets only the secrets that the trusted one of the same name gets."""
    withheld = () if BASELINE_RAISE in labels else tuple(name for name in asked if name not in trusted)
    return Secrets(tuple(name for name in asked if name not in withheld), withheld)


def includes_code(paths: Collection[str]) -> bool:
    """Whether any is more than documentation, which affects only what names it.

    No paths at all count too, as an empty change is the way to measure identical code.
    """
    return not paths or not all(map(is_only_read, paths))


def check_names(names: Sequence[str], known: Collection[str], noun: str, plural: str) -> None:
    for name in names:
        if name not in known:
            raise PawlError(f"There is no {noun} `{name}`.{nearest_or_all(name, known, plural)}")
