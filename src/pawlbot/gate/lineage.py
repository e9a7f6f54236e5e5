"""Where a place at the base is at the head, for debt that hangs on a unit."""

from collections import defaultdict

from pawlbot.code.change import Change

Spot = tuple[str, str]  # a path, and a label that may go on past a unit's: `parse.unused_name`


class Lineage:
    def __init__(self, change: Change) -> None:
        self._renames = change.renames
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

    def follow(self, path: str, label: str) -> Spot:
        unit, rest = label, ""
        while unit and (path, unit) not in self._successors:
            unit, _, last = unit.rpartition(".")
            rest = f".{last}{rest}"
        if not unit:
            return self._renames.get(path, path), label
        new_path, new_label = self._successors[path, unit]
        return new_path, new_label + rest
