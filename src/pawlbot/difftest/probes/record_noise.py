"""Setting aside the parts of a JSON record that differ between two runs of the same code."""

from collections.abc import Sequence
from typing import Any

from pawlbot.difftest.probes.number_noise import NumberNoise, is_clock, is_other_unit
from pawlbot.difftest.probes.text_noise import settle_words
from pawlbot.jsondiff.compare import key_for
from pawlbot.jsondiff.matching import match_rows
from pawlbot.jsondiff.numbers import EXACT, Closeness, is_finite
from pawlbot.jsondiff.values import ABSENT, Object, canonical, column, holds_rows, kind_of, same, spelled_alike


def settle_record(
    first: Any, second: Any, head: Any, keys: Sequence[str], noise: list[str], closeness: Closeness = EXACT
) -> Any:
    """`head`, holding the value of `first` wherever the base's runs `first` and `second` disagree.

    A number is replaced only if it is a time, or is within their jitter or `closeness`.
    """
    numbers = NumberNoise(closeness)
    learner = _Settler(keys, numbers, clocks=set())
    settled = learner.settle(first, second, head, "")
    noise += learner.noise
    # A coarse clock can read the same twice in one row and not in the next. So a time is set aside in every row once
    # it has varied in one.
    clocks = {path for path in learner.noise if "[]" in path and _names_clock(path)}
    is_settled = spelled_alike(first, settled)
    if numbers.needs_second_pass(is_settled=is_settled) or (clocks and not is_settled):
        return _Settler(keys, numbers, clocks).settle(first, second, head, "")
    return settled


def _names_clock(path: str) -> bool:
    return is_clock(path.rpartition(".")[2])


class _Settler:
    def __init__(self, keys: Sequence[str], numbers: NumberNoise, clocks: set[str]) -> None:
        self.keys = keys
        self.numbers = numbers
        self.clocks = clocks
        self.noise: dict[str, None] = {}

    def settle(self, first: Any, second: Any, head: Any, path: str) -> Any:
        if spelled_alike(first, second if self.numbers.is_learning else head):
            return head
        kind = kind_of(first)
        if kind is not kind_of(second) or kind is not kind_of(head):
            return self._plain(first, second, head, path)
        if kind is float:
            return self._number(first, second, head, path)
        if kind is dict:
            return self._object(first, second, head, path)
        if kind is list:
            is_rows = holds_rows(first, second, head)
            return self._rows(first, second, head, path) if is_rows else self._items(first, second, head, path)
        return self._text(first, second, head, path) if kind is str else self._plain(first, second, head, path)

    def _number(self, first: float, second: float, head: float, path: str) -> float:
        if varied := first != second and (first == first or second == second):
            self.noise[path or "its value"] = None
        is_time = (path in self.clocks or (varied and _names_clock(path))) and not is_other_unit(first, second, head)
        return first if (is_time and is_finite(head)) or self.numbers.excuses(path, first, second, head) else head

    def _text(self, first: str, second: str, head: str, path: str) -> str:
        if first != second:
            self.noise[path or "its value"] = None
        return first if path in self.clocks else settle_words(first, second, head, [], self.numbers)

    def _plain(self, first: Any, second: Any, head: Any, path: str) -> Any:
        if same(first, second):
            return head
        self.noise[path or "its value"] = None
        # A time that became null or NaN, or is gone, is a change all the same.
        return first if _nature(head) in (_nature(first), _nature(second)) else head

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
            return first if set(map(_nature, head)) <= set(map(_nature, first + second)) else head
        settled = [self.settle(*values, path=path) for values in zip(first, second, head, strict=False)]
        return settled + head[len(first) :]


def _nature(value: Any) -> object:
    return repr(value) if type(value) is float and not is_finite(value) else kind_of(value)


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
