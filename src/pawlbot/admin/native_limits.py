"""The languages of a repository, and limits for its native code, which is longer and branchier than Python by nature.

Too few merges touch native code to fit limits to them, so they are fitted to the code that is there.
"""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from pawlbot.code.change import Change
from pawlbot.code.cpp.kernels import DEVICE, KERNEL
from pawlbot.code.cpp.language import CPP
from pawlbot.code.facts import Unit
from pawlbot.code.language import languages, source_language
from pawlbot.config.gate import LanguageKey
from pawlbot.gate.readings import values_of
from pawlbot.gate.settings import is_checked, is_sized

_SHARE_WITHIN = 0.98  # of the existing functions


class _CodeKind(NamedTuple):
    title: str
    decorators: tuple[str, ...]
    least: Mapping[str, int]  # limits
    notes: tuple[str, ...]  # the metrics for which maintainers seldom send a change back


_HOST = _CodeKind(
    "Native code",
    (),
    {
        "cyclomatic-complexity": 50,
        "function-lines": 250,
        "nested-blocks": 7,
        "arguments": 16,
        "module-lines": 3000,
        "duplicate-code": 24,
    },
    ("arguments", "module-lines"),
)
_DEVICE = _CodeKind(
    "Code on the GPU",
    (KERNEL, DEVICE),
    {"cyclomatic-complexity": 100, "function-lines": 500, "nested-blocks": 8},
    ("function-lines", "nested-blocks"),
)


class Adoption(NamedTuple):
    languages: tuple[LanguageKey, ...] = ()
    overrides: str = ""  # as TOML

    @property
    def listing(self) -> str:
        return f"languages = {json.dumps(self.languages)}"


def adoption_for(change: Change, *, strict: bool) -> Adoption:
    """For the code at `change.head`."""
    paths = [path for path in change.head.source_paths if is_checked(change, path)]
    found = {source_language(path).key for path in paths}
    keys = tuple(cast(LanguageKey, key) for key in dict.fromkeys(it.key for it in languages()) if key in found)
    return Adoption(keys, "" if strict or CPP.key not in found else _native_overrides(change))


def _native_overrides(change: Change) -> str:
    native = {path for path in filter(CPP.owns, change.head.source_paths) if is_sized(change, path)}
    files = change.head.facts(native - change.head.machine_written(native))
    units = [unit for facts in files.values() for unit in facts.definitions if unit.kind != "class"]
    host = _override(_HOST, [unit for unit in units if not unit.on_device])
    # Most device functions are a few lines long, and say nothing of how large a kernel may be.
    device = _override(_DEVICE, [unit for unit in units if unit.kernel_decorator])
    return f"{host}\n{device}"


def _fitted(units: Sequence[Unit], least: Mapping[str, int]) -> dict[str, int]:
    measured = [values_of(unit) for unit in units]
    fitted = {}
    for metric, limit in least.items():
        values = sorted(one.get(metric) or 0 for one in measured if metric in one)
        fitted[metric] = max([limit, *values[int(_SHARE_WITHIN * len(values)) :][:1]])
    return fitted


def _override(place: _CodeKind, units: Sequence[Unit]) -> str:
    lines = [
        "[[gate.overrides]]".ljust(35) + f"# {place.title}. At least {_SHARE_WITHIN:.0%} of it was within each limit",
        f'languages = ["{CPP.key}"]',
        *([f"decorators = {json.dumps(place.decorators)}"] if place.decorators else []),
        *(f"limits.{metric} = {limit}" for metric, limit in _fitted(units, place.least).items()),
        *(f'rules.{metric} = "note"' for metric in place.notes),
    ]
    return "".join(f"{line}\n" for line in lines)
