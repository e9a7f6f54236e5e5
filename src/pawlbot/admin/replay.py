"""Replaying recent merges through the gate and the review, so that a team can see what each rule would cost it."""

import gc
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.store import Store, map_on_cores
from pawlbot.config.folders import cache_folder
from pawlbot.errors import PawlError
from pawlbot.git.comparison import compare
from pawlbot.git.process import split_records
from pawlbot.git.repository import Repository
from pawlbot.judge.verdict import Judge
from pawlbot.results.init import History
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


def replay(repository: Repository, merges: Sequence[Merge], policy: str, progress: Progress) -> History:
    """Judge each merge under the configuration at `policy`, with its message as its description."""
    runs = [merges[start : start + _MERGES_IN_A_RUN] for start in range(0, len(merges), _MERGES_IN_A_RUN)]
    coming = chain.from_iterable(map_on_cores(partial(_replay_run, repository, policy), runs))
    outcomes = [rules for _, rules in zip(progress(merges), coming, strict=True)]
    judged = {merge.commit: rules for merge, rules in zip(merges, outcomes, strict=True) if rules is not None}
    return History(
        judged=len(judged),
        not_judged=len(outcomes) - len(judged),
        blocked=sum(map(bool, judged.values())),
        blocked_by=dict(Counter(rule for rules in judged.values() for rule in sorted(rules)).most_common()),
        latest={rule: commit for commit, rules in reversed(judged.items()) for rule in sorted(rules)},
    )


def _replay_run(repository: Repository, policy: str, merges: Sequence[Merge]) -> list[set[str] | None]:
    gc.collect()  # frees the last run's store: automatic collection is off in a worker
    store = Store(repository, cache_folder())
    return [_blocking_rules(store, merge, policy) for merge in merges]


def _blocking_rules(store: Store, merge: Merge, policy: str) -> set[str] | None:
    try:
        change = Change(compare(store.repository, merge.parent, merge.commit, policy=policy), store=store)
        judge = Judge(change)
        gate, review = judge.gate, judge.review(ReviewRequest(description=merge.message))
    except PawlError:
        return None
    return {f.metric for f in gate.findings if f.blocking} | {f.rule for f in review.findings if f.blocking}
