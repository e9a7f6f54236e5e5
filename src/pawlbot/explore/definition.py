"""What a round is, on each side, from the configuration: its variants, its benchmarks and its objective."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from pawlbot.bench.definitions import Definition, choose, definition_hash
from pawlbot.bench.metrics import margin_of, setting_for
from pawlbot.bench.sample import with_args
from pawlbot.config.bench import ARGS_PLACEHOLDER, WALL_TIME, Benchmark
from pawlbot.config.explore import Round
from pawlbot.config.loading import load_config
from pawlbot.config.model import Config
from pawlbot.errors import PawlError, did_you_mean, nearest_or_all
from pawlbot.explore.launch import Launches, digest
from pawlbot.explore.trusted_budget import within_policy
from pawlbot.explore.variants import Candidate, declared_variants
from pawlbot.git.comparison import Comparison
from pawlbot.results.common import Better, Skipped
from pawlbot.results.explore import LaunchRecord
from pawlbot.results.labels import BASELINE_RAISE
from pawlbot.runner.environment import inherited_environment

SERVING_FORMATS = ("vllm", "sglang")
SERVING_OBJECTIVE = "output_throughput"
_HELD_BACK = Skipped(
    name="this change's budget", reason=f"the base branch's is lower, and raising it needs `{BASELINE_RAISE}`"
)


class Target(NamedTuple):
    """One metric of one benchmark."""

    name: str
    benchmark: Benchmark
    objective: str

    @property
    def digest(self) -> str:
        return digest([definition_hash(self.benchmark), self.objective])

    @property
    def better(self) -> Better:
        """As declared, or else as a format is likely to say."""
        metric = setting_for(self.benchmark.metrics, self.objective)
        if metric and metric.better:
            return metric.better
        return "higher" if "throughput" in self.objective else "lower"

    def command(self, launch: LaunchRecord) -> str:
        """The commands that take the launch's arguments, or with none that do, the one that is launched first."""
        commands = self.benchmark.commands
        chosen = list(filter(ARGS_PLACEHOLDER.search, commands)) or commands[:1]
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


def define(comparison: Comparison, name: str | None, labels: Collection[str], *, against_base: bool) -> RoundDefinition:
    """The round is the head's. Against a base, its benchmarks are the trusted ones, as in `pawl bench`."""
    name, proposed = _find_round(load_config(comparison.repository, comparison.head).explore, name)
    config = proposed
    if against_base and BASELINE_RAISE not in labels:
        config = within_policy(name, proposed, load_config(comparison.repository, comparison.policy).explore)
    trusted = comparison if against_base else replace(comparison, base=comparison.head, policy=comparison.head)
    main = _benchmark(trusted, config.bench, labels)
    target = _target(main, config.objective)
    holdout = None
    if config.holdout:
        holdout = _target(_benchmark(trusted, config.holdout, labels), config.holdout_objective or config.objective)
    at_base = load_config(comparison.repository, comparison.base) if against_base else Config()
    base = _at_base(at_base, name, config)
    skipped = _overruled(main)
    if against_base and not base:
        skipped = [Skipped(name="the base", reason=f"it has no benchmark `{config.bench}` to compare with")]
    skipped += [_HELD_BACK] if config != proposed else []
    definition = RoundDefinition(
        name, config, base, main.new or name not in at_base.explore, target, holdout, tuple(skipped)
    )
    _check_runnable(definition)
    return definition


def _overruled(main: Definition) -> list[Skipped]:
    """Says so if the change redefines the benchmark, and the base's definition was used."""
    return [Skipped(name=f"bench.{main.name}", reason=main.note)] if main.note and not main.new else []


def _find_round(rounds: Mapping[str, Round], name: str | None) -> tuple[str, Round]:
    if not rounds:
        raise PawlError(
            "No explore round is configured. Add `[explore.NAME]` with `bench` and `variants` to pawl.toml."
        )
    if name is None and len(rounds) == 1:
        return next(iter(rounds.items()))
    if name is None:
        raise PawlError(f"Name the round to explore: {', '.join(rounds)}.")
    if name not in rounds:
        hint = nearest_or_all(name, rounds, "rounds")
        raise PawlError(f"There is no explore round `{name}`.{hint}")
    return name, rounds[name]


def _benchmark(comparison: Comparison, name: str, labels: Collection[str]) -> Definition:
    choice = choose(comparison, [name], labels)
    if not choice.definitions:
        raise PawlError(f"The round needs the benchmark `{name}`, which is {choice.skipped[0].reason}.")
    return choice.definitions[0]


def _target(definition: Definition, objective: str | None) -> Target:
    benchmark = definition.benchmark
    formats = {client.format for client in benchmark.clients.values()} - {None, "json"}
    objective = objective or _only_objective(benchmark, formats)
    if objective is None:
        raise PawlError(f"The round needs an `objective`: the metric of `bench.{definition.name}` to improve.")
    target = Target(definition.name, benchmark, objective)
    metric = setting_for(benchmark.metrics, target.objective)
    if not (formats or target.objective.endswith(WALL_TIME) or (metric and metric.better)):
        raise target.no_direction()
    return target


def _only_objective(benchmark: Benchmark, formats: Collection[str | None]) -> str | None:
    if benchmark.metrics:
        primary = [name for name, metric in benchmark.metrics.items() if metric.primary]
        return primary[0] if len(primary) == 1 else None
    if not formats:
        return WALL_TIME
    return SERVING_OBJECTIVE if any(name in SERVING_FORMATS for name in formats) else None


def _at_base(config: Config, name: str, head: Round) -> Round | None:
    """The base's own launch and variants, judged as the head's are. A round that is new is the same on both sides."""
    if head.bench not in config.bench:
        return None
    base = config.explore.get(name, head)
    return replace(
        base, bench=head.bench, holdout=head.holdout if head.holdout in config.bench else None, max_pairs=head.max_pairs
    )


def _check_runnable(definition: RoundDefinition) -> None:
    config, variants = definition.head, definition.variants(definition.head)
    if not variants and not config.proposer:
        raise PawlError(
            f"`explore.{definition.name}` has an empty grid: there is nothing to try. "
            "Add `variants`, a `grid`, `levers`, a `proposer` or a `seed-grid`."
        )
    flags = config.args or any(each.edit.args for each in variants) or any(name[0] == "-" for name in config.space)
    for target in filter(None, (definition.target, definition.holdout)):
        if flags and not target.benchmark.takes_args:
            raise PawlError(f"The round's flags would not reach `bench.{target.name}`. Put `{{args}}` in its command.")
