"""Which call in one run of a test is which call in another."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from pawlbot.difftest.calls.records import Call, CaseRecord, Subject


def pair_calls(first: CaseRecord, other: CaseRecord, subject: Subject) -> dict[Call, Call]:
    """By input, and then by order. Calls without a clear partner are left out."""
    ours, theirs = first.calls_of(subject), other.calls_of(subject)
    in_step = first.counts[subject] == other.counts[subject]
    if in_step:  # one run may have recorded fewer of them
        ours, theirs = ours[: len(theirs)], theirs[: len(ours)]
    by_input = _grouped(theirs, lambda call: call.key)
    pairs = {
        one: two
        for key, calls in _grouped(ours, lambda call: call.key).items()
        for one, two in _with_one_input(calls, by_input[key])
    }
    if in_step:  # the inputs may differ only by noise, which more runs will tell
        taken = set(pairs.values())
        rest = zip((it for it in ours if it not in pairs), (it for it in theirs if it not in taken), strict=False)
        pairs |= {one: two for one, two in rest if one.style == two.style and one.key != two.key}
    return pairs


def _with_one_input(ours: Sequence[Call], theirs: Sequence[Call]) -> Iterator[tuple[Call, Call]]:
    """Threads and tasks call in any order, and one side may call more often. So equal calls are paired first."""
    by_effect = _grouped(theirs[::-1], lambda call: call.effect)
    is_constant = len(by_effect) == 1 and len({call.effect for call in ours}) == 1
    equal = [(call, by_effect[call.effect].pop()) for call in ours if by_effect[call.effect]]
    if len(equal) < len(ours) and (len(ours) == len(theirs) or is_constant):
        return zip(ours, theirs, strict=False)
    return iter(equal)


def _grouped(calls: Sequence[Call], key: Callable[[Call], str]) -> dict[str, list[Call]]:
    groups = defaultdict(list)
    for call in calls:
        groups[key(call)].append(call)
    return groups
