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
_FOR_HOST = {
    "cyclomatic-complexity": 50,
    "function-lines": 250,
    "nested-blocks": 7,
    "arguments": 20,
    "module-lines": 3000,
    "duplicate-code": 24,
}
_FOR_DEVICE = {"cyclomatic-complexity": 80, "function-lines": 500, "nested-blocks": 8, "arguments": 24}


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
    if strict or CPP.key not in found:
        return Adoption(keys)
    native = {path for path in paths if CPP.owns(path) and is_sized(change, path)}
    files = change.head.facts(native - change.head.machine_written(native))
    units = [unit for facts in files.values() for unit in facts.definitions if unit.kind != "class"]
    host = _fitted([unit for unit in units if not unit.on_device], _FOR_HOST)
    # Most device functions are a few lines long, and say nothing of how large a kernel may be.
    device = _fitted([unit for unit in units if unit.kernel_decorator], _FOR_DEVICE)
    return Adoption(
        keys, f"{_override('Native code', (), host)}\n{_override('Code on the GPU', (KERNEL, DEVICE), device)}"
    )


def _fitted(units: Sequence[Unit], least: Mapping[str, int]) -> dict[str, int]:
    measured = [values_of(unit) for unit in units]
    fitted = {}
    for metric, limit in least.items():
        values = sorted(one.get(metric) or 0 for one in measured if metric in one)
        fitted[metric] = max([limit, *values[int(_SHARE_WITHIN * len(values)) :][:1]])
    return fitted


def _override(title: str, decorators: Sequence[str], limits: Mapping[str, int]) -> str:
    lines = [
        "[[gate.overrides]]".ljust(35) + f"# {title}. `pawl init` fitted these to let {_SHARE_WITHIN:.0%} of it pass",
        f'languages = ["{CPP.key}"]',
        *([f"decorators = {json.dumps(decorators)}"] if decorators else []),
        *(f"limits.{metric} = {limit}" for metric, limit in limits.items()),
    ]
    return "".join(f"{line}\n" for line in lines)
