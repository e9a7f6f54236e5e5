"""`pawl bench` as a function."""

import json
import time
from dataclasses import replace
from typing import Any

from pawlbot.bench.judging import judge_guards, judge_metrics, verdict_of, worst
from pawlbot.bench.pairing import Pairing
from pawlbot.bench.plan import notes_on, plan_for
from pawlbot.bench.sampler import Sampler, open_sampler
from pawlbot.definitions.benchmarks import BenchmarkChoice, BenchmarkDefinition, choose_benchmarks
from pawlbot.definitions.configs import configs_of
from pawlbot.definitions.kinds import RunOptions
from pawlbot.errors import PawlError
from pawlbot.git.comparison import Comparison
from pawlbot.results.bench import BenchmarkResult, BenchResult
from pawlbot.results.common import Skipped, Verdict, to_json
from pawlbot.results.failure import Failure
from pawlbot.results.labels import BASELINE_RAISE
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
        labels=(BASELINE_RAISE,) if BASELINE_RAISE in options.labels else (),
        cancelled=cancelled,
        seconds=round(time.monotonic() - started, 2),
    )


def plan_bench(comparison: Comparison, options: RunOptions) -> BenchResult:
    """What `run_bench` would run, without running anything."""
    definitions, skipped, _ = _choose(comparison, options)
    return BenchResult(
        verdict="inconclusive",
        commits=comparison.commits,
        plan=tuple(map(plan_for, definitions)),
        skipped=(*skipped, *comparison.skipped),
    )


def _choose(comparison: Comparison, options: RunOptions) -> BenchmarkChoice:
    return choose_benchmarks(configs_of(comparison), comparison.paths, options.names, options.labels)


def _run_one(
    session: Session, comparison: Comparison, definition: BenchmarkDefinition, share: float
) -> BenchmarkResult:
    started = time.monotonic()
    pairing = Pairing(session, comparison, definition)
    sampler = failure = None
    try:
        with open_sampler(session, comparison.repository, definition.name, definition.benchmark) as sampler:
            pairing.run(sampler, share)
    except RunFailed as error:
        failure = error.failure
    except Cancelled:
        pairing.notes.append("It was cancelled.")
    except OutOfTime:
        pairing.notes.append("The time limit cut it short.")
    except (PawlError, OSError) as error:  # what was measured so far, here and in other benchmarks, still stands
        if session.cancellation.requested:  # Ctrl-C reaches git too
            pairing.notes.append("It was cancelled.")
        else:
            failure = Failure(side="", stage="run", error="system", cause="environment", message=str(error))
    return replace(_result(definition, pairing, sampler, failure), seconds=round(time.monotonic() - started, 2))


def _result(
    definition: BenchmarkDefinition, pairing: Pairing, sampler: Sampler | None, failure: Failure | None
) -> BenchmarkResult:
    metrics = judge_metrics(definition.benchmark, pairing.pairs)
    if definition.raised:
        # A metric that was compared and moved, in a direction that no one named, may be a slowdown.
        metrics = [replace(m, waived=m.verdict in ("removed", "incomparable") and m.change is None) for m in metrics]
    guards = judge_guards(definition.benchmark, pairing.pairs)
    verdicts = [verdict_of(metrics, guards), "waived" if definition.redefined else "pass"]
    if failure:
        verdicts.append("fail" if failure.cause == "change" else "error")
    return BenchmarkResult(
        name=definition.name,
        verdict=worst(verdicts),
        runs=sampler.runs if sampler else 0,
        pairs=0 if pairing.head_only else len(pairing.pairs),
        boots=sampler.boots if sampler else 0,
        metrics=tuple(metrics),
        guards=tuple(guards),
        failure=failure,
        notes=(*notes_on(definition), *pairing.notes),
        devices=sampler.devices if sampler else (),
        samples=tuple(pairing.records),
        definition=_redacted(json.loads(to_json(definition.benchmark))),
    )


def _redacted(value: Any, key: str = "") -> Any:
    """JSON data, less any secret that was written into it."""
    if isinstance(value, dict):
        return {name: _redacted(inner, name) for name, inner in value.items()}
    if isinstance(value, str):
        return "***" if key.isupper() and is_secret(key, value) else redact(value)
    return value
