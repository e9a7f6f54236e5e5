"""Finding the field that identifies the rows of a list."""

import re
from collections.abc import Hashable, Sequence, Set
from typing import NamedTuple

from pawlbot.jsondiff.values import ABSENT, Object, canonical, column

_CERTAIN_NAMES = ("id", "_id", "key", "pk", "uuid", "name")
_USUAL_NAMES = (*_CERTAIN_NAMES, "fingerprint", "variant", "slug", "path", "file", "url", "label", "title")
_IDENTIFYING_ENDING = re.compile(r"(?:[_-](?:id|key|name)|[a-z](?:Id|ID|Key|Name))$")
_MOSTLY = 0.9
_SAMPLED_ROWS = 200


class _Candidate(NamedTuple):
    field: str
    unique: bool
    shared: bool  # whether its values match up at least half of the shorter side


def evident_key(base: Sequence[Object], head: Sequence[Object], *, must_match: bool = False) -> tuple[str, ...]:
    """The identity field, if there is one. With `must_match`, never one whose values the sides don't share."""
    rows = base or head
    typical = rows[len(rows) // 2]  # the first row and the last may be a header and a summary
    fields = _plain_fields(typical)
    named = []
    for name in sorted(filter(_sounds_like_identity, fields), key=_preference):
        if candidate := _weigh(name, base, head):
            if candidate.unique and candidate.shared:
                return (name,)
            named.append(candidate)
    fields += _nested_identities(typical)
    return _second_best(named, must_match) or _unique_field(fields, base, head) or _first_shared(named)


def combined_key(base: Sequence[Object], head: Sequence[Object]) -> tuple[str, ...]:
    """Fields that together tell the rows apart and match them up, such as a model and a batch size."""
    names = [name for name, value in base[len(base) // 2].items() if type(value) not in (dict, list)]
    on_base, on_head = ({name: list(map(canonical, column(rows, name))) for name in names} for rows in (base, head))
    key: tuple[str, ...] = ()
    distinct = 1
    for name in sorted(names, key=lambda name: -len(set(on_base[name]))):
        before, after = (set(zip(*(side[part] for part in (*key, name)), strict=True)) for side in (on_base, on_head))
        if max(len(before), len(after)) > distinct and _overlap(before, after):
            key, distinct = (*key, name), max(len(before), len(after))
            if len(before) >= _MOSTLY * len(base) and len(after) >= _MOSTLY * len(head):
                return key
    return ()


def _plain_fields(row: Object) -> list[str]:
    return [name for kind in (str, int) for name, value in row.items() if type(value) is kind]


def _nested_identities(row: Object) -> list[str]:
    """The nested fields that may identify a row, such as `metadata.name`."""
    return [
        f"{outer}.{name}"
        for outer, inner in row.items()
        if type(inner) is dict
        for name in sorted(filter(_sounds_like_identity, _plain_fields(inner)), key=_preference)
    ]


def _second_best(named: Sequence[_Candidate], must_match: bool) -> tuple[str, ...]:
    """A field such as `id` is the identity even if its values repeat, or are all new."""
    certain = (candidate for candidate in named if candidate.field.lower() in _CERTAIN_NAMES)
    return tuple(c.field for c in certain if c.shared or (c.unique and not must_match))[:1]


def _first_shared(named: Sequence[_Candidate]) -> tuple[str, ...]:
    return tuple(candidate.field for candidate in named if candidate.shared)[:1]


def _unique_field(fields: Sequence[str], base: Sequence[Object], head: Sequence[Object]) -> tuple[str, ...]:
    for name in fields:
        sample = _weigh(name, base[:_SAMPLED_ROWS], head[:_SAMPLED_ROWS])
        if sample and sample.unique and (whole := _weigh(name, base, head)) and whole.unique and whole.shared:
            return (name,)
    return ()


def _sounds_like_identity(name: str) -> bool:
    return name.lower() in _USUAL_NAMES or bool(_IDENTIFYING_ENDING.search(name))


def _preference(name: str) -> tuple[int, str]:
    return _USUAL_NAMES.index(name.lower()) if name.lower() in _USUAL_NAMES else len(_USUAL_NAMES), name


def _weigh(name: str, base: Sequence[Object], head: Sequence[Object]) -> _Candidate | None:
    columns = column(base, name), column(head, name)
    try:
        before, after = map(set, columns)
    except TypeError:  # it holds a list or an object somewhere
        return None
    if any(values.count(ABSENT) > (1 - _MOSTLY) * len(values) for values in columns):
        return None
    unique = len(before) >= _MOSTLY * len(base) and len(after) >= _MOSTLY * len(head)
    return _Candidate(name, unique, _overlap(before, after))


def _overlap(before: Set[Hashable], after: Set[Hashable]) -> bool:
    return 2 * len(before & after) >= min(len(before), len(after))
