"""A whole tree against the baseline file. Nothing here reads or writes the working tree."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pawlbot.code.change import Change
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.code.language import shown_name
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.config.loading import ConfigError, load_config
from pawlbot.config.model import Config
from pawlbot.config.rules import GATE_RULES
from pawlbot.gate.baseline.file import FORMAT, Baseline, Place, format_of, place_of
from pawlbot.gate.baseline.following import follow_history
from pawlbot.gate.baseline.measured import Measured
from pawlbot.gate.rule import GateRule, finding, rule_for
from pawlbot.gate.settings import badness, best, debt_status, is_listed, is_worse
from pawlbot.git.comparison import compare_commits
from pawlbot.git.repository import Repository
from pawlbot.results.baseline import NEWLY_COUNTED
from pawlbot.results.gate import Debt, GateFinding, Status

SPREAD_OVER_FILES = tuple(name for name in GATE_RULES if rule_for(name).spans_files)

_Item = TypeVar("_Item", Debt, GateFinding)


class BaselineSurvey(Measured):
    """One commit's debt, with the operations that compare it to a baseline and update one."""

    def tighten(self, baseline: Baseline) -> Baseline:
        """Only lowers, removes and migrates. The entries of a file that could not be measured stay as they are."""
        followed, _ = self._follow(baseline)
        followed = followed | self._newly_counted(followed)
        now = self.as_baseline()
        tightened = {place: value for place, value in followed.items() if self._is_unmeasured(place)}
        for place in followed.keys() & now.keys():
            tightened[place] = best(place.metric, now[place], followed[place])
        return tightened

    def record(self, baseline: Baseline, accepted: Iterable[tuple[str, str, str]] | None = None) -> Baseline:
        """Raise the entries of these metrics, paths and units to what they measure, or all of them.

        Growth within an entry's allowance is never recorded, or it could creep. Other growth that the gate lets through
        without a waiver, such as reformatting, raises an entry only until its allowance covers it.
        """
        refused = set(map(place_of, self.unrecorded(baseline)))
        places = refused if accepted is None else set(map(Place._make, accepted))
        spread = {(metric, path) for metric, path, _ in places if metric in SPREAD_OVER_FILES}
        spread |= {(metric, other) for metric, path in spread for other in self.involved.get((metric, path), ())}
        recorded = dict(baseline)
        for place, value in self.as_baseline().items():
            if place not in refused:
                recorded[place] = self._raised_to_cover(place, baseline.get(place, value), value)
            elif place in places or place[:2] in spread:
                recorded[place] = value
        return recorded

    def _raised_to_cover(self, place: Place, entry: int, value: int) -> int:
        while not self.covers(place, entry, value):
            entry += badness(place.metric, 1)
        return entry

    def unrecorded(self, baseline: Baseline) -> list[GateFinding]:
        return [found for found in self.compare(baseline) if found.blocking]

    def with_what_passed(self, baseline: Baseline, written: Baseline) -> Baseline:
        """Also covers the growth that only the history since `written` excuses, as rewriting the file ends that."""
        findings = self._against(written, *self._follow(written))
        raised = {place_of(found): found.head or 0 for found in self._passed(findings)}
        return baseline | {at: self._raised_to_cover(at, baseline.get(at, now), now) for at, now in raised.items()}

    def compare(self, baseline: Baseline) -> list[GateFinding]:
        followed, origins = self._follow(baseline)
        findings = self._against(baseline, followed, origins)
        passed = {found.key for found in self._passed(findings)}
        excused = (_let_through(found) if found.key in passed else found for found in findings)
        return [*excused, *self._paid(followed)]

    def _against(self, baseline: Baseline, followed: Baseline, origins: dict[Place, Place]) -> list[GateFinding]:
        tolerated = {place for rule, debt in _by_rule(self.debt) for place in rule.tolerated(self, debt, followed)}
        adopted = self._newly_counted(followed)
        findings = []
        for debt in self.debt:
            place = place_of(debt)
            origin = origins.get(place, place)
            recorded = baseline[origin] if place in followed else None
            if status := debt_status(debt.metric, recorded, debt.value, moved=origin != place):
                excuse = NEWLY_COUNTED if place in adopted else self._allowance(place, recorded, debt.value)
                grew = status in ("new", "worse") and not excuse
                found = _finding(debt, recorded, status, grew and self.level(debt) == "block", origin)
                findings.append(_let_through(found) if grew and place in tolerated else replace(found, remark=excuse))
        return findings

    def _paid(self, recorded: Baseline) -> list[GateFinding]:
        now = self.as_baseline()
        paid = [place for place in recorded if place not in now and not self._is_unmeasured(place)]
        return [finding(*place, base=recorded[place], status="fixed") for place in paid]

    def _allowance(self, place: Place, entry: int | None, value: int) -> str:
        """A remark, for growth that the entry covers."""
        if entry is not None and is_worse(place.metric, value, entry) and self.covers(place, entry, value):
            return f"allowed up to {self.ceiling(place, entry)}"
        return ""

    def _newly_counted(self, recorded: Baseline) -> Baseline:
        """The debt that the file lacks because it did not count when that was written. It is taken as recorded."""
        content = self.change.repository.read_file(self.revision.id, BASELINE_FILE)
        debt = [item for item in self.debt if not self.covers(place_of(item), recorded.get(place_of(item)), item.value)]
        if content is None or not debt:
            return {}
        places = {place_of(item) for item in debt if not is_listed(self._config_when_written.gate, item.path)}
        if format_of(content) != FORMAT:
            places |= self._beyond_format_1(debt)
        return {place_of(item): item.value for item in debt if place_of(item) in places}

    def _beyond_format_1(self, debt: list[Debt]) -> set[Place]:
        places = {place for rule, own in _by_rule(debt) for place in rule.newly_counted(self, own)}
        return places | {place_of(item) for item in debt if self.was_unread(item.path)}

    @cached_property
    def _written_at(self) -> str:
        """The commit that last wrote the baseline file."""
        head = self.revision.id
        written = self.change.repository.git("rev-list", "--first-parent", "--max-count=1", head, "--", BASELINE_FILE)
        return written.decode().strip() or head

    @cached_property
    def _config_when_written(self) -> Config:
        try:
            return load_config(self.change.repository, self._written_at)
        except ConfigError:
            return self.change.config

    def _passed(self, findings: list[GateFinding]) -> list[GateFinding]:
        """The growth that the gate let through, such as reformatting. It must not fail the default branch."""
        blocking = [found for found in findings if found.blocking]
        if not blocking:
            return []
        since = self.change.between(self._written_at, self.revision.id)
        groups = _by_rule(blocking) if since.files else ()
        return [found for rule, own in groups for found in rule.let_through(self, since, own)]

    def _is_unmeasured(self, place: Place) -> bool:
        if (facts := self.files.get(place.path)) is None:
            return place.path in self.revision.tree and not is_listed(self.change.config.gate, place.path)
        return facts.problem not in (None, "link") or facts.may_hide(place.unit)

    def _follow(self, baseline: Baseline) -> tuple[Baseline, dict[Place, Place]]:
        """The entries at their present places, and their origins. Reads history only if some debt is unrecorded."""
        now = self.as_baseline().items()
        if all(self.covers(place, baseline.get(place), value) for place, value in now):
            return baseline, {}
        return follow_history(baseline, self.change, self.debt)


@without_cycle_collection()
def survey(
    repository: Repository, commit: str, config: Config | None = None, cache: Path | None = None
) -> BaselineSurvey:
    """Measure a whole commit, under its own configuration unless another is given."""
    comparison = compare_commits(repository, commit, commit, base_tip=commit, policy=commit)
    repository.tree(commit)  # listed once, and not again for each place that the configuration may be in
    change = Change(comparison, cache, config=config or load_config(repository, commit))
    return BaselineSurvey(change, change.head)


def _by_rule(items: Iterable[_Item]) -> Iterable[tuple[GateRule, list[_Item]]]:
    groups = defaultdict(list)
    for item in items:
        groups[rule_for(item.metric)].append(item)
    return groups.items()


def _let_through(found: GateFinding) -> GateFinding:
    return replace(found, blocking=False, action="", remark="the gate allows it")


def _finding(debt: Debt, recorded: int | None, status: Status, blocking: bool, origin: Place) -> GateFinding:
    rule = rule_for(debt.metric)
    return finding(
        *place_of(debt),
        line=debt.line,
        base=recorded,
        head=debt.value,
        limit=debt.limit,
        status=status,
        blocking=blocking,
        problem=rule.new_debt.format(unit=shown_name(debt.path, debt.unit), value=debt.value)
        if status == "new"
        else "",
        action=rule.action(debt.metric) if blocking else "",
        origin=f"{origin.path}::{origin.unit}" if origin != place_of(debt) else None,
    )
