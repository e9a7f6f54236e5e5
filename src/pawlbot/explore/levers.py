"""Levers: switches with dependencies, and the move that shows what each is worth."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pawlbot.config.explore import Lever
from pawlbot.explore.launch import Launches
from pawlbot.results.explore import Edit, LaunchRecord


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
