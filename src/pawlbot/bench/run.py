"""`pawl bench` as a function."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pawlbot.bench.definitions import Definition, as_record, choose
from pawlbot.bench.judging import judge_guards, judge_metrics, verdict_of, worst
from pawlbot.bench.pairing import Pairing
from pawlbot.bench.plan import plan_for
from pawlbot.bench.sampler import Sampler, open_sampler
from pawlbot.errors import PawlError
from pawlbot.git.comparison import Comparison
from pawlbot.results.bench import BenchmarkResult, BenchResult
from pawlbot.results.common import Skipped, Verdict
from pawlbot.results.failure import Failure
from pawlbot.results.labels import BASELINE_RAISE
from pawlbot.runner.cancelling import Cancelled, OutOfTime
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.session import Session, open_session


def run_bench(
    comparison: Comparison,
    names: Sequence[str] = (),
    labels: Collection[str] = (),
    *,
    time_limit: float | None = None,
    logs: Path | None = None,
) -> BenchResult:
    """Run the named benchmarks, or those that the change affects. After a signal, returns what it has so far."""
    started = time.monotonic()
    definitions, skipped, waived = choose(comparison, names, labels)
    verdicts: list[Verdict] = ["waived" if waived else "pass"]
    results = []
    with open_session(logs, time_limit) as session:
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
        labels=(BASELINE_RAISE,) if BASELINE_RAISE in labels else (),
        cancelled=cancelled,
        seconds=round(time.monotonic() - started, 2),
    )


def plan_bench(comparison: Comparison, names: Sequence[str] = (), labels: Collection[str] = ()) -> BenchResult:
    """What `run_bench` would run, without running anything."""
    definitions, skipped, _ = choose(comparison, names, labels)
    return BenchResult(
        verdict="inconclusive",
        commits=comparison.commits,
        plan=tuple(map(plan_for, definitions)),
        skipped=(*skipped, *comparison.skipped),
    )


def _run_one(session: Session, comparison: Comparison, definition: Definition, share: float) -> BenchmarkResult:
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
    definition: Definition, pairing: Pairing, sampler: Sampler | None, failure: Failure | None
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
        notes=(*definition.notes, *pairing.notes),
        devices=sampler.devices if sampler else (),
        samples=tuple(pairing.records),
        definition=as_record(definition.benchmark),
    )
