"""The exact figures that a description gives for its change."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from pawlbot.review.prose import Sentence

# Each figure's values: (added, removed) for "pair", (before, after) or one side's for "length" and "complexity".
Figure = Literal["pair", "added", "removed", "net", "files", "length", "complexity"]

_N = r"(?<![\w.,#])(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,7})(?![\w%+]|[.,]\d)"
_MINUS = r"[-−–]"
_LINES = r"(?:(?:net|production|test|docs|source|code|new) ){0,2}(?:lines?|loc)\b(?: of (?:production |test )?code)?"
_A, _B = rf"(?P<a>{_N})", rf"(?P<b>{_N})"
_TO = r" ?(?:→|⟶|-{1,2}>|=>|(?:down |up )?to) ?"
_CODE = r"`_{1,200}+`"
_SHRINKS = r"reduction|decrease|deletion|removal|savings?|loss|fewer|less|shorter|smaller|removed|deleted|removes"
_LINKING = r"(?:function|method|class|module|file|which|is|was|has|now|only|just|still|down to)"
_COMPLEXITY = r"\b(?:complexity|(?-i:CC))\b"
_FILES = r"files?\b(?! (?:types?|formats?|names?|paths?|handles?|descriptors?|per|at)\b)"
_THIS = r"(?:^|\b(?:pr|pull request|change|commit|patch|branch|diff|refactor|it|this) )(?:only )?"

# In order: text that one pattern has read is not offered to the next.
_PATTERNS: tuple[tuple[Figure, str], ...] = (
    ("complexity", rf"{_COMPLEXITY}(?:[ :(]{{1,2}}(?:[a-z]{{1,10}}|{_CODE})){{0,6}}?"
                   rf"[ :(]{{1,3}}{_A}{_TO}{_B}"),
    ("complexity", rf"{_COMPLEXITY}(?: of {_CODE})? (?:is now|is|of) {_A}(?! ?(?:or|and|to)\b)"),
    ("pair", rf"(?<![\w+/])\+{_A}(?: {_LINES})?(?: ?[/,|] ?| and | ){_MINUS}{_B}(?P<rest> [a-zµ°%]++)?"),
    ("pair", rf"(?<![\w/]){_MINUS}{_B} ?/ ?\+{_A}(?P<rest> [a-zµ°%]++)?"),
    ("pair", rf"{_A} (?:insertions?|additions?)(?:\(\+\))?(?:,| and) {_B} deletions?"),
    ("pair", rf"{_A} {_LINES} added(?:,| and) {_B} (?:{_LINES} )?(?:removed|deleted)"),
    ("pair", rf"\badd(?:s|ed)? {_A}(?: {_LINES})?(?:,| and) (?:remove|delete)[sd]? {_B}(?: {_LINES}|$|(?=,))"),
    ("net", rf"\bnet\b(?:[ :,]{{1,2}}[a-z]{{1,10}}){{0,3}}?[ :,]{{1,2}}"
            rf"(?:\+|{_MINUS})?{_A}(?: {_LINES}(?: (?:{_SHRINKS}))?|$|(?=[,)]))"),
    ("net", rf"(?:\b(?:{_SHRINKS}) |\+|{_MINUS})?{_A} (?:net {_LINES}|{_LINES},? \(?net\b|net$)"),
    ("net", rf"{_A} (?:fewer {_LINES}|{_LINES} (?:shorter|smaller|fewer|longer))"),
    ("length", rf"{_A}(?: {_LINES})?{_TO}{_B} {_LINES}"),
    ("length", rf"{_A} {_LINES}{_TO}{_B}(?=$|[,)]| and\b)"),
    ("length", rf"(?<=`)(?:,? {_LINKING}){{1,4}}"
               rf" {_A} {_LINES}(?= long|$|[,)]| (?:and|with|now|after|instead)\b)"),
    ("length", rf"(?<=`) \((?:now )?{_A} {_LINES}\)"),
    ("added", rf"{_A} (?:{_LINES} added|insertions?\(\+\))"),
    ("removed", rf"{_A} (?:{_LINES} (?:removed|deleted)|deletions?\(-\))"),
    ("added", rf"{_THIS}add(?:s|ed)? {_A} {_LINES}"),
    ("removed", rf"{_THIS}(?:remove|delete)[sd]? {_A} {_LINES}"),
    ("files", rf"{_A} {_FILES} (?:(?:are|were) )?(?:changed|touched|modified)"),
    ("files", rf"\bfiles (?:changed|touched|modified): {_A}"),
    ("files", rf"(?:{_THIS}|\band )(?:touch(?:es|ed)?|change[sd]?|modifie[sd]|spans|edits)"
              rf" (?:only |just )?{_A} {_FILES}"),
)  # fmt: skip
_FILES_BESIDE_LINES = rf"(?:\b(?:across|in|over) |^|[,(] ?){_A} {_FILES}"
_ROUNDED = re.compile(
    r"[~≈<>≤≥]\s?[-−+]?\d|\b(?:about|around|roughly|approx\w*+|nearly|almost|over|under|some|circa|than|least|most"
    r"|up to|close to)\.? (?:a )?(?:net )?[-−+]?[\d,]++(?! files)"
    r"|\b(?:about|around|roughly|than|nearly) \d|\bor so\b|\dish\b",
    re.IGNORECASE,
)
_NOT_THIS_CHANGE = re.compile(
    r"\b(?:would|could|should|might|will|if|when|whenever|limit|threshold|max|maximum|allow\w*+|e\.g|example|each|per"
    r"|upstream|output|prints?|logs?|shows?|reports?|displays?|mccabe|c901)\b|\bin #\d",
    re.IGNORECASE,
)
_WORD_AFTER_PAIR = re.compile(
    r" (?:lines?|loc|in|across|over|and|for|of|net|overall|total|production|tests?|docs|with|on)"
)
# Spares most descriptions from compiling the patterns above.
_MAY_COUNT = re.compile(
    r"\+\d|\d (?:\w++ ){0,3}(?:line|loc|file|insert|addit|delet)|\b(?:complexity|cc|net|files \w++:)", re.I
)
_DIFFSTAT_SPAN = re.compile(r"`([-−+\d,/ →]{2,30})`")


@dataclass(frozen=True)
class NumberClaim:
    figure: Figure
    values: tuple[int, ...]
    text: str  # as written
    line: int
    sentence: str
    subject: str | None  # the nearest name written as code
    signed: bool = True  # false for a net figure that does not say which way
    partial: bool = False  # may count a part of the change, as in "removes 40 lines of dead code"


def number_claims(sentences: Iterable[Sentence]) -> list[NumberClaim]:
    return [claim for sentence in sentences if _MAY_COUNT.search(sentence.text) for claim in _claims_in(sentence)]


def _claims_in(sentence: Sentence) -> Iterator[NumberClaim]:
    unread = _with_figures_unmasked(sentence)
    doubt = _NOT_THIS_CHANGE.search(unread)
    unread = unread[: doubt.start() if doubt else None]
    length = len(unread)
    counts_lines = False
    for figure, pattern in (*_PATTERNS, ("files", _FILES_BESIDE_LINES)):
        if pattern is _FILES_BESIDE_LINES and not counts_lines:
            return
        for found in re.finditer(pattern, unread, re.IGNORECASE):
            if _is_exact_figure(found):
                counts_lines |= figure in ("pair", "net")
                yield _claim(figure, found, sentence, cut_short=length < len(sentence.text))
        unread = re.sub(pattern, lambda found: "…" * len(found[0]), unread, flags=re.IGNORECASE)


def _with_figures_unmasked(sentence: Sentence) -> str:
    characters = list(sentence.words)
    for span in _DIFFSTAT_SPAN.finditer(sentence.text):
        if sentence.words[span.start() + 1] == "_":
            characters[span.start() : span.end()] = f" {span[1]} "
    return "".join(characters)


def _is_exact_figure(found: re.Match[str]) -> bool:
    unit = found.groupdict().get("rest")
    if unit and not _WORD_AFTER_PAIR.fullmatch(unit.lower()):
        return False
    return not _ROUNDED.search(found.string[max(0, found.start() - 20) : found.end() + 6])


def _claim(figure: Figure, found: re.Match[str], sentence: Sentence, *, cut_short: bool) -> NumberClaim:
    groups = found.groupdict()
    values = tuple(int(groups[name].replace(",", "")) for name in "ab" if groups.get(name))
    end = found.start("rest") if groups.get("rest") else found.end()
    text = sentence.text[found.start() : end].replace("`", "").strip(" ,")
    shrinks = re.search(rf"{_MINUS}\d|\b(?:{_SHRINKS})\b", text, re.IGNORECASE)
    grows = re.search(r"\+|\b(?:increase|growth|gain|longer)\b", text, re.IGNORECASE)
    if figure == "net" and shrinks:
        values = (-values[0],)
    is_bare = not cut_short and re.fullmatch(r"(?: in total| overall)?\W*+", found.string[end : end + 20])
    return NumberClaim(
        figure,
        values,
        text,
        sentence.line,
        sentence.text[max(0, found.start() - 200) : end + 200],
        _subject(sentence, found),
        signed=figure != "net" or bool(shrinks or grows),
        partial=not is_bare if figure in ("added", "removed") else figure == "net" and "net" not in text.lower(),
    )


def _subject(sentence: Sentence, found: re.Match[str]) -> str | None:
    """The last name before the figure, or else the first one after it."""
    start = max(0, found.start() - 200)
    spans = [span.span() for span in re.compile(_CODE).finditer(sentence.words, start, found.end() + 100)]
    spans = [span for span in spans if not _DIFFSTAT_SPAN.fullmatch(sentence.text, *span)]
    chosen = [span for span in spans if span[0] < found.end()][-1:] or spans[:1]
    return next((sentence.text[left + 1 : right - 1].removesuffix("()") for left, right in chosen), None)
