"""From the belief to the words and figures of the result."""

from dataclasses import replace

from pawlbot.estimates import critical_value
from pawlbot.history.bisect.belief import Amount, Belief, Story
from pawlbot.history.bisect.notebook import BisectNotes
from pawlbot.history.bisect.target import Yardstick
from pawlbot.results.bisect import BisectResult, Setback, SuspectCommit

# With more neighbours that can't be told apart, to name them all would be no answer.
_MOST_SUSPECTS = 8
_MOST_LEADS = 3
_LEAST_CHANCE_OF_A_LEAD = 0.05
_SHARE_THAT_EXPLAINS_IT = 0.7


class Answerer:
    def __init__(self, notebook: BisectNotes, belief: Belief, yardstick: Yardstick) -> None:
        self._notebook, self._belief, self._yardstick = notebook, belief, yardstick
        self._whole = belief.rise(slice(None))

    def fill(self, result: BisectResult, answer: Story | None) -> BisectResult:
        """`result` says that it could not tell."""
        change, interval = self._figures(self._whole)
        result = replace(result, change=change, interval=interval)
        if answer is None:
            return replace(result, leads=self._leads())
        result = replace(result, resumable=False, reason="")
        if answer.kind == "no-difference":
            return replace(result, answer=answer.kind, reason=self._why_no_difference())
        steps = tuple(map(self._step, answer.gaps))
        if wide := next((step.suspects for step in steps if len(step.suspects) > _MOST_SUSPECTS), None):
            reason = f"It is one of the {len(wide):,} commits from {wide[0].commit[:7]} to {wide[-1].commit[:7]}"
            return replace(result, reason=f"{reason}, and only the last can be measured.", leads=self._leads())
        culprits = tuple(suspect.commit for step in steps for suspect in step.suspects)
        notes = (*result.notes, *self._remainder(answer))
        return replace(result, verdict="pass", answer=answer.kind, steps=steps, culprits=culprits, notes=notes)

    def _step(self, gap: int) -> Setback:
        change, interval = self._figures(self._belief.rise(slice(gap, gap + 1)))
        before = self._notebook.line.commits[self._belief.points[gap]]
        return Setback(suspects=self._suspects(gap), before=before, change=change, interval=interval)

    def _suspects(self, gap: int) -> tuple[SuspectCommit, ...]:
        line, points = self._notebook.line, self._belief.points
        commits = line.commits[points[gap] + 1 : points[gap + 1] + 1]
        chance = round(self._belief.chance_of_step(gap) / len(commits), 3)
        return tuple(SuspectCommit(commit=each, subject=line.subjects[each], probability=chance) for each in commits)

    def _leads(self) -> tuple[SuspectCommit, ...]:
        suspects = [suspect for gap in range(len(self._belief.points) - 1) for suspect in self._suspects(gap)]
        likely = (suspect for suspect in suspects if suspect.probability >= _LEAST_CHANCE_OF_A_LEAD)
        return tuple(sorted(likely, key=lambda suspect: -suspect.probability)[:_MOST_LEADS])

    def _reach(self, amount: Amount) -> float:
        return critical_value(max(len(self._notebook.pairs) - 2, 1), 0.05) * amount.error

    def _figures(self, amount: Amount) -> tuple[float | None, tuple[float, float] | None]:
        reach = self._reach(amount)
        change, one, other = (self._yardstick.change(amount.centre + offset) for offset in (0, -reach, reach))
        if change is None or one is None or other is None:
            return None, None
        return round(change, 6), (round(min(one, other), 6), round(max(one, other), 6))

    def _why_no_difference(self) -> str:
        if self._whole.centre + self._reach(self._whole) < -self._belief.unit / 4:
            return "The bad commit is better than the good one."
        if self._notebook.crash:
            return "The bad commit failed, but not again, or no more often than the good one."
        return "The bad commit is no worse than the good one."

    def _remainder(self, answer: Story) -> list[str]:
        explained = sum(self._belief.rise(slice(gap, gap + 1)).centre for gap in answer.gaps) / self._whole.centre
        if not answer.gaps or explained >= _SHARE_THAT_EXPLAINS_IT:
            return []
        return [f"That is about {explained:.0%} of the whole change. The rest is spread over other commits."]
