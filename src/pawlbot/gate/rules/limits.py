"""The metrics that have a limit: size and complexity, unit by unit."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE, Unit
from pawlbot.code.language import language_of, source_language
from pawlbot.code.matching import Located, UnitPair
from pawlbot.code.revision import Revision
from pawlbot.config.gate import limits_by_metric
from pawlbot.config.model import Config
from pawlbot.gate.baseline.file import Baseline, Place, place_of, readable_baseline
from pawlbot.gate.baseline.measured import Measured
from pawlbot.gate.incidental import incidental_cause, is_all_incidental
from pawlbot.gate.lineage import Lineage
from pawlbot.gate.readings import COGNITIVE, OF_ANY_CODE, LimitReading, limit_debt, read_limits, readings_by_file
from pawlbot.gate.rule import GateRule, finding
from pawlbot.gate.settings import MAINTAINABILITY_INDEX, best, ceiling, debt_status, is_worse
from pawlbot.gate.unmeasured import is_unmeasured_at_head, was_unread
from pawlbot.results.gate import Debt, GateFinding, Status

_ACTIONS = {
    "cyclomatic-complexity": "Move some branches into a function of their own, or replace them with a table.",
    COGNITIVE: "Return early, and move the deepest blocks into functions of their own.",
    "function-lines": "Split it into steps with names.",
    "nested-blocks": "Return early, or move the innermost block into a function.",
    "arguments": "Group the arguments that travel together, or make some keyword-only.",
    "module-lines": "Move a part that stands alone into a module of its own.",
    MAINTAINABILITY_INDEX: "Split the module, or simplify its most complex functions.",
}
_MOSTLY = 0.8
_MOST_COMMITS = 50


class LimitRule(GateRule):
    def findings(self, change: Change, /) -> Iterable[GateFinding | Debt]:
        judge = _LimitJudge(change)
        return [*judge.findings(), *limit_debt(judge.after, change.facts.head)]

    def debt(self, tree: Measured) -> Iterable[Debt]:
        for path, readings in readings_by_file(tree.change, tree.revision, tree.files):
            yield from limit_debt(readings, {path: tree.files[path]})

    def checked(self, config: Config, names: Iterable[str]) -> Iterable[str]:
        gate = config.gate
        tables = [limits_by_metric(gate.limits), *(limits_by_metric(override.limits) for override in gate.overrides)]
        return dict.fromkeys(name for table in tables for name, limit in table.items() if limit and name in names)

    def action(self, metric: str) -> str:
        return _ACTIONS[metric]

    def ceiling(self, config: Config, place: Place, entry: int) -> int:
        return entry if may_grow(config, *place) else ceiling(config.gate, place.metric, entry)

    def newly_counted(self, tree: Measured, debt: list[Debt]) -> Iterable[Place]:
        """Branches in defaults, decorators and assertions, which count towards the code around them."""
        return (place_of(item) for item in debt if item.metric in OF_ANY_CODE and _holds_units(tree, item))

    def tolerated(self, tree: Measured, debt: list[Debt], recorded: Baseline) -> Iterable[Place]:
        for item in debt:
            place, facts = place_of(item), tree.files[item.path]
            if tree.covers(place, recorded.get(place), item.value):
                continue
            is_free = place in recorded and may_grow(tree.change.config, *place)
            if is_free or _is_spared(tree.change, item.path) or is_all_incidental(item, facts):
                yield place

    def let_through(self, tree: Measured, since: Change, blocking: list[GateFinding]) -> Iterable[GateFinding]:
        """Units that were within their record, and that no commit grew in a way that blocks."""
        touched = [found for found in blocking if found.path in since.facts.head]
        growth = _growth(since, {found.path for found in touched}) if touched else {}
        covered = {found.key: self.ceiling(since.config, place_of(found), found.base or 0) for found in touched}
        return (found for found in touched if found.key in growth and _explains(growth[found.key], covered[found.key]))


RULE = LimitRule()


class _LimitJudge:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.before = read_limits(change, change.base, change.facts.base)
        self.after = read_limits(change, change.head, change.facts.head)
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
            blocking, remark = self._ruling(pair, head, then, now) if regressed else (False, "")
            yield finding(
                now.metric,
                *head.place,
                line=head.unit.line,
                base=then.value if then else None,
                head=now.value,
                limit=now.limit,
                status=status,
                blocking=blocking,
                remark=remark,
                action=_action(now.metric, head.unit) if regressed else "",
                origin=origin,
            )

    def _split_paid_off(self, source: Located, then: LimitReading) -> bool:
        return sum(reading.excess for reading in self._inherited(source, then.metric)) <= then.excess

    def _inherited(self, source: Located, metric: str) -> Sequence[LimitReading]:
        readings = (self.after.get(heir, {}).get(metric) for heir in self.lineage.heirs(source.place))
        return [reading for reading in readings if reading]

    def _was_closure_of_worse(self, pair: UnitPair, now: LimitReading) -> bool:
        """Whether this was a closure, whose cognitive score was already counted in its parent's."""
        if not (pair.base and pair.base.unit.local and now.metric == COGNITIVE):
            return False
        path, label = pair.base.place
        parents = (self.before.get((path, label[:end]), {}) for end, letter in enumerate(label) if letter == ".")
        return any(now.metric in parent and now.value <= parent[now.metric].value for parent in parents)

    def _removed(self, base: Located) -> Iterator[GateFinding]:
        if is_unmeasured_at_head(self.change, *base.place):
            return
        for metric, then in self.before.get(base.place, {}).items():
            if then.excess and not any(reading.excess for reading in self._inherited(base, metric)):
                yield finding(metric, base.path, base.unit.label, base=then.value, limit=then.limit, status="fixed")

    def _ruling(self, pair: UnitPair, head: Located, then: LimitReading | None, now: LimitReading) -> tuple[bool, str]:
        """Whether new or grown debt blocks, and a remark on why."""
        was_debt = then is not None and then.excess > 0
        if was_debt and may_grow(self.change.config, now.metric, *head.place):
            return False, ""
        if excuse := _as_example(self.change, pair) or self._excuse(pair, head, then, now):
            return False, excuse
        if _barely_crossed(pair, then, now):
            return False, "crossed by a small step"
        if not (pair.base and then and was_debt and self.change.config.gate.growth):
            return True, ""
        entry = self._entries.get(Place(now.metric, *pair.base.place))
        if entry is None:
            return True, "no entry in the baseline, so no allowance"
        most = ceiling(self.change.config.gate, now.metric, best(now.metric, entry, then.value))
        return is_worse(now.metric, now.value, most), f"allowed up to {most}"

    def _excuse(self, pair: UnitPair, head: Located, then: LimitReading | None, now: LimitReading) -> str:
        if not then and was_unread(self.change, head.path, head.unit):
            return "could not be parsed before"
        if cause := incidental_cause(self.change, pair.base, head, then, now):
            return f"only by {cause}"
        if now.metric == "arguments":
            return "from a split that lowered the debt" if self._split_lowered_debt(pair.split_from) else ""
        if pair.base and then and now.metric in ("function-lines", "module-lines"):
            return "only by line breaks" if _is_rewrapped(self.change, pair.base, head) else ""
        return "was a script" if _was_script(self.change, pair) else ""

    def _split_lowered_debt(self, source: Located | None) -> bool:
        """Whether the debt of a unit that was split fell by some measure of its body, and rose by none."""
        if source is None:
            return False
        before = [then for then in self.before.get(source.place, {}).values() if then.metric != "arguments"]
        gains = [then.excess - sum(now.excess for now in self._inherited(source, then.metric)) for then in before]
        return any(gains) and min(gains) >= 0

    @cached_property
    def _entries(self) -> Baseline:
        return readable_baseline(self.change.repository, self.change.comparison.policy)


def _action(metric: str, unit: Unit) -> str:
    """A kernel can't use a table, and often can't return early. A language with overloads has no keywords."""
    if metric == "arguments" and unit.signature:
        return "Group the arguments that travel together in a struct."
    if not unit.kernel_decorator:
        return _ACTIONS[metric]
    return (
        "Move a phase of the kernel into a device function. If kernels here are this large on purpose, a maintainer "
        f'can add `[[gate.overrides]]` for `decorators = ["{unit.kernel_decorator}"]`.'
    )


def may_grow(config: Config, metric: str, path: str, label: str) -> bool:
    """Whether a unit that is over this limit already may grow with only a note."""
    if metric == "module-lines":
        return config.gate.module_growth == "note"
    language = language_of(path)
    return (metric, label) == ("cyclomatic-complexity", MODULE) and bool(language and language.is_package_front(path))


def _as_example(change: Change, pair: UnitPair) -> str:
    """An excuse, if the code was always in one. Moving it there hides no growth."""
    return "in an example or a benchmark" if all(_is_spared(change, side.path) for side in pair if side) else ""


def _is_spared(change: Change, path: str) -> bool:
    return not source_language(path).limits_examples and change.is_standalone(path)


def _barely_crossed(pair: UnitPair, then: LimitReading | None, now: LimitReading) -> bool:
    """A fitted limit is no line that a team drew, so the edit that happens to cross it is not the one to blame."""
    if not (pair.base and then) or then.excess or not now.is_loosened:
        return False
    return then.value < now.value <= then.value * (1 + source_language(pair.base.path).small_step)


def _holds_units(tree: Measured, debt: Debt) -> bool:
    labels = (unit.label for unit in tree.files[debt.path].units)
    return debt.unit == MODULE or any(label.startswith(f"{debt.unit}.") for label in labels)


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


def _explains(steps: list[GateFinding], covered: int) -> bool:
    was_recorded = steps[0].status == "new" or (steps[0].base or 0) <= covered
    return was_recorded and not any(step.blocking for step in steps)


def _commits(since: Change, paths: Collection[str]) -> list[str]:
    """The commits that touch these files, oldest first. Empty if they are too many to judge one by one."""
    request = os.fsencode("--\n" + "".join(f":(literal){path}\n" for path in paths))
    options = ("--first-parent", "--min-parents=1", "--reverse", f"{since.base.id}..{since.head.id}", "--stdin")
    commits = since.repository.git("rev-list", *options, stdin=request).decode().split()
    return commits if len(commits) <= _MOST_COMMITS else []
