"""`pawl explore --plan`: what a round would try, and how many runs that could take."""

from pawlbot.bench.decision import DEFAULT_MOST_PAIRS
from pawlbot.bench.decision_pooled import LEAST_POOLED_PAIRS
from pawlbot.bench.pairs import MOST_REPEATS
from pawlbot.definitions.kinds import RunOptions
from pawlbot.explore.budget import UNLIMITED
from pawlbot.explore.definition import RoundDefinition, Target, define
from pawlbot.explore.ledger.file import ledger_path
from pawlbot.explore.search.confirmation import MOST_SMALLER_STACKS
from pawlbot.explore.search.session import runs_to_reserve
from pawlbot.explore.search.turns import is_short
from pawlbot.git.comparison import Comparison
from pawlbot.results.explore import ExplorePlan, PlannedVariant


def plan_explore(comparison: Comparison, options: RunOptions, *, against_base: bool) -> ExplorePlan:
    definition = define(comparison, options, against_base=against_base)
    config, warmup = definition.head, _warmup(definition.target)
    variants = definition.variants(config)
    proposals = config.proposer.proposals if config.proposer else 0
    budget = config.budget.runs or UNLIMITED
    reserved = runs_to_reserve(budget, definition.holdout and _warmup(definition.holdout))
    screens = is_short(budget - reserved - warmup, len(variants), warmup)
    most = _most_runs(definition, len(variants) + proposals)
    if definition.base:
        most += _most_runs(definition, len(definition.variants(definition.base)) + proposals)
        most += 4 * (DEFAULT_MOST_PAIRS + MOST_REPEATS + warmup)  # the best stacks, compared twice at most
    start = definition.launches(config).start
    return ExplorePlan(
        verdict="pass",
        name=definition.name,
        bench=config.bench,
        objective=definition.target.objective,
        launch=start,
        command=definition.target.command(start),
        variants=tuple(PlannedVariant(name=each.name, source=each.source, edit=each.edit) for each in variants),
        proposals=proposals,
        least_runs=min(warmup + len(variants) * (warmup + (1 if screens else 2 * LEAST_POOLED_PAIRS)), budget),
        most_runs=min(most, budget),
        reserved_runs=reserved,
        screens=screens,
        ledger=str(ledger_path(options.ledger, comparison.repository, definition.name)),
    )


def _warmup(target: Target) -> int:
    return target.benchmark.warmup_samples


def _most_runs(definition: RoundDefinition, variants: int) -> int:
    config = definition.head
    warmup = max(map(_warmup, filter(None, (definition.target, definition.holdout))))
    confirmations = (1 + min(MOST_SMALLER_STACKS, 2 * variants)) * (2 if definition.holdout else 1)
    bundle = 1
    comparisons = variants + bundle + len(config.levers) + confirmations
    return comparisons * 2 * (config.max_pairs + MOST_REPEATS + warmup)
