"""Carrying baseline entries across a change, to wherever their code went."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.gate.baseline.file import Baseline, Place, place_of
from pawlbot.gate.lineage import Lineage, Spot
from pawlbot.gate.rule import rule_for
from pawlbot.gate.settings import best, is_worse
from pawlbot.git.repository import Repository
from pawlbot.results.gate import Debt


class Followed(NamedTuple):
    baseline: Baseline
    origins: dict[Place, Place]  # where each entry was before


def follow_history(baseline: Baseline, change: Change, debt: list[Debt]) -> Followed:
    """Follows the entries from the commit that wrote the baseline file to `change.head`."""
    places = set(map(place_of, debt))
    commit = change.head.id
    result = Followed(baseline, {place: place for place in baseline})
    for attempt, start in enumerate(_likely_starts(change.repository, commit)):
        settled = result.baseline.keys() & places if attempt else set()
        if settled in (places, result.baseline.keys()):
            break
        result = _follow_the_rest(result, settled, change.between(start, commit), debt)
    return _follow_by_name(result, places) if change.repository.is_shallow() else result


def _follow_the_rest(so_far: Followed, settled: set[Place], change: Change, debt: list[Debt]) -> Followed:
    moved = follow({place: value for place, value in so_far.baseline.items() if place not in settled}, change, debt)
    origins = {new: so_far.origins[old] for new, old in moved.origins.items() if new not in settled}
    return Followed(moved.baseline | {place: so_far.baseline[place] for place in settled}, so_far.origins | origins)


def _likely_starts(repository: Repository, commit: str) -> list[str]:
    """The commits that the entries may describe: the file's last write, its parent, and the write before.

    The earlier two matter when an update was squashed and merged after the code had moved.
    """
    writes = repository.git("rev-list", "--max-count=2", commit, "--", BASELINE_FILE).decode().split() or [commit]
    starts = [writes[0], repository.find_commit(f"{writes[0]}^"), *writes[1:]]
    return [start for start in dict.fromkeys(starts) if start and start != commit]


def _follow_by_name(followed: Followed, places: set[Place]) -> Followed:
    """For a shallow clone: an entry moves to the one other file where a unit of the same name is now in debt."""
    baseline, origins = dict(followed.baseline), dict(followed.origins)
    arrivals = defaultdict(list)
    for place in places - baseline.keys():
        arrivals[place.metric, place.unit].append(place)
    for place in sorted(baseline.keys() - places):
        if len(arrivals[place.metric, place.unit]) == 1:
            heir = arrivals[place.metric, place.unit].pop()
            baseline[heir], origins[heir] = baseline.pop(place), origins[place]
    return Followed(baseline, origins)


def follow(baseline: Baseline, change: Change, debt: list[Debt]) -> Followed:
    """The entries at their places in the head, whose `debt` is given."""
    lineage = Lineage(change)
    now = {place_of(item): item for item in debt}
    followed: Baseline = {}
    origins = {}
    for place, value in baseline.items():
        heirs = _heirs(place, rule_for(place.metric).ceiling(change.config, place, value), lineage, now)
        for heir in heirs or [place]:
            if heir != place or heir not in followed:
                followed[heir] = value if len(heirs) < 2 else best(place.metric, now[heir].value, value)
                origins[heir] = place
    return Followed(followed, origins)


def _heirs(place: Place, value: int, lineage: Lineage, now: Mapping[Place, Debt]) -> list[Place]:
    def in_debt(spots: Iterable[Spot]) -> list[Place]:
        return [heir for spot in spots if (heir := Place(place.metric, *spot)) in now]

    kept = in_debt([lineage.follow(place.path, place.unit)])
    parts = in_debt(lineage.parts.get((place.path, place.unit), ()))
    if parts and _owe_no_more([now[heir] for heir in kept + parts], value):
        return kept + parts
    if not kept and rule_for(place.metric).on_names:
        return in_debt((to, place.unit) for source, to in sorted(lineage.flows) if source == place.path)[:1]
    return kept


def _owe_no_more(family: list[Debt], allowance: int) -> bool:
    """Whether the parts of a split unit together have no more debt than its entry allowed."""
    metric = family[0].metric
    limit = rule_for(metric).free_amount(family[0])
    return not is_worse(metric, sum(member.value - limit for member in family), allowance - limit)
