"""Following code and findings from the base to the head."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from pawlbot.code.change import Change

T = TypeVar("T")
Spot = tuple[str, str]  # a path, and a label that may go on past a unit's: `parse.unused_name`


class Lineage:
    """Where each unit of the base is at the head."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._successors: dict[Spot, Spot] = {}
        self.parts: dict[Spot, list[Spot]] = defaultdict(list)  # the units that were split from each
        self.flows: set[tuple[str, str]] = set()  # code went from the first file to the second
        for pair in (*change.module_pairs, *change.pairs):
            source = pair.base or pair.split_from
            if source and pair.head:
                self.flows.add((source.path, pair.head.path))
                if pair.base:
                    self._successors[source.place] = pair.head.place
                else:
                    self.parts[source.place].append(pair.head.place)

    def heirs(self, spot: Spot) -> list[Spot]:
        """A unit's successor, if it has one, and the units that were split from it."""
        parts = self.parts.get(spot, [])
        return [self._successors[spot], *parts] if spot in self._successors else parts

    def follow(self, path: str, label: str) -> Spot:
        unit, rest = label, ""
        while unit and (path, unit) not in self._successors:
            unit, _, last = unit.rpartition(".")
            rest = f".{last}{rest}"
        if not unit:
            return self._change.path_at_head(path), label
        new_path, new_label = self._successors[path, unit]
        return new_path, new_label + rest


class MatchingPass(NamedTuple, Generic[T]):
    """Two findings are the same when their keys are equal and `allows` agrees."""

    base_key: Callable[[T], object]
    head_key: Callable[[T], object]
    allows: Callable[[T, T], bool] | None = None


def pair_up(
    before: Iterable[T], after: Iterable[T], rounds: Iterable[MatchingPass[T]]
) -> Iterator[tuple[T | None, T | None]]:
    """Pair findings one to one, so that fixing one never excuses another. Give the strictest round first."""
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
