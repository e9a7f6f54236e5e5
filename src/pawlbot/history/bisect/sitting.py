"""One sitting of a bisection: from the two ends to an answer, or to the end of its budget."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from pawlbot.bench.judging import Findings, definition_fault
from pawlbot.bench.pairs import RunPair
from pawlbot.bench.sample import Reading, Sample, aligned
from pawlbot.config.bench import Benchmark
from pawlbot.errors import PawlError
from pawlbot.history.bisect.choice import Workshop
from pawlbot.history.bisect.notebook import BisectNotes
from pawlbot.history.bisect.probing import CommitFailed, Prober
from pawlbot.history.bisect.search import Move, next_move, to_discard
from pawlbot.history.bisect.target import CRASH, Taken, Yardstick, choose_target, terms_for, value_of
from pawlbot.results.bisect import BisectTarget
from pawlbot.results.failure import Failure

# A commit is given up after this many failed runs in a row. One could be chance.
_TRIES = 2


class Sitting:
    """Writes what it measures in the notebook, so that it stands however the sitting ends."""

    def __init__(
        self, notebook: BisectNotes, prober: Prober, benchmark: Benchmark, accepted: Mapping[str, float]
    ) -> None:
        self.move = Move()
        self._notebook = notebook
        self._prober = prober
        self._accepted = accepted
        self._ends = Findings(benchmark)
        self._failures: Counter[int] = Counter()

    def probes(self, wanted: str | None, has_other_harness: Callable[[], bool]) -> Iterator[tuple[int, int]]:
        """Announce each probe, and take its pair when asked for the next. An end that fails raises `CommitFailed`."""
        notebook = self._notebook
        while notebook.target is None:
            yield 0, notebook.line.last
            try:
                self._compare_ends(wanted)
            except CommitFailed as error:
                self._an_end_failed(error, has_other_harness)
        while probe := self._think(notebook.target):
            yield probe
            for position in to_discard(self.move, self._prober.ready):
                self._prober.discard(position)
            try:
                self._measure(notebook.target, *probe)
            except CommitFailed as error:
                self._give_up_on(error)

    def _compare_ends(self, wanted: str | None) -> None:
        notebook, ends = self._notebook, self._ends
        pair = self._prober.take(0, notebook.line.last, counts=lambda _: False)
        if pair is None:
            return
        ends.pairs.append(RunPair(pair.base.readings, aligned(pair.base.readings, pair.head.readings)))
        if fault := pair.base.unread or definition_fault(ends.benchmark, ends.pairs[0], established=False):
            raise PawlError(fault)
        if target := choose_target(ends, wanted):
            notebook.target = target
            for readings in ends.pairs:
                base, head = (value_of(target, each) for each in readings)
                if base is not None and head is not None:
                    notebook.pairs.append(Taken(0, notebook.line.last, RunPair(base, head)))

    def _an_end_failed(self, error: CommitFailed, has_other_harness: Callable[[], bool]) -> None:
        notebook = self._notebook
        if error.position:
            notebook.target, notebook.crash = CRASH, error.failure
        elif notebook.own_harness or self._ends.pairs or not has_other_harness():
            self._give_up_on(error)
        else:
            notebook.own_harness = True
            for position in list(self._prober.ready):
                self._prober.discard(position)

    def _think(self, target: BisectTarget) -> tuple[int, int] | None:
        notebook = self._notebook
        differences = Yardstick(target, notebook.pairs, notebook.by_position(self._accepted)).differences()
        workshop = Workshop(self._prober.ready, notebook.broken, self._prober.build_cost)
        self.move = next_move(terms_for(target, notebook.line.last), differences, workshop)
        answer, belief = self.move.answer, self.move.belief
        steps = map(belief.ends_of, answer.gaps) if answer and belief else ()
        if rivals := [commit for ends in steps for commit in notebook.line.rivals(*ends)]:
            self._prober.renumber(notebook.admit(rivals))
            self._failures.clear()
            return self._think(target)
        return self.move.probe

    def _measure(self, target: BisectTarget, earlier: int, later: int) -> None:
        if pair := self._prober.take(earlier, later, counts=self._is_the_crash):
            values = RunPair(self._value(target, earlier, pair.base), self._value(target, later, pair.head))
            self._notebook.pairs.append(Taken(earlier, later, values))
            del self._failures[earlier], self._failures[later]

    def _is_the_crash(self, failure: Failure) -> bool:
        """A commit that doesn't build says nothing of a crash in a run, nor the other way round."""
        crash = self._notebook.crash
        return crash is not None and (crash.stage == "setup") == (failure.stage == "setup")

    def _value(self, target: BisectTarget, position: int, sample: Sample) -> float:
        at_good: Mapping[str, Reading] = self._ends.pairs[0].base if self._ends.pairs else {}
        value = value_of(target, None if sample.failure else aligned(at_good, sample.readings))
        if value is None:
            message = f"The result has no `{target.name}`, or has it in another unit."
            raise CommitFailed(
                position, Failure(side="", stage="result", error="no-metric", cause="change", message=message)
            )
        return value

    def _give_up_on(self, error: CommitFailed) -> None:
        position, failure = error.position, error.failure
        self._failures[position] += 1
        if failure.stage != "setup" and failure.error != "timeout" and self._failures[position] < _TRIES:
            return
        if position in (0, self._notebook.line.last):
            raise CommitFailed(position, replace(failure, side="head" if position else "base"))
        self._notebook.broken[position] = failure.message
        self._prober.discard(position)
