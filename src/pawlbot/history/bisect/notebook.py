"""What a bisection has learnt, and the result that stores it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pawlbot.bench.pairs import RunPair
from pawlbot.history.bisect.line import Mainline
from pawlbot.history.bisect.target import Taken
from pawlbot.results.bisect import BisectResult, BisectTarget, ProbePairs
from pawlbot.results.common import Skipped
from pawlbot.results.failure import Failure


@dataclass
class BisectNotes:
    line: Mainline
    target: BisectTarget | None = None
    pairs: list[Taken] = field(default_factory=list)
    broken: dict[int, str] = field(default_factory=dict)  # by position, why it can't be measured
    own_harness: bool = False
    crash: Failure | None = None  # the bad commit's, if that is the target

    def admit(self, commits: Collection[str]) -> dict[int, int]:
        """Give skipped commits a position. Returns where each earlier position now is."""
        before, self.line = self.line.positions, self.line.with_commits(commits)
        moved = {before[commit]: position for commit, position in self.line.positions.items() if commit in before}
        self.pairs = [Taken(moved[pair.earlier], moved[pair.later], pair.values) for pair in self.pairs]
        self.broken = {moved[position]: why for position, why in self.broken.items()}
        return moved

    def by_position(self, accepted: Mapping[str, float]) -> dict[int, float]:
        placed = enumerate(self.line.commits[1:], 1)
        return {position: accepted[commit] for position, commit in placed if accepted.get(commit, -1) > -1}

    def probes(self) -> tuple[ProbePairs, ...]:
        values = defaultdict(list)
        for pair in self.pairs:
            values[pair.earlier, pair.later].append(pair.values)
        return tuple(
            ProbePairs(
                base=self.line.measured_at(earlier),
                head=self.line.measured_at(later),
                base_samples=tuple(pair.base for pair in pairs),
                head_samples=tuple(pair.head for pair in pairs),
            )
            for (earlier, later), pairs in values.items()
        )

    def skipped(self) -> tuple[Skipped, ...]:
        return tuple(Skipped(name=self.line.commits[place], reason=why) for place, why in sorted(self.broken.items()))


def restored(line: Mainline, earlier: BisectResult) -> BisectNotes:
    """Commits count only by their place on the line, so a result can't name any other to be run."""
    if not earlier.target or earlier.target.margin <= 0:
        return BisectNotes(line, own_harness=earlier.own_harness)
    line = line.with_commits(earlier.outside_paths)
    positions = line.positions
    pairs = [
        Taken(positions[probe.base], positions[probe.head], RunPair(*values))
        for probe in earlier.probes
        if positions.get(probe.base, line.last) < positions.get(probe.head, 0)
        for values in zip(probe.base_samples, probe.head_samples, strict=False)
    ]
    broken = {
        positions[each.name]: each.reason for each in earlier.skipped if 0 < positions.get(each.name, 0) < line.last
    }
    return BisectNotes(line, earlier.target, pairs, broken, earlier.own_harness, earlier.crash)
