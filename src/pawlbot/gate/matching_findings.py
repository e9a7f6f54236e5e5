"""Matching the base's findings with the head's, one to one, so that fixing one never excuses adding another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class MatchingPass(NamedTuple, Generic[T]):
    """Two findings are the same when their keys are equal and `allows` agrees."""

    base_key: Callable[[T], object]
    head_key: Callable[[T], object]
    allows: Callable[[T, T], bool] | None = None


def pair_up(
    before: Iterable[T], after: Iterable[T], rounds: Iterable[MatchingPass[T]]
) -> Iterator[tuple[T | None, T | None]]:
    """Give the strictest round first. What no round pairs comes with None."""
    for base_key, head_key, allows in rounds:
        waiting: dict[object, list[T]] = defaultdict(list)
        for old in before:
            waiting[base_key(old)].append(old)
        unpaired = []
        for new in after:
            group = waiting.get(head_key(new), [])
            index = next((at for at, old in enumerate(group) if allows is None or allows(old, new)), None)
            if index is None:
                unpaired.append(new)
            else:
                yield group.pop(index), new
        before, after = [old for group in waiting.values() for old in group], unpaired
    yield from ((old, None) for old in before)
    yield from ((None, new) for new in after)
