"""The variants that a round's configuration declares, in the order of their turns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pawlbot.config.explore import Range, Round, Value, Variant
from pawlbot.explore.launch import Launches
from pawlbot.explore.levers import lever_moves
from pawlbot.results.explore import Edit, Source


class Candidate(NamedTuple):
    name: str
    source: Source
    edit: Edit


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
