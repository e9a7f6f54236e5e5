"""Where a difference starts, and which callers and files only pass it on."""

from collections.abc import Iterable, Iterator, Sequence

from pawlbot.difftest.calls.trials import Trial
from pawlbot.difftest.calls.watching import WatchedFunction, name_to_call, words_in
from pawlbot.jsondiff.values import objects_in


class Origins:
    def __init__(self, functions: Sequence[WatchedFunction]) -> None:
        self._functions = functions
        self.inherited: dict[Trial, list[Trial]] = {}  # to the calls in which its difference starts

    def trace(self, trials: Sequence[Trial]) -> None:
        """Takes the trials of one test."""
        for trial in trials:
            if trial.differences and self._is_absorbed(trial, trials):
                trial.void()
        self._inherit(sorted((it for it in trials if it.differences), key=_innermost_first))

    def trace_by_field(self, trials: Iterable[Trial]) -> None:
        """Takes all trials. The call in which a caller's difference starts may have gone unrecorded, past a bound."""
        starts: dict[str, Trial] = {}
        callers = []
        for trial in trials:
            if not isinstance(trial.subject, int) or not trial.differences or trial in self.inherited:
                continue
            if self._functions[trial.subject].is_changed:
                starts |= dict.fromkeys(_fields(trial) - {""}, trial)
            else:
                callers.append(trial)
        for trial in callers:
            if _fields(trial) <= starts.keys():
                self.inherited[trial] = [starts[field] for field in _fields(trial)]

    def _inherit(self, differing: Sequence[Trial]) -> None:
        starts: list[Trial] = []
        for trial in differing:
            inner = [it for it in starts if it.subject != trial.subject and self._encloses(trial, it)]
            if inner and _explains(inner, trial):
                self.inherited[trial] = inner
            elif isinstance(trial.subject, int):
                starts.append(trial)

    def _is_absorbed(self, trial: Trial, trials: Sequence[Trial]) -> bool:
        """Work can move between a private function and a caller that changed too. Then the caller is the judge."""
        if not isinstance(trial.subject, int) or self._functions[trial.subject].is_public:
            return False
        return any(self._encloses(outer, trial) for outer in self._changed_and_same(trials))

    def _changed_and_same(self, trials: Sequence[Trial]) -> Iterator[Trial]:
        for trial in trials:
            is_changed = isinstance(trial.subject, int) and self._functions[trial.subject].is_changed
            if is_changed and not (trial.differences or trial.is_void):
                yield trial

    def _encloses(self, outer: Trial, inner: Trial) -> bool:
        if not isinstance(outer.subject, int) or not isinstance(inner.subject, int):
            return isinstance(outer.subject, str)
        around, call = outer.heads[0], inner.heads[0]
        if call.start <= around.start or (around.end is not None and call.start >= around.end):
            return False
        # Anything may run while a generator or a coroutine waits.
        caller, callee = self._functions[outer.subject].head, self._functions[inner.subject].head
        return around.style == "FunctionDef" or name_to_call(callee) in words_in(caller)


def _fields(trial: Trial) -> set[str]:
    """The last name of each that differs. A plain value has none."""
    return {spot.path.partition(".")[2].rpartition(".")[2] for spot in trial.differences}


def _innermost_first(trial: Trial) -> tuple[bool, int]:
    return isinstance(trial.subject, str), -trial.heads[0].start


def _explains(inner: Sequence[Trial], outer: Trial) -> bool:
    """A caller that gains or loses a field of its own has a difference of its own."""
    return _reshaped(outer) <= {name for trial in inner for name in _reshaped(trial)}


def _reshaped(trial: Trial) -> set[str]:
    return {name for base, head in trial.parts.values() for name in _field_names(base) ^ _field_names(head)}


def _field_names(value: object) -> set[str]:
    return {name for found in objects_in(value) for name in found}
