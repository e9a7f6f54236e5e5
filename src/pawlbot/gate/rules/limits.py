"""The metrics that have a limit: size and complexity, unit by unit."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE, Facts, Unit
from pawlbot.code.language import Language, language_of
from pawlbot.code.matching import Located, UnitPair
from pawlbot.code.revision import Revision
from pawlbot.config.gate import Limits, limits_by_metric
from pawlbot.config.model import Config
from pawlbot.errors import PawlError
from pawlbot.gate.baseline.file import Baseline, Place, place_of
from pawlbot.gate.baseline.measured import Measured
from pawlbot.gate.lineage import Lineage
from pawlbot.gate.rule import GateRule, finding
from pawlbot.gate.settings import MAINTAINABILITY_INDEX, badness, debt_status, is_sized, level_of, limits_at
from pawlbot.gate.unmeasured import is_unmeasured_at_head
from pawlbot.results.gate import Debt, GateFinding, Status

_COGNITIVE = "cognitive-complexity"
_ACTIONS = {
    "cyclomatic-complexity": "Move some branches into a function of their own, or replace them with a table.",
    _COGNITIVE: "Return early, and move the deepest blocks into functions of their own.",
    "function-lines": "Split it into steps with names.",
    "nested-blocks": "Return early, or move the innermost block into a function.",
    "arguments": "Group the arguments that travel together into one object.",
    "module-lines": "Move a part that stands alone into a module of its own.",
    MAINTAINABILITY_INDEX: "Split the module, or simplify its most complex functions.",
}
_OF_ANY_CODE = ("cyclomatic-complexity", "nested-blocks")  # also outside functions, or code could hide there
_MOSTLY = 0.8
_MOST_COMMITS = 50
_DEFAULTS = limits_by_metric(Limits())


class LimitReading(NamedTuple):
    metric: str
    value: int
    limit: int

    @property
    def excess(self) -> int:
        return max(0, badness(self.metric, self.value - self.limit))


Readings = dict[tuple[str, str], dict[str, LimitReading]]  # by path and label, then by metric


class LimitRule(GateRule):
    def findings(self, change: Change, /) -> Iterable[GateFinding | Debt]:
        judge = _LimitJudge(change)
        return [*judge.findings(), *_limit_debt(judge.after, change.facts.head)]

    def debt(self, tree: Measured) -> Iterable[Debt]:
        return _limit_debt(_read_limits(tree.change, tree.revision, tree.files), tree.files)

    def checked(self, config: Config, names: Iterable[str]) -> Iterable[str]:
        gate = config.gate
        tables = [limits_by_metric(gate.limits), *(limits_by_metric(override.limits) for override in gate.overrides)]
        return dict.fromkeys(name for table in tables for name, limit in table.items() if limit and name in names)

    def action(self, metric: str) -> str:
        return _ACTIONS[metric]

    def tolerated(self, tree: Measured, debt: list[Debt], recorded: Baseline) -> Iterable[Place]:
        return (place for place in map(place_of, debt) if place in recorded and _may_grow(tree.change.config, *place))

    def let_through(self, tree: Measured, since: Change, blocking: list[GateFinding]) -> Iterable[GateFinding]:
        """Units that were within their record, and that no commit grew in a way that blocks."""
        touched = [found for found in blocking if found.path in since.facts.head]
        growth = _growth(since, {found.path for found in touched}) if touched else {}
        return (found for found in touched if found.key in growth and _explains(growth[found.key], found))


RULE = LimitRule()


def _read_limits(change: Change, revision: Revision, files: Mapping[str, Facts]) -> Readings:
    limits = {path: _active_limits(change, path) for path, facts in files.items() if not facts.problem}

    def limited_by(metric: str) -> list[str]:
        return [path for path in limits if metric in limits[path]]

    cognitive = revision.by_language(lambda it: it.cognitive, limited_by(_COGNITIVE))
    indexes = revision.by_language(lambda it: it.maintainability, limited_by(MAINTAINABILITY_INDEX))
    readings: Readings = {}
    for path, active in limits.items():
        if not (active and (language := language_of(path))):
            continue
        scores = _by_line(path, cognitive[path]) if path in cognitive else None
        for unit in files[path].definitions:
            readings[path, unit.label] = {
                metric: LimitReading(metric, value, _limit(unit, metric, active[metric]))
                for metric, value in _values(language, unit, scores, indexes.get(path)).items()
                if metric in active and value is not None
            }
    return readings


def _limit_debt(readings: Readings, files: Mapping[str, Facts]) -> Iterator[Debt]:
    for path, facts in files.items():
        for unit in facts.definitions:
            for metric, reading in readings.get((path, unit.label), {}).items():
                if reading.excess:
                    value, limit = reading.value, reading.limit
                    yield Debt(metric=metric, path=path, unit=unit.label, value=value, line=unit.line, limit=limit)


def _by_line(path: str, scores: list[tuple[int, int]] | None) -> dict[int, int]:
    if scores is None:
        raise PawlError(
            f"The cognitive complexity of `{path}` cannot be measured. Fix its syntax, or add it to `gate.exclude`."
        )
    return dict(scores)


def _active_limits(change: Change, path: str) -> dict[str, int]:
    limits = limits_by_metric(limits_at(change.config.gate, path)) if is_sized(change, path) else {}
    return {metric: limit for metric, limit in limits.items() if limit and level_of(change.config, metric) != "off"}


def _limit(unit: Unit, metric: str, configured: int) -> int:
    """For code outside functions, a limit is never tighter than the default."""
    is_loose_code = unit.kind in ("module", "class") and metric in _OF_ANY_CODE
    return max(configured, _DEFAULTS[metric]) if is_loose_code else configured


def _values(
    language: Language, unit: Unit, cognitive: Mapping[int, int] | None, maintainability: int | None
) -> dict[str, int | None]:
    """None for a metric that the language does not have."""
    values: dict[str, int | None] = dict(zip(_OF_ANY_CODE, (unit.complexity, unit.nesting), strict=True))
    if unit.kind == "module":
        return values | {"module-lines": unit.length, MAINTAINABILITY_INDEX: maintainability}
    if unit.kind == "class":
        return values
    values |= {"function-lines": unit.length, "arguments": language.arguments(unit)}
    if cognitive is not None and not unit.local:
        values[_COGNITIVE] = cognitive.get(unit.first_line) or cognitive.get(unit.line, 0)
    return values


class _LimitJudge:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.before = _read_limits(change, change.base, change.facts.base)
        self.after = _read_limits(change, change.head, change.facts.head)
        self.lineage = Lineage(change)

    def findings(self) -> Iterator[GateFinding]:
        for pair in (*self.change.module_pairs, *self.change.pairs):
            if pair.head:
                for now in self.after.get(pair.head.place, {}).values():
                    yield from self._judge(pair, pair.head, now)
            elif pair.base:
                yield from self._removed(pair.base)

    def _judge(self, pair: UnitPair, head: Located, now: LimitReading) -> Iterator[GateFinding]:
        source = pair.base or pair.split_from
        then = self.before.get(source.place, {}).get(now.metric) if source else None
        if source and not pair.base and not (then and now.excess and self._split_paid_off(source, then)):
            source = then = None
        if then or not self._was_closure_of_worse(pair, now):
            yield from self._compare(pair, head, source, then, now)

    def _compare(
        self, pair: UnitPair, head: Located, source: Located | None, then: LimitReading | None, now: LimitReading
    ) -> Iterator[GateFinding]:
        origin = "::".join(source.place) if source and source.place != head.place else None
        if status := _status(then, now, moved=origin is not None):
            regressed = status in ("new", "worse")
            yield finding(
                now.metric,
                *head.place,
                line=head.unit.line,
                base=then.value if then else None,
                head=now.value,
                limit=now.limit,
                status=status,
                blocking=regressed and self._blocks(pair, head, now.metric, status, then),
                action=_ACTIONS[now.metric] if regressed else "",
                origin=origin,
            )

    def _split_paid_off(self, source: Located, then: LimitReading) -> bool:
        return sum(reading.excess for reading in self._inherited(source, then.metric)) <= then.excess

    def _inherited(self, source: Located, metric: str) -> Sequence[LimitReading]:
        readings = (self.after.get(heir, {}).get(metric) for heir in self.lineage.heirs(source.place))
        return [reading for reading in readings if reading]

    def _was_closure_of_worse(self, pair: UnitPair, now: LimitReading) -> bool:
        """Whether this was a closure, whose cognitive score was already counted in its parent's."""
        if not (pair.base and pair.base.unit.local and now.metric == _COGNITIVE):
            return False
        path, label = pair.base.place
        parents = (self.before.get((path, label[:end]), {}) for end, letter in enumerate(label) if letter == ".")
        return any(now.metric in parent and now.value <= parent[now.metric].value for parent in parents)

    def _removed(self, base: Located) -> Iterator[GateFinding]:
        if is_unmeasured_at_head(self.change, base.path):
            return
        for metric, then in self.before.get(base.place, {}).items():
            if then.excess and not any(reading.excess for reading in self._inherited(base, metric)):
                yield finding(metric, base.path, base.unit.label, base=then.value, limit=then.limit, status="fixed")

    def _blocks(self, pair: UnitPair, head: Located, metric: str, status: Status, then: LimitReading | None) -> bool:
        if status == "worse" and _may_grow(self.change.config, metric, *head.place):
            return False
        if pair.base and then and metric in ("function-lines", "module-lines"):
            return not _is_rewrapped(self.change, pair.base, head)
        return metric == "arguments" or not _was_script(self.change, pair)


def _may_grow(config: Config, metric: str, path: str, label: str) -> bool:
    """Whether a unit that is over this limit already may grow with only a note."""
    if metric == "module-lines":
        return config.gate.module_growth == "note"
    language = language_of(path)
    return (metric, label) == ("cyclomatic-complexity", MODULE) and bool(language and language.is_package_front(path))


def _status(then: LimitReading | None, now: LimitReading, *, moved: bool) -> Status | None:
    before = then.value if then and then.excess else None
    if now.excess:
        return debt_status(now.metric, before, now.value, moved=moved)
    return None if before is None else "fixed"


def _is_rewrapped(change: Change, base: Located, head: Located) -> bool:
    """Whether a unit has more lines only because they are broken differently."""
    if head.unit.kind != "module" and base.unit.fingerprint == head.unit.fingerprint:
        return True
    return len(head.body) <= len(base.body) and _letters(change.head, head) <= _letters(change.base, base)


def _was_script(change: Change, pair: UnitPair) -> bool:
    """Whether a new function only wraps statements that stood outside any function in its file."""
    head = pair.head
    if pair.base or not head or head.unit.kind != "function":
        return False
    before = change.facts.base.get(change.path_at_base(head.path))
    if not before or before.problem:
        return False
    after = change.facts.head[head.path]
    freed = before.module.complexity - after.module.complexity + 2  # one may go to a `__main__` guard
    lines = zip(before.statements, before.statement_lines, strict=True)
    loose = Counter(statement for statement, line in lines if before.unit_at(line).kind == "module")
    return head.unit.complexity <= freed and (loose & Counter(head.body)).total() >= _MOSTLY * len(head.body)


def _letters(revision: Revision, located: Located) -> int:
    """A unit's length without spaces and punctuation, which are all that a formatter changes."""
    lines = revision.sources([located.path])[located.path].split("\n")
    return len(re.sub(r"\W+", "", "".join(lines[located.unit.line - 1 : located.unit.last_line])))


def _growth(since: Change, paths: Collection[str]) -> dict[str, list[GateFinding]]:
    """What the gate says of each commit that grew a unit, by key."""
    growth = defaultdict(list)
    for commit in _commits(since, paths):
        for step in _LimitJudge(since.between(since.repository.resolve(f"{commit}^"), commit)).findings():
            if step.status in ("new", "worse"):
                growth[step.key].append(step)
    return growth


def _explains(steps: list[GateFinding], found: GateFinding) -> bool:
    was_recorded = steps[0].status == "new" or (steps[0].base or 0) <= (found.base or 0)
    return was_recorded and not any(step.blocking for step in steps)


def _commits(since: Change, paths: Collection[str]) -> list[str]:
    """The commits that touch these files, oldest first. Empty if they are too many to judge one by one."""
    request = os.fsencode("--\n" + "".join(f":(literal){path}\n" for path in paths))
    options = ("--first-parent", "--min-parents=1", "--reverse", f"{since.base.id}..{since.head.id}", "--stdin")
    commits = since.repository.git("rev-list", *options, stdin=request).decode().split()
    return commits if len(commits) <= _MOST_COMMITS else []
