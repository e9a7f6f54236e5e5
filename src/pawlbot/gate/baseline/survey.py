"""A whole tree against the baseline file. Nothing here reads or writes the working tree."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pawlbot.code.change import Change
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.config.gate import GateConfig
from pawlbot.config.loading import load_config
from pawlbot.config.model import Config
from pawlbot.gate.baseline.file import Baseline, Place
from pawlbot.gate.baseline.following import follow_history
from pawlbot.gate.baseline.let_through import excuse_what_passed
from pawlbot.gate.baseline.measured import Measured, place_of
from pawlbot.gate.rules.duplicates import WINDOW
from pawlbot.gate.rules.limits import ACTIONS, may_grow
from pawlbot.gate.settings import badness, finding, level_of, limits_at
from pawlbot.git.comparison import compare_commits
from pawlbot.git.repository import Repository
from pawlbot.results.gate import Debt, GateFinding, Status

SPREAD_OVER_FILES = ("duplicate-code", "import-cycle")
_RECORD_IT = "Fix it, or record it with `pawl baseline update --raise`."
# For these, "new → 1" would say nothing.
_NEW_DEBT = {
    "dead-code": "`{unit}` is unused, or holds unreachable code.",
    "duplicate-code": "`{unit}` shares {value} lines with other code.",
    "import-cycle": "The module is on an import cycle.",
    "ruff": "`{unit}` has {value} of these findings.",
}


class BaselineSurvey(Measured):
    """One commit's debt, and what follows from it for a baseline."""

    def tighten(self, baseline: Baseline) -> Baseline:
        """Only lowers and removes. The entries of a file that could not be measured stay as they are."""
        followed, _ = self._follow(baseline)
        now = self.as_baseline()
        tightened = {place: value for place, value in followed.items() if self._is_unmeasured(place)}
        for place in followed.keys() & now.keys():
            tightened[place] = now[place] if _growth(place, now[place], followed[place]) < 0 else followed[place]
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
        refused = {Place(found.metric, found.path, found.entry) for found in self.unrecorded(baseline)} - places
        now = self.as_baseline()
        return baseline | {place: now[place] for place in now if place not in refused or place[:2] in spread}

    def unrecorded(self, baseline: Baseline) -> list[GateFinding]:
        return [found for found in self.compare(baseline) if found.blocking]

    def compare(self, baseline: Baseline) -> list[GateFinding]:
        followed, origins = self._follow(baseline)
        copied: Counter[str] = Counter()
        for debt in self.debt:
            if debt.metric == "duplicate-code":
                copied[debt.path] += debt.value - followed.get(place_of(debt), 0)
        findings = []
        for debt in self.debt:
            place = place_of(debt)
            origin = origins.get(place, place)
            recorded = baseline[origin] if place in followed else None
            if status := _status(debt, recorded, moved=origin != place):
                blocking = status in ("new", "worse") and self._blocks(debt, status, copied[debt.path])
                findings.append(_finding(debt, recorded, status, blocking, origin))
        now = self.as_baseline()
        paid = [place for place in followed if place not in now and not self._is_unmeasured(place)]
        fixed = [finding(*place, base=followed[place], status="fixed") for place in paid]
        return excuse_what_passed(self, findings) + fixed

    def _blocks(self, debt: Debt, status: Status, lines_copied_in_file: int) -> bool:
        config = self.change.config
        if level_of(config, debt.metric) != "block":
            return False
        if status == "worse" and may_grow(config.gate, *place_of(debt)):
            return False
        return debt.metric != "duplicate-code" or lines_copied_in_file >= WINDOW

    def _is_unmeasured(self, place: Place) -> bool:
        return place.path in self.files and self.files[place.path].problem not in (None, "link")

    def _follow(self, baseline: Baseline) -> tuple[Baseline, dict[Place, Place]]:
        """History is read only when some debt is not where, or not what, the baseline says."""
        now = self.as_baseline()
        if now.keys() <= baseline.keys() and all(_growth(place, now[place], baseline[place]) <= 0 for place in now):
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
    limits = {path: limits_at(gate, path) | {"duplicate-code": WINDOW - 1} for _, path, _ in baseline}
    debt = [
        Debt(metric=metric, path=path, unit=unit, value=value, limit=limits[path].get(metric) or None)
        for (metric, path, unit), value in sorted(baseline.items())
    ]
    return sorted(debt, key=_times_the_limit, reverse=True)


def _times_the_limit(debt: Debt) -> float:
    if not debt.limit:
        return 1 - 1 / (debt.value + 1)
    return float(((debt.value + 0.001) / debt.limit) ** badness(debt.metric, 1))


def _growth(place: Place, value: int, recorded: int) -> int:
    return badness(place.metric, value - recorded)


def _status(debt: Debt, recorded: int | None, *, moved: bool) -> Status | None:
    if recorded is None:
        return "new"
    if debt.value == recorded:
        return "moved" if moved else None
    return "worse" if _growth(place_of(debt), debt.value, recorded) > 0 else "improved"


def _finding(debt: Debt, recorded: int | None, status: Status, blocking: bool, origin: Place) -> GateFinding:
    problem = _NEW_DEBT.get(debt.metric.partition(":")[0], "") if status == "new" else ""
    return finding(
        *place_of(debt),
        line=debt.line,
        base=recorded,
        head=debt.value,
        limit=debt.limit,
        status=status,
        blocking=blocking,
        problem=problem.format(unit=debt.unit, value=debt.value),
        action=ACTIONS.get(debt.metric, _RECORD_IT) if blocking else "",
        origin=f"{origin.path}::{origin.unit}" if origin != place_of(debt) else None,
    )
