"""`pawl explore`, which runs a round on one side or both, and what its `--plan` says that it would run."""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from pawlbot import __version__
from pawlbot.bench.decision import DEFAULT_MOST_PAIRS
from pawlbot.bench.decision_pooled import LEAST_POOLED_PAIRS
from pawlbot.bench.identity import describe_device
from pawlbot.bench.judging import at_best_for, worst
from pawlbot.bench.pairs import MOST_REPEATS
from pawlbot.bench.sampler import Sampler, open_sampler
from pawlbot.config.explore import Round
from pawlbot.definitions.kinds import RunOptions
from pawlbot.definitions.rounds import THE_BASE
from pawlbot.errors import PawlError
from pawlbot.explore.bench_rig import BenchRig
from pawlbot.explore.budget import UNLIMITED, Budget, Meter
from pawlbot.explore.definition import RoundDefinition, Target, define
from pawlbot.explore.ledger.file import Ledger, ledger_path, open_ledger, rescue_cached_ledgers
from pawlbot.explore.ledger.journal import Journal
from pawlbot.explore.ledger.provenance import code_hash
from pawlbot.explore.proposers.process import asking
from pawlbot.explore.round import run_round
from pawlbot.explore.sampling import BudgetedSampler
from pawlbot.explore.search.combinations import MOST_COMBINATION_TRIALS, most_combinations
from pawlbot.explore.search.confirmation import MOST_SMALLER_STACKS
from pawlbot.explore.search.session import RoundSession, runs_to_reserve
from pawlbot.explore.search.turns import is_short
from pawlbot.explore.sides import ExploredSide, explore_both, verdict_of
from pawlbot.git.comparison import Comparison
from pawlbot.results.common import SideName, Skipped
from pawlbot.results.explore import ExplorePlan, ExploreResult, PlannedVariant, Provenance
from pawlbot.runner.cancelling import OutOfTime
from pawlbot.runner.session import Session, open_session


def run_explore(
    comparison: Comparison, options: RunOptions, *, against_base: bool = True, full: bool = False
) -> ExploreResult:
    """Run a round. Whatever ends it, the ledger holds all that was finished.

    `full` runs a full round at the base, whatever the configuration says.
    """
    definition = define(comparison, options, against_base=against_base)
    path = ledger_path(options.ledger, comparison.repository, definition.name)
    if not options.ledger:
        rescue_cached_ledgers()
    meter = Meter(definition.head.budget)
    budget = Budget.of(meter, options.time_limit)
    with open_ledger(path) as ledger, open_session(options.logs, budget.seconds) as running, ExitStack() as held:
        samplers = _hold_devices(held, running, comparison, definition)
        sampler = BudgetedSampler(budget, random.Random(), running.progress.show)
        sides = _Sides(comparison, definition, ledger, running, samplers, sampler, [path, running.logs])
        head = sides.build("head", definition.head)
        if definition.base:
            scope = "full" if full else definition.head.base_round
            base = sides.build("base", definition.base)
            explored, change = explore_both(base, head, scope, definition.margin, is_new=definition.is_new)
        else:
            explored, change = run_round(*head), None
    skipped = [*comparison.skipped, *definition.skipped]
    if definition.base and not change:
        skipped.append(Skipped(name=THE_BASE, reason="it can't run this round, which the change adds"))
    edits = definition.harness.edited if definition.harness else ()
    return ExploreResult(
        **vars(explored),
        verdict=worst([verdict_of(explored, change), at_best_for(edits, raised=bool(options.waivers))]),
        harness_edits=edits,
        name=definition.name,
        commits=comparison.commits,
        labels=options.waivers,
        skipped=tuple(skipped),
        command=definition.target.command(explored.launch),
        objective=definition.target.objective,
        better=head.session.rig.better,
        min_gain=definition.min_gain,
        device=head.session.journal.provenance.device,
        runs=meter.runs,
        seconds=meter.seconds,
        cost=float(meter.cost),
        ledger=str(path),
        diff=change,
    )


def plan_explore(comparison: Comparison, options: RunOptions, *, against_base: bool) -> ExplorePlan:
    definition = define(comparison, options, against_base=against_base)
    config, warmup = definition.head, definition.target.benchmark.warmup_samples
    variants = definition.variants(config)
    proposals = config.proposer.proposals if config.proposer else 0
    budget = config.budget.runs or UNLIMITED
    reserved = runs_to_reserve(budget, definition.holdout and definition.holdout.benchmark.warmup_samples)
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
        combinations=most_combinations(config),
        least_runs=min(warmup + len(variants) * (warmup + (1 if screens else 2 * LEAST_POOLED_PAIRS)), budget),
        most_runs=min(most, budget),
        reserved_runs=reserved,
        screens=screens,
        ledger=str(ledger_path(options.ledger, comparison.repository, definition.name)),
    )


def _most_runs(definition: RoundDefinition, variants: int) -> int:
    config = definition.head
    warmup = max(target.benchmark.warmup_samples for target in definition.targets)
    confirmations = (1 + min(MOST_SMALLER_STACKS, 2 * variants)) * (2 if definition.holdout else 1)
    bundle = 1
    # Outside a limit, a variant can also have its limits checked, and a second turn.
    has_limits = any((each.max, each.min) != (None, None) for each in definition.target.benchmark.guards.values())
    combinations = most_combinations(config)
    trials = (variants + bundle) * (1 + 2 * has_limits + bool(combinations))
    trials += (1 + len(config.grid)) * min(combinations, MOST_COMBINATION_TRIALS)
    comparisons = trials + len(config.levers) + confirmations
    return comparisons * 2 * (config.max_pairs + MOST_REPEATS + warmup) + combinations * (2 + warmup)


def _hold_devices(
    held: ExitStack, running: Session, comparison: Comparison, definition: RoundDefinition
) -> dict[str, Sampler]:
    try:
        return {
            target.name: held.enter_context(open_sampler(running, comparison.repository, target.name, target.benchmark))
            for target in definition.targets
        }
    except OutOfTime as error:
        raise PawlError("The time budget ended before the GPUs were free.") from error


@dataclass(frozen=True)
class _Sides:
    comparison: Comparison
    definition: RoundDefinition
    ledger: Ledger
    running: Session
    samplers: dict[str, Sampler]
    sampler: BudgetedSampler
    own_files: Sequence[Path]

    def build(self, side: SideName, config: Round) -> ExploredSide:
        definition, comparison = self.definition, self.comparison
        commit = definition.harness.base if side == "base" and definition.harness else comparison.head
        held_out = definition.holdout if config.holdout else None
        device, driver = describe_device(self.samplers[definition.target.name].devices)
        provenance = Provenance(
            commit=getattr(comparison.commits, side),
            code=code_hash(comparison.repository, commit, self.own_files),
            device=device,
            driver=driver,
            benchmark=definition.target.digest,
            holdout=held_out.digest if held_out else "",
            threshold=definition.min_gain,
            pawl=__version__,
        )
        journal = Journal(self.ledger, definition.name, side, provenance)
        rig = self._rig(definition.target, side, commit)
        # A round that the ledger answers reads no result file, which is where a format states its direction.
        rig.better = next((row.better for row in journal.rows if row.stage != "holdout" and row.samples), rig.better)
        holdout = held_out and self._rig(held_out, side, commit)
        session = RoundSession(
            config, definition.min_gain, definition.launches(config), rig, holdout, self.sampler, journal
        )
        return ExploredSide(
            session, definition.variants(config), asking(config.proposer, rig) if config.proposer else None
        )

    def _rig(self, target: Target, side: str, commit: str) -> BenchRig:
        return BenchRig(self.running, self.samplers[target.name], target, side, commit, target.better)
