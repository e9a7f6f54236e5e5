"""What every rule of the review is given."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from pawlbot.code.change import Change
from pawlbot.code.conventions import ConventionsByPath
from pawlbot.code.language import language_of
from pawlbot.git.comparison import FileChange, changed_files
from pawlbot.git.patch import read_patches
from pawlbot.git.process import split_records
from pawlbot.results.common import GivenWaiver, Skipped
from pawlbot.results.review import Summary
from pawlbot.review.description.prose import Sentence, read_sentences
from pawlbot.review.interface import Effect, interface_effects
from pawlbot.review.request import ReviewRequest
from pawlbot.review.summary import by_kind, summarise

T = TypeVar("T")


class TrialMerge(NamedTuple):
    tree: str  # a conflicted file holds its markers
    conflicts: tuple[str, ...]
    theirs: list[FileChange]  # what the base branch has changed since the merge base


class Review:
    """A change, the facts about it that several rules use, and the lists of what was and was not checked."""

    def __init__(
        self, change: Change, request: ReviewRequest | None = None, waivers: Iterable[GivenWaiver] = ()
    ) -> None:
        self.change = change
        self.request = request or ReviewRequest()
        self.waivers = {waiver.name: waiver for waiver in waivers}
        self.conventions = ConventionsByPath(change)
        self.sentences: list[Sentence] = read_sentences(self.request.description or "")
        self.patches = read_patches(change.comparison, is_text=lambda path: bool(language_of(path)))
        self.by_kind = by_kind(change, self.patches)
        self.checked: list[str] = []
        self.skipped = list(change.comparison.skipped)

    @cached_property
    def effects(self) -> list[Effect]:
        return interface_effects(self.change, self.conventions, self.by_kind["production"])

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.change, self.by_kind, (effect.change for effect in self.effects))

    @cached_property
    def merge(self) -> TrialMerge | None:
        """The merge with the base's tip. None when the base has not moved, since that would be the head itself."""
        comparison, repository = self.change.comparison, self.change.repository
        if comparison.base_tip == comparison.base or not comparison.files:
            return None
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        output = repository.git("merge-tree", *options, comparison.base_tip, comparison.head, accept=(0, 1))
        tree, *conflicts = split_records(output)
        theirs = changed_files(repository, comparison.base, comparison.base_tip)
        return TrialMerge(tree, tuple(dict.fromkeys(filter(None, conflicts))), theirs)

    def skip(self, name: str, reason: str) -> None:
        self.skipped.append(Skipped(name=name, reason=reason))

    def at_most(self, most: int, items: Sequence[T], rule: str, reason: str) -> Sequence[T]:
        """The first items. If there are more, the rule is listed as skipped, for this reason."""
        if len(items) > most:
            self.skip(rule, reason)
        return items[:most]
