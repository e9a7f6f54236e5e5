"""Keeping scorecards: few enough to fit a comment, and with the failures that were measured elsewhere. No I/O."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pawlbot.bot.record import RunBook, Scorecard
from pawlbot.results.common import to_json
from pawlbot.results.packing import packed

MOST_PACKED_BYTES = 5_000  # for one kind of run
_MOST_JSON_BYTES = 200_000
_MOST_COMMITS = 10  # each is compared with the head at every look
_MOST_FROM_ELSEWHERE = 20


def with_scorecard(cards: Sequence[Scorecard], new: Scorecard) -> tuple[Scorecard, ...]:
    """What is dropped to make room counts as not run. Failures go last, so that no pass is left in place of one."""
    kept = [card for card in cards if card.verb == new.verb and card.nonce != new.nonce] + [new]
    while len(kept) > 1 and not _fits(kept):
        kept.remove(min(kept[:-1], key=lambda card: (card.commit == new.commit, bool(card.failures))))
    return (*(card for card in cards if card.verb != new.verb), *kept)


def _fits(cards: Sequence[Scorecard]) -> bool:
    small = len(packed(cards)) <= MOST_PACKED_BYTES and len(to_json(cards)) <= _MOST_JSON_BYTES
    return small and len({card.commit for card in cards}) <= _MOST_COMMITS


def failures_in(books: Iterable[RunBook]) -> tuple[Scorecard, ...]:
    """The latest results that have a failure, oldest first."""
    cards = {card.nonce: card for book in books for card in book.scorecards if card.failures}
    return tuple(sorted(cards.values(), key=lambda card: card.at)[-_MOST_FROM_ELSEWHERE:])


def with_failures(cards: Sequence[Scorecard], found: Iterable[Scorecard], now: float) -> tuple[Scorecard, ...]:
    """Add the failures, and only those, of results that were not collected under this record."""
    for card in found:
        if card.failures and all(card.nonce != known.nonce for known in cards):
            cards = with_scorecard(cards, replace(card, base_branch="", at=now, scores=card.failures))
    return tuple(cards)
