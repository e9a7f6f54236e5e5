"""Replaying recent merges through the gate and the review, so that a team can see what each rule would cost it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.errors import PawlError
from pawlbot.gate.run import run_gate
from pawlbot.git.comparison import compare
from pawlbot.git.process import split_records
from pawlbot.git.repository import Repository
from pawlbot.results.init import History
from pawlbot.review.request import ReviewRequest
from pawlbot.review.run import run_review


class Merge(NamedTuple):
    """One step of a branch's own history: a merge commit, a squashed pull request or a direct push."""

    commit: str
    parent: str
    message: str


def recent_merges(repository: Repository, tip: str, count: int) -> list[Merge]:
    log = repository.git("log", "-z", "--first-parent", "--min-parents=1", f"-{count}", "--format=%H %P%n%B", tip)
    records = (record.partition("\n") for record in split_records(log))
    return [Merge(ids.split()[0], ids.split()[1], message) for ids, _, message in records]


def replay(repository: Repository, merges: Iterable[Merge], policy: str) -> History:
    """Judge each merge under the configuration at `policy`, with its message as its description."""
    outcomes = [_blocking_rules(repository, merge, policy) for merge in merges]
    judged = [rules for rules in outcomes if rules is not None]
    return History(
        judged=len(judged),
        not_judged=len(outcomes) - len(judged),
        blocked=sum(map(bool, judged)),
        blocked_by=dict(Counter(rule for rules in judged for rule in sorted(rules)).most_common()),
    )


def _blocking_rules(repository: Repository, merge: Merge, policy: str) -> set[str] | None:
    try:
        change = Change(compare(repository, merge.parent, merge.commit, policy=policy))
        gate = run_gate(change)
        review = run_review(change, change.config, ReviewRequest(description=merge.message))
    except PawlError:
        return None
    return {f.metric for f in gate.findings if f.blocking} | {f.rule for f in review.findings if f.blocking}
