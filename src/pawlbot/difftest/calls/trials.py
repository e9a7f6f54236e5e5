"""One call as each run of the two sides saw it, and whether those differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from pawlbot.difftest.calls.pairing import pair_calls
from pawlbot.difftest.calls.records import Call, CaseRecord, RunRecord, Subject
from pawlbot.difftest.calls.settling import Settling, Spot
from pawlbot.difftest.hooks.pawl_snapshot import ARRAYS, TYPE
from pawlbot.jsondiff.values import ABSENT, Object, spelled_alike
from pawlbot.results.common import SideName

RESULT = "result"
_TEXT_OR_TIMESTAMP = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![\d.])[12]\d{9,}(?:\.\d+)?')
_WHOLE_RESULT = [Spot(RESULT), Spot(f"{RESULT}.values[]"), Spot(f"{RESULT}[].values[]")]  # also as arrays


@dataclass(eq=False)
class Trial:
    test: str
    bases: list[Call]
    heads: list[Call]
    differences: Counter[Spot] = field(default_factory=Counter)
    noise: Counter[Spot] = field(default_factory=Counter)
    parts: dict[str, tuple[Any, Any]] = field(default_factory=dict)  # those that differ: the base's, and the head's
    is_void: bool = False  # it can't be compared: the sides had other inputs, or a re-run did not repeat it

    @property
    def subject(self) -> Subject:
        return self.bases[0].subject

    @property
    def has_one_input(self) -> bool:
        return len({call.key for call in (*self.bases, *self.heads)}) == 1

    @property
    def has_random_inputs(self) -> bool:
        """Ids and timestamps differ in every run too, but seldom decide anything."""
        return len({_TEXT_OR_TIMESTAMP.sub("", call.key) for call in self.bases}) > 1

    @property
    def is_cut(self) -> bool:
        return self.bases[0].cut or self.heads[0].cut

    def judge(self, only: Collection[Spot] | None = None) -> None:
        settling, self.parts = Settling(only, self.bases[0].inputs), {}
        if len({call.effect for call in (*self.bases, *self.heads)}) > 1:
            for name, values in _effects([*self.bases, *self.heads]):
                known, olds, news = settling.differences.total(), values[: len(self.bases)], values[len(self.bases) :]
                settled = settling.settle(olds, news, Spot(name))
                if settling.differences.total() > known:
                    self.parts[name] = (olds[0], settled)
        self.differences, self.noise = settling.differences, settling.noise

    def has_other_inputs(self) -> bool:
        """Other private state explains only a difference in private state. The rest is what callers get to see."""
        if self.has_one_input:
            return False
        defaulted = set(self.bases[0].defaulted).intersection(self.heads[0].defaulted)
        olds, news = (
            [_only(it.inputs, it.inputs.keys() - defaulted) for it in side] for side in (self.bases, self.heads)
        )
        settling = Settling(of_inputs=True)
        settling.settle(olds, news, Spot(""))
        is_private = all(spot.is_internal for spot in self.differences)
        return any(is_private or not spot.is_internal for spot in settling.differences)

    def narrow(self, trusted: Set[Spot], noisy: Set[Spot]) -> None:
        """Keep only the differences in the trusted fields. A call with any that no run explains is not the same."""
        suspected = set(self.differences)
        if not suspected <= trusted:
            self.judge(trusted)
        if self.differences:
            is_unknown = len(self.heads) == 1 and self.has_other_inputs()
        else:
            is_all_noise = not noisy.isdisjoint(_WHOLE_RESULT) and not spelled_alike(
                self.bases[0].result, self.heads[0].result
            )
            is_unknown = is_all_noise or not suspected <= noisy
        if is_unknown:
            self.void()

    def void(self) -> None:
        self.is_void, self.differences, self.parts = True, Counter(), {}


def _effects(calls: Sequence[Call]) -> Iterator[tuple[str, list[Any]]]:
    """Each thing that a call does, as each of the calls did it."""
    # How far a generator gets, and how long any call lives, can be up to its caller.
    if any(call.end is None for call in calls):
        yield "yields", [call.yields[: min(len(other.yields) for other in calls)] for call in calls]
        return
    yield RESULT, [call.result for call in calls]
    yield "raises", [call.raises for call in calls]
    yield "warns", [call.warns for call in calls]
    yield "yields", [call.yields for call in calls]
    yield from _changed_arguments(calls)


def _changed_arguments(calls: Sequence[Call]) -> Iterator[tuple[str, list[Any]]]:
    for name in dict.fromkeys(name for call in calls for name in call.changes if name in calls[0].inputs):
        before = [call.inputs.get(name) for call in calls]
        after = [call.changes.get(name, call.inputs.get(name)) for call in calls]
        yield name if name == "self" else f"argument {name}", _written(before, after)


def _written(before: Sequence[Any], after: list[Any]) -> list[Any]:
    """Of an object, only the attributes that the call set on some side. The others were part of its input."""
    if not all(type(state) is dict and state.get(TYPE, ARRAYS[0]) not in ARRAYS for state in (*before, *after)):
        return after
    names = {
        name
        for old, new in zip(before, after, strict=True)
        for name in old | new
        if not spelled_alike(old.get(name, ABSENT), new.get(name, ABSENT))
    }
    return [_only(state, {TYPE, *names}) for state in after]


def _only(state: Object, names: Collection[str]) -> Object:
    return {name: value for name, value in state.items() if name in names}


class Trials:
    """Every pair of calls in the tests that both sides share."""

    def __init__(self, base: RunRecord, head: RunRecord, tests: Sequence[str]) -> None:
        self.base, self.head = base, head
        self.by_test: dict[str, list[Trial]] = {test: list(self._paired(test)) for test in tests}
        self._seeded: set[str] = set()  # the tests whose first runs were replaced, having drawn random numbers
        self._unseeded: set[str] = set()  # those that draw other numbers even so
        self._rerun: set[str] = set()

    def _paired(self, test: str) -> Iterator[Trial]:
        before, after = self.base.cases[test], self.head.cases[test]
        for subject in before.calls | after.calls:
            for old, new in pair_calls(before, after, subject).items():
                if old.style == new.style:
                    trial = Trial(test, [old], [new])
                    trial.judge()
                    yield trial

    def __iter__(self) -> Iterator[Trial]:
        return (trial for trials in self.by_test.values() for trial in trials)

    def differing(self, tests: Collection[str]) -> list[Trial]:
        return [trial for test in tests for trial in self.by_test[test] if trial.differences]

    def may_be_luck(self, trial: Trial) -> bool:
        """With random draws or inputs, two runs of each side can agree on a yes or a no by chance."""
        return len(trial.heads) == 1 or trial.test in self._unseeded or trial.has_random_inputs

    def add_run(self, side: SideName, run: RunRecord, tests: Collection[str]) -> None:
        """The base's comes first in each round."""
        for test in tests:
            self._add_case(side, test, run.cases[test])

    def _add_case(self, side: SideName, test: str, again: CaseRecord) -> None:
        first = (self.base if side == "base" else self.head).cases[test]
        is_other_draw = again.chance != first.chance
        starts_again = is_other_draw and again.passed if side == "base" else test in self._seeded
        if starts_again and test not in self._rerun:
            self._start_again(side, test, again)
            return
        self._rerun.add(test)
        if is_other_draw:
            self._unseeded.add(test)
        self._repeat(side, first, again, self.differing([test]))

    def _start_again(self, side: SideName, test: str, again: CaseRecord) -> None:
        """Re-runs are seeded alike, so unlike the first runs they give both sides the same inputs."""
        if side == "base":
            self.base.cases[test] = again
            self._seeded.add(test)
        else:
            self.head.cases[test] = again
            self.by_test[test] = list(self._paired(test)) if again.passed else []
            self._rerun.add(test)

    def _repeat(self, side: SideName, first: CaseRecord, again: CaseRecord, trials: Sequence[Trial]) -> None:
        partners = {subject: pair_calls(first, again, subject) for subject in {trial.subject for trial in trials}}
        for trial in trials:
            calls = trial.bases if side == "base" else trial.heads
            if again.passed and (partner := partners[trial.subject].get(calls[0])):
                calls.append(partner)
                trial.judge()
            if calls[-1] is calls[0] or (side == "head" and trial.differences and trial.has_other_inputs()):
                trial.void()

    def conclude(self) -> Mapping[Subject, Collection[Spot]]:
        """Keep the differences in fields where re-runs confirmed more than they found noise. Gives the noisy fields."""
        confirmed: dict[Subject, Counter[Spot]] = defaultdict(Counter)
        noise: dict[Subject, Counter[Spot]] = defaultdict(Counter)
        for trial in (trial for test in self._rerun for trial in self.by_test[test]):
            noise[trial.subject].update(trial.noise)
            confirmed[trial.subject].update(trial.differences if len(trial.heads) > 1 else ())
        trusted = {subject: set(counts - noise[subject]) for subject, counts in confirmed.items()}
        for trial in self:
            trial.narrow(trusted.get(trial.subject, set()), noise[trial.subject].keys())
        return noise
