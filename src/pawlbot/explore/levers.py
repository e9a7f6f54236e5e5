"""Levers: switches with dependencies, and the move that shows what each is worth."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pawlbot.config.explore import Lever
from pawlbot.explore.launch import Launches
from pawlbot.results.explore import Edit, Launch


class LeverMove(NamedTuple):
    """One lever flipped from the starting launch, with the levers that must flip along with it."""

    name: str  # of the variant
    levers: tuple[str, ...]
    method: Literal["added", "left-out"]
    edit: Edit


def lever_moves(levers: Sequence[Lever], launches: Launches) -> list[LeverMove]:
    """A lever that is off is added with what it needs. One that is on is left out with what needs it."""
    turn_on = {lever.name: Edit(args=lever.args, env=lever.env) for lever in levers}
    turn_off = {lever.name: _leaving_out(lever) for lever in levers}
    on = {name for name, edit in turn_on.items() if launches.restates(launches.start, edit)}
    needs = {lever.name: lever.requires for lever in levers}
    needed_by = {name: [other for other in needs if name in needs[other]] for name in needs}
    moves = []
    for name in needs:
        if name in on:
            names = tuple(other for other in _reachable(name, needed_by) if other in on)
            moves.append(
                LeverMove(f"without-{name}", names, "left-out", launches.combine(map(turn_off.__getitem__, names)))
            )
        else:
            names = tuple(other for other in _reachable(name, needs) if other not in on)
            moves.append(LeverMove(name, names, "added", launches.combine(map(turn_on.__getitem__, names))))
    # A lever has its turn after those that it drags along, so that they are judged alone first.
    return sorted(moves, key=lambda move: len(move.levers))


def unmet_need(levers: Sequence[Lever], launches: Launches, resolved: Launch) -> str | None:
    """Says which lever the launch has on without one that it requires, unless the start already does."""

    def unmet(launch: Launch) -> set[tuple[str, str]]:
        on = {lever.name for lever in levers if launches.restates(launch, Edit(args=lever.args, env=lever.env))}
        return {(lever.name, need) for lever in levers if lever.name in on for need in lever.requires if need not in on}

    if not any(lever.requires for lever in levers):
        return None
    broken = unmet(resolved) - unmet(launches.start)
    return "`{}` would be on without `{}`, which it requires".format(*min(broken)) if broken else None


def _leaving_out(lever: Lever) -> Edit:
    return Edit(remove=lever.args, unset=tuple(lever.env))


def _reachable(name: str, edges: Mapping[str, Sequence[str]]) -> list[str]:
    """`name` and all that it leads to, the farthest first."""
    found = [name]
    for current in found:
        found += [other for other in dict.fromkeys(edges[current]) if other not in found]
    return found[::-1]
