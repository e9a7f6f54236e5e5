"""The exact figures that a description gives for its change."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pawlbot.review.description.prose import Sentence, with_backticks

# Each figure's values: (added, removed) for "pair", (before, after) or one side's for "length" and "complexity".
Figure = Literal["pair", "added", "removed", "net", "files", "length", "complexity"]

_N = r"(?<![\w.,#])(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,7})(?![\w%+]|[.,]\d)"
_MINUS = r"[-−–]"
_LINES = r"(?:(?:net|production|test|docs|source|code|new) ){0,2}(?:lines?|loc)\b(?: of (?:production |test )?code)?"
_A, _B = rf"(?P<a>{_N})", rf"(?P<b>{_N})"
_TO = r" ?(?:→|(?:down |up )?to) ?"
_CODE = r"`_{1,200}+`"
_SHRINKS = (
    r"reduction|decrease|deletion|removal|sav(?:es|ings?)|shrinks|loss|fewer|less"
    r"|shorter|smaller|remove[sd]|deleted"
)
_LINKING = r"(?:function|method|class|module|file|which|is|was|has|now|only|just|still|(?:down|drops|shrinks) to)"
_ENDS = r"(?=$|[,)])"
_COMPLEXITY = r"\b(?:complexity|cyclomatic|(?-i:CC))\b"
_FILES = r"files?\b(?! (?:types?|formats?|names?|paths?|handles?|descriptors?|per|at)\b)"
_THIS = r"(?:^|\b(?:pr|pull request|change|commit|patch|branch|diff|refactor|it|this) )(?:only )?"

# In order: text that one pattern has read is not offered to the next. Compiling them all takes longer than a review,
# so each has cues, and is only tried on a sentence that holds one of them.
_PATTERNS: tuple[tuple[Figure, str, str], ...] = (
    ("complexity", "→|to", rf"{_COMPLEXITY}(?:[ :(]{{1,2}}(?:[a-z]{{1,10}}|{_CODE})){{0,6}}?"
                           rf"[ :(]{{1,3}}{_A}{_TO}{_B}"),
    ("complexity", "complexity|cc", rf"{_COMPLEXITY}(?: of {_CODE})? (?:is now|is|of) {_A}(?! ?(?:or|and|to)\b)"),
    ("pair", "+", rf"(?<![\w+/])\+{_A}(?: {_LINES})?(?: ?[/,|·] ?| and | ){_MINUS}{_B}(?P<rest> [a-zµ°%]++)?"),
    ("pair", "+", rf"(?<![\w/]){_MINUS}{_B} ?/ ?\+{_A}(?P<rest> [a-zµ°%]++)?"),
    ("pair", "deletion", rf"{_A} (?:insertions?|additions?)(?:\(\+\))?(?:,| and| [|/·]) {_B} deletions?"),
    ("pair", "add", rf"\b(?:remove|delete)[sd]? {_B} {_LINES}(?:,| and) add(?:s|ed)? {_A}(?: {_LINES})?{_ENDS}"),
    ("pair", "added", rf"{_A} {_LINES} added(?:,| and) {_B} (?:{_LINES} )?(?:removed|deleted)"),
    ("pair", "remove|delete", rf"\badd(?:s|ed)? {_A}(?: {_LINES})?(?:,| and) (?:remove|delete)[sd]? {_B}"
                              rf"(?: {_LINES}|$|(?=,))"),
    ("net", "net", rf"\bnet\b(?:[ :,]{{1,2}}[a-z]{{1,10}}){{0,3}}?[ :,]{{1,2}}"
                   rf"(?:\+|{_MINUS})?{_A}(?: {_LINES}(?: (?:{_SHRINKS}))?|{_ENDS})"),
    ("net", "net", rf"(?:\b(?:{_SHRINKS}) |\+|{_MINUS})?{_A} (?:net {_LINES}|{_LINES},? \(?net\b|net$)"),
    ("net", "delta|change", rf"\b(?:loc|lines?(?: count)?) (?:delta|change):?"
                            rf" (?:\+|{_MINUS}){_A}(?: {_LINES})?{_ENDS}"),
    ("net", "file", rf"(?:(?<=files, )|^)(?:\+|{_MINUS}){_A} {_LINES}(?=$| (?:across|in) \d++ files$)"),
    ("net", "saves| by ", rf"\b(?:saves|(?:shrinks|grows)(?: {_CODE})? by) {_A} {_LINES}(?=$|[,)]| overall| in total)"),
    ("net", "fewer|shorter|smaller|longer", rf"{_A} (?:fewer {_LINES}|{_LINES} (?:shorter|smaller|fewer|longer))"),
    ("length", "from|was", rf"(?<=`) is (?:now )?{_B} {_LINES}(?:, | \(| )(?:(?:down|up) from|was) {_A}"
                           rf"(?: {_LINES})?{_ENDS}"),
    ("length", "→|to", rf"{_A}(?: {_LINES})?{_TO}{_B} {_LINES}"),
    ("length", "→|to", rf"{_A} {_LINES}{_TO}{_B}(?=$|[,)]| and\b)"),
    ("length", "`", rf"(?<=`)(?:,? {_LINKING}){{1,4}}"
                    rf" {_A} {_LINES}(?= long|$|[,)]| (?:and|with|now|after|instead)\b)"),
    ("length", "` (", rf"(?<=`) \((?:now )?{_A} {_LINES}\)"),
    ("length", "-line", rf"(?<=`) is (?:now )?an? {_A}(?<!0)-line (?:function|method|class|module|file|helper)\b"),
    ("length", "-line", rf"\bthe {_A}(?<!0)-line {_CODE}"
                        r"(?=$|[,)]| (?:function|method|class|module|into|is|with|and)\b)"),
    ("added", "added:|insertions:", rf"^(?:lines added|insertions): \+?{_A}{_ENDS}"),
    ("removed", "ed:|deletions:", rf"^(?:lines (?:removed|deleted)|deletions): {_MINUS}?{_A}{_ENDS}"),
    ("added", "+", rf"(?<=`)(?P<own>:? \(?)\+{_A} {_LINES}(?:\)|$|(?=,))"),
    ("removed", "`:|` ", rf"(?<=`)(?P<own>:? \(?){_MINUS}{_A} {_LINES}(?:\)|$|(?=,))"),
    ("added", "added|(+)", rf"{_A} (?:{_LINES} (?:were )?added|insertions?\(\+\))"),
    ("removed", "removed|delet", rf"{_A} (?:{_LINES} (?:were )?(?:removed|deleted)|deletions?\(-\))"),
    ("added", "add", rf"{_THIS}add(?:s|ed)? {_A} {_LINES}(?P<own> to {_CODE}$)?"),
    ("removed", "remove|delete", rf"{_THIS}(?:remove|delete)[sd]? {_A} {_LINES}(?P<own> from {_CODE}$)?"),
    ("files", "file", rf"{_A} {_FILES} (?:(?:are|were) )?(?:changed|touched|modified)"),
    ("files", "files", rf"\bfiles (?:changed|touched|modified)(?:: | \((?=\d++\))){_A}"),
    ("files", "file", rf"(?:{_THIS}|\band )(?:touch(?:es|ed)?|change[sd]?|modifie[sd]|spans|edits)"
                      rf" (?:only |just )?{_A} {_FILES}"),
)  # fmt: skip
_FILES_BESIDE_LINES = rf"(?:\b(?:across|in|over) |^|[,(:] ?){_A} {_FILES}"
_ROUNDED = (
    r"(?i)[~≈<>≤≥]\s?[-−+]?\d|\b(?:about|around|roughly|approx\w*+|nearly|almost|over|under|some|circa|than|least|most"
    r"|up to|close to)\.? (?:a )?(?:net )?[-−+]?[\d,]++(?! files)"
    r"|\b(?:about|around|roughly|than|nearly) \d|\bor so\b|\dish\b"
)
_NOT_THIS_CHANGE = (
    r"(?i)\b(?:would|could|should|might|will|if|when|whenever|limit|threshold|max|maximum|allow\w*+|e\.g|example|each|per"
    r"|upstream|output|prints?|logs?|shows?|reports?|displays?|mccabe|c901)\b|\bin #\d|#\d++ \(|\bcommit \w*?\d"
    r"|\b(?:previous|earlier|first|second|third|initial|original|last|latest)"
    r" (?:attempt|version|draft|revision|push|round|review|commit)"
)
_WORD_AFTER_PAIR = re.compile(
    r" (?:lines?|loc|in|across|over|and|for|of|net|overall|total|production|tests?|docs|with|on)"
)
_UNITS = ("+", "line", "loc", "file", "insert", "addit", "delet", "complexity", "cyclomatic", "cc", "net")
# "The fix in `x` is 5 lines" does not give the length of `x`.
_OBJECT_OF_PREPOSITION = (
    r"(?i)(?<!`)(?<!length)(?<!size)(?<!count) (?:in|into|to|of|for|from|by|inside|around) (?:the )?$"
)
_ANOTHER_NOUN = r"(?i)\b(?:the|an?|its|their) (?!length|size|line count|\d)"
_OF_THE_WHOLE = r"(?i)\b(?:net|delta|change|overall|total|result|pr|codebase|code base)\b|\d files|^(?:saves|\d)"
_SMALL = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = dict(zip(f"{_SMALL} {_TENS}".split(), (*range(1, 20), *range(20, 100, 10)), strict=True))
_DIFFSTAT_SPAN = re.compile(r"`([-−+\d,/ →]{2,30})`")


class NumberClaim(NamedTuple):
    figure: Figure
    values: tuple[int, ...]
    text: str  # as written
    line: int
    sentence: str
    subject: str | None  # the nearest name written as code
    signed: bool = True  # false for a net figure that does not say which way
    partial: bool = False  # may count a part of the change, as in "removes 40 lines of dead code"
    of_subject: bool = False  # counts lines of its subject alone, as in "removes 40 lines from `x.py`"


def number_claims(sentences: Iterable[Sentence]) -> list[NumberClaim]:
    claims: list[NumberClaim] = []
    for sentence in sentences:
        if _may_count(sentence.text):
            claims += _claims_in(with_backticks(sentence))
        # "Adds two lines" is loose talk, but a length is exact in words too.
        if " line" in sentence.words and (spelled := _with_digits(sentence)) != sentence:
            lengths = (claim for claim in _claims_in(with_backticks(spelled)) if claim.figure == "length")
            claims += [claim for claim in lengths if claim.text not in sentence.text]
    return claims


def _with_digits(sentence: Sentence) -> Sentence:
    def digits(found: re.Match[str]) -> str:
        return str(sum(_NUMBER_WORDS[word] for word in found[0].lower().split("-")))

    word = "|".join(_NUMBER_WORDS)
    spelled = rf"(?i)(?<![\w`./-])(?<!hundred )(?<!hundred and )(?:{word})(?:-(?:{word}))?(?= lines?\b| to )"
    return sentence._replace(text=re.sub(spelled, digits, sentence.text))


def _may_count(text: str) -> bool:
    return any(unit in text.lower() for unit in _UNITS) and bool(re.search(r"(?<![\w#.])\d", text))


def _claims_in(sentence: Sentence) -> Iterator[NumberClaim]:
    unread = _with_figures_unmasked(sentence)
    doubt = re.search(_NOT_THIS_CHANGE, unread)
    unread = unread[: doubt.start() if doubt else None]
    length = len(unread)
    counts_lines = False
    for figure, pattern in (*_cued(unread.lower()), ("files", _FILES_BESIDE_LINES)):
        if pattern is _FILES_BESIDE_LINES and not counts_lines:
            return
        for found in re.finditer(pattern, unread, re.IGNORECASE):
            if _is_exact_figure(found):
                counts_lines |= figure in ("pair", "net")
                yield _claim(figure, found, sentence, cut_short=length < len(sentence.text))
        unread = re.sub(pattern, lambda found: "…" * len(found[0]), unread, flags=re.IGNORECASE)


def _cued(text: str) -> Iterator[tuple[Figure, str]]:
    return ((figure, pattern) for figure, cues, pattern in _PATTERNS if any(cue in text for cue in cues.split("|")))


def _with_figures_unmasked(sentence: Sentence) -> str:
    characters = list(sentence.words)
    for span in _DIFFSTAT_SPAN.finditer(sentence.text):
        if sentence.words[span.start() + 1] == "_":
            characters[span.start() : span.end()] = f" {span[1]} "
    return "".join(characters)


def _is_exact_figure(found: re.Match[str]) -> bool:
    unit = found.groupdict().get("rest")
    if unit and (not _WORD_AFTER_PAIR.fullmatch(unit.lower()) or found.string.startswith(" case", found.end())):
        return False
    return not re.search(_ROUNDED, found.string[max(0, found.start() - 20) : found.end() + 6])


def _claim(figure: Figure, found: re.Match[str], sentence: Sentence, *, cut_short: bool) -> NumberClaim:
    groups = found.groupdict()
    values = tuple(int(groups[name].replace(",", "")) for name in "ab" if groups.get(name))
    end = found.start("rest") if groups.get("rest") else found.end()
    text = sentence.text[found.start() : end].replace("`", "").strip(" ,:")
    shrinks = re.search(rf"{_MINUS}\d|\b(?:{_SHRINKS})\b", text, re.IGNORECASE)
    grows = re.search(r"\+|\b(?:increase|growth|gain|longer|grows)\b", text, re.IGNORECASE)
    if figure == "net" and shrinks:
        values = (-values[0],)
    is_bare = not cut_short and re.fullmatch(r"(?: in total| overall)?\W*+", found.string[end : end + 20])
    of_subject = bool(groups.get("own"))
    is_whole = re.search(_OF_THE_WHOLE, sentence.words) if figure == "net" else is_bare and not of_subject
    return NumberClaim(
        figure,
        values,
        text,
        sentence.line,
        sentence.text[max(0, found.start() - 200) : end + 200],
        _subject(sentence, found, is_measured=figure == "length"),
        signed=figure != "net" or bool(shrinks or grows),
        partial=figure in ("added", "removed", "net") and not is_whole,
        of_subject=of_subject,
    )


def _subject(sentence: Sentence, found: re.Match[str], *, is_measured: bool) -> str | None:
    """The last name before the figure, or else the first one after it."""
    start = max(0, found.start() - 200)
    spans = [span.span() for span in re.compile(_CODE).finditer(sentence.words, start, found.end() + 100)]
    spans = [span for span in spans if not _DIFFSTAT_SPAN.fullmatch(sentence.text, *span)]
    chosen = [span for span in spans if span[0] < found.end()][-1:] or spans[:1]
    chosen = [span for span in chosen if not is_measured or _is_what_is_measured(sentence.words, span, found)]
    names = (sentence.text[left + 1 : right - 1].removesuffix("()") for left, right in chosen)
    return next((re.sub(r"<.*>$", "", name).replace("::", ".") for name in names), None)


def _is_what_is_measured(words: str, name: tuple[int, int], found: re.Match[str]) -> bool:
    left, right = name
    if left >= found.end():
        return words[found.end() : left] in (" in ", " for ", ": ", " (")
    is_object = re.search(_OBJECT_OF_PREPOSITION, f" {words[max(0, left - 30) : left]}")
    return not is_object and not re.search(_ANOTHER_NOUN, words[right : found.start()])
