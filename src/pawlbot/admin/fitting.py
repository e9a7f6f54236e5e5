"""The tightest limits under which few enough of a repository's replayed merges would have failed.

Each merge is replayed once, with no allowance for growth. What other limits would have done follows from its values.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from pawlbot.config.gate import limits_by_metric
from pawlbot.config.model import Config
from pawlbot.gate.rules.limits import may_grow
from pawlbot.gate.settings import best, ceiling, is_worse, level_of
from pawlbot.results.gate import GateFinding
from pawlbot.results.init import ONE_IN

SIZE = "size"
_MOST_TIMES = 3
_STEPS = 10  # a limit moves by a tenth of its default

Failures = frozenset[int]  # indexes into the merges


class Replayed(NamedTuple):
    commit: str
    faults: set[str]  # the rules that blocked it, and that no limit affects
    measured: list[GateFinding]  # the findings of the metrics that have a limit
    size: int  # if that blocked, and otherwise zero


def limits_of(config: Config) -> dict[str, int]:
    """By rule. One that is off is zero."""
    return limits_by_metric(config.gate.limits) | {SIZE: config.review.size_limit}


def blocking_rules(merges: Sequence[Replayed], config: Config, raised: Mapping[str, int]) -> list[set[str]]:
    """For each merge, oldest first, the rules that would have blocked it with these limits raised."""
    failing = {rule: _failures(merges, config, rule, raised.get(rule)) for rule in limits_of(config)}
    return [merge.faults | {rule for rule in failing if index in failing[rule]} for index, merge in enumerate(merges)]


def fit(merges: Sequence[Replayed], config: Config) -> dict[str, int]:
    """The limits to raise. Each starts where it fails the fewest, and comes down for as long as few enough fail."""
    defaults = {rule: limit for rule, limit in limits_of(config).items() if limit}
    options = {
        rule: {limit: _failures(merges, config, rule, limit) for limit in _candidates(default)}
        for rule, default in defaults.items()
    }
    faulty = frozenset(index for index, merge in enumerate(merges) if merge.faults)

    def failing(limits: Mapping[str, int]) -> int:
        return len(reduce(or_, (options[rule][limit] for rule, limit in limits.items()), faulty))

    chosen = {rule: min(by_limit, key=lambda limit: len(by_limit[limit])) for rule, by_limit in options.items()}
    most = max(len(merges) // ONE_IN, min(failing(chosen), failing(defaults)))
    while failing(defaults) > most:
        # Of the steps that stay within `most`, the one that tightens the most for each merge that it fails.
        steps = [
            ((chosen[rule] - limit) / defaults[rule] / max(count - failing(chosen), 0.01), rule, limit)
            for rule in options
            for limit in options[rule]
            if limit < chosen[rule] and (count := failing(chosen | {rule: limit})) <= most
        ]
        if not steps:
            return {rule: limit for rule, limit in chosen.items() if limit > defaults[rule]}
        _, rule, limit = max(steps)
        chosen[rule] = limit
    return {}


def _candidates(default: int) -> range:
    return range(default, _MOST_TIMES * default + 1, max(1, default // _STEPS))


def _failures(merges: Sequence[Replayed], config: Config, rule: str, limit: int | None) -> Failures:
    if rule == SIZE:
        return frozenset(index for index, merge in enumerate(merges) if merge.size > (limit or 0))
    entries: dict[str, int] = {}
    return frozenset(
        index
        for index, merge in enumerate(merges)
        for found in merge.measured
        if found.metric == rule and _blocks(found, limit, config, entries)
    )


def _blocks(found: GateFinding, raised: int | None, config: Config, entries: dict[str, int]) -> bool:
    """Judges a finding again, and keeps `entries` up as the bot would: what blocked was merged, so it was waived."""
    metric, limit, place = found.metric, raised or found.limit or 0, f"{found.path}::{found.entry}"
    entry = entries.pop(found.origin or place, found.base)
    if found.head is None or not is_worse(metric, found.head, limit):
        return False
    entries[place] = found.head
    if entry is None or found.base is None or not is_worse(metric, found.base, limit):
        # Growth that was only a note may cross a higher limit.
        crossed = found.status == "worse" and level_of(config, metric) == "block"
        return found.blocking or (crossed and may_grow(config, metric, found.path, found.entry))
    mark = best(metric, entry, found.base)
    if is_worse(metric, found.head, ceiling(config.gate, metric, mark)):
        return found.blocking
    entries[place] = best(metric, mark, found.head)
    return False
