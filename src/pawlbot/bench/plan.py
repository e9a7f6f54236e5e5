"""What `pawl bench` would run."""

from pawlbot.bench.decision import LEAST_PAIRS
from pawlbot.bench.live_launch import warming_runs
from pawlbot.bench.metrics import ignores_its_result
from pawlbot.bench.pairs import MOST_REPEATS
from pawlbot.config.bench import Benchmark
from pawlbot.definitions.benchmarks import BenchmarkDefinition
from pawlbot.results.bench import PlannedBenchmark
from pawlbot.runner.redaction import redact


def plan_for(definition: BenchmarkDefinition) -> PlannedBenchmark:
    benchmark = definition.benchmark
    most_pairs = benchmark.budget.pairs + (0 if benchmark.gpus == 0 else MOST_REPEATS)
    (least_runs, least_boots), (most_runs, most_boots) = (_cost(benchmark, n) for n in (LEAST_PAIRS, most_pairs))
    steps = {
        "setup": benchmark.setup,
        "server": benchmark.server.command if benchmark.server else None,
        **{f"run {prefix[:-1]}".strip(): client.command for prefix, client in benchmark.clients.items()},
        "teardown": benchmark.teardown,
    }
    return PlannedBenchmark(
        name=definition.name,
        commands=tuple(f"{step}: {redact(command)}" for step, command in steps.items() if command),
        runs=(least_runs, most_runs),
        boots=(least_boots, most_boots),
        gpus=benchmark.gpus,
        notes=notes_on(definition),
    )


def notes_on(definition: BenchmarkDefinition) -> tuple[str, ...]:
    """What the report says of a definition, whatever was measured."""
    unread = "Only wall time is measured. To use what it writes to `$PAWL_OUT`, set `format` or `metrics`."
    notes = (definition.note, definition.withheld, unread if ignores_its_result(definition.benchmark) else "")
    return tuple(filter(None, notes))


def _cost(benchmark: Benchmark, pairs: int) -> tuple[int, int]:
    """The commands executed and the servers booted, on both sides."""
    if benchmark.server is None:
        return 2 * (pairs + benchmark.warmup) * len(benchmark.clients), 0
    boots = 2 if benchmark.server.reuse else 2 * pairs
    return 2 * pairs * len(benchmark.clients) + boots * warming_runs(benchmark), boots
