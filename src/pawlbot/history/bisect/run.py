"""`pawl bisect`."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pawlbot.bench.identity import definition_hash, digest, machine_with
from pawlbot.bench.sampler import Sampler, open_sampler
from pawlbot.config.bench import BenchBudget, Benchmark
from pawlbot.config.loading import ConfigError, load_config
from pawlbot.definitions.configs import check_names
from pawlbot.errors import PawlError
from pawlbot.files import write_atomically
from pawlbot.git.repository import Repository
from pawlbot.history.bisect.answering import Answerer
from pawlbot.history.bisect.line import Mainline, loan_from, read_mainline
from pawlbot.history.bisect.notebook import BisectNotes, restored
from pawlbot.history.bisect.options import BisectOptions
from pawlbot.history.bisect.probing import CommitFailed, Prober
from pawlbot.history.bisect.search import Move
from pawlbot.history.bisect.sitting import Sitting
from pawlbot.history.bisect.target import Yardstick
from pawlbot.results.bisect import BisectResult
from pawlbot.results.common import to_json
from pawlbot.results.harness import listed_files
from pawlbot.results.loading import parse
from pawlbot.runner.cancelling import Cancelled, OutOfTime
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.session import Session, open_session


def run_bisect(repository: Repository, name: str, good: str, bad: str, options: BisectOptions) -> BisectResult:
    """Find what made the benchmark worse between two commit ids. After a signal, returns what it has so far."""
    bisection = _Bisection(repository, name, good, bad, options)
    with open_session(options.logs, options.time_limit) as session:
        result = bisection.carry_out(session)
    if bisection.checkpoint and not result.resumable:
        bisection.checkpoint.unlink(missing_ok=True)
    return result


class _Bisection:
    def __init__(self, repository: Repository, name: str, good: str, bad: str, options: BisectOptions) -> None:
        self._started = time.monotonic()
        self._repository, self._options = repository, options
        self._policy = options.policy or bad
        self._benchmark = _definition(repository, self._policy, name)
        line = read_mainline(repository, good, bad, self._benchmark)
        self._loan = loan_from(repository, self._policy, self._benchmark, line)
        runs_alike = definition_hash(replace(self._benchmark, budget=BenchBudget()))
        subject = digest([name, good, bad, runs_alike, vars(self._loan), options.metric or None])
        self.checkpoint = options.checkpoints / f"{subject}.json" if options.checkpoints else None
        self._blank = BisectResult(
            verdict="inconclusive",
            benchmark=name,
            good=good,
            bad=bad,
            answer="unknown",
            resumable=True,
            commits=len(line.everything),
            subject=subject,
            metric=options.metric or None,
        )
        # Until a machine is there to say otherwise, the earlier pairs stand, so that a busy GPU can't lose them.
        saved = [each for each in (options.earlier, _saved(self.checkpoint)) if each and each.subject == subject]
        self._earlier = max(saved, key=lambda each: each.runs, default=self._blank)
        self._notebook = restored(line, self._earlier)
        self._machine = self._earlier.machine
        self._notes = (
            ["It is not the bisection that was saved, so it started again."] if options.earlier and not saved else []
        )
        self._runs = self._builds = 0

    @property
    def _line(self) -> Mainline:
        return self._notebook.line

    def carry_out(self, session: Session) -> BisectResult:
        move, ending = Move(), self._blank
        try:
            with open_sampler(session, self._repository, self._blank.benchmark, self._benchmark) as sampler:
                for move in self._moves(session, sampler):  # noqa: B007
                    self._save()
            ending = replace(ending, reason=f"It has used its {self._options.most_runs:,} runs.")
        except OutOfTime:
            ending = replace(ending, reason="The time limit came.")
        except CommitFailed as error:
            reason = f"The {'bad' if error.position else 'good'} commit can't be measured."
            ending = replace(ending, reason=reason, failure=error.failure, resumable=False)
        except RunFailed as error:
            ending = replace(ending, reason="The machine failed.", failure=error.failure)
        except (Cancelled, PawlError):
            if not session.cancellation.requested:  # Ctrl-C reaches git too
                raise
            ending = replace(ending, reason="It was cancelled.", cancelled=True)
        return self._answered(self._recorded(ending), move)

    def _moves(self, session: Session, sampler: Sampler) -> Iterator[Move]:
        self._settle_on(machine_with(sampler.devices))
        prober = Prober(sampler, lambda position: self._to_run(position, own_harness=self._notebook.own_harness))
        sitting = Sitting(self._notebook, prober, self._benchmark, self._options.accepted)
        try:
            for probe in sitting.probes(self._options.metric, self._good_has_other_harness):
                self._runs, self._builds = sampler.runs, prober.builds
                yield sitting.move
                if prober.samples >= self._options.most_runs:
                    return
                earlier, later = (self._line.measured_at(position)[:7] for position in probe)
                session.progress.show(
                    f"{self._blank.benchmark}: pair {len(self._notebook.pairs) + 1}, {earlier} and {later}"
                )
                session.check()
        finally:
            self._runs, self._builds = sampler.runs, prober.builds
        yield sitting.move

    def _settle_on(self, machine: str) -> None:
        if self._earlier.probes and machine == self._machine:
            self._notes.append(f"Resumed after pair {len(self._notebook.pairs)}.")
        elif self._earlier.probes:
            self._notes.append(f"Started again, since the earlier pairs were taken on {self._machine}.")
            self._notebook = BisectNotes(self._line)
        self._machine = machine

    def _to_run(self, position: int, *, own_harness: bool) -> str:
        return self._loan.give(self._repository, self._line.measured_at(position), own_harness=own_harness)

    def _good_has_other_harness(self) -> bool:
        return self._to_run(0, own_harness=True) != self._to_run(0, own_harness=False)

    def _recorded(self, result: BisectResult) -> BisectResult:
        notebook, earlier = self._notebook, self._earlier
        return replace(
            result,
            target=notebook.target,
            probes=notebook.probes(),
            unaffected=self._line.unaffected,
            outside_paths=tuple(commit for commit in self._line.commits if commit in self._line.outside),
            skipped=notebook.skipped(),
            crash=notebook.crash,
            own_harness=notebook.own_harness,
            machine=self._machine,
            runs=earlier.runs + self._runs,
            builds=earlier.builds + self._builds,
            seconds=round(earlier.seconds + time.monotonic() - self._started, 2),
        )

    def _answered(self, result: BisectResult, move: Move) -> BisectResult:
        if move.belief and result.target:
            accepted = self._notebook.by_position(self._options.accepted)
            yardstick = Yardstick(result.target, self._notebook.pairs, accepted)
            result = Answerer(self._notebook, move.belief, yardstick).fill(result, move.answer)
        return replace(result, notes=(*result.notes, *self._notes_on_changes(result), *self._notes))

    def _notes_on_changes(self, result: BisectResult) -> Iterator[str]:
        """Changes along the line to what the benchmark is."""
        with suppress(ConfigError):
            at_good = load_config(self._repository, result.good).bench.get(result.benchmark, self._benchmark)
            if at_good != self._benchmark:
                yield f"The good commit defines it differently. All ran by the definition at {self._policy[:7]}."
        if self._line.outside.issuperset(result.culprits) and result.culprits:
            changed = listed_files(sorted({path for commit in result.culprits for path in self._line.paths[commit]}))
            yield f"The benchmark's `paths` cover nothing that the cause changed ({changed}). Add what it depends on."
        harness = self._loan.harness.keys()
        commits = result.culprits if result.own_harness else self._line.everything
        edited = listed_files(sorted({path for commit in commits for path in harness & self._line.paths[commit]}))
        if result.own_harness:
            yield "The good commit failed at first, so each commit kept its harness and borrowed only what it lacked."
            yield from [f"What it found edits the harness ({edited}), so the work may differ."] if edited else []
        elif edited:
            yield f"The harness ({edited}) changed along the way. Every commit ran the one at {self._policy[:7]}."

    def _save(self) -> None:
        if self.checkpoint:
            with suppress(OSError):  # a full disk must not lose the result
                self.checkpoint.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self.checkpoint, to_json(self._recorded(self._blank)).encode())


def _definition(repository: Repository, policy: str, name: str) -> Benchmark:
    benchmarks = load_config(repository, policy).bench
    if not benchmarks:
        raise PawlError(
            f"No benchmark is configured at {policy[:7]}. Name a commit that defines `{name}` with --policy."
        )
    check_names([name], benchmarks, "benchmark", "benchmarks")
    return benchmarks[name]


def _saved(checkpoint: Path | None) -> BisectResult | None:
    """A damaged file is forgotten, like anything else in the cache."""
    try:
        return parse(BisectResult, checkpoint.read_bytes(), "The checkpoint") if checkpoint else None
    except (OSError, PawlError):
        return None
