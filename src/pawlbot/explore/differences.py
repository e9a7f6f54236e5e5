"""What a change did to each variant, and which variants are worth taking to the base to find out."""

from collections.abc import Collection, Sequence
from math import hypot
from typing import Literal

from pawlbot.explore.variants import Candidate
from pawlbot.results.explore import Difference, Gain, RoundResult, VariantResult

LEAST_MOVE = 0.01  # for gains that show no noise at all

_ORDER = ("broken", "flipped", "moved", "fixed", "new", "gone")


def for_the_base(
    head: RoundResult, declared: Sequence[Candidate], gone: Collection[str], past_winners: Collection[str]
) -> list[Candidate]:
    """The head's leaders and failures, the winners of earlier commits, and what only the base declares."""
    chosen = [
        result
        for result in head.variants
        if result.judged.outcome in ("keep", "failed") or result.judged.cause in ("small-gain", "noise", "guard")
    ]
    names = {*gone, *past_winners, *(result.name for result in chosen)}
    undeclared = [Candidate.of(result) for result in chosen if result.source in ("proposer", "bundle", "combination")]
    leaders = [candidate for candidate in declared if candidate.name in names]
    # A value that was kept on its second turn has the name of its first.
    return leaders + [each for each in undeclared if each._replace(source="grid") not in leaders]


def differences(base: RoundResult, head: RoundResult, new: Sequence[str], gone: Sequence[str]) -> list[Difference]:
    """How each variant's result differs between the sides, the worst first."""
    before = {result.name: result for result in base.variants}
    after = {result.name: result for result in head.variants}
    found = [
        *(Difference(name=name, status="new", base=None, head=after.get(name)) for name in new),
        *(Difference(name=name, status="gone", base=before.get(name), head=None) for name in gone),
    ]
    for name, result in after.items():
        # Two proposers' variants can share a name and nothing else.
        comparable = name in before and (result.source != "proposer" or result.edit == before[name].edit)
        if comparable and (status := _status(before[name], result)):
            found.append(Difference(name=name, status=status, base=before[name], head=result))
    return sorted(found, key=lambda difference: _ORDER.index(difference.status))


def _status(base: VariantResult, head: VariantResult) -> Literal["broken", "fixed", "flipped", "moved"] | None:
    if _is_unjudged(base) or _is_unjudged(head):
        return None
    if _may_be_as_broken(base, head) or _may_be_as_broken(head, base):
        return None
    if _is_broken(base) != _is_broken(head):
        return "broken" if _is_broken(head) else "fixed"
    if {base.judged.outcome, head.judged.outcome} == {"keep", "revert"}:
        return "flipped"
    return "moved" if _beyond_noise(base.gain, head.gain) else None


def blames_the_machine(result: VariantResult) -> bool:
    return result.failure is not None and result.failure.cause == "environment"


def _is_unjudged(result: VariantResult) -> bool:
    return result.judged.outcome == "skipped" or blames_the_machine(result)


def _is_broken(result: VariantResult) -> bool:
    return result.judged.cause in ("crash", "guard")


def _may_be_as_broken(result: VariantResult, other: VariantResult) -> bool:
    """A trial that the budget cut short has not shown that the guards hold. Without a gain, it may not have run."""
    return result.judged.cause == "budget" and (other.judged.cause == "guard" or result.gain is None)


def _beyond_noise(base: Gain | None, head: Gain | None) -> bool:
    if not (base and head and base.interval and head.interval):
        return False
    if base.constant and head.constant:
        return abs(head.value - base.value) > LEAST_MOVE
    reach = hypot(*((high - low) / 2 for low, high in (base.interval, head.interval)))
    return abs(head.value - base.value) > reach
