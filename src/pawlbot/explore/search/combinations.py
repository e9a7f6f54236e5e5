"""A grid's values together, for the gains that none of them has alone. Each is run once, and the leaders get trials."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import prod
from typing import NamedTuple

from pawlbot.config.explore import MAX_VARIANTS, Round
from pawlbot.explore.budget import UNLIMITED
from pawlbot.explore.ledger.journal import VERDICT_STAGES, TrialOutcome
from pawlbot.explore.sampling import Contender, CrashedError
from pawlbot.explore.search.limits import looks_within_limits
from pawlbot.explore.search.stack import Keep, Stack
from pawlbot.explore.search.trial import run_trial
from pawlbot.explore.search.turns import RUNS_A_TRIAL, Screening, give_turn, prepare_to_run
from pawlbot.explore.variants import Candidate, setting_edit, setting_name, unmet_need
from pawlbot.results.explore import LaunchRecord

USUAL_COMBINATIONS = 32
MOST_COMBINATION_TRIALS = 8
# The leaders are tried best first, so after this many that gain nothing the rest were luck too.
MOST_MISSES = 2


class _GridPart(NamedTuple):
    setting: str
    candidate: Candidate
    gain: float  # alone


class _Leader(NamedTuple):
    gain: float
    candidate: Candidate
    parts: Sequence[_GridPart]


def most_combinations(config: Round) -> int:
    budget = config.budget
    usual = MAX_VARIANTS if budget.runs or budget.time or budget.cost else USUAL_COMBINATIONS
    most = usual if config.max_combinations is None else config.max_combinations
    launches = prod(len(values) + 1 for values in config.grid.values()) - 1
    return min(most, launches) if len(config.grid) > 1 else 0


class Combinations:
    def __init__(self, stack: Stack) -> None:
        self.screened = 0
        self.left_some = False  # the budget or `max-combinations` ended first
        self._stack = stack
        self._session = stack.session
        self._trials = 0
        self._spare_at_first = 0

    def run(self) -> None:
        """The fewest changes to the stack first, so that a value is kept only if the gain needs it."""
        config, size, earlier = self._session.config, 1, list(self._stack.keeps)
        while most_combinations(config) and size <= len(config.grid) and not self.left_some:
            size = 1 if self._keep_one(self._leaders(size)) else size + 1
        if self._stack.keeps != earlier:
            for keep in earlier:
                self._undo_if_idle(keep)

    def _undo_if_idle(self, keep: Keep) -> None:
        """A combination's gain would carry an earlier keep through the confirmation, even one that was luck."""
        stack, session = self._stack, self._session
        others = [each for each in stack.keeps if each.candidate != keep.candidate]
        launch = session.launches.stacked(each.candidate.edit for each in others)
        lesser = session.subject(launch)
        is_needed = keep.meets_limits or unmet_need(session.config.levers, session.launches, launch)
        if is_needed or lesser.fingerprint == stack.top.fingerprint:
            return
        finding = self._against(keep.candidate, launch, stack.top)
        if finding and finding.cause in ("no-gain", "worse") and looks_within_limits(session, finding.pairs.base):
            self._undo(keep, replace(finding, reason=f"undone, as it adds nothing to a combination: {finding.reason}"))
            stack.keeps[-1] = stack.keeps[-1]._replace(subject=lesser)

    def _undo(self, keep: Keep, finding: TrialOutcome) -> None:
        self._stack.keeps.remove(keep)
        self._session.journal.write("undo", keep.candidate, keep.subject, keep.over, finding)
        self._stack.report(keep.candidate, finding)

    def _leaders(self, size: int) -> list[_Leader]:
        stack, session, leaders = self._stack, self._session, []
        screening, reported = Screening(stack), dict(stack.results)
        for parts in _together(self._parts(), size):
            edit = session.launches.combine(part.candidate.edit for part in parts)
            candidate = Candidate(",".join(sorted(part.candidate.name for part in parts)), "combination", edit)
            if stack.subject_of(candidate).fingerprint in stack.turns:
                continue
            if not self._has_room(candidate):
                self.left_some = True
                break
            self.screened += 1
            found = screening.screen(candidate)
            if found and found.gain and found.cause == "budget" and looks_within_limits(session, found.pairs.head):
                leaders.append(_Leader(found.gain.value, candidate, parts))
        stack.results = reported  # one run is no verdict
        return sorted((each for each in leaders if each.gain > session.min_gain), key=lambda each: -each.gain)

    def _parts(self) -> list[_GridPart]:
        """The values that would change the stack and did not crash, the best first."""
        stack, parts = self._stack, []
        for setting, values in self._session.config.grid.items():
            for value in values:
                candidate = Candidate(setting_name(setting, value), "grid", setting_edit(setting, value))
                alone = stack.results.get(candidate.name)
                if stack.subject_of(candidate).fingerprint != stack.top.fingerprint and not stack.has_crashed(
                    candidate
                ):
                    parts.append(_GridPart(setting, candidate, alone.gain.value if alone and alone.gain else 0))
        return sorted(parts, key=lambda part: -part.gain)

    def _has_room(self, candidate: Candidate) -> bool:
        stack, session = self._stack, self._session
        if self.screened >= most_combinations(session.config) or self._trials >= MOST_COMBINATION_TRIALS:
            return False
        if session.journal.latest(["screen"], stack.subject_of(candidate), stack.top.fingerprint):
            return True
        prepare_to_run(stack)
        spare = session.sampler.spare_runs()
        self._spare_at_first = self._spare_at_first or spare
        beyond_usual = session.config.max_combinations is None and self.screened >= USUAL_COMBINATIONS
        if beyond_usual and (2 * spare < self._spare_at_first or 2 * spare > UNLIMITED):
            return False
        # The leaders' trials and the levers' come out of the same runs.
        return spare > RUNS_A_TRIAL * (2 + len(session.config.levers)) + session.rig.warmup

    def _keep_one(self, leaders: Sequence[_Leader]) -> bool:
        stack, misses = self._stack, 0
        for leader in leaders:
            if misses == MOST_MISSES or self._trials == MOST_COMBINATION_TRIALS:
                break
            self._trials += 1
            if self._is_kept(leader):
                return True
            found = stack.results.get(leader.candidate.name)
            misses += not found or found.judged.cause not in ("guard", "trade-off")
        return False

    def _is_kept(self, leader: _Leader) -> bool:
        """It must beat the stack, and then itself without each of its values, so that none rides along."""
        stack, candidate, before = self._stack, leader.candidate, self._stack.top
        give_turn(stack, candidate)
        if stack.top == before:
            return False
        for part in leader.parts:
            rest = self._session.launches.combine(other.candidate.edit for other in leader.parts if other != part)
            finding = self._against(candidate, self._session.launches.apply(before.launch, rest), before)
            if finding and finding.cause in ("no-gain", "small-gain", "worse", "noise"):
                undone = replace(finding, reason=f"`{part.candidate.name}` adds too little to it: {finding.reason}")
                self._undo(stack.keeps[-1], undone)
                return False
        return True

    def _against(self, candidate: Candidate, launch: LaunchRecord, before: Contender) -> TrialOutcome | None:
        """The new top of the stack against a launch with one value less. None if that launch won't do anyway."""
        session, top, lesser = self._session, self._stack.top, self._session.subject(launch)
        known = session.journal.latest(VERDICT_STAGES, lesser, before.fingerprint)
        if known and (
            known.cause in ("crash", "guard", "trade-off") or not looks_within_limits(session, known.samples)
        ):
            return None
        if row := session.journal.settled(["attribute"], top, lesser.fingerprint):
            return TrialOutcome.of(row)
        try:
            return run_trial(session, "attribute", candidate, lesser, top)
        except CrashedError:
            return None


def _together(parts: Sequence[_GridPart], size: int) -> Iterator[Sequence[_GridPart]]:
    """Each choice of values of different settings: all those among the first few parts, before the next part."""
    for index, last in enumerate(parts):
        others = [part for part in parts[:index] if part.setting != last.setting]
        for first in combinations(others, size - 1):
            if len({part.setting for part in first}) == size - 1:
                yield *first, last
