"""The places in which two recorded values differ, spelled as Python reaches them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from math import prod
from typing import Any

from pawlbot.difftest.hooks.pawl_snapshot import ARRAYS, TYPE, sample_step
from pawlbot.jsondiff.numbers import ErrorTally, is_number
from pawlbot.jsondiff.values import Object, clipped, same, spelled_alike
from pawlbot.results.ledger_diff import NumberErrors, ValueChange

_SHOWN_CHARACTERS = 80
_CONTEXT_CHARACTERS = 20


def examples(base: Any, head: Any, path: str) -> Iterator[ValueChange | NumberErrors]:
    """Fields that only one side has are left to the ledger diff."""
    if spelled_alike(base, head):
        return
    if _is_array(base) and _is_array(head):
        yield from _of_arrays(base, head, path)
    elif (parts := _common_parts(base, head)) is not None:
        for step, key in parts.items():
            yield from examples(base[key], head[key], path + step)
    elif not same(base, head):
        yield _change(path, _spelled(base), _spelled(head))


def _common_parts(base: Any, head: Any) -> dict[str, str | int] | None:
    """The names or indexes inside two values of one form, each under its spelling."""
    if type(base) is type(head) is dict and base.get(TYPE) == head.get(TYPE):
        return {f".{name}" if name.isidentifier() else f"[{name}]": name for name in base if name in head}
    if type(base) is type(head) is list and len(base) == len(head):
        return {f"[{index}]": index for index in range(len(base))}
    return None


def _is_array(value: Any) -> bool:
    return type(value) is dict and value.get(TYPE) in ARRAYS


def _of_arrays(base: Object, head: Object, path: str) -> Iterator[ValueChange | NumberErrors]:
    if _spelled(base) != _spelled(head):
        yield _change(path, _spelled(base), _spelled(head))
    if base["shape"] != head["shape"]:
        return
    part = "means" if same(base["values"], head["values"]) else "values"
    olds, news = base.get(part, []), head.get(part, [])
    if not all(map(is_number, (*olds, *news))):
        yield from examples(olds, news, f"{path}.{part}")
        return
    step, tally = sample_step(prod(base["shape"])), ErrorTally()
    for index, (old, new) in enumerate(zip(olds, news, strict=False)):
        if not same(old, new):
            tally.add(old, new, _position(index * step, base["shape"]) if part == "values" else "")
    name = path if step == 1 else f"{path} ({'a sample' if part == 'values' else 'means of slices'})"
    if tally.differing:
        yield replace(tally.summary(clipped(name)), elements=len(olds))


def _position(flat: int, shape: Sequence[int]) -> str:
    return str([flat // prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)] or "")


def _spelled(value: Any) -> str:
    if _is_array(value):
        gradient = " requires_grad" if value.get("requires_grad") else ""
        return f"{value[TYPE]} {value['dtype']} {value['shape']}{gradient}"
    if type(value) is list:
        return f"[{', '.join(map(_spelled, value))}]"
    if type(value) is dict and TYPE in value:
        fields = (f"{name}={_spelled(inner)}" for name, inner in value.items() if name != TYPE)
        return f"{value[TYPE]}({', '.join(fields)})"
    return json.dumps(value, ensure_ascii=False)


def _change(path: str, base: str, head: str) -> ValueChange:
    """Long values are shown from a little before they part."""
    is_long = max(len(base), len(head)) > _SHOWN_CHARACTERS
    shared = next((at for at, (a, b) in enumerate(zip_longest(base, head)) if a != b), 0)
    start = max(0, shared - _CONTEXT_CHARACTERS) if is_long else 0
    return ValueChange(
        field=clipped(path.removeprefix(".") or "content"), base=_window(base, start), head=_window(head, start)
    )


def _window(text: str, start: int) -> str:
    end = start + _SHOWN_CHARACTERS
    return clipped(f"{'…' if start else ''}{text[start:end]}{'…' if len(text) > end else ''}")
