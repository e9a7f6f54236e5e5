"""The sentences of a description that its author asserts.

Code blocks, quotations, logs, comments, struck text, unticked boxes and plans are left out. Every pattern that reads
a description has bounded repeats or possessive ones, so the time is linear in its length.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from pawlbot.errors import PawlError

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_DESCRIPTION_CHARACTERS = 200_000  # GitHub allows 65,536
_LONGEST_LABEL = 200

_PLAN = re.compile(
    r"\b(?:follow[- ]?ups?|future|later|next (?:steps?|pr|pull request|change|release)|to-?dos?|out of scope|non-goals?"
    r"|alternatives?|considered|eventually|planned|plans? to|roadmap|not (?:in|part of) this|not included"
    r"|how to (?:test|use|verify)|to repro(?:duce)?|repro(?:duction|ducer)?"
    r"|(?:separate|another|previous|earlier|other|subsequent|upcoming) (?:pr|pull request|change|commit|patch)s?)\b",
    re.IGNORECASE,
)
_LOG_LINE = re.compile(
    r"^ {0,8}(?:Traceback \(|File \"|[$>] |>>> |E {2}|(?:FAILED|ERROR|WARNING|INFO|DEBUG)\b"
    r"|[\w.]{0,80}(?:Error|Warning): "
    r"|[\w./-]{1,200}:\d{1,7}:|[\w-]{1,30}-[Bb]y: |\[?\d{4}-\d\d-\d\d[ T]\d\d:)",
    re.MULTILINE,
)
_CODE = re.compile(r"`[^`]++`")
_NOT_ASSERTED = re.compile(r"\"[^\"]{1,400}+\"|“[^“”]{1,400}+”|https?://\S++")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bapprox)(?<!\bcf)[.!?;](?=\s|$)|[。！？；]")  # noqa: RUF001
_HTML_QUOTE = re.compile(r"<(/?)(?:blockquote|pre|samp|del|s)>")
# Arrows, plus signs and minus signs each get one spelling, and emoji are dropped.
_SPELLINGS = (
    (r"-{1,2}>|={1,2}>|[⟶⇒⟹➔➜➝➞➡⇨↦]", "→"),
    (r"(?:➖ ?|[‐‑‒﹣－]|(?<=[ /(])—)(?=\d)", "−"),  # noqa: RUF001
    (r"(?:➕ ?|＋)(?=\d)", "+"),  # noqa: RUF001
    (r"[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]", ""),
)
_LIST_LABEL = r"(?i)(?:(?P<adds>added|new)|removed|deleted)(?: (?:files|modules|functions|helpers|classes|tests))?:?"
_TESTING = r"(?i)\b(?:test plan|testing|tested|verification|usage|migrat\w++)\b"
_WORD = r"`[^`]++`|(?<![\w./`@#$%<{~:\\-])([\w./-]++(?:\(\))?)(?![`*<{])"
_LOOKS_LIKE_CODE = r"[^\W_]_[^\W_]|\w\(\)|\w\.py$|\w/[\w-]++\.[a-z]"
_BEFORE = r"(?i)\b(?:before|base|old|main|master|was)\b"
_AFTER = r"(?i)\b(?:after|head|new|now|this pr)\b"
_LENGTH = r"(?i)(?:# |total )?(?:lines(?: of code)?|loc|line counts?)"
_COMPLEXITY = r"(?i)(?:cyclomatic|cognitive)(?: complexity)?|complexity|cc"
_ADDED = r"(?i)^(?:\+(?: ?lines)?|(?:lines )?added|additions|insertions)$"
_REMOVED = r"(?i)^(?:[-−–](?: ?lines)?|(?:lines )?(?:removed|deleted)|deletions)$"
_NUMBER = r"(\d[\d,]{0,8})(?: \([^()]{0,30}\))?"
_NAME = r"`[^`]{1,200}`|[\w./-]{1,200}"
_FILE = r"`?[\w./-]{1,200}\.[a-z]{1,5}`?"
_OUR_CODE = r"(?i)(?:new )?helpers?|new (?:function|method|class|module)(?:e?s)?"
_STATUSES = {"Removes": r"(?i)deleted|removed", "Adds": r"(?i)new(?: file)?|added|created"}


class Sentence(NamedTuple):
    text: str  # code spans keep their backticks
    words: str  # the same length, with the inside of each code span masked, for reading cues
    line: int


def code_spans(text: str) -> Iterator[tuple[int, int]]:
    """The spans of code in the text: those in backticks, and bare words such as `a_b` or `f()`."""
    for found in re.finditer(_WORD, text):
        word = (found[1] or "").rstrip(".")
        is_class = re.fullmatch(r"[A-Z]\w*?[a-z][A-Z]\w++", word[:80]) and text.startswith(" class", found.end())
        if not found[1]:
            yield found.span()
        elif is_class or re.search(_LOOKS_LIKE_CODE, word):
            yield found.start(), found.start() + len(word)


def with_backticks(sentence: Sentence) -> Sentence:
    """The sentence with backticks around everything that looks like code."""
    pieces, done = [], 0
    for start, end in code_spans(sentence.text):
        pieces.append(f"{sentence.text[done:start]}`{sentence.text[start:end].strip('`')}`")
        done = end
    text = "".join(pieces) + sentence.text[done:]
    return Sentence(text, _masked(text), sentence.line)


def read_sentences(description: str) -> list[Sentence]:
    if len(description) > MAX_DESCRIPTION_CHARACTERS:
        raise PawlError(f"The description is over the limit of {MAX_DESCRIPTION_CHARACTERS:,} characters. Shorten it.")
    if not description.strip():
        return []

    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(description.removeprefix("\ufeff"))
    sentences = (sentence for text, line in _passages(tokens) for sentence in _split(text, line))
    return [sentence for sentence in sentences if not _PLAN.search(sentence.words)]


def _passages(tokens: Sequence["Token"]) -> Iterator[tuple[str, int]]:
    """Each heading, paragraph and table row that is neither quoted nor under a plan, with its line."""
    position = _Position()
    table = _Table()
    for opener, token in pairwise(tokens):
        position.follow(opener)
        texts = table.follow(token, position.label) if table.is_open(opener) else [_inline_text(token)]
        for text in filter(None, texts):
            if position.admits(opener, text) and not text.startswith("[ ]"):
                log = _LOG_LINE.search(text)
                asserted = position.in_context(opener, text[: log.start() if log else None])
                yield asserted, table.line or (token.map or [0])[0] + 1


class _Position:
    """Where the reader is: inside a quotation, a section of plans, or a list that a plan introduces."""

    def __init__(self) -> None:
        self.quote_depth = 0
        self.label = ""  # the heading or paragraph above the present list or table
        self.plan_heading = ""  # its tag, such as "h2"
        self.plan_level: int | None = None  # the nesting of the line that introduces a list of plans

    def follow(self, token: "Token") -> None:
        if token.tag == "blockquote":
            self.quote_depth += token.nesting
        elif token.type == "html_block":
            for closing in _HTML_QUOTE.findall(token.content):
                self.quote_depth = max(0, self.quote_depth + (-1 if closing else 1))

    def admits(self, opener: "Token", text: str) -> bool:
        is_plan = bool(_PLAN.search(_masked(text[-120:])))
        if opener.type == "heading_open" and (not self.plan_heading or opener.tag <= self.plan_heading):
            self.plan_heading = opener.tag if is_plan else ""
        if self.plan_level is None or opener.level <= self.plan_level:
            introduces = text.endswith(":") or len(text.split()) <= 3
            self.plan_level = opener.level if is_plan and introduces else None
        return not (self.quote_depth > 0 or self.plan_heading or self.plan_level is not None)

    def in_context(self, opener: "Token", text: str) -> str:
        """Apply a list's label: a name under "Removed" is said to be removed, and a step under "Testing" is dropped."""
        if opener.level == 0:
            self.label = text[:_LONGEST_LABEL]
        elif (label := re.fullmatch(_LIST_LABEL, self.label)) and re.match(r"`[^`]++`(?:$| \()", text):
            return f"{'Adds' if label['adds'] else 'Removes'} {text}"
        elif re.match(r"(?:\[.\] )?(?:Create|Add|Remove|Delete|Rename|Replace) ", text):
            return "" if re.search(_TESTING, self.label) else text
        return text


class _Table:
    def __init__(self) -> None:
        self.line = 0
        self.headings: list[str] = []
        self.cells: list[str] = []

    def is_open(self, token: "Token") -> bool:
        if token.type == "tr_open":
            self.line = (token.map or [0])[0] + 1
        elif token.type == "table_close":
            self.line, self.headings = 0, []
        return bool(self.line)

    def follow(self, token: "Token", section: str) -> list[str]:
        """What a row says, once it is complete."""
        if token.type == "inline":
            self.cells.append(_inline_text(token))
        if token.type != "tr_close":
            return []
        cells, self.cells = self.cells, []
        if not self.headings:
            self.headings = cells
            return []
        return list(_restate(self.headings, cells, section))


def _inline_text(token: "Token") -> str:
    pieces = []
    hidden = 0
    for child in token.children or ():
        if child.tag == "s":
            hidden += child.nesting
        elif child.type == "html_inline" and (tag := _HTML_QUOTE.match(child.content)):
            hidden += -1 if tag[1] else 1
        elif hidden <= 0:
            pieces.append(_piece(child))
    return "".join(pieces).strip()


def _piece(token: "Token") -> str:
    if token.type == "code_inline":
        return f"`{token.content.replace('`', ' ')}`"
    if token.markup == "__":  # `__init__`, typed without backticks
        return "__"
    if token.type.endswith("break"):
        return "\n"
    text = token.content.replace("`", "'").replace("\xa0", " ") if token.type == "text" else ""
    for spelling, usual in _SPELLINGS[: 1 if text.isascii() else None]:
        text = re.sub(spelling, usual, text)
    return text


def _masked(text: str) -> str:
    return _CODE.sub(lambda span: f"`{'_' * (len(span[0]) - 2)}`", text)


def _split(text: str, line: int) -> Iterator[Sentence]:
    characters = list(text)
    for quoted in _NOT_ASSERTED.finditer(_masked(text)):
        characters[quoted.start() : quoted.end()] = (c if c == "\n" else '"' for c in quoted[0])
    text = "".join(characters)
    words = _masked(text)
    start = 0
    for end in [*(found.start() for found in _SENTENCE_END.finditer(words)), len(words)]:
        piece = text[start:end]
        if piece.strip():
            first_line = line + piece.count("\n", 0, len(piece) - len(piece.lstrip()))
            yield Sentence(" ".join(piece.split()), _masked(" ".join(piece.split())), first_line)
        line += piece.count("\n")
        start = end + 1


def _restate(headings: Sequence[str], cells: Sequence[str], section: str) -> Iterator[str]:
    """A table's row as sentences: its cells joined, then what each column says. `section` is the heading above."""
    headings, cells = _with_sides_joined(list(headings), list(cells))
    is_labelled_value = len(cells) == 2 and not cells[0].endswith((":", "`"))
    yield (": " if is_labelled_value else " ").join(cells)
    for heading, cell in zip(headings[1:], cells[1:], strict=True):
        yield from _measured(cells[0], heading or section, cell)
        if not heading:  # a row for each measure of the name above the table
            yield from _measured(headings[0] if "`" in headings[0] else section, cells[0], cell)
    if re.fullmatch(_OUR_CODE, headings[0]) and re.fullmatch(_NAME, cells[0]):
        yield f"Updates {cells[0]}"
    if re.fullmatch(_FILE, cells[0]):
        yield from _of_file(headings, cells)


def _with_sides_joined(headings: list[str], cells: list[str]) -> tuple[list[str], list[str]]:
    """Merge a "before" and an "after" column into one, whose cells read `N → M`."""
    before, after = _column(headings, _BEFORE), _column(headings, _AFTER)
    if not (before and after):
        return headings, cells
    headings[before] = re.sub(_AFTER, "", re.sub(_BEFORE, "", headings[before])).strip(" ()→/")
    if before != after:
        cells[before] = " → ".join(re.sub(rf"^{_NUMBER}$", r"\1", cells[side]) for side in (before, after))
        del headings[after], cells[after]
    return headings, cells


def _column(headings: Sequence[str], pattern: str) -> int | None:
    found = [index for index, heading in enumerate(headings) if re.search(pattern, heading)]
    return found[0] if len(found) == 1 else None


def _measured(subject: str, measure: str, cell: str) -> Iterator[str]:
    if not (re.fullmatch(_NAME, subject) and re.fullmatch(r"[\d,]{1,9}(?: ?→ ?[\d,]{1,9})?", cell)):
        return
    if re.fullmatch(_LENGTH, measure):
        yield f"{subject} {cell} lines" if "→" in cell else f"{subject} ({cell} lines)"
    elif re.fullmatch(_COMPLEXITY, measure):
        yield f"{subject} complexity {cell}" if "→" in cell else f"{subject} complexity of {cell}"


def _of_file(headings: Sequence[str], cells: Sequence[str]) -> Iterator[str]:
    added, removed = _column(headings, _ADDED), _column(headings, _REMOVED)
    if added and removed:
        yield f"{cells[0]} +{cells[added].lstrip('+')}/−{cells[removed].lstrip('-−–')}"
    for verb, status in _STATUSES.items():
        if any(re.fullmatch(status, cell) for cell in cells[1:2]):
            yield f"{verb} {cells[0]}"
