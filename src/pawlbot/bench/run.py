"""`pawl bench`, and what its `--plan` says that it would run."""

import json
import time
from dataclasses import replace
from typing import Any

from pawlbot.bench.decision import LEAST_PAIRS
from pawlbot.bench.judging import judge_guards, judge_metrics, verdict_of, worst
from pawlbot.bench.live_launch import warming_runs
from pawlbot.bench.measuring import PairedMeasurement
from pawlbot.bench.metrics import ignores_its_result
from pawlbot.bench.pairs import MOST_REPEATS
from pawlbot.bench.sampler import Sampler, open_sampler
from pawlbot.config.bench import Benchmark
from pawlbot.definitions.benchmarks import BenchmarkChoice, BenchmarkDefinition, choose_benchmarks
from pawlbot.definitions.configs import configs_of
from pawlbot.definitions.kinds import RunOptions
from pawlbot.errors import PawlError
from pawlbot.git.comparison import Comparison
from pawlbot.results.bench import BenchmarkResult, BenchResult, PlannedBenchmark
from pawlbot.results.common import Skipped, Verdict, to_json
from pawlbot.results.failure import Failure
from pawlbot.runner.cancelling import Cancelled, OutOfTime
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.redaction import is_secret, redact
from pawlbot.runner.session import Session, open_session


def run_bench(comparison: Comparison, options: RunOptions) -> BenchResult:
    """Run the named benchmarks, or those that the change affects. After a signal, returns what it has so far."""
    started = time.monotonic()
    definitions, skipped, waived = _choose(comparison, options)
    verdicts: list[Verdict] = ["waived" if waived else "pass"]
    results = []
    with open_session(options.logs, options.time_limit) as session:
        for index, definition in enumerate(definitions):
            if session.cancellation.requested or session.seconds_left <= 0:
                reason = "cancelled" if session.cancellation.requested else "the time limit came"
                skipped.append(Skipped(name=definition.name, reason=f"{reason} before it started"))
                verdicts.append("inconclusive")
            else:
                share = session.seconds_left / (len(definitions) - index)
                results.append(_run_one(session, comparison, definition, share))
        cancelled = session.cancellation.requested
    return BenchResult(
        verdict=worst([*verdicts, *(result.verdict for result in results), "error" if cancelled else "pass"]),
        commits=comparison.commits,
        benchmarks=tuple(results),
        skipped=(*skipped, *comparison.skipped),
        names=tuple(options.names),
        labels=options.waivers,
        cancelled=cancelled,
        seconds=round(time.monotonic() - started, 2),
    )


def plan_bench(comparison: Comparison, options: RunOptions) -> BenchResult:
    """What `run_bench` would run, without running anything."""
    definitions, skipped, _ = _choose(comparison, options)
    return BenchResult(
        verdict="inconclusive",
        commits=comparison.commits,
        plan=tuple(map(_plan_for, definitions)),
        skipped=(*skipped, *comparison.skipped),
    )


def _choose(comparison: Comparison, options: RunOptions) -> BenchmarkChoice:
    return choose_benchmarks(configs_of(comparison), comparison.paths, options.names, options.labels)


def _run_one(
    session: Session, comparison: Comparison, definition: BenchmarkDefinition, share: float
) -> BenchmarkResult:
    started = time.monotonic()
    measured = PairedMeasurement(session, comparison, definition)
    sampler = failure = None
    try:
        with open_sampler(session, comparison.repository, definition.name, definition.benchmark) as sampler:
            measured.run(sampler, share)
    except RunFailed as error:
        failure = error.failure
    except Cancelled:
        measured.notes.append("It was cancelled.")
    except OutOfTime:
        measured.notes.append("The time limit cut it short.")
    except (PawlError, OSError) as error:  # what was measured so far, here and in other benchmarks, still stands
        if session.cancellation.requested:  # Ctrl-C reaches git too
            measured.notes.append("It was cancelled.")
        else:
            failure = Failure(side="", stage="run", error="system", cause="environment", message=str(error))
    return replace(_result(definition, measured, sampler, failure), seconds=round(time.monotonic() - started, 2))


def _result(
    definition: BenchmarkDefinition, measured: PairedMeasurement, sampler: Sampler | None, failure: Failure | None
) -> BenchmarkResult:
    metrics = judge_metrics(definition.benchmark, measured.pairs)
    if definition.raised:
        # A metric that was compared and moved, in a direction that no one named, may be a slowdown.
        metrics = [replace(m, waived=m.verdict in ("removed", "incomparable") and m.change is None) for m in metrics]
    guards = judge_guards(definition.benchmark, measured.pairs)
    verdicts = [verdict_of(metrics, guards), "waived" if definition.redefined else "pass"]
    if failure:
        verdicts.append("fail" if failure.cause == "change" else "error")
    return BenchmarkResult(
        name=definition.name,
        verdict=worst(verdicts),
        runs=sampler.runs if sampler else 0,
        pairs=0 if measured.head_only else len(measured.pairs),
        boots=sampler.boots if sampler else 0,
        metrics=tuple(metrics),
        guards=tuple(guards),
        failure=failure,
        notes=(*_notes_on(definition), *measured.notes),
        devices=sampler.devices if sampler else (),
        samples=tuple(measured.records),
        definition=_redacted(json.loads(to_json(definition.benchmark))),
    )


def _redacted(value: Any, key: str = "") -> Any:
    """JSON data, less any secret that was written into it."""
    if isinstance(value, dict):
        return {name: _redacted(inner, name) for name, inner in value.items()}
    if isinstance(value, str):
        return "***" if key.isupper() and is_secret(key, value) else redact(value)
    return value


def _plan_for(definition: BenchmarkDefinition) -> PlannedBenchmark:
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
        notes=_notes_on(definition),
    )


def _notes_on(definition: BenchmarkDefinition) -> tuple[str, ...]:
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
