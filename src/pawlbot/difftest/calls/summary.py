"""From trials to what leaves the runner: names, counts and a few short examples."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from pawlbot.difftest.calls.examples import examples
from pawlbot.difftest.calls.origins import Origins
from pawlbot.difftest.calls.records import Subject
from pawlbot.difftest.calls.settling import Spot
from pawlbot.difftest.calls.trials import RESULT, Trial, Trials
from pawlbot.difftest.calls.watching import WatchedFunction
from pawlbot.difftest.suite.cases import function_of
from pawlbot.jsondiff.compare import diff_records
from pawlbot.jsondiff.values import clipped
from pawlbot.results.difftest import CallDiff, FileDiff, RecordChange
from pawlbot.results.ledger_diff import ChangedRow, Fields, NumberErrors, RowList, Rows, ValueChange
from pawlbot.runner.redaction import is_secret, redact

_MOST_NAMES = 30
_MOST_EXAMPLES = 3


class CallSummary:
    def __init__(self, trials: Trials, functions: Sequence[WatchedFunction], *, with_values: bool) -> None:
        self._trials, self._functions, self._with_values = trials, functions, with_values
        self._noise = trials.conclude()
        self._origins = Origins(functions)
        self._by_subject: dict[Subject, list[Trial]] = defaultdict(list)
        for of_one_test in trials.by_test.values():
            self._origins.trace(of_one_test)
        self._origins.trace_by_field(trials)
        for trial in (trial for trial in trials if not trial.is_void):
            self._by_subject[trial.subject].append(trial)

    def calls(self) -> Iterator[CallDiff]:
        """Every changed function, and the callers that were compared."""
        for number, function in enumerate(self._functions):
            if function.is_changed or self._by_subject[number]:
                yield self._call(number, function)

    def _call(self, number: int, function: WatchedFunction) -> CallDiff:
        compared = self._by_subject[number]
        differing = [trial for trial in compared if trial.differences]
        own = [trial for trial in differing if trial not in self._origins.inherited]
        shown = own or differing
        records = self._records(shown)
        return CallDiff(
            path=function.head.path,
            unit=function.head.unit.name,
            changed=function.is_changed,
            recorded=function.is_comparable and number not in self._trials.head.unwatched,
            called=self._trials.head.count(number) if function.is_recordable else None,
            compared=len(compared),
            differing=len(own),
            cut=sum(trial.is_cut for trial in compared),
            observable=function.is_public and any(map(_is_observable, differing)),
            fields=_added_up([record.fields for record in records] if own else []),
            records=records,
            first_test=self._test_of(shown),
            starts_in=self._starts_of(differing),
            ignored=self._ignored(self._noise.get(number, ())),
        )

    def files(self) -> Iterator[FileDiff]:
        for name in sorted(subject for subject in self._by_subject if isinstance(subject, str)):
            differing = [trial for trial in self._by_subject[name] if trial.differences]
            if differing:
                yield FileDiff(
                    record=self._record(_safe(name), _parts(differing)[RESULT], ""),
                    compared=len(self._by_subject[name]),
                    differing=len(differing),
                    first_test=self._test_of(differing),
                    starts_in=self._starts_of(differing),
                )

    def _test_of(self, trials: Sequence[Trial]) -> str:
        name = trials[0].test if trials else ""
        return _safe(name if self._with_values else function_of(name))

    def _starts_of(self, trials: Sequence[Trial]) -> tuple[str, ...]:
        starts = {start.subject for trial in trials for start in self._origins.inherited.get(trial, ())}
        return tuple(sorted(self._functions[it].head.unit.name for it in starts if isinstance(it, int)))

    def _ignored(self, spots: Collection[Spot]) -> tuple[str, ...]:
        return tuple(_safe(spot.path) for spot in sorted(spots)[:_MOST_EXAMPLES])

    def _records(self, trials: Sequence[Trial]) -> tuple[RecordChange, ...]:
        return tuple(self._record(name, pairs, name) for name, pairs in _parts(trials).items())

    def _record(self, name: str, pairs: Sequence[tuple[Any, Any]], root: str) -> RecordChange:
        by_path: dict[str, list[RowList]] = defaultdict(list)
        for rows in (rows for base, head in pairs for rows in diff_records(base, head).lists):
            by_path[rows.path].append(rows)
        lists = sorted(map(_merged, by_path.values()), key=lambda rows: rows.unchanged)[:_MOST_NAMES]
        base, head = _without_secrets(list(pairs[0]), root)
        shown = list(islice(examples(base, head, root), _MOST_EXAMPLES if self._with_values else 0))
        values = tuple(it for it in shown if isinstance(it, ValueChange))
        return RecordChange(
            name=name,
            lists=tuple(lists),
            fields=_added_up([rows.fields for rows in lists]),
            rows=Rows(changed=(ChangedRow(list="", key="", values=values),) if values else ()),
            errors=tuple(it for it in shown if isinstance(it, NumberErrors)),
        )


def _parts(trials: Sequence[Trial]) -> dict[str, list[tuple[Any, Any]]]:
    """Those of re-run calls first, since only they are free of noise."""
    parts = defaultdict(list)
    for trial in sorted(trials, key=lambda it: len(it.heads) == 1):
        for name, sides in trial.parts.items():
            parts[name].append(sides)
    return parts


def _is_observable(trial: Trial) -> bool:
    """Not a private attribute, nor a further one that a method keeps on its object."""
    old, new = trial.parts.get("self", ({}, {}))
    kept = {f"self.{name}" for name in new if name not in old} if type(old) is type(new) is dict else set()
    return any(not spot.is_internal and spot.path not in kept for spot in trial.differences)


def _merged(lists: Sequence[RowList]) -> RowList:
    return RowList(
        path=_safe(lists[0].path),
        added=sum(rows.added for rows in lists),
        removed=sum(rows.removed for rows in lists),
        changed=sum(rows.changed for rows in lists),
        fields=_added_up([rows.fields for rows in lists]),
        values=_commonest([rows.values for rows in lists]),
    )


def _added_up(fields: Sequence[Fields]) -> Fields:
    return Fields(added=_commonest([it.added for it in fields]), removed=_commonest([it.removed for it in fields]))


def _commonest(counts: Sequence[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for some in counts:
        total.update(some)
    return {_safe(name): count for name, count in total.most_common(_MOST_NAMES)}


def _safe(name: str) -> str:
    return clipped(redact(name))


def _without_secrets(value: Any, name: str) -> Any:
    """This comes before an example is cut short, after which half a secret would not be recognised."""
    if type(value) is dict:
        return {redact(key): _without_secrets(inner, key) for key, inner in value.items()}
    if type(value) is list:
        return [_without_secrets(item, name) for item in value]
    if type(value) is not str:
        return value
    return "***" if is_secret(name.replace(" ", "_"), value) else redact(value)
