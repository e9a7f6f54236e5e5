"""How one configuration is looser than another. Each key declares its comparison, as a member of `Loosens`."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import fields, replace
from fnmatch import fnmatchcase
from functools import reduce
from itertools import chain
from math import inf
from typing import Any, NamedTuple, TypeVar, get_type_hints

from pawlbot.bench.metrics import JUDGED_UNASKED, evident_direction, is_timed, selects, setting_for
from pawlbot.config.bench import WALL_TIME, Benchmark, Guard, Metric, Tolerance
from pawlbot.config.gate import Limits, Override
from pawlbot.config.model import Config
from pawlbot.config.rules import ADVISORY_RULES
from pawlbot.config.section import Loosens, Section, key_of
from pawlbot.config.values import matcher
from pawlbot.definitions.harness import harness_among
from pawlbot.gate import settings
from pawlbot.gate.rules.places import overrides_by_place, sampled
from pawlbot.results.common import Better

T = TypeVar("T")

_STRICTNESS = ("off", "note", "block")

Loosenings = Iterator[tuple[str, str]]  # each key, and what happened to it


class KeyEdit(NamedTuple):
    key: str
    old: Any  # None in a table that is new
    new: Any
    paths: Collection[str]  # the repository's files, on which patterns are tried
    parent: "KeyEdit | None" = None

    def at(self, name: str, old: object, new: object) -> "KeyEdit":
        return KeyEdit(f"{self.key}.{name}".removeprefix("."), old, new, self.paths, self)

    @property
    def table(self) -> "KeyEdit":
        return self.parent or self


def loosenings(old: Config, new: Config, paths: Collection[str]) -> dict[str, str]:
    return dict(_inside(KeyEdit("", old, new, paths)))


def declarations(section: type[Any]) -> dict[str, Loosens | None]:
    """By field. The last declaration counts, so that a key can overrule its type's."""
    hints = get_type_hints(section, include_extras=True)
    marks = {field.name: getattr(hints[field.name], "__metadata__", ()) for field in fields(section)}
    return {name: next((mark for mark in marks[name][::-1] if isinstance(mark, Loosens)), None) for name in marks}


def _inside(edit: KeyEdit) -> Loosenings:
    """The keys of a table, or of each named table. In a new table only `GRANTED` and `RUNNERS` keys count."""
    if isinstance(edit.new, dict):
        for name, table in edit.new.items():
            yield from _inside(edit.at(name, (edit.old or {}).get(name), table))
    elif isinstance(edit.new, Section):
        for name, loosens in declarations(type(edit.new)).items():
            yield from _of_key(edit.at(key_of(name), getattr(edit.old, name, None), getattr(edit.new, name)), loosens)


def _of_key(edit: KeyEdit, loosens: Loosens | None) -> Loosenings:
    if loosens and (edit.table.old is not None or loosens in (Loosens.GRANTED, Loosens.RUNNERS)):
        yield from COMPARISONS[loosens](edit)
    if loosens not in (Loosens.METRICS, Loosens.GUARDS):  # those compare what each name ends up with
        yield from _inside(edit)


def _never(_: KeyEdit) -> Loosenings:
    return iter(())


def _changed(edit: KeyEdit) -> Loosenings:
    if isinstance(edit.old, dict):
        for name in edit.old | edit.new:
            yield from _changed(edit.at(name, edit.old.get(name), edit.new.get(name)))
    elif edit.old != edit.new:
        yield edit.key, "is dropped" if edit.new is None else "is changed, and may check less than before"


def _replaced(edit: KeyEdit) -> Loosenings:
    if edit.old is not None and not isinstance(edit.new, Section):
        yield from _changed(edit)


def _raised(edit: KeyEdit) -> Loosenings:
    if (edit.new or inf) > (edit.old or inf):
        yield edit.key, _how_loosened(edit.old, edit.new)


def _increased(edit: KeyEdit) -> Loosenings:
    if edit.new > edit.old:
        yield edit.key, "is loosened"


def _spends_more(edit: KeyEdit) -> Loosenings:
    if (edit.new or inf) > (edit.old or inf):
        yield edit.key, f"is {'raised' if edit.new else 'lifted'}, so a run may spend more"


def _higher_ceiling(edit: KeyEdit) -> Loosenings:
    if edit.old is not None and (edit.new is None or edit.new > edit.old):
        yield edit.key, "is dropped" if edit.new is None else f"is raised from {edit.old:g} to {edit.new:g}"


def _lower_floor(edit: KeyEdit) -> Loosenings:
    if edit.old is not None and (edit.new is None or edit.new < edit.old):
        yield edit.key, "is dropped" if edit.new is None else f"is lowered from {edit.old:g} to {edit.new:g}"


def _enabled(edit: KeyEdit) -> Loosenings:
    if edit.new and not edit.old:
        yield edit.key, "is turned on"


def _lowered(edit: KeyEdit) -> Loosenings:
    if _strictness(edit.new) < _strictness(edit.old):
        yield edit.key, _how_loosened(edit.old, edit.new)


def _strictness(value: float | str | None) -> float:
    return _STRICTNESS.index(value) if isinstance(value, str) else value or 0


def _how_loosened(old: object, new: object) -> str:
    if not new:
        return "is turned off"
    if isinstance(new, float):  # a duration or a percentage, which the file writes in another unit
        return "is loosened"
    return f"is {'softened' if isinstance(new, str) else 'loosened'} from {old} to {new}"


def _added(edit: KeyEdit) -> Loosenings:
    return ((f"{edit.key}.{item}", "is added") for item in edit.new if item not in (edit.old or ()))


def _removed(edit: KeyEdit) -> Loosenings:
    gone = [item for item in edit.old if item not in edit.new]
    if isinstance(edit.new, dict):  # a table that was only renamed is still there
        gone = [name for name in gone if edit.old[name] not in map(edit.new.get, edit.new.keys() - edit.old.keys())]
    return ((f"{edit.key}.{item}", "is dropped") for item in gone)


def _relabelled(edit: KeyEdit) -> Loosenings:
    if set(edit.old or ()) != set(edit.new):
        yield edit.key, "is changed, which sends runs to other machines"


def _fewer_cells(edit: KeyEdit) -> Loosenings:
    for axis, values in edit.old.items():
        yield from _removed(edit.at(axis, values, edit.new.get(axis, ())))


def _smaller_harness(edit: KeyEdit) -> Loosenings:
    if edit.old == edit.new:
        return
    paths = [*edit.paths, *(sample for pattern in edit.old or () for sample in sampled(pattern))]
    if set(harness_among(edit.table.old, paths)).difference(harness_among(edit.table.new, paths)):
        yield edit.key, "covers fewer files"


def _more_branches(edit: KeyEdit) -> Loosenings:
    covering = [pattern for pattern in edit.old if not {"?", "["} & set(pattern)]
    for pattern in edit.new:
        if pattern not in edit.old and not any(fnmatchcase(pattern, wider) for wider in covering):
            yield f"{edit.key}.{pattern}", "lets more branches carry their own policy"


def _widened(edit: KeyEdit) -> Loosenings:
    for pattern in _selecting_more(edit.old, edit.new, edit.paths):
        yield f"{edit.key}.{pattern}", "takes more files out of the gate's sight"


def _narrowed(edit: KeyEdit) -> Loosenings:
    if edit.new and _selecting_more(edit.new, edit.old or ("*",), edit.paths):
        yield edit.key, "covers fewer files"


def _narrower_cache(edit: KeyEdit) -> Loosenings:
    return _narrowed(edit) if edit.old else _never(edit)


def _selecting_more(old: tuple[str, ...], new: tuple[str, ...], paths: Collection[str]) -> list[str]:
    """The patterns by which `new` selects a file, present or future, that `old` does not. Or else one such file."""
    if old == new:
        return []

    def is_gained(path: str) -> bool:
        return matcher(new)(path) and not matcher(old)(path)

    # A pattern widens by coming, and a negated one by going. One that no sample stands for is taken to widen.
    edited = [pattern for pattern in sorted({*old} ^ {*new}) if (pattern in old) == pattern.startswith("!")]
    wider = [pattern for pattern in edited if {"[", "?", "\\"} & set(pattern) or any(map(is_gained, sampled(pattern)))]
    return wider or list(filter(is_gained, paths))[:1]


def _softened_rules(edit: KeyEdit) -> Loosenings:
    old, new = edit.table.old, edit.table.new
    selected = settings.ruff_selectors(old)
    for rule in sorted(edit.old.keys() | edit.new.keys()):
        code = rule.removeprefix("ruff").removeprefix(":")
        related = (not code or settings.selects(one, code) or settings.selects(code, one) for one in selected)
        if not rule.startswith("ruff") or any(related):
            yield from _lowered(edit.at(rule, _level(old, rule), _level(new, rule)))


def _level(config: Config, rule: str) -> str:
    return config.rules.get(rule, "note") if rule in ADVISORY_RULES else settings.level_of(config, rule)


def _dropped_selectors(edit: KeyEdit) -> Loosenings:
    root = edit.table.table  # `[rules]` selects too
    for selector in settings.ruff_selectors(root.old):
        if not any(settings.selects(kept, selector) for kept in settings.ruff_selectors(root.new)):
            yield f"{edit.key}.{selector}", "is dropped"


def _looser_overrides(edit: KeyEdit) -> Loosenings:
    if edit.old == edit.new:
        return
    old, new = edit.table.table.old, edit.table.table.new
    rules = sorted({rule for override in (*edit.old, *edit.new) for rule in override.rules} | {*old.rules})
    cases = {
        tuple(_settings_under(config, overrides, rules) for config, overrides in zip((old, new), both, strict=True)): at
        for at, both in overrides_by_place(old.gate, new.gate, edit.paths).items()
    }
    for ((old_limits, old_levels), (new_limits, new_levels)), where in cases.items():
        softened = map(_lowered, map(edit.at("rules", None, None).at, rules, old_levels, new_levels))
        for key, problem in chain(_inside(edit._replace(old=old_limits, new=new_limits)), *softened):
            yield key, f"{problem} for `{where}`"


def _settings_under(config: Config, overrides: list[Override], rules: list[str]) -> tuple[Limits, tuple[str, ...]]:
    tables = [config.rules, *(override.rules for override in overrides)]
    levels = tuple(settings.level_among(tables, rule) for rule in rules)
    return reduce(settings.overridden, overrides, config.gate.limits), levels


def _looser_metrics(edit: KeyEdit) -> Loosenings:
    old, new = edit.table.old, edit.table.new
    for name in dict.fromkeys([*edit.old, *edit.new, WALL_TIME]):
        before = _earlier(edit.old, name) or (Metric() if _is_judged_unasked(old, name) else None)
        after = setting_for(edit.new, name) or (Metric() if name == WALL_TIME and _is_timed(new) else None)
        if before and before.primary and (name in edit.old or name in edit.new or _is_timed(old)):
            yield from _looser_metric(
                edit.at(name, before, after), old.margin, new.margin, evident_direction(old, name)
            )


def _looser_metric(edit: KeyEdit, old_margin: float, new_margin: float, evident: Better | None) -> Loosenings:
    before, after = edit.old, edit.new
    if not after:
        return _changed(edit)
    before, after = (replace(metric, better=metric.better or evident) for metric in (before, after))
    if before.margin or after.margin:  # otherwise the benchmark's own key reports it
        before = replace(before, margin=before.margin or old_margin)
        after = replace(after, margin=after.margin or new_margin)
    return _inside(edit._replace(old=before, new=after))


def _looser_guards(edit: KeyEdit) -> Loosenings:
    old = edit.table.old
    for name in dict.fromkeys([*edit.old, *edit.new]):
        before, after = _earlier(edit.old, name), setting_for(edit.new, name)
        if not before and _is_judged_unasked(old, name) and not setting_for(old.metrics, name):
            before = Guard(tolerance=Tolerance(old.margin, relative=True))  # a guard replaces the format's own check
        if before:
            yield from _looser_guard(edit.at(name, before, after), evident_direction(old, name))


def _looser_guard(edit: KeyEdit, evident: Better | None) -> Loosenings:
    if not edit.new:
        return _changed(edit)
    before, after = (replace(guard, better=guard.direction or evident) for guard in (edit.old, edit.new))
    if before.is_only_a_limit:  # it had no comparison with the base to loosen
        before = replace(before, better=after.better, tolerance=after.tolerance)
    elif after.is_only_a_limit:
        after = replace(after, tolerance=Tolerance(inf))
    return _inside(edit._replace(old=before, new=after))


def _earlier(entries: Mapping[str, T], name: str) -> T | None:
    """The entry that applied to a name, or to some of what it selects. Of two patterns, the longer wins."""

    def overlaps(other: str) -> bool:
        return any(
            selects(name, both) and selects(other, both)
            for both in (name.replace("*", other), other.replace("*", name))
        )

    shadowed = (entry for other, entry in entries.items() if len(other) <= len(name) and overlaps(other))
    return setting_for(entries, name) or next(shadowed, None)


def _is_timed(benchmark: Benchmark) -> bool:
    return any(is_timed(benchmark, prefix, client) for prefix, client in benchmark.clients.items())


def _is_judged_unasked(benchmark: Benchmark, pattern: str) -> bool:
    """Whether a name that is not declared may select a number that is primary or guarded by default."""
    last = pattern.rpartition("/")[2]
    judged = [name for client in benchmark.clients.values() for name in JUDGED_UNASKED.get(client.format, [last])]
    return any(selects(last, name) for name in judged) or (_is_timed(benchmark) and selects(last, WALL_TIME))


def _other_direction(edit: KeyEdit) -> Loosenings:
    return _never(edit) if edit.new == "equal" else _changed(edit)


def _wider_tolerance(edit: KeyEdit) -> Loosenings:
    old, new = edit.old or Tolerance(0), edit.new or Tolerance(0)
    if new.amount > old.amount or (new.amount and new.relative != old.relative):
        yield edit.key, "is loosened"


def _dearer_rounds(edit: KeyEdit) -> Loosenings:
    """A round under a new name must fit the budget of one old round. Dropping them all would lift that bound."""
    yield from _removed(edit)
    for name in edit.new.keys() - edit.old.keys() if edit.old else ():
        against = [dict(_inside(edit.at(name, old, edit.new[name]))) for old in edit.old.values()]
        spending = [[key for key in keys if not key.endswith(".holdout")] for keys in against]
        for key in min(spending, key=len):
            yield key, "allows more than any existing round does"


COMPARISONS: dict[Loosens, Callable[[KeyEdit], Loosenings]] = {
    Loosens.NEVER: _never,
    Loosens.RAISED: _raised,
    Loosens.INCREASED: _increased,
    Loosens.SPENDS: _spends_more,
    Loosens.LOWERED: _lowered,
    Loosens.ENABLED: _enabled,
    Loosens.DISABLED: _lowered,
    Loosens.ADDED: _added,
    Loosens.GRANTED: _added,
    Loosens.REMOVED: _removed,
    Loosens.CHANGED: _changed,
    Loosens.REPLACED: _replaced,
    Loosens.WIDENED: _widened,
    Loosens.NARROWED: _narrowed,
    Loosens.LEVELS: _softened_rules,
    Loosens.SELECTORS: _dropped_selectors,
    Loosens.OVERRIDES: _looser_overrides,
    Loosens.METRICS: _looser_metrics,
    Loosens.GUARDS: _looser_guards,
    Loosens.DIRECTION: _other_direction,
    Loosens.CEILING: _higher_ceiling,
    Loosens.FLOOR: _lower_floor,
    Loosens.CACHED: _narrower_cache,
    Loosens.TOLERANCE: _wider_tolerance,
    Loosens.ROUNDS: _dearer_rounds,
    Loosens.BRANCHES: _more_branches,
    Loosens.RUNNER: _relabelled,
    Loosens.RUNNERS: _relabelled,
    Loosens.HARNESS: _smaller_harness,
    Loosens.CELLS: _fewer_cells,
}
