"""What every step of one side's round works with."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

from pawlbot.bench.decision import LEAST_PAIRS, Rule
from pawlbot.config.explore import Round
from pawlbot.explore.launch import Launches
from pawlbot.explore.ledger.journal import Journal
from pawlbot.explore.sampling import BudgetedSampler, Contender, Rig
from pawlbot.results.explore import LaunchRecord

# A wrong keep has to pass both its trial and the confirmation, so each can be looser than a benchmark's verdict.
STEP_ERROR_RATE = 0.05
# A useless keep can hide among real ones in the confirmation, so a larger round splits that rate among its trials.
VARIANTS_PER_ERROR_RATE = 8
RESERVED_PAIRS = 5
# With fewer runs than this, only the least confirmation is reserved.
TIGHT_RUNS = 48


@dataclass(frozen=True)
class RoundSession:
    config: Round
    min_gain: float
    launches: Launches
    rig: Rig
    holdout: Rig | None
    sampler: BudgetedSampler
    journal: Journal

    @cached_property
    def start(self) -> Contender:
        return self.subject(self.launches.start)

    @cached_property
    def rule(self) -> Rule:
        """For a variant's trial."""
        config = self.config
        variants = config.declared_count + (config.proposer.proposals if config.proposer else 0)
        return Rule(self.min_gain, config.max_pairs, ceil(variants / VARIANTS_PER_ERROR_RATE), STEP_ERROR_RATE)

    def subject(self, launch: LaunchRecord) -> Contender:
        return Contender(self.rig, launch, self.launches.fingerprint(launch))

    def confirmation_runs(self) -> int:
        return runs_to_reserve(self.sampler.budget.runs_left(), self.holdout.warmup if self.holdout else None)


def runs_to_reserve(runs: int, holdout_warmup: int | None) -> int:
    """How many of `runs` to reserve. `holdout_warmup` is None without a hold-out."""
    each = 2 * (LEAST_PAIRS if runs < TIGHT_RUNS else RESERVED_PAIRS)
    return each if holdout_warmup is None else 2 * (each + holdout_warmup)
