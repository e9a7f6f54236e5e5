"""Taking profiled pairs until the cause is clear or the allowance is spent."""

import json
import os
import random
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from math import inf
from typing import NamedTuple

from pawlbot.bench.pairs import PairSampler, RunPair, new_seed
from pawlbot.bench.profiling.counts import runs_for_a_fixed_time, with_counts
from pawlbot.bench.profiling.focus import ProfileFocus, focus_on
from pawlbot.bench.profiling.keeping import TraceKeeper
from pawlbot.bench.profiling.runs import NOTHING_RECORDED, CountedRun, ProfiledRun, RunProfiler
from pawlbot.bench.sample import Launch
from pawlbot.bench.sampler import Sampler, open_sampler
from pawlbot.code.change import Change
from pawlbot.config.bench import Benchmark
from pawlbot.definitions.harness import harness_of
from pawlbot.errors import PawlError
from pawlbot.git.comparison import Comparison
from pawlbot.profiles.comparison import compare
from pawlbot.profiles.edits import edits_of
from pawlbot.profiles.model import ProfiledPair
from pawlbot.results.bench import MetricResult
from pawlbot.results.common import SideName, to_json
from pawlbot.results.loading import parse
from pawlbot.results.profile import MAX_NOTES, ProfileDiff
from pawlbot.runner.cancelling import Cancelled, OutOfTime
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.redaction import redact_values
from pawlbot.runner.session import Session

# The pairs after which it looks for a cause. The looks share one error rate.
LOOKS = (6, 12, 24)
NO_PROFILE = "There is no profile."
_START_UP_STAYS = "The sides did different amounts of work, so start-up code may seem slower on the one that did less."
_TOO_FEW_PAIRS = "The `budget` or the time limit left room for too few pairs. With more, a cause may stand out."
_COUNTING_PAIRS = 2
_COUNTING_SLOWDOWN = 3
_LEAST_PATIENCE_SECONDS = 60.0
# A command that hangs only when profiled must not hold the verdict up for its whole `timeout`.
_HUNG_SLOWDOWN, _LEAST_HUNG_SECONDS = 20, 300.0


class ProfileAllowance(NamedTuple):
    """What is left for profiling."""

    pairs: int
    seconds: float
    pair_seconds: float = 0  # how long a pair has taken. Without any, the checkouts still need their warm-up
    patience: float = 0  # after the first look, it goes on for no longer than this, or a minute


class Explanation(NamedTuple):
    profile: ProfileDiff | None
    notes: tuple[str, ...] = ()  # why there is none


class ProfileSubject(NamedTuple):
    """What to profile."""

    name: str
    comparison: Comparison
    base: str  # the commit that the base runs, with any files that it was lent
    focus: ProfileFocus


def profile_commits(
    session: Session,
    comparison: Comparison,
    name: str,
    benchmark: Benchmark,
    metric: MetricResult | None = None,
    *,
    seconds: float = inf,
) -> Explanation:
    """Say why `metric` differs between any two commits, within the benchmark's budget. No sampler may be open."""
    base = harness_of(comparison, benchmark, new=False).base
    allowance = ProfileAllowance(benchmark.budget.pairs, min(seconds, benchmark.budget.time or inf))
    subject = ProfileSubject(f"{name}-{comparison.commits.head[:12]}", comparison, base, focus_on(benchmark, metric))
    return explain(session, subject, allowance)


def explain(session: Session, subject: ProfileSubject, allowance: ProfileAllowance) -> Explanation:
    """Never raises: whatever goes wrong here must leave the verdict as it is."""
    if allowance.pairs < 1 or min(allowance.seconds, session.seconds_left) <= allowance.pair_seconds:
        return _unexplained("The verdict left no room in its `budget` or the time limit.")
    try:
        return _Investigation(session, subject, allowance).explanation()
    except Cancelled:
        return _unexplained("It was cancelled.")
    except Exception as error:
        return _unexplained(_reason(error))


def is_clear(diff: ProfileDiff) -> bool:
    return any(row.blamed for row in diff.rows[:1])


def _unexplained(reason: str) -> Explanation:
    return Explanation(None, (redact_values(f"{NO_PROFILE} {reason}"),))


def _reason(error: Exception) -> str:
    if isinstance(error, RunFailed):
        side = f" on the {error.failure.side}" if error.failure.side else ""
        last_line = error.failure.excerpt.strip().rpartition("\n")[2].replace("`", "'")[:200]
        ending = f" Its output ends: `{last_line}`" if last_line else ""
        return f"A profiled run failed{side}. {error.failure.message[:250]}{ending}"
    if isinstance(error, OutOfTime):
        return "The time for profiling ran out."
    return (str(error) if isinstance(error, PawlError | OSError) else f"Internal error ({error!r}).")[:500]


class _Investigation:
    def __init__(self, session: Session, subject: ProfileSubject, allowance: ProfileAllowance) -> None:
        self._session = session
        self._subject = subject
        self._allowance = allowance
        self._launches = {"base": Launch("base", subject.base), "head": Launch("head", subject.comparison.head)}
        self._rng = random.Random()
        self._pair_sampler = PairSampler(self._rng)
        self._pairs_left = allowance.pairs
        self._pair_seconds = allowance.pair_seconds
        self._pairs: list[ProfiledPair] = []
        self._counted: list[RunPair[CountedRun]] = []
        self._notes: list[str] = []
        self._edits = edits_of(Change(subject.comparison))
        self._keeper = TraceKeeper(session.logs / "profiles" / subject.name, subject.focus.benchmark.env)

    def explanation(self) -> Explanation:
        name, comparison, _, focus = self._subject
        try:
            with (
                self._session.within(self._allowance.seconds),
                open_sampler(self._session, comparison.repository, name, focus.benchmark) as sampler,
            ):
                self._take_pairs(sampler)
        except (RunFailed, OutOfTime, PawlError, OSError) as error:
            if not self._pairs or self._session.cancellation.requested:
                raise
            self._notes.append(f"Profiling ended early. {_reason(error)}")
        diff = self._compare()
        notes = dict.fromkeys([*self._standing_notes(), *self._notes, *diff.notes])
        # The bot refuses a whole result if any part is not valid.
        content = redact_values(json.loads(to_json(replace(diff, notes=tuple(notes)[:MAX_NOTES]))))
        return Explanation(parse(ProfileDiff, json.dumps(content), "The profile"))

    def _take_pairs(self, sampler: Sampler) -> None:
        self._warm_up(sampler)
        profiler = RunProfiler(self._session, sampler, self._subject.focus)
        patience_ends = time.monotonic() + max(self._allowance.patience, _LEAST_PATIENCE_SECONDS)
        while len(self._pairs) < LOOKS[-1] and (not self._pairs or self._has_room(1)):
            self._take_pair(profiler)
            if len(self._pairs) == 1:
                self._find_start_up(profiler)
            if len(self._pairs) in LOOKS and is_clear(self._compare()):
                break
            if len(self._pairs) >= LOOKS[0] and time.monotonic() > patience_ends:
                break
        if is_clear(self._compare()):
            self._count_calls(profiler)
        elif len(self._pairs) < LOOKS[0]:
            self._notes.append(_TOO_FEW_PAIRS)

    def _find_start_up(self, profiler: RunProfiler) -> None:
        """A harness that runs for a fixed time needs the counts of calls first, to tell its loop from the rest."""
        focus = self._subject.focus
        has_start_up = profiler.sampling and not focus.benchmark.server and not focus.timing_loop
        if has_start_up and runs_for_a_fixed_time(self._pairs[0]):
            self._count_calls(profiler)
            self._notes += [] if self._counted else [_START_UP_STAYS]

    def _warm_up(self, sampler: Sampler) -> None:
        for _ in range(0 if self._pair_seconds else sampler.warmups):
            seed = new_seed(self._rng)
            for launch in self._launches.values():
                if failure := sampler.take(launch, seed, warmup=True).failure:
                    raise RunFailed(failure)

    def _has_room(self, pairs: int, slowdown: float = 1) -> bool:
        return pairs <= self._pairs_left and pairs * slowdown * self._pair_seconds <= self._session.seconds_left

    def _unless_hung(self) -> AbstractContextManager[None]:
        longest = max(_HUNG_SLOWDOWN * self._pair_seconds, _LEAST_HUNG_SECONDS)
        return self._session.within(longest if self._pair_seconds else inf)

    def _take_pair(self, profiler: RunProfiler) -> None:
        def run(side: SideName, seed: int) -> ProfiledRun:
            self._session.progress.show(f"{self._subject.name}: profiled pair {len(self._pairs) + 1}, {side}")
            return profiler.profile(self._launches[side], seed)

        started = time.monotonic()
        with self._unless_hung():
            taken = self._pair_sampler.take(run, lambda _: False)
        if taken is None:
            return
        if not self._pairs and all(run.is_next_to_empty for run in taken):  # a quick base alone is no obstacle
            raise PawlError(NOTHING_RECORDED)
        self._pairs_left -= 1
        self._keeper.keep(RunPair(taken.base.traces, taken.head.traces))
        profiler.sampling = taken.base.sampled or taken.head.sampled
        self._pairs.append(ProfiledPair(taken.base.profile, taken.head.profile))
        self._pair_seconds = time.monotonic() - started

    def _count_calls(self, profiler: RunProfiler) -> None:
        """Where it can't, the table says that it has no counts."""

        def run(side: SideName, seed: int) -> CountedRun:
            self._session.progress.show(f"{self._subject.name}: counting calls, {side}")
            return profiler.count(self._launches[side], seed)

        is_possible = profiler.sampling and not self._subject.focus.timing_loop
        if is_possible and not self._counted and self._has_room(_COUNTING_PAIRS, _COUNTING_SLOWDOWN):
            self._pairs_left -= _COUNTING_PAIRS
            seed = new_seed(self._rng)
            with suppress(RunFailed, OutOfTime), self._unless_hung():
                taken = [self._pair_sampler.take(run, lambda _: False, seed) for _ in range(_COUNTING_PAIRS)]
                self._counted = [pair for pair in taken if pair]

    def _compare(self) -> ProfileDiff:
        return compare(with_counts(self._pairs, self._counted), self._edits, looks=len(LOOKS))

    def _standing_notes(self) -> list[str]:
        keeper, client = self._keeper, self._subject.focus.client
        kept = "" if keeper.pairs == len(self._pairs) else f" of the first {keeper.pairs}"
        place = f"with the logs, in `{keeper.folder}`"
        if os.environ.get("GITHUB_ACTIONS"):  # a runner's path is of no use on a pull request
            place = (
                f"with the logs (the bot's `pawl-logs` artifact), in `{keeper.folder.relative_to(self._session.logs)}`"
            )
        notes = {
            f"This is the profile of `{client[:-1][:200]}`.": client,
            f"The raw traces{kept} are {place}.": keeper.pairs,
            "The raw traces were too large to keep.": not keeper.pairs,
            "A file in `$PAWL_PROFILE` was not kept, as it may hold a secret.": keeper.withheld,
        }
        return [note for note, applies in notes.items() if applies]
