"""What several runs of each side agree is a difference in one recorded value."""

import re
import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from statistics import median
from typing import Any, NamedTuple

from pawlbot.difftest.hooks.pawl_snapshot import ARRAYS, CUT, TYPE, UNREAD
from pawlbot.difftest.probes.text_noise import settle_text
from pawlbot.jsondiff.numbers import Closeness, is_finite
from pawlbot.jsondiff.values import ABSENT, Object, canonical, kind_of, spelled_alike

# Wide enough for arithmetic in another order, in each type.
_DOUBLE = Closeness(rtol=1e-9, atol=1e-12)
_SINGLE = Closeness(rtol=1e-5, atol=1e-6)
_HALF = Closeness(rtol=2e-3, atol=1e-4)
_BY_TYPE = {
    "float32": _SINGLE,
    "complex64": _SINGLE,
    "float16": _HALF,
    "complex32": _HALF,
    "bfloat16": Closeness(rtol=1.6e-2, atol=1e-3),
}
# Two samples say little about a value's spread, and a suite holds thousands of values.
_JITTER_MARGIN = 1000
_LARGEST_SINGLE = 3e38
# A small result of large inputs, such as a height from two radii, has their rounding error.
_INPUT_ROUNDING = 1e-14
_LARGEST_INPUT = 1e9  # larger ones are timestamps, or stand for infinity


class Spot(NamedTuple):
    """A field, without the positions in the lists that lead to it."""

    path: str
    is_internal: bool = False  # in a private attribute

    def at(self, name: str, *, of_object: bool = False) -> "Spot":
        return Spot(f"{self.path}.{name}", self.is_internal or (of_object and name.startswith("_")))


class Settling:
    """`settle` gives the head's value, holding the base's wherever the runs show no difference that counts."""

    def __init__(self, only: Collection[Spot] | None = None, inputs: Any = None, *, of_inputs: bool = False) -> None:
        self.differences: Counter[Spot] = Counter()
        self.noise: Counter[Spot] = Counter()
        self._only = only
        self._inputs = inputs
        self._of_inputs = of_inputs  # an object's new attribute is reported where it is set, and is no other input

    def settle(self, bases: Sequence[Any], heads: Sequence[Any], spot: Spot, closeness: Closeness | None = None) -> Any:
        base, values = bases[0], [*bases, *heads]
        if all(spelled_alike(base, value) for value in values[1:]) or CUT in values or UNREAD in values:
            return base
        kinds = set(map(kind_of, values))
        if kinds == {dict}:
            return self._object(bases, heads, spot)
        if kinds == {list}:
            return self._list(bases, heads, spot, closeness)
        if kinds == {float}:
            return self._number(bases, heads, spot, closeness or _closeness_of(values))
        if kinds == {str}:
            return self._text(bases, heads, spot)
        is_steady = len(set(map(kind_of, bases))) == len(set(map(kind_of, heads))) == 1
        is_different = len(kinds) > 1 or (len(set(bases)) == len(set(heads)) == 1)
        return self._decide(base, heads[0], spot, differs=is_steady and is_different)

    def _decide(self, base: Any, head: Any, spot: Spot, *, differs: bool) -> Any:
        if not differs:
            self.noise[spot] += 1
        elif self._only is None or spot in self._only:
            self.differences[spot] += 1
            return head
        return base

    def _object(self, bases: Sequence[Object], heads: Sequence[Object], spot: Spot) -> Object:
        base, head = bases[0], heads[0]
        if base.get(TYPE) in ARRAYS and head.get(TYPE) in ARRAYS:
            return self._array(bases, heads, spot)
        is_object = TYPE in base and TYPE in head
        settled = {}
        for name in head | base:
            inner = spot.at(name, of_object=is_object)
            olds, news = ([side.get(name, ABSENT) for side in sides] for sides in (bases, heads))
            is_excused = is_object and self._is_reshaped(olds[0], news[0], inner)
            if (value := olds[0] if is_excused else self.settle(olds, news, inner)) is not ABSENT:
                settled[name] = value
        return settled

    def _is_reshaped(self, base: Any, head: Any, attribute: Spot) -> bool:
        """A private attribute may be renamed, or kept in another form."""
        if attribute.is_internal:
            return kind_of(base) != kind_of(head)
        return self._of_inputs and (base is ABSENT or head is ABSENT)

    def _array(self, bases: Sequence[Object], heads: Sequence[Object], spot: Spot) -> Object:
        closeness = _closeness_of_array(bases[0], heads[0])
        settled = {}
        for name in bases[0]:
            olds, news = ([side.get(name, CUT) for side in sides] for sides in (bases, heads))
            settled[name] = self.settle(olds, news, spot.at(name), closeness)
        return settled

    def _list(
        self, bases: Sequence[list[Any]], heads: Sequence[list[Any]], spot: Spot, closeness: Closeness | None
    ) -> Any:
        base, head = bases[0], heads[0]
        lengths = [set(map(len, side)) for side in (bases, heads)]
        if not len(lengths[0]) == len(lengths[1]) == 1 or _is_shuffled(bases, heads):
            return self._decide(base, head, spot, differs=False)
        inner = spot._replace(path=f"{spot.path}[]")
        if len(base) != len(head):
            return self._decide(base, _with_base_items(bases, heads), spot, differs=True)
        columns = zip(zip(*bases, strict=True), zip(*heads, strict=True), strict=True)
        return [self.settle(olds, news, inner, closeness) for olds, news in columns]

    def _number(self, bases: Sequence[Any], heads: Sequence[Any], spot: Spot, closeness: Closeness) -> Any:
        base, head = bases[0], heads[0]
        closeness = Closeness(closeness.rtol, max(closeness.atol, self._rounding))
        if any(canonical(base) == canonical(new) or closeness.accepts(base, new) for new in heads):
            is_steady = all(old == base or closeness.accepts(base, old) for old in (*bases, *heads))
            return base if is_steady else self._decide(base, head, spot, differs=False)
        if all(map(is_finite, (*bases, *heads))):
            jitter = max(max(side) - min(side) for side in (bases, heads))
            return self._decide(base, head, spot, differs=abs(head - base) > _JITTER_MARGIN * jitter)
        forms = [{is_finite(value) or canonical(value) for value in side} for side in (bases, heads)]
        return self._decide(base, head, spot, differs=len(forms[0]) == len(forms[1]) == 1)

    @cached_property
    def _rounding(self) -> float:
        return _INPUT_ROUNDING * _largest_float(self._inputs)

    def _text(self, bases: Sequence[str], heads: Sequence[str], spot: Spot) -> Any:
        base = bases[0]
        for repeat in bases[1:]:
            heads = [settle_text(base, repeat, head, []) for head in heads]
        # With noise in it, only text of several words has a rest that can be compared.
        has_rest = len(set(bases)) == 1 or bool(re.search(r"\s", base))
        return self._decide(base, heads[0], spot, differs=has_rest and len(set(heads)) == 1 and heads[0] != base)


def _largest_float(value: Any) -> float:
    if type(value) in (dict, list):
        return max(map(_largest_float, value.values() if type(value) is dict else value), default=0)
    return abs(value) if type(value) is float and abs(value) < _LARGEST_INPUT else 0


def _is_shuffled(bases: Sequence[list[Any]], heads: Sequence[list[Any]]) -> bool:
    """Whether all hold the same items, in an order that one side does not repeat."""
    if all(spelled_alike(side[0], other) for side in (bases, heads) for other in side[1:]):
        return False
    first = Counter(map(canonical, bases[0]))
    return all(Counter(map(canonical, items)) == first for items in (*bases[1:], *heads))


def _with_base_items(bases: Sequence[list[Any]], heads: Sequence[list[Any]]) -> list[Any]:
    """The head's list, with the base's own item for each that differs from one only by noise."""
    twins = defaultdict(list)
    for runs in reversed(list(zip(*bases, strict=True))):
        twins[_steady(runs)].append(runs[0])
    return [(twins[_steady(runs)] or [runs[0]]).pop() for runs in zip(*heads, strict=True)]


def _steady(runs: Sequence[Any]) -> Hashable:
    """What all runs of one side have in a value."""
    if all(type(value) is dict for value in runs):
        return frozenset((name, _steady([value.get(name) for value in runs])) for name in runs[0])
    return canonical(runs[0]) if all(spelled_alike(runs[0], value) for value in runs) else UNREAD


def _closeness_of(numbers: Sequence[Any]) -> Closeness:
    """A Python float that came from `Tensor.item()` has only single precision."""
    is_single = all(
        abs(number) < _LARGEST_SINGLE and number % 1 and struct.unpack("f", struct.pack("f", number))[0] == number
        for number in numbers
    )
    return _SINGLE if is_single else _DOUBLE


def _closeness_of_array(base: Object, head: Object) -> Closeness:
    """An element near zero has the rounding error of its typical neighbour."""
    closeness = max((_BY_TYPE.get(side["dtype"], _DOUBLE) for side in (base, head)), key=lambda it: it.rtol)
    sizes = [abs(value) for value in base["values"] if is_finite(value) and value]
    return Closeness(closeness.rtol, max(closeness.atol, closeness.rtol * median(sizes or [0])))
