"""`api-break`: a public name that is gone, or that no longer takes every call that it took."""

from collections.abc import Iterator

from pawlbot.code.matching import Located, UnitPair
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding, listed_code
from pawlbot.review.pairs import latest, original, outermost, readable
from pawlbot.review.summary import is_product


def findings(review: Review) -> Iterator[ReviewFinding]:
    change = review.change
    by_file: dict[str, list[UnitPair]] = {}
    for pair in readable(change.pairs, *change.facts):
        if pair.base and _may_break(review, pair.base, pair) and _is_offered(review, pair.base):
            by_file.setdefault(pair.base.path, []).append(pair)
    for path, pairs in by_file.items():
        reshaped = [latest(pair).unit for pair in pairs if not _is_lost(pair)]
        clauses = {"no longer offers": _gone(review, path, pairs), "breaks calls to": [unit.name for unit in reshaped]}
        if any(clauses.values()):
            yield _finding(Location(path, reshaped[0].line if reshaped else None), clauses)


def _gone(review: Review, path: str, pairs: list[UnitPair]) -> list[str]:
    places = review.conventions[path].certainly_gone([original(pair) for pair in pairs if _is_lost(pair)])
    return [original(pair).unit.name for pair in outermost([p for p in pairs if original(p).place in places])]


def _finding(place: Location, clauses: dict[str, list[str]]) -> ReviewFinding:
    said = [f"{verb} {listed_code(dict.fromkeys(names), 3)}" for verb, names in clauses.items() if names]
    wording = Wording(
        f"This module {', and '.join(said)}.",
        "Code outside the repository may depend on the old form.",
        "Keep it working, or announce the break.",
    )
    return finding("api-break", place.path or "", place, wording)


def _is_lost(pair: UnitPair) -> bool:
    return not pair.head or pair.moved or pair.renamed


def _may_break(review: Review, base: Located, pair: UnitPair) -> bool:
    if _is_lost(pair) or not pair.head:
        return True
    old, new = base.unit.parameters, pair.head.unit.parameters
    return list(old) != list(new) and review.conventions[base.path].breaks_calls(old, new)


def _is_offered(review: Review, base: Located) -> bool:
    is_shipped = review.change.is_production(base.path) and is_product(base.path)
    return is_shipped and not base.unit.local and review.conventions[base.path].is_api(base)
