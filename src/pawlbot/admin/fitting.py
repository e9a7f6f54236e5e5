"""The tightest limits under which few enough of a repository's replayed merges would have failed.

Each merge is replayed once, with no allowance for growth. What other limits would have done follows from its values.
"""

from collections.abc import Iterator, Mapping, Sequence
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
    choices = _Choices(merges, config)
    defaults, chosen = choices.defaults, choices.most_lenient()
    most = max(len(merges) // ONE_IN, choices.failing(chosen))
    if choices.failing(defaults) <= most:
        return {}
    while steps := list(choices.tightenings(chosen, most)):
        _, rule, limit = max(steps)
        chosen[rule] = limit
    return {rule: limit for rule, limit in chosen.items() if limit > defaults[rule]}


class _Choices:
    """The values that each limit may take, with the merges that each would fail."""

    def __init__(self, merges: Sequence[Replayed], config: Config) -> None:
        self.defaults = {rule: limit for rule, limit in limits_of(config).items() if limit}
        self._faulty = frozenset(index for index, merge in enumerate(merges) if merge.faults)
        self._failures = {
            rule: {limit: _failures(merges, config, rule, limit) for limit in _candidates(default)}
            for rule, default in self.defaults.items()
        }

    def failing(self, limits: Mapping[str, int]) -> int:
        return len(self._faulty.union(*(self._failures[rule][limit] for rule, limit in limits.items())))

    def most_lenient(self) -> dict[str, int]:
        """Not always the highest: a long module that grows only blocks where it crosses the limit."""
        return {rule: min((len(failed[it]), it) for it in failed)[1] for rule, failed in self._failures.items()}

    def tightenings(self, chosen: dict[str, int], most: int) -> Iterator[tuple[float, str, int]]:
        """The lower limits that fail at most `most` merges, each after how much it tightens for each merge it adds."""
        now = self.failing(chosen)
        for rule, limits in self._failures.items():
            for limit in limits:
                if limit < chosen[rule] and (count := self.failing(chosen | {rule: limit})) <= most:
                    yield (chosen[rule] - limit) / self.defaults[rule] / max(count - now, 0.01), rule, limit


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
        return found.blocking or _would_block_crossing(found, config)
    mark = best(metric, entry, found.base)
    if is_worse(metric, found.head, ceiling(config.gate, metric, mark)):
        return found.blocking
    entries[place] = best(metric, mark, found.head)
    return False


def _would_block_crossing(found: GateFinding, config: Config) -> bool:
    """Growth that was only a note, as the unit was over the limit, blocks where it crosses a higher one."""
    is_free = found.status == "worse" and may_grow(config, found.metric, found.path, found.entry)
    return is_free and level_of(config, found.metric) == "block"
