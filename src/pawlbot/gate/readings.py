"""Each unit's size and complexity, beside the limits that apply to it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import cycle
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts, Unit
from pawlbot.code.revision import Revision
from pawlbot.config.gate import Limits, limits_by_metric
from pawlbot.config.model import Config
from pawlbot.errors import PawlError
from pawlbot.gate.settings import MAINTAINABILITY_INDEX, badness, is_sized, level_of, limits_at
from pawlbot.results.gate import Debt

COGNITIVE = "cognitive-complexity"
OF_ANY_CODE = ("cyclomatic-complexity", "nested-blocks")  # also outside functions, or code could hide there
_DEFAULTS = limits_by_metric(Limits())


class LimitReading(NamedTuple):
    metric: str
    value: int
    limit: int

    @property
    def excess(self) -> int:
        return max(0, badness(self.metric, self.value - self.limit))

    @property
    def is_loosened(self) -> bool:
        return self.limit > _DEFAULTS[self.metric]


Readings = dict[tuple[str, str], dict[str, LimitReading]]  # by path and label, then by metric


def read_limits(change: Change, revision: Revision, files: Mapping[str, Facts]) -> Readings:
    return {place: one for _, readings in readings_by_file(change, revision, files) for place, one in readings.items()}


def readings_by_file(change: Change, revision: Revision, files: Mapping[str, Facts]) -> Iterator[tuple[str, Readings]]:
    """A file at a time, since a whole tree's would not fit in memory."""
    sized = {path: facts for path, facts in files.items() if not facts.problem and is_sized(change, path)}
    limits = {path: _limits_by_unit(change.config, path, facts) for path, facts in sized.items()}

    def limited_by(metric: str) -> list[str]:
        return [path for path in limits if any(metric in active for active in limits[path])]

    cognitive = revision.by_language(lambda it: it.cognitive, limited_by(COGNITIVE))
    indexes = revision.by_language(lambda it: it.maintainability, limited_by(MAINTAINABILITY_INDEX))
    for path, facts in sized.items():
        readings: Readings = {}
        scores = _by_line(path, cognitive[path]) if path in cognitive else None
        for unit, active in zip(facts.definitions, cycle(limits[path])):
            readings[path, unit.label] = {
                metric: LimitReading(metric, value, _limit(unit, metric, active[metric]))
                for metric, value in values_of(unit, scores, indexes.get(path)).items()
                if metric in active and value is not None
            }
        yield path, readings


def limit_debt(readings: Readings, files: Mapping[str, Facts]) -> Iterator[Debt]:
    for path, facts in files.items():
        for unit in facts.definitions:
            for metric, reading in readings.get((path, unit.label), {}).items():
                if reading.excess:
                    value, limit = reading.value, reading.limit
                    yield Debt(metric=metric, path=path, unit=unit.label, value=value, line=unit.line, limit=limit)


def _by_line(path: str, scores: list[tuple[int, int]] | None) -> dict[int, int]:
    if scores is None:
        raise PawlError(
            f"The cognitive complexity of `{path}` cannot be measured. Fix its syntax, or add it to `gate.exclude`."
        )
    return dict(scores)


def _limits_by_unit(config: Config, path: str, facts: Facts) -> list[dict[str, int]]:
    """One for them all, unless decorators matter."""
    if any(override.decorators for override in config.gate.overrides):
        active = cache(partial(_active_limits, config, path))
        return [active(tuple(facts.decorators_around(unit))) for unit in facts.definitions]
    return [_active_limits(config, path, ())]


def _active_limits(config: Config, path: str, decorators: Sequence[str]) -> dict[str, int]:
    limits = limits_by_metric(limits_at(config.gate, path, decorators)).items()
    return {metric: limit for metric, limit in limits if limit and level_of(config, metric, path, decorators) != "off"}


def _limit(unit: Unit, metric: str, configured: int) -> int:
    """For code outside functions, a limit is never tighter than the default."""
    is_loose_code = unit.kind in ("module", "class") and metric in OF_ANY_CODE
    return max(configured, _DEFAULTS[metric]) if is_loose_code else configured


def values_of(
    unit: Unit, cognitive: Mapping[int, int] | None = None, maintainability: int | None = None
) -> dict[str, int | None]:
    """None for a metric that the language does not have."""
    values: dict[str, int | None] = dict(zip(OF_ANY_CODE, (unit.complexity, unit.nesting), strict=True))
    if unit.kind == "module":
        return values | {"module-lines": unit.length, MAINTAINABILITY_INDEX: maintainability}
    if unit.kind == "class":
        return values
    values |= {"function-lines": None if unit.is_listing else unit.length, "arguments": unit.arguments}
    if cognitive is not None and not unit.local:
        values[COGNITIVE] = cognitive.get(unit.first_line) or cognitive.get(unit.line, 0)
    return values
