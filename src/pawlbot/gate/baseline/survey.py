"""A whole tree against the baseline file. Nothing here reads or writes the working tree."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pawlbot.code.change import Change
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.config.gate import GateConfig, limits_by_metric
from pawlbot.config.loading import load_config
from pawlbot.config.model import Config
from pawlbot.config.rules import GATE_RULES
from pawlbot.gate.baseline.file import BASELINE_FILE, Baseline, Place, place_of
from pawlbot.gate.baseline.following import follow_history
from pawlbot.gate.baseline.measured import Measured
from pawlbot.gate.rule import GateRule, finding, rule_for
from pawlbot.gate.settings import badness, best, debt_status, is_worse, level_of, limits_at
from pawlbot.git.comparison import compare_commits
from pawlbot.git.repository import Repository
from pawlbot.results.gate import Debt, GateFinding, Status

SPREAD_OVER_FILES = tuple(name for name in GATE_RULES if rule_for(name).spans_files)

_Item = TypeVar("_Item", Debt, GateFinding)


class BaselineSurvey(Measured):
    """One commit's debt, with the operations that compare it to a baseline and update one."""

    def tighten(self, baseline: Baseline) -> Baseline:
        """Only lowers and removes. The entries of a file that could not be measured stay as they are."""
        followed, _ = self._follow(baseline)
        now = self.as_baseline()
        tightened = {place: value for place, value in followed.items() if self._is_unmeasured(place)}
        for place in followed.keys() & now.keys():
            tightened[place] = best(place.metric, now[place], followed[place])
        return tightened

    def record(self, baseline: Baseline, accepted: Iterable[tuple[str, str, str]] | None = None) -> Baseline:
        """Raise the entries of these metrics, paths and units to what they measure, or all of them.

        Growth that the gate lets through without a waiver is recorded too.
        """
        if accepted is None:
            return baseline | self.as_baseline()
        places = set(map(Place._make, accepted))
        spread = {(metric, path) for metric, path, _ in places if metric in SPREAD_OVER_FILES}
        spread |= {(metric, other) for metric, path in spread for other in self.involved.get((metric, path), ())}
        refused = set(map(place_of, self.unrecorded(baseline))) - places
        now = self.as_baseline()
        return baseline | {place: now[place] for place in now if place not in refused or place[:2] in spread}

    def unrecorded(self, baseline: Baseline) -> list[GateFinding]:
        return [found for found in self.compare(baseline) if found.blocking]

    def compare(self, baseline: Baseline) -> list[GateFinding]:
        followed, origins = self._follow(baseline)
        tolerated = {place for rule, debt in _by_rule(self.debt) for place in rule.tolerated(self, debt, followed)}
        findings = []
        for debt in self.debt:
            place = place_of(debt)
            origin = origins.get(place, place)
            recorded = baseline[origin] if place in followed else None
            if status := debt_status(debt.metric, recorded, debt.value, moved=origin != place):
                grew = status in ("new", "worse") and place not in tolerated
                blocking = grew and level_of(self.change.config, debt.metric) == "block"
                findings.append(_finding(debt, recorded, status, blocking, origin))
        now = self.as_baseline()
        paid = [place for place in followed if place not in now and not self._is_unmeasured(place)]
        fixed = [finding(*place, base=followed[place], status="fixed") for place in paid]
        return self._excuse_what_passed(findings) + fixed

    def _excuse_what_passed(self, findings: list[GateFinding]) -> list[GateFinding]:
        """Growth that the gate let through, such as reformatting, must not fail the default branch."""
        blocking = [found for found in findings if found.blocking]
        if not blocking:
            return findings
        head = self.revision.id
        written = self.change.repository.git("rev-list", "--first-parent", "--max-count=1", head, "--", BASELINE_FILE)
        since = self.change.between(written.decode().strip() or head, head)
        groups = _by_rule(blocking) if since.files else ()
        passed = {found.key for rule, own in groups for found in rule.let_through(self, since, own)}
        return [replace(found, blocking=False, action="") if found.key in passed else found for found in findings]

    def _is_unmeasured(self, place: Place) -> bool:
        return place.path in self.files and self.files[place.path].problem not in (None, "link")

    def _follow(self, baseline: Baseline) -> tuple[Baseline, dict[Place, Place]]:
        """The entries at their present places, and their origins. Reads history only if some debt is unrecorded."""
        now = self.as_baseline().items()
        if all(place in baseline and not is_worse(place.metric, value, baseline[place]) for place, value in now):
            return baseline, {}
        return follow_history(baseline, self.change, self.debt)


@without_cycle_collection()
def survey(
    repository: Repository, commit: str, config: Config | None = None, cache: Path | None = None
) -> BaselineSurvey:
    """Measure a whole commit, under its own configuration unless another is given."""
    comparison = compare_commits(repository, commit, commit, base_tip=commit, policy=commit)
    change = Change(comparison, cache, config=config or load_config(repository, commit))
    return BaselineSurvey(change, change.head)


def ranked(baseline: Baseline, gate: GateConfig) -> list[Debt]:
    """The worst first, by how many times its limit a value is."""
    limits = {path: limits_by_metric(limits_at(gate, path)) for _, path, _ in baseline}
    debt = [
        Debt(
            metric=metric,
            path=path,
            unit=unit,
            value=value,
            limit=limits[path].get(metric) or rule_for(metric).fixed_limit,
        )
        for (metric, path, unit), value in sorted(baseline.items())
    ]
    return sorted(debt, key=_times_the_limit, reverse=True)


def _by_rule(items: Iterable[_Item]) -> Iterable[tuple[GateRule, list[_Item]]]:
    groups = defaultdict(list)
    for item in items:
        groups[rule_for(item.metric)].append(item)
    return groups.items()


def _times_the_limit(debt: Debt) -> float:
    if not debt.limit:
        return 1 - 1 / (debt.value + 1)
    return float(((debt.value + 0.001) / debt.limit) ** badness(debt.metric, 1))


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
        problem=rule.new_debt.format(unit=debt.unit, value=debt.value) if status == "new" else "",
        action=rule.action(debt.metric) if blocking else "",
        origin=f"{origin.path}::{origin.unit}" if origin != place_of(debt) else None,
    )
