"""What `pawl bench --plan` says that one benchmark would run, and how long that would take."""

from math import inf

from pawlbot.bench.decision import LEAST_PAIRS, LEAST_PAIRS_WITH_MEMORY
from pawlbot.bench.live_launch import warming_runs
from pawlbot.bench.memory import NoiseMemory, Pace
from pawlbot.bench.pairs import MOST_REPEATS
from pawlbot.config.bench import Benchmark
from pawlbot.config.matrix import axes_in, cell_prefix, cells_of, in_command
from pawlbot.definitions.benchmarks import BenchmarkDefinition
from pawlbot.definitions.harness import Harness
from pawlbot.estimates import LEAST_REMEMBERED_FREEDOM
from pawlbot.results.bench import PlannedBenchmark
from pawlbot.results.harness import edit_warning
from pawlbot.runner.redaction import redact


def plan_for(
    definition: BenchmarkDefinition, harness: Harness, memory: NoiseMemory, time_limit: float | None
) -> PlannedBenchmark:
    benchmark = definition.benchmark
    knows_noise = any(noise.freedom >= LEAST_REMEMBERED_FREEDOM for noise in memory.noise().values())
    least = LEAST_PAIRS_WITH_MEMORY if knows_noise else LEAST_PAIRS
    most = benchmark.budget.pairs + (0 if benchmark.gpus == 0 else MOST_REPEATS)
    boots = len(benchmark.launches) if benchmark.server else 0
    seconds = cost = None
    if pace := memory.pace():
        soonest, latest = (min(_seconds(benchmark, pace, pairs), time_limit or inf) for pairs in (least, most))
        seconds = round(soonest, 2), round(latest, 2)
        if (price := benchmark.budget.cost_per_hour) is not None:
            cost = soonest * price / 3600, latest * price / 3600
    return PlannedBenchmark(
        name=definition.name,
        commands=_commands(benchmark),
        runs=(_runs(benchmark, least), _runs(benchmark, most)),
        boots=(2 * least * boots, 2 * most * boots),
        gpus=benchmark.gpus,
        seconds=seconds,
        cost=cost,
        notes=(*_harness_warnings(definition, harness), *notes_on(definition)),
    )


def notes_on(definition: BenchmarkDefinition) -> tuple[str, ...]:
    """What the report says of a definition, whatever was measured."""
    return tuple(filter(None, (definition.note, definition.withheld)))


def _harness_warnings(definition: BenchmarkDefinition, harness: Harness) -> list[str]:
    key = f"bench:{definition.name}"
    return [edit_warning(harness.edited, key, waived=definition.raised)] if harness.edited else []


def _in_each_cell(benchmark: Benchmark, step: str, command: str | None) -> dict[str, str]:
    """The command as it runs, once for each combination of the axes that it uses."""
    cells = cells_of({axis: values for axis, values in benchmark.matrix.items() if axis in axes_in([command])})
    return {f"{step} {cell_prefix(cell)[:-1]}".strip(): in_command(command, cell) for cell in cells if command}


def _commands(benchmark: Benchmark) -> tuple[str, ...]:
    steps = {
        "setup": benchmark.setup,
        **_in_each_cell(benchmark, "server", benchmark.server.command if benchmark.server else None),
        **{f"run {prefix[:-1]}".strip(): client.command for prefix, client in benchmark.clients.items()},
        **_in_each_cell(benchmark, "teardown", benchmark.teardown),
    }
    return tuple(f"{step}: {redact(command)}" for step, command in steps.items() if command)


def _runs(benchmark: Benchmark, pairs: int) -> int:
    """The commands executed, on both sides."""
    warming = warming_runs(benchmark) * len(benchmark.launches) if benchmark.server else 0
    a_sample = benchmark.runs_a_sample * len(benchmark.clients) + warming
    return 2 * (pairs + benchmark.warmup_samples) * a_sample


def _seconds(benchmark: Benchmark, pace: Pace, pairs: int) -> float:
    allowed = max(benchmark.budget.time or inf, pace.pair_seconds)
    return pace.other_seconds + min(pairs * pace.pair_seconds, allowed)
