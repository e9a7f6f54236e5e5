"""Other primary metrics, and the most throughput within a limit."""

import random
from dataclasses import dataclass
from math import prod

import pytest

from pawlbot.bench.metrics import configured
from pawlbot.bench.sample import Reading
from pawlbot.config.loading import parse_config
from pawlbot.explore.protection import Protection
from pawlbot.explore.sampling import MeasuredRun
from pawlbot.results.bench import GuardResult
from tests.explore.simulated import Explorer, Machine, variants

PRIMARY = 'metrics.latency = { better = "lower" }\n'
LIMIT = "guards.latency.max = 200\n"


@dataclass
class Server(Machine):
    start: float = 50
    factors: dict = None  # flags to what they multiply the latency by
    protection: Protection = None

    def run(self, launch, seed, seconds, *, warmup):
        speed = super().run(launch, seed, seconds, warmup=warmup).sample["speed"]
        factor = prod(each for flags, each in self.factors.items() if set(flags.split()) <= set(launch.args))
        latency = self.start * factor * self.rng.gauss(1, self.noise)
        readings = {"speed": Reading(speed), "latency": Reading(latency, primary=False)}
        return MeasuredRun(self.protection.sample_of(configured(self.protection.benchmark, readings), "speed"))

    def guards(self, base, head, kind, rule):
        return self.protection.check(base, head, kind, rule)


def explorer(bench, effects, start=50, **options):
    """`effects` maps a flag to its gain in speed and its factor on the latency."""
    benchmark = parse_config(f'[bench.b]\ncommand = "x"\n{bench}'.encode()).bench["b"]
    explore = Explorer({})
    worth, factors = ({f"--{name}": each[index] for name, each in effects.items()} for index in (0, 1))
    explore.machine = Server(worth, start=start, factors=factors, protection=Protection(benchmark, "speed"), **options)
    return explore


@pytest.mark.parametrize("budget", ["", "budget.runs = 20"])
def test_a_gain_is_not_bought_with_another_primary_metric(budget):
    explore = explorer(PRIMARY, {"greedy": (0.1, 100), "fair": (0.1, 1)})
    assert "greedy" not in explore(variants("greedy", "fair") + budget).kept
    assert budget or explore.causes == {"greedy": "trade-off", "fair": "gain"}


@pytest.mark.parametrize("guard", [LIMIT, 'guards.latency = { tolerance = "150%" }'])
def test_a_guard_gives_it_room_and_the_cost_is_shown(guard):
    explore = explorer(PRIMARY + guard, {"greedy": (0.1, 100), "modest": (0.1, 2)})
    result = explore(variants("greedy", "modest"))
    assert explore.causes == {"greedy": "guard", "modest": "gain"}
    assert [(m.name, round(m.winner / m.start, 1)) for m in result.metrics] == [("speed", 1.1), ("latency", 2)]


def test_small_losses_in_another_metric_cannot_pile_up():
    explore = explorer(PRIMARY, dict.fromkeys("abc", (0.1, 1.02)), noise=0.0005)
    assert len(explore(variants(*"abc")).kept) == 1


def test_a_resumed_trial_is_not_kept_before_its_other_metrics_are_judged():
    first, second = (explorer(PRIMARY, {"greedy": (0.1, 100)}) for _ in range(2))
    first.machine.warmup = second.machine.warmup = 0
    first.machine.guards = lambda *_: [GuardResult(name="latency", held=False, undecided=True, base=None, head=None)]
    first(variants("greedy"))
    second.ledger.rows += [row for row in first.ledger.rows if row.cause == "pair"][:5]
    assert second(variants("greedy")).kept == () and (second.causes, second.runs) == ({"greedy": "trade-off"}, 2)


CHOICES = {"graphs": (0.1, 0.95), "tiny": (-0.3, 0.3), "small": (-0.1, 0.6), "huge": (0.3, 2), "idle": (0, 1)}


@pytest.mark.parametrize("seed", range(6))
def test_the_most_throughput_within_a_limit_that_the_start_breaks(seed):
    rng = random.Random(seed)
    explore = explorer(LIMIT, CHOICES, start=300, noise=0.01, rng=rng)
    text = variants(*rng.sample(list(CHOICES), len(CHOICES)))
    result = explore(text)
    assert (result.kept, result.cut_short) == (("small", "graphs"), None)
    assert result.gain.value == pytest.approx(-0.01, abs=0.03) and result.metrics[1].winner < 200
    assert (explore(text).kept, explore.runs) == (result.kept, 0)


def test_a_short_budget_still_ends_within_the_limit():
    explore = explorer(LIMIT, CHOICES, start=300)
    assert explore(variants(*CHOICES) + "budget.runs = 24").kept == ("small",)


def test_a_limit_that_only_a_combination_meets():
    explore = explorer(LIMIT, {"a": (-0.1, 0.8), "b": (-0.1, 0.8), "c": (0.1, 1)}, start=300)
    result = explore('grid = { "--a" = [true], "--b" = [true], "--c" = [true] }')
    assert sorted(result.launch.args) == ["--a", "--b", "--c"]


def test_with_nothing_inside_the_limit_the_start_is_no_answer():
    result = explorer(LIMIT, CHOICES, start=3000)(variants(*CHOICES))
    assert result.kept == () and "over its `max` of 200" in result.cut_short
