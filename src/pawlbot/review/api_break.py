"""`api-break`: a public name that is gone, or that no longer takes every call that it took."""

from collections.abc import Iterator

from pawlbot.code.matching import Located, UnitPair
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding, listed_code
from pawlbot.review.pairs import outermost, readable
from pawlbot.review.summary import is_product


def findings(review: Review) -> Iterator[ReviewFinding]:
    change = review.change
    by_file: dict[str, list[UnitPair]] = {}
    for pair in readable(change.pairs, *change.facts):
        if pair.base and _may_break(review, pair.base, pair) and _is_offered(review, pair.base):
            by_file.setdefault(pair.base.path, []).append(pair)
    for path, pairs in by_file.items():
        gone = review.conventions[path].certainly_gone([pair.base for pair in pairs if pair.base and _is_lost(pair)])
        lost = outermost([pair for pair in pairs if pair.base and pair.base.place in gone])
        reshaped = [pair.head.unit for pair in pairs if pair.head and not _is_lost(pair)]
        clauses = {
            "no longer offers": [pair.base.unit.name for pair in lost if pair.base],
            "breaks calls to": [unit.name for unit in reshaped],
        }
        if said := [f"{verb} {listed_code(dict.fromkeys(names), 3)}" for verb, names in clauses.items() if names]:
            wording = Wording(
                f"This module {', and '.join(said)}.",
                "Code outside the repository may depend on the old form.",
                "Keep it working, or announce the break.",
            )
            yield finding("api-break", path, Location(path, reshaped[0].line if reshaped else None), wording)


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
