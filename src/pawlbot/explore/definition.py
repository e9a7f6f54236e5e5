"""What a round is, on each side, from the configuration: its variants, its benchmarks and its objective."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from pawlbot.bench.identity import definition_hash, digest
from pawlbot.bench.metrics import SERVING_FORMATS, margin_of, setting_for
from pawlbot.config.bench import WALL_TIME, Benchmark
from pawlbot.config.explore import Round
from pawlbot.config.loading import load_config
from pawlbot.config.matrix import takes_args, with_args
from pawlbot.definitions.benchmarks import BenchmarkDefinition
from pawlbot.definitions.configs import Configs, configs_of
from pawlbot.definitions.harness import Harness, harness_of
from pawlbot.definitions.kinds import RunOptions
from pawlbot.definitions.rounds import THE_BASE, RoundChoice, choose_round
from pawlbot.errors import PawlError, did_you_mean
from pawlbot.explore.launch import Launches
from pawlbot.explore.variants import Candidate, declared_variants
from pawlbot.git.comparison import Comparison
from pawlbot.results.common import Better, Skipped
from pawlbot.results.explore import LaunchRecord
from pawlbot.runner.environment import inherited_environment

SERVING_OBJECTIVE = "output_throughput"


class Target(NamedTuple):
    """One metric of one benchmark."""

    name: str
    benchmark: Benchmark
    objective: str

    @property
    def digest(self) -> str:
        """Older ledgers hold keeps that ignored the other primary metrics. Those are void where there can be any."""
        benchmark = self.benchmark
        declared = {name for name, metric in benchmark.metrics.items() if metric.primary}
        undeclared = len(benchmark.clients) > 1 or benchmark.pattern or _formats(benchmark)
        has_others = undeclared or declared - {self.objective}
        return digest([definition_hash(benchmark), self.objective, *(["protected"] if has_others else [])])

    @property
    def better(self) -> Better:
        """The objective's direction: as declared, or else guessed from its name."""
        metric = setting_for(self.benchmark.metrics, self.objective)
        if metric and metric.better:
            return metric.better
        return "higher" if "throughput" in self.objective else "lower"

    def command(self, launch: LaunchRecord) -> str:
        """The commands that take the launch's arguments, or with none that do, the one that is launched first."""
        commands = self.benchmark.commands
        chosen = list(filter(takes_args, commands)) or commands[:1]
        return "\n".join(with_args(command, launch.args).strip() for command in chosen)

    def no_direction(self) -> PawlError:
        fix = f'Add `metrics.{self.objective} = {{ better = "higher" }}`, or "lower", to `bench.{self.name}`.'
        hint = did_you_mean(self.objective, self.benchmark.metrics.keys() - {self.objective})
        return PawlError(f"Pawl can't tell which way the objective `{self.objective}` is better.{hint} {fix}")


@dataclass(frozen=True)
class RoundDefinition:
    name: str
    head: Round
    base: Round | None  # None when only the head is explored
    is_new: bool  # the base never had to run this
    target: Target
    holdout: Target | None
    skipped: tuple[Skipped, ...]
    harness: Harness | None = None  # None when only the head is explored

    @property
    def targets(self) -> list[Target]:
        return [self.target, self.holdout] if self.holdout else [self.target]

    @property
    def margin(self) -> float:
        return margin_of(self.target.benchmark, self.target.objective)

    @property
    def min_gain(self) -> float:
        return self.margin if self.head.min_gain is None else self.head.min_gain

    def launches(self, config: Round) -> Launches:
        benchmark = self.target.benchmark
        return Launches(config, inherited_environment(benchmark.pass_env) | benchmark.env)

    def variants(self, config: Round) -> list[Candidate]:
        return declared_variants(config, self.launches(config))


def define(comparison: Comparison, options: RunOptions, *, against_base: bool) -> RoundDefinition:
    """With no base to compare with, the head's configuration is trusted."""
    configs = (
        configs_of(comparison) if against_base else Configs.of(load_config(comparison.repository, comparison.head))
    )
    choice = choose_round(configs, options.names, options.labels)
    config = choice.head
    definition = RoundDefinition(
        name=choice.name,
        head=config,
        base=choice.base if against_base else None,
        is_new=choice.new,
        target=_target(choice.bench, config.objective),
        holdout=_target(choice.holdout, config.holdout_objective or config.objective) if choice.holdout else None,
        skipped=choice.skipped,
    )
    _check_runnable(definition)
    return _with_harness(definition, comparison, choice) if against_base else definition


def _with_harness(definition: RoundDefinition, comparison: Comparison, choice: RoundChoice) -> RoundDefinition:
    """A new benchmark's harness is lent to the base, which can then run the head's round."""
    lent: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    for each in filter(None, (choice.bench, choice.holdout)):
        harness = harness_of(comparison, each.benchmark, new=each.new)
        edited += harness.edited
        if each.new:
            lent, comparison = lent + harness.lent, replace(comparison, base=harness.base)
    if lent and not definition.base:
        skipped = tuple(each for each in definition.skipped if each.name != THE_BASE)
        definition = replace(definition, base=definition.head, skipped=skipped)
    return replace(definition, harness=Harness(tuple(dict.fromkeys(edited)), lent, comparison.base))


def _target(definition: BenchmarkDefinition, objective: str | None) -> Target:
    benchmark = definition.benchmark
    formats = _formats(benchmark)
    objective = objective or _only_objective(benchmark, formats)
    if objective is None:
        raise PawlError(f"The round needs an `objective`: the metric of `bench.{definition.name}` to improve.")
    target = Target(definition.name, benchmark, objective)
    metric = setting_for(benchmark.metrics, target.objective)
    if not (formats or target.objective.endswith(WALL_TIME) or (metric and metric.better)):
        raise target.no_direction()
    return target


def _formats(benchmark: Benchmark) -> Collection[str | None]:
    """The tools' formats and the patterns, whose results say which metrics decide, and which way."""
    return {client.format or client.pattern for client in benchmark.clients.values()} - {None, "json"}


def _only_objective(benchmark: Benchmark, formats: Collection[str | None]) -> str | None:
    if benchmark.metrics:
        primary = [name for name, metric in benchmark.metrics.items() if metric.primary]
        return primary[0] if len(primary) == 1 else None
    if not formats:
        return WALL_TIME
    return SERVING_OBJECTIVE if any(name in SERVING_FORMATS for name in formats) else None


def _check_runnable(definition: RoundDefinition) -> None:
    config, variants = definition.head, definition.variants(definition.head)
    if not variants and not config.proposer:
        raise PawlError(
            f"`explore.{definition.name}` has an empty grid: there is nothing to try. "
            "Add `variants`, a `grid`, `levers`, a `proposer` or a `seed-grid`."
        )
    flags = config.args or any(each.edit.args for each in variants) or any(name[0] == "-" for name in config.space)
    for target in definition.targets:
        if flags and not target.benchmark.takes_args:
            raise PawlError(f"The round's flags would not reach `bench.{target.name}`. Put `{{args}}` in its command.")
