"""Which explore round runs. A change says what its round tries, but not what it may spend or which secrets it gets."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

from pawlbot.config.explore import Round, RoundLimits
from pawlbot.definitions.benchmarks import (
    BenchmarkDefinition,
    affected_benchmarks,
    benchmark_names,
    benchmarks_with_new_code,
    define_benchmark,
)
from pawlbot.definitions.configs import Configs, Secrets, check_names, grant_secrets, includes_config
from pawlbot.errors import PawlError
from pawlbot.results.common import Skipped
from pawlbot.results.labels import BASELINE_RAISE

THE_BASE = "the base"
_CEILINGS = ("runs", "time", "cost")


class RoundChoice(NamedTuple):
    name: str
    head: Round
    base: Round | None  # None when the base lacks the benchmark
    new: bool  # the base never had to run this
    bench: BenchmarkDefinition
    holdout: BenchmarkDefinition | None
    skipped: tuple[Skipped, ...]


def round_names(configs: Configs) -> list[str]:
    return list(_rounds(configs))


def affected_rounds(configs: Configs, paths: Collection[str]) -> list[str]:
    """The rounds whose definition is among `paths`, or that run a benchmark which these affect."""
    return _rounds_reached(configs, paths, affected_benchmarks(configs, paths))


def rounds_with_new_code(configs: Configs, paths: Collection[str]) -> list[str]:
    return _rounds_reached(configs, paths, benchmarks_with_new_code(configs, paths))


def _rounds_reached(configs: Configs, paths: Collection[str], benchmarks: Collection[str]) -> list[str]:
    unaffected = set(benchmark_names(configs)).difference(benchmarks)
    return [
        name
        for name, config in _rounds(configs).items()
        if (includes_config(paths) and configs.head.explore.get(name) != configs.base.explore.get(name))
        or not unaffected.issuperset(filter(None, (config.bench, config.holdout)))
    ]


def choose_round(configs: Configs, names: Sequence[str], labels: Collection[str]) -> RoundChoice:
    """The named round, or the only one. Its benchmarks are the ones that `pawl bench` would run."""
    rounds, trusted = _rounds(configs), configs.trusted.explore
    name = _one_name(names, rounds)
    held = rounds[name] if BASELINE_RAISE in labels else within_policy(name, rounds[name], trusted)
    head, secrets = _with_granted_secrets(held, trusted.get(name), labels)
    bench = _benchmark(configs, head.bench, labels)
    holdout = _benchmark(configs, head.holdout, labels) if head.holdout else None
    base = _at_base(configs, name, head, labels)
    notes = [(f"bench.{bench.name}", "" if bench.new else bench.note)]
    if base is None:
        notes = [(THE_BASE, f"it has no benchmark `{head.bench}` to compare with")]
    if held != rounds[name]:
        notes.append(("this change's budget", f"the base branch's is lower, and raising it needs `{BASELINE_RAISE}`"))
    notes += [(f"bench.{each.name}", each.withheld) for each in (bench, holdout) if each]
    notes.append((f"explore.{name}.proposer", secrets.note))
    skipped = tuple(Skipped(name=subject, reason=reason) for subject, reason in notes if reason)
    return RoundChoice(name, head, base, bench.new or name not in configs.base.explore, bench, holdout, skipped)


def within_policy(name: str, proposed: Round, trusted: Mapping[str, Round]) -> Round:
    """A round that the trusted branch lacks is held to one of its rounds, so a new name gains nothing."""
    held = [_held_to(each, proposed) for each in ([trusted[name]] if name in trusted else trusted.values())]
    if not held or proposed in held:
        return proposed
    return max(held, key=lambda each: [getattr(each.budget, key) or inf for key in _CEILINGS])


def _held_to(trusted: Round, proposed: Round) -> Round:
    old, new = vars(trusted.budget), vars(proposed.budget)
    ceilings: dict[str, Any] = {key: min(filter(None, (old[key], new[key])), default=None) for key in _CEILINGS}
    prices = {key: max(old[key], new[key]) for key in ("cost_per_hour", "cost_per_run")}
    budget = RoundLimits(**ceilings, **prices)
    return replace(proposed, budget=budget, max_pairs=min(proposed.max_pairs, trusted.max_pairs))


def _rounds(configs: Configs) -> dict[str, Round]:
    """The head's rounds, and those that the trusted branch has gained since the head left it."""
    newer = {name: each for name, each in configs.trusted.explore.items() if name not in configs.inherited.explore}
    return newer | configs.head.explore


def _one_name(names: Sequence[str], known: Collection[str]) -> str:
    if not known:
        raise PawlError(
            "No explore round is configured. Add `[explore.NAME]` with `bench` and `variants` to pawl.toml."
        )
    if len(names) > 1:
        raise PawlError("A run explores one round. Ask for each by itself, with `/pawl explore NAME`.")
    if not names and len(known) > 1:
        raise PawlError(f"Name the round to explore: {', '.join(known)}.")
    check_names(names, known, "explore round", "rounds")
    [name] = names or known
    return name


def _benchmark(configs: Configs, name: str, labels: Collection[str]) -> BenchmarkDefinition:
    definition = define_benchmark(configs, name, labels)
    if isinstance(definition, Skipped):
        raise PawlError(f"The round needs the benchmark `{name}`, which is {definition.reason}.")
    return definition


def _with_granted_secrets(config: Round, trusted: Round | None, labels: Collection[str]) -> tuple[Round, Secrets]:
    """A secret was granted to one command, so a proposer with another command does not inherit it."""
    proposer, granted_to = config.proposer, trusted and trusted.proposer
    allowed = granted_to.pass_env if proposer and granted_to and proposer.command == granted_to.command else ()
    secrets = grant_secrets(proposer.pass_env if proposer else (), allowed, labels)
    return replace(config, proposer=proposer and replace(proposer, pass_env=secrets.passed)), secrets


def _at_base(configs: Configs, name: str, head: Round, labels: Collection[str]) -> Round | None:
    """The base's own launch and variants, judged as the head's are. A round that is new is the same on both sides."""
    benchmarks = configs.base.bench
    if head.bench not in benchmarks:
        return None
    # In a stack, the base is no more trusted than the head.
    base, _ = _with_granted_secrets(configs.base.explore.get(name, head), configs.trusted.explore.get(name), labels)
    holdout = head.holdout if head.holdout in benchmarks else None
    return replace(base, bench=head.bench, holdout=holdout, max_pairs=head.max_pairs)
