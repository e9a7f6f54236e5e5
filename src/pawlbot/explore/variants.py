"""The variants that a round's configuration declares, in the order of their turns."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pawlbot.config.explore import Lever, Range, Round, Value, Variant
from pawlbot.explore.launch import Launches
from pawlbot.results.explore import Edit, LaunchRecord, Source, VariantResult


class Candidate(NamedTuple):
    name: str
    source: Source
    edit: Edit

    @classmethod
    def of(cls, result: VariantResult) -> "Candidate":
        return cls(result.name, result.source, result.edit)


def declared_variants(config: Round, launches: Launches) -> list[Candidate]:
    """Levers, the list, then the grid. With none of them and no proposer, the seed grid."""
    candidates = [Candidate(move.name, "lever", move.edit) for move in lever_moves(config.levers, launches)]
    candidates += [Candidate(variant.name, "list", variant_edit(variant)) for variant in config.variants]
    candidates += _from_grid(config.grid, "grid")
    if not candidates and not config.proposer:
        candidates = seed_variants(config)
    taken: set[str] = set()
    return [candidate._replace(name=claim_name(candidate.name, taken)) for candidate in candidates]


def seed_variants(config: Round) -> list[Candidate]:
    """The declared seed grid, or else the ends and the middle of each range in the space."""
    return _from_grid(config.seed_grid or {name: _landmarks(values) for name, values in config.space.items()}, "seed")


def claim_name(name: str, taken: set[str]) -> str:
    """`name`, numbered if another variant has it."""
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name}#{number}"
    taken.add(unique)
    return unique


def variant_edit(variant: Variant) -> Edit:
    return Edit(args=variant.args, remove=variant.remove, env=variant.env, unset=tuple(variant.unset))


def setting_edit(setting: str, value: Value) -> Edit:
    """Give one flag or variable a value. `true` adds a bare flag or sets a variable to 1, and `false` takes it away."""
    if not setting.startswith("-"):
        return Edit(unset=(setting,)) if value is False else Edit(env={setting: "1" if value is True else str(value)})
    if isinstance(value, bool):
        return Edit(args=(setting,)) if value else Edit(remove=(setting,))
    # A value that looks like a flag stays a value only when it is attached.
    attached = isinstance(value, str) and value.startswith("-")
    return Edit(args=(f"{setting}={value}",) if attached else (setting, str(value)))


def setting_name(setting: str, value: Value) -> str:
    return f"{setting.lstrip('-')}={str(value).lower() if isinstance(value, bool) else value}"


def _from_grid(grid: Mapping[str, Sequence[Value]], source: Source) -> list[Candidate]:
    return [
        Candidate(setting_name(setting, value), source, setting_edit(setting, value))
        for setting, values in grid.items()
        for value in values
    ]


def _landmarks(values: Range) -> Sequence[Value]:
    low, high = values.low, values.high
    if low is None or high is None:
        return values.choices or ()
    middle = (low * high) ** 0.5 if values.log else (low + high) / 2
    return sorted({low, round(middle) if isinstance(low + high, int) else middle, high})


class LeverMove(NamedTuple):
    """One lever flipped from the starting launch, with the levers that must flip along with it."""

    name: str  # of the variant
    levers: tuple[str, ...]
    method: Literal["added", "left-out"]
    edit: Edit


def lever_moves(levers: Sequence[Lever], launches: Launches) -> list[LeverMove]:
    """A lever that is off is added with what it needs. One that is on is left out with what needs it."""
    by_name = {lever.name: lever for lever in levers}
    on = _switched_on(levers, launches, launches.start)
    needs = {lever.name: lever.requires for lever in levers}
    needed_by = {name: [other for other in needs if name in needs[other]] for name in needs}

    def move(name: str) -> LeverMove:
        is_on = name in on
        names = tuple(other for other in _reachable(name, needed_by if is_on else needs) if (other in on) == is_on)
        edit = launches.combine((_leaving_out if is_on else _adding)(by_name[other]) for other in names)
        return LeverMove(f"without-{name}", names, "left-out", edit) if is_on else LeverMove(name, names, "added", edit)

    # A lever has its turn after those that it drags along, so that they are judged alone first.
    return sorted(map(move, needs), key=lambda each: len(each.levers))


def unmet_need(levers: Sequence[Lever], launches: Launches, resolved: LaunchRecord) -> str | None:
    """Says which lever the launch has on without one that it requires, unless the start already does."""

    def unmet(launch: LaunchRecord) -> set[tuple[str, str]]:
        on = _switched_on(levers, launches, launch)
        return {(lever.name, need) for lever in levers if lever.name in on for need in lever.requires if need not in on}

    if not any(lever.requires for lever in levers):
        return None
    broken = unmet(resolved) - unmet(launches.start)
    return "`{}` would be on without `{}`, which it requires".format(*min(broken)) if broken else None


def _switched_on(levers: Sequence[Lever], launches: Launches, launch: LaunchRecord) -> set[str]:
    return {lever.name for lever in levers if launches.restates(launch, _adding(lever))}


def _adding(lever: Lever) -> Edit:
    return Edit(args=lever.args, env=lever.env)


def _leaving_out(lever: Lever) -> Edit:
    return Edit(remove=lever.args, unset=tuple(lever.env))


def _reachable(name: str, edges: Mapping[str, Sequence[str]]) -> list[str]:
    """`name` and all that it leads to, the farthest first."""
    found = [name]
    for current in found:  # it grows as it is read
        found += [other for other in dict.fromkeys(edges[current]) if other not in found]
    return found[::-1]
