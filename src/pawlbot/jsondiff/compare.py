"""The difference between two JSON records: changes of shape apart from changes of value."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pawlbot.jsondiff.identity import evident_key
from pawlbot.jsondiff.matching import match_rows, pair_by_all_but_floats
from pawlbot.jsondiff.numbers import EXACT, Closeness, ErrorTally, are_measures
from pawlbot.jsondiff.values import ABSENT, Object, clipped, column, holds_rows, is_table, same, shown, spelled_alike
from pawlbot.results.ledger_diff import ChangedRow, ExampleRow, Fields, RecordDiff, RowList, Rows, ValueChange

_CONTAINERS = (dict, list)
_BARE_VALUE = "value"  # the field that stands for a top-level item which is not an object


def diff_records(base: Any, head: Any, keys: Sequence[str] = (), closeness: Closeness = EXACT) -> RecordDiff:
    """Compare parsed JSON. Rows are matched by those of `keys` that their list has, or else by an evident field."""
    differ = _Differ(keys, closeness)
    differ.compare(base, head)
    lists = tuple(tally.summary() for tally in differ.tallies.values())
    gained: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    for row_list in lists:
        gained.update(row_list.fields.added)
        lost.update(row_list.fields.removed)
    return RecordDiff(
        rows=Rows(added=tuple(differ.added), removed=tuple(differ.removed), changed=tuple(differ.changed)),
        fields=Fields(added=dict(gained), removed=dict(lost)),
        lists=lists,
        errors=tuple(
            errors.summary(clipped(f"{tally.path}[].{name}" if tally.path else name))
            for tally in differ.tallies.values()
            for name, errors in tally.errors.items()
        ),
    )


def are_close(base: Any, head: Any, closeness: Closeness) -> bool:
    """Like `same`, but numbers need only be close, and rows have an order."""
    if type(base) is dict and type(head) is dict:
        return base.keys() == head.keys() and all(are_close(base[name], head[name], closeness) for name in base)
    if type(base) is list and type(head) is list:
        return len(base) == len(head) and all(are_close(a, b, closeness) for a, b in zip(base, head, strict=True))
    return closeness.accepts(base, head) or same(base, head)


def key_for(base: list[Object], head: list[Object], keys: Sequence[str], *, must_match: bool = False) -> Sequence[str]:
    sides = [rows for rows in (base, head) if rows]
    if not sides:
        return ()
    given = [name for name in keys if all(column(rows, name).count(ABSENT) < len(rows) for rows in sides)]
    return given or evident_key(base, head, must_match=must_match)


@dataclass
class _Tally:
    path: str
    key: Sequence[str] = ()
    added: int = 0
    removed: int = 0
    changed: int = 0
    gained: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    errors: defaultdict[str, ErrorTally] = field(default_factory=lambda: defaultdict(ErrorTally))

    def summary(self) -> RowList:
        return RowList(
            path=self.path,
            key=tuple(self.key),
            added=self.added,
            removed=self.removed,
            changed=self.changed,
            fields=Fields(added=_counts(self.gained), removed=_counts(self.lost)),
            values=_counts(self.values),
        )


def _counts(names: list[str]) -> dict[str, int]:
    return {clipped(name): count for name, count in sorted(Counter(names).items(), key=lambda item: -item[1])}


@dataclass(slots=True)
class _Place:
    """One row. Its label is spelled only if the row is reported."""

    tally: _Tally
    row: Object | str | None  # a row of a list, the name of an entry in a table, or None for the record itself
    parent: "_Place | None" = None

    def label(self) -> str:
        own = self.row or ""
        if isinstance(self.row, dict):
            values = ((name, column([self.row], name)[0]) for name in self.tally.key)
            named = [f"{name}={v if type(v) is str else shown(v)}" for name, v in values if v is not ABSENT]
            own = ", ".join(named) or shown(self.row)
        outer = self.parent.label() if self.parent else ""
        return clipped(f"{outer} / {own}" if outer else str(own))


class _Element(NamedTuple):
    """One number of a row's field."""

    place: _Place
    steps: tuple[int | str, ...] = ()

    def __str__(self) -> str:
        return clipped(f"{self.place.label()} {list(self.steps) or ''}".strip())


class _Differ:
    def __init__(self, keys: Sequence[str], closeness: Closeness) -> None:
        self.closeness = closeness
        self.keys = keys
        self.tallies: dict[str, _Tally] = {}
        self.added: list[ExampleRow] = []
        self.removed: list[ExampleRow] = []
        self.changed: list[ChangedRow] = []

    def compare(self, base: Any, head: Any) -> None:
        top = _Place(self._tally(""), None)
        if type(base) is list and type(head) is list:
            self._list(_as_rows(base), _as_rows(head), top.tally, top)
        elif type(base) is not dict or type(head) is not dict:
            self._row({_BARE_VALUE: base}, {_BARE_VALUE: head}, top)
        elif is_table(base, head):
            self._table(base, head, top.tally, top)
        else:
            self._row(base, head, top)

    def _tally(self, path: str) -> _Tally:
        if path not in self.tallies:
            self.tallies[path] = _Tally(clipped(path))
        return self.tallies[path]

    def _list(self, base: list[Object], head: list[Object], tally: _Tally, parent: _Place) -> None:
        # Lists inside rows share one tally, and the first key found serves them all.
        tally.key = tally.key or key_for(base, head, self.keys)
        matching = match_rows(base, head, tally.key)
        if not tally.key and matching.removed and matching.added and (self.closeness or _are_bare(base)):
            pair_by_all_but_floats(matching, lambda before, after: are_close(before, after, self.closeness))
        self._unmatched(matching.removed, matching.added, tally, parent)
        for before, after in matching.pairs:
            if not spelled_alike(before, after):
                self._row(before, after, _Place(tally, before, parent))

    def _table(self, base: Object, head: Object, tally: _Tally, parent: _Place) -> None:
        self._unmatched([name for name in base if name not in head], [n for n in head if n not in base], tally, parent)
        for name, before in base.items():
            if name in head and not spelled_alike(before, head[name]):
                self._row(before, head[name], _Place(tally, name, parent))

    def _unmatched(self, removed: Sequence[Any], added: Sequence[Any], tally: _Tally, parent: _Place) -> None:
        tally.removed += len(removed)
        tally.added += len(added)
        self.removed += [ExampleRow(list=tally.path, key=_Place(tally, row, parent).label()) for row in removed]
        self.added += [ExampleRow(list=tally.path, key=_Place(tally, row, parent).label()) for row in added]

    def _row(self, base: Object, head: Object, place: _Place) -> None:
        changes: list[ValueChange] = []
        self._fields(base, head, "", place, changes)
        if changes:
            place.tally.changed += 1
            self.changed.append(ChangedRow(list=place.tally.path, key=place.label(), values=tuple(changes)))

    def _fields(self, base: Object, head: Object, prefix: str, place: _Place, changes: list[ValueChange]) -> None:
        if base.keys() != head.keys():
            place.tally.gained += [prefix + name for name in head if name not in base]
            place.tally.lost += [prefix + name for name in base if name not in head]
        for name, before in base.items():
            after = head.get(name, before)
            kind = type(before)
            if kind is type(after) and kind not in _CONTAINERS and before == after:
                continue
            if name in head and not self._nested(before, after, prefix + name, place, changes):
                place.tally.values.append(prefix + name)
                changes.append(ValueChange(field=clipped(prefix + name), base=shown(before), head=shown(after)))

    def _nested(self, base: Any, head: Any, name: str, place: _Place, changes: list[ValueChange]) -> bool:
        """Look inside a field. False means that it is one plain value, which changed."""
        if type(base) is not type(head) or type(base) not in _CONTAINERS:
            return self._agree(base, head, name, place)
        # Outside rows even equal lists are entered, so that they can be called unchanged.
        if place.row is not None and spelled_alike(base, head):
            return True
        path = name if place.row is None else f"{place.tally.path}[].{name}"
        if type(base) is list:
            if not holds_rows(base, head):
                return same(base, head) or self._agree(base, head, name, place)
            self._list(base, head, self._tally(path), place)
        elif is_table(base, head):
            self._table(base, head, self._tally(path), place)
        else:
            self._fields(base, head, f"{name}.", place, changes)
        return True

    def _agree(self, base: Any, head: Any, name: str, place: _Place, steps: tuple[int | str, ...] = ()) -> bool:
        """Whether a plain value is the same on both sides, or close enough. Tallies the numbers that are not."""
        if are_measures(base, head):
            if (
                base == head
                or (base != base and head != head)
                or (self.closeness and self.closeness.accepts(base, head))
            ):
                return True
            place.tally.errors[name].add(base, head, _Element(place, steps))
            return False
        if (inner := _common_steps(base, head)) is None:
            return same(base, head)
        disagreeing = [step for step in inner if not self._agree(base[step], head[step], name, place, (*steps, step))]
        return not disagreeing


def _common_steps(base: Any, head: Any) -> Sequence[int | str] | None:
    """The indexes or names inside two values, if they have the same."""
    if type(base) is list and type(head) is list and len(base) == len(head):
        return range(len(base))
    return list(base) if type(base) is dict and type(head) is dict and base.keys() == head.keys() else None


def _are_bare(rows: list[Object]) -> bool:
    return all(row.keys() == {_BARE_VALUE} for row in rows)


def _as_rows(items: list[Any]) -> list[Object]:
    return [item if type(item) is dict else {_BARE_VALUE: item} for item in items]
