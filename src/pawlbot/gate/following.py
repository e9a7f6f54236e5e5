"""Carrying baseline entries across a change, to wherever their code went."""

from collections.abc import Mapping

from pawlbot.code.change import Change
from pawlbot.gate.baseline_file import Baseline, Place
from pawlbot.gate.lineage import Lineage
from pawlbot.gate.rules import badness
from pawlbot.gate.survey import place_of
from pawlbot.results.gate import Debt


def follow(baseline: Baseline, change: Change, debt: list[Debt]) -> tuple[Baseline, dict[Place, Place]]:
    """The entries at their places in the head, whose `debt` is given, and where each of those was before."""
    lineage = Lineage(change)
    now = {place_of(item): item for item in debt}
    followed: Baseline = {}
    origins = {}
    for place, value in baseline.items():
        heirs = _heirs(place, value, lineage, now)
        for heir in heirs or [place]:
            if heir != place or heir not in followed:
                followed[heir] = value if len(heirs) < 2 else _at_most(now[heir], value)
                origins[heir] = place
    return followed, origins


def _heirs(place: Place, value: int, lineage: Lineage, now: Mapping[Place, Debt]) -> list[Place]:
    successor = Place(place.metric, *lineage.follow(place.path, place.unit))
    kept = [successor] if successor in now else []
    parts = [Place(place.metric, *spot) for spot in lineage.parts.get((place.path, place.unit), ())]
    if parts := [part for part in parts if part in now]:
        family = [now[member] for member in (*kept, *parts)]
        limit = 0 if place.metric == "duplicate-code" else family[0].limit or 0
        if badness(place.metric, sum(member.value - limit for member in family) - (value - limit)) <= 0:
            return kept + parts
    if not kept and place.metric == "dead-code":  # a variable or an import, which is no unit
        moved = (place._replace(path=to) for source, to in sorted(lineage.flows) if source == place.path)
        return [other for other in moved if other in now][:1]
    return kept


def _at_most(debt: Debt, allowance: int) -> int:
    return min(debt.value, allowance, key=lambda value: badness(debt.metric, value))
