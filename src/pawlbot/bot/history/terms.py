"""What the default branch's configuration asks the bot to watch."""

from pathlib import Path
from typing import NamedTuple

from pawlbot.bot.analysis.repository import open_mirror
from pawlbot.bot.history.watch import VERB, runner_key
from pawlbot.bot.record import RunLimits
from pawlbot.bot.runs.lifecycle import limits_of
from pawlbot.bot.runs.tours import stops_for
from pawlbot.config.loading import ConfigError, load_config
from pawlbot.definitions.benchmarks import benchmark_names
from pawlbot.definitions.configs import Configs


class WatchTerms(NamedTuple):
    tip: str
    every: float
    limits: RunLimits
    names: dict[tuple[str, ...], tuple[str, ...]]  # the benchmarks of each runner; none while the history is off


def read_terms(mirror: Path, tip: str) -> WatchTerms | None:
    """None while the configuration is broken, which every pull request's check then reports."""
    with open_mirror(mirror) as repository:
        try:
            config = load_config(repository, tip)
        except ConfigError:
            return None
    every, configs = config.bot.history.every, Configs.of(config)
    stops = stops_for(VERB, configs, tuple(benchmark_names(configs)), ()) if every else []
    names = {runner_key(stop.runner): stop.names for stop in stops if stop.names}
    return WatchTerms(tip, every or 0, limits_of(config.bot.run_policy(VERB)), names)


def first_parent_line(mirror: Path, tip: str) -> set[str]:
    with open_mirror(mirror) as repository:
        return set(repository.git("rev-list", "--first-parent", tip).decode().split())


def on_first_parent_line(mirror: Path, tip: str, commits: set[str]) -> set[str]:
    return commits & first_parent_line(mirror, tip)
