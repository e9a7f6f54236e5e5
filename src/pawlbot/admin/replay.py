"""Replaying recent merges through the gate and the review, so that a team can see what each rule would cost it."""

import gc
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from pawlbot.admin.fitting import SIZE, Replayed, limits_of
from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE
from pawlbot.code.store import Store
from pawlbot.code.workers import map_on_cores
from pawlbot.config.folders import cache_folder
from pawlbot.config.model import Config
from pawlbot.errors import PawlError
from pawlbot.git.comparison import compare
from pawlbot.git.process import split_records
from pawlbot.git.repository import Repository
from pawlbot.judge.verdict import Judge
from pawlbot.results.gate import GateFinding
from pawlbot.results.init import KERNEL_METRICS, History
from pawlbot.review.request import ReviewRequest

# Neighbours have nearly all their files in common, so they share one store. A longer run would only hold more memory.
_MERGES_IN_A_RUN = 5


class Merge(NamedTuple):
    """One step of a branch's own history: a merge commit, a squashed pull request or a direct push."""

    commit: str
    parent: str
    message: str


Progress = Callable[[Sequence[Merge]], Iterable[Merge]]


def recent_merges(repository: Repository, tip: str, count: int) -> list[Merge]:
    log = repository.git("log", "-z", "--first-parent", "--min-parents=1", f"-{count}", "--format=%H %P%n%B", tip)
    records = (record.partition("\n") for record in split_records(log))
    return [Merge(ids.split()[0], ids.split()[1], message) for ids, _, message in records]


def replay(
    repository: Repository, merges: Sequence[Merge], policy: str, config: Config, progress: Progress
) -> list[Replayed]:
    """Judge each merge, with its message as its description. Gives those that could be judged, oldest first."""
    without_allowance = replace(config, gate=replace(config.gate, growth=0))
    runs = [merges[start : start + _MERGES_IN_A_RUN] for start in range(0, len(merges), _MERGES_IN_A_RUN)]
    coming = chain.from_iterable(map_on_cores(partial(_replay_run, repository, policy, without_allowance), runs))
    return [outcome for _, outcome in zip(progress(merges), coming, strict=True) if outcome][::-1]


def history_of(replayed: Sequence[Replayed], blocking: Sequence[set[str]], merges: int) -> History:
    return History(
        judged=len(replayed),
        not_judged=merges - len(replayed),
        blocked=sum(map(bool, blocking)),
        blocked_by=dict(Counter(rule for rules in blocking for rule in sorted(rules)).most_common()),
        latest={rule: one.commit for one, rules in zip(replayed, blocking, strict=True) for rule in sorted(rules)},
    )


def _replay_run(repository: Repository, policy: str, config: Config, merges: Sequence[Merge]) -> list[Replayed | None]:
    store = Store(repository, cache_folder())
    outcomes = []
    for merge in merges:
        outcomes.append(_judged(store, merge, policy, config))
        gc.collect(0)  # frees the change: automatic collection is off in a worker
    return outcomes


def _kernels(change: Change, measured: Sequence[GateFinding]) -> dict[str, str]:
    files = change.facts.head
    sized = (one for one in measured if one.metric in KERNEL_METRICS and one.entry != MODULE)
    units = {one.key: files[one.path].unit_at(one.line) for one in sized if one.line}
    return {key: unit.kernel_decorator for key, unit in units.items() if unit.kernel_decorator}


def _judged(store: Store, merge: Merge, policy: str, config: Config) -> Replayed | None:
    try:
        comparison = compare(store.repository, merge.parent, merge.commit, policy=policy)
        change = Change(comparison, config=config, store=store)
        judge = Judge(change)
        gate, review = judge.gate, judge.review(ReviewRequest(description=merge.message))
    except PawlError:
        return None
    rules = {f.metric for f in gate.findings if f.blocking} | {f.rule for f in review.findings if f.blocking}
    limits = limits_of(config)
    measured = [found for found in gate.findings if found.metric in limits]
    return Replayed(
        commit=merge.commit,
        faults=rules - limits.keys(),
        measured=measured,
        kernels=_kernels(change, measured),
        size=review.summary.size if SIZE in rules else 0,
    )
