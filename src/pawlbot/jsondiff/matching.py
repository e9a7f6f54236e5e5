"""Pairing the rows of two lists, whatever their order, in time that grows with their length."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any

from pawlbot.jsondiff.identity import combined_key
from pawlbot.jsondiff.values import ABSENT, Object, canonical, column

Rows = Sequence[Object]

# Up to this many pairs of rows are each weighed against the others.
_MOST_WEIGHED = 144


@dataclass
class Matching:
    pairs: list[tuple[Object, Object]] = field(default_factory=list)
    removed: list[Object] = field(default_factory=list)
    added: list[Object] = field(default_factory=list)


def match_rows(base: Rows, head: Rows, key: Sequence[str]) -> Matching:
    """Pair rows by `key`. Those that share a key, or have none, are paired by their content."""
    matching = Matching()
    if not key:
        _match_content(base, head, matching, same_key=False)
        return matching
    ours, theirs = _identities(base, key), _identities(head, key)
    if len(by_identity := dict(zip(theirs, head, strict=True))) == len(head) and len(set(ours)) == len(base):
        return _match_distinct(base, ours, by_identity)
    waiting = _grouped(head, theirs)
    for identity, before in _grouped(base, ours).items():
        after = waiting.pop(identity, None)
        if after is None:
            matching.removed += before
        elif len(before) == len(after) == 1:
            matching.pairs.append((before[0], after[0]))
        else:
            _match_content(before, after, matching, same_key=identity != ABSENT)
    matching.added += [row for rows in waiting.values() for row in rows]
    return matching


def pair_by_all_but_floats(matching: Matching, are_close: Callable[[Object, Object], bool]) -> None:
    """Pair left-over rows that differ only in their floats: in order, unless they are close only once sorted."""
    waiting = _grouped(matching.added, list(map(_without_floats, matching.added)))
    paired: list[tuple[Object, Object]] = []
    for shape, before in _grouped(matching.removed, list(map(_without_floats, matching.removed))).items():
        if len(after := waiting.get(shape, [])) == len(before):
            pairs = list(zip(before, after, strict=True))
            if len(pairs) > 1 and not all(starmap(are_close, pairs)):
                by_size = list(zip(sorted(before, key=_floats), sorted(after, key=_floats), strict=True))
                pairs = by_size if all(starmap(are_close, by_size)) else pairs
            paired += pairs
    taken = {id(row) for pair in paired for row in pair}
    matching.pairs += paired
    matching.removed = [row for row in matching.removed if id(row) not in taken]
    matching.added = [row for row in matching.added if id(row) not in taken]


def _without_floats(value: Any) -> Hashable:
    if type(value) is dict:
        return frozenset([(name, _without_floats(inner)) for name, inner in value.items()])
    if type(value) is list:
        return tuple(map(_without_floats, value))
    return float if type(value) is float else canonical(value)


def _floats(value: Any) -> list[float]:
    if type(value) in (dict, list):
        inners = value if type(value) is list else [value[name] for name in sorted(value)]
        return [number for inner in inners for number in _floats(inner)]
    return [value] if type(value) is float and value == value else []


def _match_distinct(base: Rows, identities: Sequence[Hashable], waiting: dict[Hashable, Object]) -> Matching:
    """The usual case, in which no key repeats and no row needs a group of its own."""
    pairs = [(row, waiting.pop(identity, None)) for identity, row in zip(identities, base, strict=True)]
    return Matching(
        pairs=[(before, after) for before, after in pairs if after is not None],
        removed=[before for before, after in pairs if after is None],
        added=list(waiting.values()),
    )


def _identities(rows: Rows, key: Sequence[str]) -> Sequence[Hashable]:
    columns = [list(map(canonical, column(rows, name))) for name in key]
    return columns[0] if len(key) == 1 else list(zip(*columns, strict=True))


def _grouped(rows: Rows, identities: Sequence[Hashable]) -> dict[Hashable, list[Object]]:
    groups = defaultdict(list)
    for identity, row in zip(identities, rows, strict=True):
        groups[identity].append(row)
    return groups


def _match_content(base: Rows, head: Rows, matching: Matching, *, same_key: bool) -> None:
    """Pair equal rows, then those that differ only in shape, then those that are most alike."""
    fields = {name for row in base for name in row}
    head_fields = {name for row in head for name in row}
    if fields == head_fields:
        base, head = _pair_equal(base, head, matching, canonical)
    elif shared := list(fields & head_fields):
        base, head = _pair_equal(
            base, head, matching, lambda row: tuple([canonical(row.get(n, ABSENT)) for n in shared])
        )
    if len(base) * len(head) <= _MOST_WEIGHED:
        base, head = _pair_most_alike(base, head, matching, least=0 if same_key else 0.5)
    else:
        base, head = _pair_many(base, head, matching, same_key=same_key)
    matching.removed += base
    matching.added += head


def _pair_equal(base: Rows, head: Rows, matching: Matching, digest: Callable[[Object], Hashable]) -> tuple[Rows, Rows]:
    waiting = _grouped(head[::-1], [digest(row) for row in reversed(head)])
    left, taken = [], set()
    for row in base:
        if twins := waiting.get(digest(row)):
            matching.pairs.append((row, twin := twins.pop()))
            taken.add(id(twin))
        else:
            left.append(row)
    return left, [row for row in head if id(row) not in taken]


def _pair_most_alike(base: Rows, head: Rows, matching: Matching, least: float) -> tuple[Rows, Rows]:
    if not base or not head:
        return base, head
    left, right = dict(enumerate(base)), dict(enumerate(head))
    for unlikeness, i, j in _ranked_pairs(base, head):
        if -unlikeness >= least and i in left and j in right:
            matching.pairs.append((left.pop(i), right.pop(j)))
    return list(left.values()), list(right.values())


def _ranked_pairs(base: Rows, head: Rows) -> list[tuple[float, int, int]]:
    """Every pair of rows, by the share of their common fields in which they agree, negated to put the best first."""
    ours, theirs = ([{(name, canonical(v)) for name, v in row.items()} for row in rows] for rows in (base, head))
    return sorted(
        (-len(ours[i] & theirs[j]) / (len(before.keys() & after.keys()) or 1), i, j)
        for i, before in enumerate(base)
        for j, after in enumerate(head)
    )


def _pair_many(base: Rows, head: Rows, matching: Matching, *, same_key: bool) -> tuple[Rows, Rows]:
    """Too many changed rows to weigh: other fields may tell them apart, and under one key their order does."""
    if key := combined_key(base, head):
        inner = match_rows(base, head, key)
        matching.pairs += inner.pairs
        return inner.removed, inner.added
    paired = min(len(base), len(head)) if same_key else 0
    matching.pairs += zip(base[:paired], head[:paired], strict=True)
    return base[paired:], head[paired:]
