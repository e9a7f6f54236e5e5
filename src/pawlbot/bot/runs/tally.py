"""Where each name of one kind of run stands at the head, from every result so far and the waivers. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.record import EVERY_NAME, Record, Scorecard, Waiver
from pawlbot.config.bot import same_runner
from pawlbot.definitions.configs import includes_code
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.definitions.scores import Score
from pawlbot.results.labels import BASELINE_RAISE
from pawlbot.results.runs import Verb

Grade = Literal["failed", "failed-before", "error", "inconclusive", "not-run", "accepted", "passed"]
_WORST_FIRST: tuple[Grade, ...] = ("failed", "failed-before", "error", "inconclusive", "not-run", "accepted", "passed")
_GRADES: dict[str, Grade] = {"fail": "failed", "error": "error", "inconclusive": "inconclusive"}


class Scored(NamedTuple):
    """One name in one result."""

    card: Scorecard
    score: Score

    def is_covered_by(self, waiver: Waiver | None) -> bool:
        if waiver is None or self.score.verdict not in ("fail", "inconclusive"):
            return False
        return self.card.nonce in waiver.results or self.score.is_within(waiver.losses)


class Graded(NamedTuple):
    name: str
    grade: Grade
    evidence: tuple[Scored, ...] = ()  # the results that give it this grade, the most telling first
    waiver: Waiver | None = None
    runner: tuple[str, ...] = ()  # for a name that has runners of its own, and so a grade on each
    outgrown: Waiver | None = None  # its waiver, if the evidence goes past that


def waiver_key(verb: Verb, name: str) -> str:
    return f"{verb}:{name}"


@dataclass(frozen=True)
class Tally:
    verb: Verb
    record: Record
    survey: Survey
    runner: tuple[str, ...] = ()  # if given, only its results count

    def grades(self) -> list[Graded]:
        """The names that the change affects, and any other that has a result to show. The worst come first."""
        names = RUN_KINDS[self.verb].names(self.survey.configs)
        graded = [on._grade(name)._replace(runner=on.runner) for name in names for on in self._by_runner(name)]
        shown = [each for each in graded if each.evidence or each.name in self._affected]
        return sorted(shown, key=lambda each: _WORST_FIRST.index(each.grade))

    def waivable(self, name: str, commit: str, moment: float) -> list[Scored]:
        """The results that held this name up for someone who was looking at that commit at that moment."""
        return [each for on in self._by_runner(name) for each in on._waivable(name, commit, moment)]

    def _by_runner(self, name: str) -> list["Tally"]:
        runners = RUN_KINDS[self.verb].runners(self.survey.configs.trusted, name)
        return [replace(self, runner=runner) for runner in runners] or [self]

    def _waivable(self, name: str, commit: str, moment: float) -> list[Scored]:
        shown = tuple(card for card in self.record.scorecards if card.at < moment)
        waivers = {key: each for key, each in self.record.waivers.items() if key != waiver_key(self.verb, name)}
        then = replace(self, record=replace(self.record, scorecards=shown, waivers=waivers))
        against = then._grade(name).evidence if self._is_unchanged_since(name, commit) else then._results(name)[-1:]
        return [each for each in against if each.score.verdict in ("fail", "inconclusive")]

    def failures_here(self, card: Scorecard) -> Scorecard:
        """Of another pull request's result, the failures of the same code against the same base."""
        found = replace(card, base_branch="")
        scores = {name: card.failures.get(name) or card.failures.get(EVERY_NAME) for name in self._affected}
        same = {name: score for name, score in scores.items() if score and self._is_same_code(name, found)}
        return replace(found, scores=same)

    def is_of_head(self, card: Scorecard) -> bool:
        return not self.survey.error and all(self._is_same_code(name, card) for name in card.scores)

    def _grade(self, name: str) -> Graded:
        waiver = self.record.waivers.get(waiver_key(self.verb, name))
        same_code = [each for each in self._results(name) if self._is_same_code(name, each.card)]
        latest = [each for each in same_code if not self._is_outdated(name, each.card)][-1:]
        against = [*_standing_failures(same_code), *(each for each in latest if each.score.verdict in _GRADES)]
        if blocking := tuple(each for each in against if not each.is_covered_by(waiver)):
            return _held_up(name, blocking, waiver)
        if latest:
            return (
                Graded(name, "accepted", tuple(against), waiver) if against else Graded(name, "passed", tuple(latest))
            )
        return self._grade_unmeasured(name, waiver)

    def _grade_unmeasured(self, name: str, waiver: Waiver | None) -> Graded:
        earlier = self._uncleared_failure(name)
        if earlier and not earlier.is_covered_by(waiver):
            return Graded(name, "failed-before", (earlier,), outgrown=waiver)
        return Graded(name, "not-run")

    def _uncleared_failure(self, name: str) -> Scored | None:
        """A failure of earlier code, unless a pass has followed it or the change is undone."""
        decided = [each for each in self._results(name) if each.score.verdict in ("fail", "pass", "waived")]
        if not decided or decided[-1].score.verdict != "fail":
            return None
        # A name that was run though its paths were untouched failed because of some other code.
        by_other_code = changes_code(self.survey.files) and self._is_untouched(name, decided[-1].card)
        return decided[-1] if name in self._affected or by_other_code else None

    def _results(self, name: str) -> list[Scored]:
        """Oldest first. What a run let through under `baseline-raise` goes with that waiver."""
        results = []
        for card in filter(self._may_be_from_runner, self.record.scorecards):
            score = card.scores.get(name) or (card.scores.get(EVERY_NAME) if name in self._affected else None)
            if (
                card.verb == self.verb
                and score
                and (score.verdict != "waived" or BASELINE_RAISE in self.record.waivers)
            ):
                results.append(Scored(card, score))
        return results

    def _may_be_from_runner(self, card: Scorecard) -> bool:
        """A card that does not say where it ran has only failures, and they count against every runner."""
        return not (self.runner and card.runner) or same_runner(self.runner, card.runner)

    def _is_same_code(self, name: str, card: Scorecard) -> bool:
        return self._has_same_base(card) and self._is_unchanged_since(name, card.commit)

    def _is_unchanged_since(self, name: str, commit: str) -> bool:
        earlier = self.survey.earlier.get(commit)
        if earlier is None or name in self._touched_since[commit]:
            return False
        return name in self._affected or not changes_code(earlier.recoded)

    def _is_untouched(self, name: str, card: Scorecard) -> bool:
        return self._has_same_base(card) and name not in self._touched_since[card.commit]

    def _has_same_base(self, card: Scorecard) -> bool:
        earlier = self.survey.earlier.get(card.commit)
        return earlier is not None and (card.base_branch == self.survey.sides.base_branch or card.base == earlier.base)

    def _is_outdated(self, name: str, card: Scorecard) -> bool:
        """Some things outdate a pass, though they are not enough to clear a failure.

        One is any edit of the configuration. Another is a base that has dropped commits, which the change now brings.
        """
        earlier = self.survey.earlier[card.commit]
        return card.base in earlier.own or RUN_KINDS[self.verb].is_outdated(
            self.survey.configs, [name], earlier.changed
        )

    @cached_property
    def _affected(self) -> list[str]:
        return self._affected_by(self.survey.files)

    @cached_property
    def _touched_since(self) -> dict[str, list[str]]:
        return {commit: self._touched_by(earlier.recoded) for commit, earlier in self.survey.earlier.items()}

    @cached_property
    def _with_new_code(self) -> list[str]:
        return RUN_KINDS[self.verb].with_new_code(self.survey.configs, self.survey.files)

    def _touched_by(self, pushed: frozenset[str]) -> list[str]:
        """Where the pull request changes a name's code, only more of that counts. Elsewhere, whatever affects it."""
        affected = self._affected_by(pushed)
        recoded = RUN_KINDS[self.verb].with_new_code(self.survey.configs, pushed) if affected else []
        return [name for name in affected if name in recoded or name not in self._with_new_code]

    def _affected_by(self, paths: frozenset[str]) -> list[str]:
        return RUN_KINDS[self.verb].affected(self.survey.configs, paths) if paths else []


def _held_up(name: str, blocking: tuple[Scored, ...], waiver: Waiver | None) -> Graded:
    grade = _GRADES[blocking[0].score.verdict]
    return Graded(name, grade, blocking, outgrown=None if grade == "error" else waiver)


def changes_code(paths: frozenset[str]) -> bool:
    return bool(paths) and includes_code(paths)


def _standing_failures(same_code: Sequence[Scored]) -> list[Scored]:
    """Newest first. Passing at another try clears none, but a run that `baseline-raise` let through does."""
    failures: list[Scored] = []
    for each in reversed(same_code):
        if each.score.verdict == "waived":
            break
        failures += [each] if each.score.verdict == "fail" else []
    return failures
