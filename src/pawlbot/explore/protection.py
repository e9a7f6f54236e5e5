"""What a variant must not give up for its gain: the benchmark's guards, and its other primary metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from pawlbot.bench.decision import Rule
from pawlbot.bench.guards import check_guards, is_guarded
from pawlbot.bench.metrics import margin_of, setting_for
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import Benchmark, Guard, Tolerance
from pawlbot.explore.sampling import Guards, Sample, mean_of
from pawlbot.results.bench import GuardResult

_UNSEEN = GuardResult(name="", held=False, base=None, head=None, undecided=True, reason="needs another run")


def _read_as(kinds: Mapping[str, Reading], runs: Sequence[Sample]) -> list[dict[str, Reading]]:
    return [{name: kind._replace(value=run[name]) for name, kind in kinds.items() if name in run} for run in runs]


@dataclass
class Protection:
    benchmark: Benchmark
    objective: str
    _seen: dict[str, Reading] = field(default_factory=dict)  # the ledger stores values, without what they mean

    def sample_of(self, readings: Mapping[str, Reading], objective: str) -> Sample:
        """The numbers of one run that decide. `objective` is the objective's full name in these readings."""
        deciding = {
            name: reading
            for name, reading in readings.items()
            if is_guarded(self.benchmark, name, reading) or (reading.primary and name != objective)
        }
        self._seen |= deciding
        return {self.objective: readings[objective].value} | {name: each.value for name, each in deciding.items()}

    def check(self, base: Sequence[Sample], head: Sequence[Sample], kind: Guards, rule: Rule) -> list[GuardResult]:
        if kind == "limits":
            return check_guards(self.benchmark, [], _read_as(dict.fromkeys(chain(*head), Reading(0)), head), rule)
        if not self._seen:  # these pairs are from the ledger, and only a new run can tell how to judge them
            return [replace(_UNSEEN, name=name) for name in mean_of(head) if name != self.objective]
        chosen = {name: each for name, each in self._seen.items() if self._kind_of(name, each) == kind}
        benchmark = self._guarding(chosen) if kind == "primary" else self.benchmark
        return check_guards(benchmark, _read_as(chosen, base), _read_as(chosen, head), rule)

    def _kind_of(self, name: str, reading: Reading) -> Guards:
        if not is_guarded(self.benchmark, name, reading):
            return "primary"
        guard = setting_for(self.benchmark.guards, name)
        return "accuracy" if guard and guard.tolerance and guard.tolerance.amount and not reading.work else "work"

    def _guarding(self, primaries: Mapping[str, Reading]) -> Benchmark:
        """The benchmark as if each of these metrics were a guard, with its margin for a tolerance."""
        guards = {
            name: Guard(better=reading.better, tolerance=Tolerance(margin_of(self.benchmark, name), relative=True))
            for name, reading in primaries.items()
        }
        return replace(self.benchmark, guards=guards)
