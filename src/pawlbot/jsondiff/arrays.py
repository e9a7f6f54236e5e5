"""The difference between two sets of named arrays. It imports NumPy, so import it only once there is an array."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pawlbot.jsondiff.numbers import EXACT, Closeness, jitter_margin, largest_error
from pawlbot.jsondiff.values import clipped
from pawlbot.results.ledger_diff import ChangedRow, ExampleRow, NumberErrors, RecordDiff, RowList, Rows, ValueChange

_NUMERIC = "biufc"
_CHUNK = 2**20  # elements compared at a time, since each step makes a copy in 64 bits


@dataclass(frozen=True, eq=False)
class Array:
    dtype: str  # as stored: a type that NumPy lacks, such as bfloat16, has its `values` in float32
    values: NDArray[Any]


class Jitter(NamedTuple):
    """How runs of the same code differ in an array."""

    closeness: Closeness = EXACT
    is_all_noise: bool = False


def measure_jitter(first: Array, repeats: Sequence[Array]) -> Jitter | None:
    """None if the runs agree. An error is measured against the element, or a typical one where that is larger."""
    if any((other.dtype, other.values.shape) != (first.dtype, first.values.shape) for other in repeats):
        return Jitter(is_all_noise=True)
    varied = [other.values for other in repeats if other.values.tobytes() != first.values.tobytes()]
    if not varied:
        return None
    if first.values.dtype.kind not in _NUMERIC:
        return Jitter(is_all_noise=True)
    with np.errstate(all="ignore"):
        size = np.abs(_wide(first.values))
        spread = np.maximum.reduce([_distance(first.values, other) for other in varied])
        moved = np.isfinite(spread) & (spread > 0)
        if not moved.any():
            return None
        typical = float(np.median(np.maximum(size, spread)[moved]))
        rate = float((spread[moved] / (size[moved] + typical)).max())
    closeness = Closeness(rtol=(wide := rate * jitter_margin(int(moved.sum()))), atol=wide * typical)
    # The margin is left out, or few elements with a little jitter would count as noise.
    return Jitter(closeness, is_all_noise=rate >= 0.25)


def diff_arrays(
    base: Mapping[str, Array],
    head: Mapping[str, Array],
    closeness: Closeness = EXACT,
    jitter: Mapping[str, Jitter] | None = None,
) -> RecordDiff:
    """Each array is a row, under its name, with the fields `dtype`, `shape` and `values`."""
    changed, errors = [], []
    for name in (name for name in base if name in head):
        changes = list(_form_changes(base[name], head[name]))
        own = (jitter or {}).get(name, Jitter())
        if found := _value_change(clipped(name), base[name].values, head[name].values, closeness, own.closeness):
            changes.append(found.example)
            errors.append(found.errors)
        if changes:
            changed.append(ChangedRow(list="", key=clipped(name), values=tuple(changes)))
    added, removed = (
        tuple(ExampleRow(list="", key=clipped(name)) for name in ours if name not in theirs)
        for ours, theirs in ((head, base), (base, head))
    )
    counts = dict(Counter(change.field for row in changed for change in row.values))
    return RecordDiff(
        rows=Rows(added=added, removed=removed, changed=tuple(changed)),
        lists=(RowList(path="", added=len(added), removed=len(removed), changed=len(changed), values=counts),),
        errors=tuple(errors),
    )


def _form_changes(base: Array, head: Array) -> Iterator[ValueChange]:
    if base.dtype != head.dtype:
        yield ValueChange(field="dtype", base=clipped(base.dtype), head=clipped(head.dtype))
    if base.values.shape != head.values.shape:
        yield ValueChange(field="shape", base=str(list(base.values.shape)), head=str(list(head.values.shape)))


class _Difference(NamedTuple):
    example: ValueChange
    errors: NumberErrors


class _Worst(NamedTuple):
    size: float = -1.0
    position: int = 0


def _value_change(
    name: str, base: NDArray[Any], head: NDArray[Any], closeness: Closeness, jitter: Closeness
) -> _Difference | None:
    numeric = base.dtype.kind in _NUMERIC and head.dtype.kind in _NUMERIC
    if base.shape != head.shape or not (numeric or _are_of_one_kind(base, head)):
        return None
    ours, theirs = base.reshape(-1), head.reshape(-1)
    differing, not_finite, example, absolute, relative = 0, 0, 0, _Worst(), _Worst()
    for start in range(0, ours.size, _CHUNK):
        before, after = ours[start : start + _CHUNK], theirs[start : start + _CHUNK]
        places = _beyond(before, after, closeness, jitter) if numeric else _unequal(before, after)
        differing += places.size
        if not places.size:
            continue
        example = start + int(places[0])
        if numeric:
            with np.errstate(all="ignore"):
                error, size = _distance(before[places], after[places]), np.abs(_wide(before[places]))
                not_finite += int((~np.isfinite(error)).sum())
                absolute = max(absolute, _worst(error, start + places))
                relative = max(relative, _worst(error / size, start + places))
    if not differing:
        return None
    example = absolute.position if absolute.size >= 0 else example
    errors = NumberErrors(
        field=name,
        differing=differing,
        elements=ours.size,
        not_finite=not_finite,
        absolute=largest_error(absolute.size, _index(absolute.position, base.shape)),
        relative=largest_error(relative.size, _index(relative.position, base.shape)),
    )
    shown = ValueChange(field="values", base=clipped(str(ours[example])), head=clipped(str(theirs[example])))
    return _Difference(shown, errors)


def _are_of_one_kind(base: NDArray[Any], head: NDArray[Any]) -> bool:
    return bool(base.dtype == head.dtype or base.dtype.kind == head.dtype.kind != "V")


def _beyond(base: NDArray[Any], head: NDArray[Any], closeness: Closeness, jitter: Closeness) -> NDArray[np.intp]:
    """The positions that differ by more than either allows. NaN equals NaN, and an infinity only itself."""
    if {base.dtype.kind, head.dtype.kind}.isdisjoint("fc"):
        closeness = EXACT
    with np.errstate(all="ignore"):
        places = np.flatnonzero((base != head) & ~(np.isnan(base) & np.isnan(head)))
        error, before = _distance(base[places], head[places]), _wide(base[places])
        close = np.isfinite(error) & (error <= np.maximum(closeness.allowance(before), jitter.allowance(before)))
    return np.delete(places, close)


def _unequal(base: NDArray[Any], head: NDArray[Any]) -> NDArray[np.intp]:
    if base.dtype != head.dtype:
        return np.flatnonzero(base != head)
    raw = f"V{base.itemsize}"  # by their bytes, or no NaN in a record and no missing date would equal itself
    return np.flatnonzero(np.ascontiguousarray(base).view(raw) != np.ascontiguousarray(head).view(raw))


def _distance(base: NDArray[Any], head: NDArray[Any]) -> NDArray[np.float64]:
    distance: NDArray[np.float64] = np.abs(_wide(head) - _wide(base))
    if base.dtype.kind in "iu" and head.dtype.kind in "iu":
        distance = np.maximum(distance, (base != head).reshape(-1))  # a float can't tell large integers apart
    return distance


def _wide(values: NDArray[Any]) -> NDArray[Any]:
    return values.reshape(-1).astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def _worst(errors: NDArray[np.float64], places: NDArray[np.intp]) -> _Worst:
    finite = np.where(np.isfinite(errors), errors, -1.0)
    return _Worst(float(finite.max()), int(places[finite.argmax()]))


def _index(position: int, shape: tuple[int, ...]) -> str:
    return str([int(step) for step in np.unravel_index(position, shape)]) if shape else "[]"
