"""The kinds of run. Everything that differs between them is in this table, so no other code asks for the verb."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pawlbot.config.model import Config
from pawlbot.definitions.benchmarks import affected_benchmarks, benchmark_names, benchmarks_with_new_code
from pawlbot.definitions.configs import Configs, includes_config
from pawlbot.definitions.difftest import affected_difftests, difftest_names, has_difftest
from pawlbot.definitions.rounds import affected_rounds, round_names, rounds_with_new_code
from pawlbot.definitions.scores import Score, bench_scores, difftest_scores, explore_scores
from pawlbot.results.common import Result
from pawlbot.results.history import Lesson
from pawlbot.results.labels import BASELINE_RAISE
from pawlbot.results.runs import Verb


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What the command line or the job asks of any kind of run."""

    names: Sequence[str] = ()  # none means all that the change affects
    labels: Collection[str] = ()
    time_limit: float | None = None  # seconds
    logs: Path | None = None
    ledger: Path | None = None  # resumed from and appended to, by a kind that keeps one
    earlier: Result | None = None  # an unfinished result to add to, for a kind that can
    lessons: Mapping[str, Sequence[Lesson]] = field(default_factory=dict)  # from the history, by benchmark

    @property
    def waivers(self) -> tuple[str, ...]:
        """The labels that make a difference to a run."""
        return (BASELINE_RAISE,) if BASELINE_RAISE in self.labels else ()


@dataclass(frozen=True, kw_only=True)
class RunKind:
    verb: Verb  # the command, the `/pawl` verb and the result's `kind`
    label: str
    title: str
    entry: str  # the function that runs it, given a `Comparison` and `RunOptions`. Named, so the bot never imports it
    names: Callable[[Configs], list[str]]  # all that can be asked for
    affected: Callable[[Configs, Collection[str]], list[str]]  # those that a change to these paths affects
    with_new_code: Callable[[Configs, Collection[str]], list[str]]  # of those, the ones whose failure it may cure
    is_configured: Callable[[Configs], bool]  # it then has a check without being asked for
    scores: Callable[[Result], dict[str, Score]]  # with none, a verdict other than a pass holds for every name
    hourly_price: Callable[[Config, Sequence[str]], float | None] = lambda config, names: None  # for estimates
    runners: Callable[[Config, str], Sequence[tuple[str, ...]]] = lambda config, name: ()  # a name's own, if any
    expected: bool = True  # until it has run, a change that affects it says so: in its report, and any required check
    one_at_a_time: bool = False  # a run takes exactly one name
    keeps_ledger: bool = False  # a run resumes from the ledger of the one before
    resumes_result: bool = False  # a run adds to the result of the one before, if that was of the same commit
    informs_review: bool = False  # the review holds the description to its result

    def is_outdated(self, configs: Configs, names: Sequence[str], pushed: Collection[str]) -> bool:
        """Whether a later push, which changed these paths, can change the outcome. No names means all."""
        if not pushed:
            return False
        known = self.names(configs)
        unaffected = set(known).difference(self.affected(configs, pushed))
        return includes_config(pushed) or not unaffected.issuperset(names or known)


def _bench_price(config: Config, names: Sequence[str]) -> float | None:
    prices = (benchmark.budget.cost_per_hour for name, benchmark in config.bench.items() if not names or name in names)
    return max(filter(None, prices), default=None)


RUN_KINDS: dict[Verb, RunKind] = {
    kind.verb: kind
    for kind in (
        RunKind(
            verb="bench",
            label="run-bench",
            title="Benchmarks",
            entry="pawlbot.bench.run:run_bench",
            names=benchmark_names,
            affected=affected_benchmarks,
            with_new_code=benchmarks_with_new_code,
            is_configured=lambda configs: bool(benchmark_names(configs)),
            scores=bench_scores,
            runners=lambda config, name: config.bench[name].runners if name in config.bench else (),
            hourly_price=_bench_price,
            resumes_result=True,
        ),
        RunKind(
            verb="explore",
            label="run-explore",
            title="Explore",
            entry="pawlbot.explore.run:run_explore",
            names=round_names,
            affected=affected_rounds,
            with_new_code=rounds_with_new_code,
            is_configured=lambda configs: bool(round_names(configs)),
            scores=explore_scores,
            expected=False,
            one_at_a_time=True,
            keeps_ledger=True,
        ),
        RunKind(
            verb="difftest",
            label="run-difftest",
            title="Difftest",
            entry="pawlbot.difftest.run:run_difftest",
            names=difftest_names,
            affected=affected_difftests,
            with_new_code=affected_difftests,
            scores=difftest_scores,
            is_configured=has_difftest,
            informs_review=True,
        ),
    )
}
