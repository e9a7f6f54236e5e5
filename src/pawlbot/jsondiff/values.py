"""JSON values: their equality, their spelling in a report, and their fields as `--key` and `--ignore` name them."""

import json
import marshal
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain, islice
from typing import Any

Object = dict[str, Any]

ABSENT: Any = ("absent",)  # no JSON value is a tuple
MAX_SHOWN_CHARACTERS = 200

_encode = json.JSONEncoder(ensure_ascii=False).encode
_SAMPLED_ENTRIES = 20


def spelled_alike(first: Any, second: Any) -> bool:
    """A quick proof of equality. Python's own `==` would take `true` for 1."""
    return first == second and marshal.dumps(first, 2) == marshal.dumps(second, 2)


def canonical(value: Any) -> Hashable:
    """Equal for equal JSON: 1 is 1.0 but not `true`, NaN is NaN, and neither fields nor rows have an order."""
    kind = type(value)
    if kind is str or kind is int:
        return value  # type: ignore[no-any-return]
    if kind is dict:
        return frozenset([(name, canonical(inner)) for name, inner in value.items()])
    if kind is list:
        items = [canonical(item) for item in value]
        return ("list", *(sorted(items, key=hash) if holds_rows(value) else items))
    return (repr(value),) if kind is bool or value != value else value


def kind_of(value: Any) -> type:
    """JSON has one kind of number."""
    return float if type(value) is int else type(value)


def same(first: Any, second: Any) -> bool:
    return spelled_alike(first, second) or canonical(first) == canonical(second)


def same_in_order(first: Any, second: Any) -> bool:
    """Like `same`, but rows have an order."""
    if type(first) is dict and type(second) is dict and first.keys() == second.keys():
        return spelled_alike(first, second) or all(same_in_order(first[name], second[name]) for name in first)
    if type(first) is list and type(second) is list and len(first) == len(second):
        return all(map(same_in_order, first, second))
    return same(first, second)


def shown(value: Any) -> str:
    is_plain_number = type(value) is int or (type(value) is float and value - value == 0)
    return clipped(repr(value) if is_plain_number else _encode(value))


def clipped(text: str) -> str:
    text = text if len(text) <= MAX_SHOWN_CHARACTERS else f"{text[:MAX_SHOWN_CHARACTERS]}…"
    # JSON can spell half of a surrogate pair, which no encoding can write.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def holds_rows(*lists: list[Any]) -> bool:
    return all(type(item) is dict for item in chain(*lists))


def is_table(base: Object, head: Object) -> bool:
    """Whether two objects hold rows under their identities, as in `{"id-1": {…}, "id-2": {…}}`."""
    if not all(type(entry) is dict for entry in chain(base.values(), head.values())):
        return False
    # An object that only wraps another has a plain name, such as `state`.
    if len(base) == 1 and base.keys() == head.keys() and not re.search(r"[\d/]", min(base)):
        return False
    sample = [*islice(base.values(), _SAMPLED_ENTRIES), *islice(head.values(), _SAMPLED_ENTRIES)]
    usual = {name for name, count in Counter(chain(*sample)).items() if 2 * count > len(sample)}
    alike = sum(2 * len(usual & entry.keys()) >= len(entry) for entry in sample)
    return bool(usual) and 2 * alike >= len(sample)


def column(rows: Sequence[Object], name: str) -> list[Any]:
    """One field of every row. A dotted name reaches into nested objects."""
    if "." not in name:
        return [row.get(name, ABSENT) for row in rows]
    steps = name.split(".")
    return [row[name] if name in row else _follow(row, steps) for row in rows]


def _follow(value: Any, steps: Sequence[str]) -> Any:
    for step in steps:
        value = value.get(step, ABSENT) if type(value) is dict else ABSENT
    return value


def objects_in(value: Any) -> Iterator[Object]:
    if type(value) is dict:
        yield value
    if type(value) in (dict, list):
        for inner in value.values() if type(value) is dict else value:
            yield from objects_in(inner)


class Dropper:
    """Removes the fields whose dotted path ends in one of the patterns."""

    def __init__(self, patterns: Sequence[str], path: str = "") -> None:
        self._patterns = patterns
        self._path = path
        self._below: dict[str, Dropper | None] = {}  # None for a field to drop

    def drop_from(self, value: Any) -> None:
        if type(value) is list:
            for item in value:
                self.drop_from(item)
        elif type(value) is dict and self._patterns:
            for name, inner in list(value.items()):
                below = self._below[name] if name in self._below else self._decide(name)
                if below is None:
                    del value[name]
                elif type(inner) in (dict, list):
                    below.drop_from(inner)

    def _decide(self, name: str) -> "Dropper | None":
        path = f"{self._path}.{name}"
        dropped = any(
            path.endswith(f".{pattern}") or fnmatchcase(path, f"*.{pattern.replace('[]', '')}")
            for pattern in self._patterns
        )
        self._below[name] = None if dropped else Dropper(self._patterns, path)
        return self._below[name]
