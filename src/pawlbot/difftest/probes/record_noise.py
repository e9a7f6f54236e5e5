"""Setting aside the parts of a JSON record that differ between two runs of the same code."""

import re
from collections.abc import Sequence
from typing import Any

from pawlbot.difftest.probes.text_noise import settle_text
from pawlbot.jsondiff.compare import key_for
from pawlbot.jsondiff.matching import match_rows
from pawlbot.jsondiff.values import ABSENT, Object, canonical, column, holds_rows, same, spelled_alike

# A coarse clock can read the same twice in one row and not in the next. So a field like these is set aside in every
# row once it has varied in one. Any other field is set aside only in the rows where it varied.
_CLOCK = re.compile(r"time|elapsed|duration|latency|seconds|stamp|date|created|updated|_(at|s|ms|us|ns|secs?)$", re.I)


def settle_record(first: Any, second: Any, head: Any, keys: Sequence[str], noise: list[str]) -> Any:
    """`head`, holding the value of `first` wherever the base's runs `first` and `second` disagree."""
    learner = _Settler(keys, clocks=set())
    settled = learner.settle(first, second, head, "")
    noise += learner.noise
    clocks = {path for path in learner.noise if "[]" in path and _CLOCK.search(path.rpartition(".")[2])}
    return _Settler(keys, clocks).settle(first, second, head, "") if clocks else settled


class _Settler:
    def __init__(self, keys: Sequence[str], clocks: set[str]) -> None:
        self.keys = keys
        self.clocks = clocks
        self.noise: dict[str, None] = {}

    def settle(self, first: Any, second: Any, head: Any, path: str) -> Any:
        kinds = {_kind(first), _kind(second), _kind(head)}
        if not self.clocks and spelled_alike(first, second):
            return head
        if kinds == {dict}:
            return self._object(first, second, head, path)
        if kinds == {list}:
            is_rows = holds_rows(first, second, head)
            return self._rows(first, second, head, path) if is_rows else self._items(first, second, head, path)
        if path in self.clocks and len(kinds) == 1:
            return first
        if same(first, second):
            return head
        self.noise[path or "its value"] = None
        if kinds == {str}:
            return settle_text(first, second, head, [])
        # A time that became null, or is gone, is a change all the same.
        return first if _kind(head) in (_kind(first), _kind(second)) else head

    def _object(self, first: Object, second: Object, head: Object, path: str) -> Object:
        gone = _names_beyond(first, second)
        if gone and len(first) == len(second):
            self.noise[f"the keys of {path or 'the record'}"] = None
            second, head = (_renamed(other, _names_beyond(other, first), gone) for other in (second, head))
        settled = {}
        for name in head | first:
            one, two, new = (side.get(name, ABSENT) for side in (first, second, head))
            if (value := self.settle(one, two, new, f"{path}.{name}" if path else name)) is not ABSENT:
                settled[name] = value
        return settled

    def _stable_key(self, first: list[Object], second: list[Object]) -> Sequence[str]:
        """The fields that identify rows, chosen from those on which the base's own runs agree."""
        key = key_for(first, second, [name for name in self.keys if _same_values(first, second, name)], must_match=True)
        return key if all(_same_values(first, second, name) for name in key) else ()

    def _rows(self, first: list[Object], second: list[Object], head: list[Object], path: str) -> list[Object]:
        key = self._stable_key(first, second)
        twins, heads = _partners(first, second, key), _partners(first, head, key)
        settled = {
            id(heads[id(row)]): self.settle(row, twins.get(id(row), row), heads[id(row)], f"{path}[]")
            for row in first
            if id(row) in heads
        }
        if [id(twins.get(id(row))) for row in first] != list(map(id, second)):
            self.noise[f"the order of {path or 'the rows'}"] = None
            return [*settled.values(), *(row for row in head if id(row) not in settled)]
        return [settled.get(id(row), row) for row in head]

    def _items(self, first: list[Any], second: list[Any], head: list[Any], path: str) -> list[Any]:
        if not same(first, second) and _sorted(first) == _sorted(second):
            self.noise[f"the order of {path or 'the list'}"] = None
            return first if _sorted(head) == _sorted(first) else head
        if len(first) != len(second):
            self.noise[path or "the list"] = None
            return first
        settled = [self.settle(*values, path=path) for values in zip(first, second, head, strict=False)]
        return settled + head[len(first) :]


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def _sorted(items: list[Any]) -> list[Any]:
    return sorted(map(canonical, items), key=hash)


def _same_values(first: list[Object], second: list[Object], name: str) -> bool:
    return _sorted(column(first, name)) == _sorted(column(second, name))


def _names_beyond(entries: Object, others: Object) -> list[str]:
    return [name for name in entries if name not in others]


def _renamed(entries: Object, old: Sequence[str], new: Sequence[str]) -> Object:
    names = dict(zip(old, new, strict=False))
    return {names.get(name, name): value for name, value in entries.items()}


def _partners(first: list[Object], other: list[Object], key: Sequence[str]) -> dict[int, Object]:
    """Each row of `first`, by its `id`, to the row that stands for it in `other`."""
    if not key and len(first) == len(other) and _sorted(first) != _sorted(other):
        return {id(row): partner for row, partner in zip(first, other, strict=True)}
    matching = match_rows(first, other, key)
    leftovers = [] if key else zip(matching.removed, matching.added, strict=False)
    return {id(row): partner for row, partner in (*matching.pairs, *leftovers)}
