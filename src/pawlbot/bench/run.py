"""`pawl bench`, and what its `--plan` says that it would run."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import NamedTuple

from pawlbot.bench.identity import change_hash, definition_hash, digest, machine_with
from pawlbot.bench.judging import at_best_for, verdict_of, worst
from pawlbot.bench.measuring import PairedMeasurement
from pawlbot.bench.memory import NoiseMemory
from pawlbot.bench.plan import notes_on, plan_for
from pawlbot.bench.resuming import is_final
from pawlbot.bench.sampler import Sampler, open_sampler
from pawlbot.definitions.benchmarks import BenchmarkChoice, BenchmarkDefinition, choose_benchmarks
from pawlbot.definitions.configs import configs_of
from pawlbot.definitions.harness import Harness, harness_of
from pawlbot.definitions.kinds import RunOptions
from pawlbot.errors import PawlError
from pawlbot.git.comparison import Comparison
from pawlbot.results.bench import BenchmarkResult, BenchResult, MetricResult, SampleRecord
from pawlbot.results.common import Skipped, Verdict, to_json
from pawlbot.results.failure import Failure
from pawlbot.results.history import Lesson
from pawlbot.runner.cancelling import Cancelled, OutOfTime
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.redaction import redact_values
from pawlbot.runner.session import Session, open_session

# A profile of where the time goes under load says nothing of these.
_UNPROFILED = ("peak_memory", "peak_gpu_memory", "boot_time")


def run_bench(
    comparison: Comparison, options: RunOptions, *, memory: Path | None = None, profile: bool | None = None
) -> BenchResult:
    """Run the named benchmarks, or those that the change affects. After a signal, returns what it has so far.

    `memory` is the folder of remembered noise. A job gives none, since a pull request's code could have written it.
    Each benchmark of `options.earlier` that has the same subject is resumed.
    `profile` says whether to take profiled pairs. By default they follow a `worse` verdict.
    """
    started = time.monotonic()
    definitions, skipped, waived = _choose(comparison, options)
    runs = _runs_for(comparison, definitions, memory, options)
    verdicts: list[Verdict] = ["waived" if waived else "pass"]
    judged = []
    with open_session(options.logs, options.time_limit) as session:
        for index, run in enumerate(runs):
            stopped = session.cancellation.requested or session.seconds_left <= 0
            if run.earlier and (stopped or is_final(run.earlier)):
                judged.append(_Judged(run, run.earlier, run.harness.base))
            elif stopped:
                reason = "cancelled" if session.cancellation.requested else "the time limit came"
                skipped.append(Skipped(name=run.definition.name, reason=f"{reason} before it started"))
                verdicts.append("inconclusive")
            else:
                share = session.seconds_left / (len(definitions) - index)
                judged.append(run.judge(session, share))
        cancelled = session.cancellation.requested
        results = _with_profiles(session, judged, profile)  # last, so that no verdict goes short of time for them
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


class _Judged(NamedTuple):
    run: "BenchmarkRun"
    result: BenchmarkResult
    base: str  # the commit that the base ran
    taken: Sequence[SampleRecord] = ()  # by this command

    @property
    def timed_metrics(self) -> list[MetricResult]:
        """Those that decide, the most worsened first."""
        timed = [each for each in self.result.metrics if each.primary and each.name not in _UNPROFILED]
        return sorted(timed, key=lambda m: (m.verdict != "worse", (m.change or 0) * (-1 if m.better == "lower" else 1)))

    def wants_profile(self, asked: bool | None) -> bool:
        if self.result.failure or self.result.profile or not self.result.pairs:
            return False
        is_slower = any(metric.verdict == "worse" for metric in self.timed_metrics)
        return bool(is_slower and self.taken and self.run.definition.benchmark.profile) if asked is None else asked

    def profiled(self, session: Session, share: float) -> BenchmarkResult:
        from pawlbot.bench.profiling.explaining import NO_PROFILE, ProfileAllowance, ProfileSubject, explain
        from pawlbot.bench.profiling.focus import focus_on

        benchmark, spent = self.run.definition.benchmark, sum(record.seconds for record in self.taken)
        pairs = sum(record.role == "measured" for record in self.taken) // 2
        seconds = min((benchmark.budget.time or inf) - spent, share)
        allowance = ProfileAllowance(
            benchmark.budget.pairs - pairs, seconds, 2 * spent / max(len(self.taken), 1), spent
        )
        focus = focus_on(benchmark, next(iter(self.timed_metrics), None))
        profile, notes = explain(
            session, ProfileSubject(self.result.name, self.run.comparison, self.base, focus), allowance
        )
        standing = (note for note in self.result.notes if not note.startswith(NO_PROFILE))  # a resumed one may say so
        return replace(self.result, profile=profile, notes=(*standing, *notes))


def _with_profiles(session: Session, judged: Sequence[_Judged], asked: bool | None) -> list[BenchmarkResult]:
    results, waiting = [], sum(each.wants_profile(asked) for each in judged)
    for each in judged:
        if each.wants_profile(asked) and not session.cancellation.requested:
            results.append(each.profiled(session, session.seconds_left / waiting))
            waiting -= 1
        else:
            results.append(each.result)
    return results


def plan_bench(comparison: Comparison, options: RunOptions, *, memory: Path | None = None) -> BenchResult:
    """What `run_bench` would run, without running anything."""
    definitions, skipped, _ = _choose(comparison, options)
    runs = _runs_for(comparison, definitions, memory, options)
    return BenchResult(
        verdict="inconclusive",
        commits=comparison.commits,
        plan=tuple(plan_for(run.definition, run.harness, run.memory, options.time_limit) for run in runs),
        skipped=(*skipped, *comparison.skipped),
    )


def require_resumable(comparison: Comparison, options: RunOptions, earlier: BenchResult) -> None:
    """Raise if resuming would drop any of the saved pairs."""
    runs = _runs_for(comparison, _choose(comparison, options).definitions, None, replace(options, earlier=earlier))
    saved = {benchmark.name: benchmark for benchmark in earlier.benchmarks}
    for run in runs:
        if run.definition.name in saved and not run.earlier:
            changed = (
                "The code or the definition has changed"
                if saved[run.definition.name].subject
                else "It is from an older Pawl"
            )
            raise PawlError(f"`{run.definition.name}` can't be resumed. {changed}. Start again without `--resume`.")


def _choose(comparison: Comparison, options: RunOptions) -> BenchmarkChoice:
    return choose_benchmarks(configs_of(comparison), comparison.paths, options.names, options.labels)


@dataclass(frozen=True)
class BenchmarkRun:
    """One benchmark's comparison, from leasing its GPUs to its result."""

    comparison: Comparison
    definition: BenchmarkDefinition
    harness: Harness
    subject: str
    memory: NoiseMemory
    earlier: BenchmarkResult | None
    allowed: Mapping[str, float] = field(default_factory=dict)  # by metric, an accepted head / base

    def measure(self, session: Session, share: float) -> BenchmarkResult:
        return self.judge(session, share).result

    def judge(self, session: Session, share: float) -> _Judged:
        started, definition = time.monotonic(), self.definition
        measured = PairedMeasurement(session, self.comparison, definition, self.harness)
        measured.allowed = self.allowed
        sampler = failure = None
        try:
            with open_sampler(session, self.comparison.repository, definition.name, definition.benchmark) as sampler:
                self._recall(measured, machine_with(sampler.devices))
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
        machine = machine_with(sampler.devices) if sampler else ""
        if self.earlier and not sampler:  # it got no GPU, and the saved pairs must outlast that
            measured.resume(self.earlier)
            machine = self.earlier.machine
        seconds = round(time.monotonic() - started, 2)
        self._learn(measured, machine, seconds)
        result = _result(definition, measured, sampler, failure)
        edits = self.harness.edited
        verdict = worst([result.verdict, at_best_for(edits, raised=definition.raised)])
        result = replace(
            result, verdict=verdict, harness_edits=edits, seconds=seconds, subject=self.subject, machine=machine
        )
        return _Judged(self, result, measured.base_commit, measured.own_records)

    def _recall(self, measured: PairedMeasurement, machine: str) -> None:
        earlier = self.earlier
        if earlier and earlier.pairs and earlier.machine == machine:
            measured.resume(earlier)  # with no remembered noise, which these very pairs may have taught
            measured.notes.append(f"Resumed after pair {earlier.pairs}.")
            return
        if earlier and earlier.pairs:
            measured.notes.append(f"Started again, since the earlier pairs were taken on {earlier.machine}.")
        measured.findings.noise = self.memory.noise(machine)

    def _learn(self, measured: PairedMeasurement, machine: str, seconds: float) -> None:
        taken = len(measured.pairs) - measured.resumed
        if taken > 0 and not measured.head_only and not self.harness.edited:
            pair, noise = measured.pair_seconds, measured.findings.spreads(measured.resumed)
            other = max(seconds - taken * pair, 0)
            self.memory.learn(Lesson(machine=machine, noise=dict(noise), pair_seconds=pair, other_seconds=other))


def _runs_for(
    comparison: Comparison, definitions: list[BenchmarkDefinition], memory: Path | None, options: RunOptions
) -> list[BenchmarkRun]:
    earlier = options.earlier
    saved = (
        {benchmark.subject: benchmark for benchmark in earlier.benchmarks} if isinstance(earlier, BenchResult) else {}
    )
    change = change_hash(comparison)
    runs = []
    for each in definitions:
        subject = digest([change, each.name, definition_hash(each.benchmark), each.raised, each.redefined])
        harness = harness_of(comparison, each.benchmark, new=each.new)
        noise = NoiseMemory(memory, each, options.lessons.get(each.name, ()))
        runs.append(BenchmarkRun(comparison, each, harness, subject, noise, saved.get(subject)))
    return runs


def _result(
    definition: BenchmarkDefinition, measured: PairedMeasurement, sampler: Sampler | None, failure: Failure | None
) -> BenchmarkResult:
    metrics = measured.findings.metrics()
    if definition.raised:
        # A metric that was compared and moved, in a direction that no one named, may be a slowdown.
        metrics = [replace(m, waived=m.verdict in ("removed", "incomparable") and m.change is None) for m in metrics]
    guards = measured.findings.guards()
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
        usage=tuple(measured.findings.usage()),
        failure=failure,
        notes=(*notes_on(definition), *measured.notes),
        devices=sampler.devices if sampler else (),
        samples=tuple(measured.records),
        definition=redact_values(json.loads(to_json(definition.benchmark))),
    )
