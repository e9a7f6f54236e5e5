"""The tightest limits under which few enough of a repository's replayed merges would have failed.

Each merge is replayed once, with no allowance for growth. What other limits would have done follows from its values.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pawlbot.code.cpp.language import CPP
from pawlbot.config.gate import limits_by_metric
from pawlbot.config.model import Config
from pawlbot.gate.rules.limits import may_grow
from pawlbot.gate.settings import best, ceiling, is_worse, level_of
from pawlbot.results.gate import GateFinding
from pawlbot.results.init import ONE_IN

SIZE = "size"
_TENTHS = range(10, 31)  # of its default, that a limit may be

Failures = frozenset[int]  # indexes into the merges


class Replayed(NamedTuple):
    commit: str
    faults: set[str]  # the rules that blocked it, and that no limit affects
    measured: list[GateFinding]  # the findings of the metrics that have a limit
    size: int  # if that blocked, and otherwise zero
    kernels: Mapping[str, str] = {}  # by the key of each finding about a kernel's size, its decorator


class Fit(NamedTuple):
    raised: Mapping[str, int] = {}
    kernels: Sequence[str] = ()  # the decorators of those whose `KERNEL_METRICS` are notes

    def applied_to(self, merges: Sequence[Replayed]) -> list[Replayed]:
        """Without the findings that became notes."""
        return [
            one._replace(measured=[found for found in one.measured if one.kernels.get(found.key) not in self.kernels])
            for one in merges
        ]


def limits_of(config: Config) -> dict[str, int]:
    """By rule. One that is off is zero."""
    return limits_by_metric(config.gate.limits) | {SIZE: config.review.size_limit}


def blocking_rules(merges: Sequence[Replayed], config: Config, raised: Mapping[str, int]) -> list[set[str]]:
    """For each merge, oldest first, the rules that would have blocked it with these limits raised."""
    failing = {rule: _failures(merges, config, rule, raised.get(rule)) for rule in limits_of(config)}
    return [merge.faults | {rule for rule in failing if index in failing[rule]} for index, merge in enumerate(merges)]


def failing_kernels(merges: Sequence[Replayed], config: Config, raised: Mapping[str, int]) -> list[str]:
    """The decorators of the kernels that would have blocked a merge with these limits raised."""
    return sorted(
        {
            merge.kernels[found.key]
            for merge in merges
            for found in merge.measured
            if found.key in merge.kernels and _blocks(found, raised.get(found.metric), config, {})
        }
    )


def fit(merges: Sequence[Replayed], config: Config) -> Fit:
    """If too many merges fail, kernels give way first. They are large on purpose, and would loosen all other code."""
    merges = [one._replace(measured=[found for found in one.measured if not CPP.owns(found.path)]) for one in merges]
    if sum(map(bool, blocking_rules(merges, config, {}))) <= len(merges) // ONE_IN:
        return Fit()
    spared = Fit(kernels=failing_kernels(merges, config, {}))
    return spared._replace(raised=_raised(spared.applied_to(merges), config))


def _raised(merges: Sequence[Replayed], config: Config) -> dict[str, int]:
    """The limits to raise, under the smallest common factor that fails few enough merges, or else the fewest.

    Within that factor a limit goes only as high as spares a merge. Choosing each one freely loosens less in sum, but
    fits the past too closely: a limit stays tight just because the merges that it failed also failed another.
    """
    defaults = {rule: limit for rule, limit in limits_of(config).items() if limit}
    choices = [_within(tenths, defaults, merges, config) for tenths in _TENTHS]

    def shortfall(raised: dict[str, int]) -> int:
        return max(sum(map(bool, blocking_rules(merges, config, raised))), len(merges) // ONE_IN)

    return min(choices, key=shortfall)


def _within(most: int, defaults: Mapping[str, int], merges: Sequence[Replayed], config: Config) -> dict[str, int]:
    """For each rule, the lowest limit that fails the fewest merges, up to `most` tenths of its default.

    That is not always the highest, since a long module blocks only where it crosses the limit.
    """
    raised = {}
    for rule, default in defaults.items():
        limits = {default * tenths // 10 for tenths in _TENTHS if tenths <= most}
        _, raised[rule] = min((len(_failures(merges, config, rule, limit)), limit) for limit in limits)
    return {rule: limit for rule, limit in raised.items() if limit > defaults[rule]}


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
    limit = (None if CPP.owns(found.path) else raised) or found.limit or 0  # native code has limits of its own
    metric, place = found.metric, f"{found.path}::{found.entry}"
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
