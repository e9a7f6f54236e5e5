"""Real rounds, from real configuration text, over a benchmark whose truth is known."""

import random
from dataclasses import dataclass, field

from pawlbot.config.loading import parse_config
from pawlbot.explore.budget import Budget, Meter
from pawlbot.explore.ledger.file import Ledger
from pawlbot.explore.sampling import BudgetedSampler
from pawlbot.results.failure import Failure
from scripts.benchmarks.explore import SimulatedRig, play


@dataclass
class Machine(SimulatedRig):
    """It has a clock, and a launch with `--crash` or `--hang` does just that."""

    noise: float = 0.002
    rng: random.Random = field(default_factory=lambda: random.Random(0))
    now: float = 0.0
    run_seconds: float = 300.0
    launched: list = field(default_factory=list)

    def run(self, launch, seed, seconds, *, warmup):
        self.launched.append(" ".join(launch.args))
        needed = 36_000 if "--hang" in launch.args else self.run_seconds
        self.now += min(needed, seconds)
        if "--crash" in launch.args or "--hang" in launch.args or needed > seconds:
            return Failure(side="head", stage="run", error="exit", cause="change", message="It failed.")
        return super().run(launch, seed, seconds, warmup=warmup)


def variants(*names):
    return "variants = [" + ", ".join(f'{{ name = "{name}", args = "--{name}" }}' for name in names) + "]\n"


class Explorer:
    """Each call is one command, on the same ledger."""

    def __init__(self, worth, **options):
        self.machine = Machine({f"--{name}": gain for name, gain in worth.items()}, **options)
        self.ledger = Ledger([])

    def __call__(self, text, seed=0, **options):
        config = parse_config(f'[explore.tune]\nbench = "b"\n{text}'.encode()).explore["tune"]
        self.meter = Meter(config.budget, lambda: self.machine.now)
        self.machine.launched.clear()
        sampler = BudgetedSampler(Budget.of(self.meter), random.Random(seed))
        result = play(config, self.machine, sampler, ledger=self.ledger, **options)
        self.runs = self.meter.runs
        self.by_name = {variant.name: variant for variant in result.variants}
        self.causes = {variant.name: variant.cause for variant in result.variants}
        return result
