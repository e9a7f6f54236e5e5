"""Finding commands in a comment or a review, as people type them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile, islice, takewhile
from typing import TYPE_CHECKING

from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.git.process import is_commit_id
from pawlbot.results.labels import WAIVER_LABELS

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

STARTING_VERBS = (*RUN_KINDS, "retry")
VERBS = (*STARTING_VERBS, "review", "waive", "cancel", "status", "help", "accept")
MID_SENTENCE = "mid sentence"  # stands for the verb of a command that starts only a clause. Nobody can type it
MAX_COMMANDS = 20

_FILLERS = ("please", "pls", "plz", "kindly", "and", "again", "now", "this", "it")
_THANKS = ("thanks", "thank", "thx", "ty", "cheers")

# Any App's slug, since a webhook does not name it.
_MAY_COMMAND = re.compile(rf"[/@]pawl|@[\w-]+(?:\[bot\])?[\s,:]+(?:{'|'.join((*VERBS, *_FILLERS))})\b", re.IGNORECASE)
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code)\b", re.IGNORECASE)
# Code, quotations, and hidden or struck text inside a paragraph. One that is never closed runs to its end.
_QUOTED = re.compile(
    r"(`++).*?(?:(?<!`)\1(?!`)|\Z)|<!--.*?(?:-->|\Z)|~~.*?(?:~~|\Z)|(?<!\w)[\"“][^\"”\n]*[\"”]?", re.DOTALL
)
# Not an abbreviation's stop or an ellipsis. Chinese and Japanese stops take no space.
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<![.!?])(?:\.|[!?][.!?]*+)(?=\s|$)|[\u3002\uff01\uff1f]")
# What comes before a command that is probably meant, though it starts no sentence: `LGTM, /pawl bench`.
_LEAD_IN = re.compile(
    rf"(?:[^\w\s.'\"`/]|\b(?:{'|'.join((*_FILLERS, *_THANKS))}|lgtm|ok|then)\s)\s{{0,9}}(?=[/@])", re.I
)
_WORD = re.compile(r"(?:\[[^][\s]*\]|[^\s,;])+")  # a comma between square brackets is part of a name
_SHORTCODE = re.compile(r":[\w+-]+:")
_KEY = re.compile(r"[a-z][\w-]*:(?!//)\S+")


@dataclass(frozen=True)
class Command:
    verb: str  # not always one of VERBS
    words: tuple[str, ...] = ()  # of a waiver: one key, then the reason
    by_mention: bool = False  # after `@pawl`, an unknown verb is more likely talk than a slip

    @property
    def is_talk(self) -> bool:
        return self.by_mention and self.verb not in VERBS

    @property
    def commit(self) -> str | None:
        return next((word.lower() for word in self.words if is_commit_id(word.lower())), None)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted({word for word in self.words if not is_commit_id(word.lower())}))


def may_command(body: str) -> bool:
    """A quick test that errs towards yes."""
    return bool(_MAY_COMMAND.search(body))


def parse_commands(body: str, slug: str = "pawl") -> list[Command]:
    """Commands start a line or a sentence of an ordinary paragraph: one in a quotation, a list or code is only talk.

    They begin with `/pawl`, `@pawl` or a mention of the App called `slug`. A waiver of several keys is one for each.
    """
    address = re.compile(rf"\s*([/@]pawl|@{re.escape(slug)})(?:\[bot\])?[,:]?(?:\s+|$)", re.IGNORECASE)
    lines = _own_lines(body.removeprefix("\ufeff")) if may_command(body) else ()
    return list(islice((each for line, masked in lines for each in _commands_in(line, masked, address)), MAX_COMMANDS))


def mentions(body: str, slug: str) -> bool:
    """Whether the author's own words name the bot anywhere."""
    name = re.compile(rf"(?<![\w/])@(?:pawl|{re.escape(slug)})(?![\w/-])", re.IGNORECASE)
    return may_command(body) and any(name.search(masked) for _, masked in _own_lines(body))


def _commands_in(line: str, masked: str, address: re.Pattern[str]) -> Iterator[Command]:
    for start, end in _sentences(masked):
        if not (found := address.match(masked, start, end)):
            yield from _mid_sentence(line[start:end], masked[start:end], address)
            continue
        by_mention, words = found[1].startswith("@"), _words(line, found.end(), end)
        first = next(words, None)
        verb = _verb_of(first) or "help"
        if first and verb in _WITH_REASON and start == 0:
            yield from (Command(verb, each, by_mention) for each in _WITH_REASON[verb](line[first.end() :]))
            return
        # A waiver inside a line is too easily talk. Without its words it grants nothing, and is told how to ask.
        yield Command(verb, () if verb in _WITH_REASON else _names(word[0] for word in words), by_mention)


def _mid_sentence(sentence: str, masked: str, address: re.Pattern[str]) -> list[Command]:
    clauses = (address.match(masked, lead.end()) for lead in _LEAD_IN.finditer(masked))
    verbs = (_verb_of(next(_words(sentence, each.end(), len(sentence)), None)) for each in clauses if each)
    return list(islice((Command(MID_SENTENCE, (verb,)) for verb in verbs if verb in VERBS), 1))


def _words(line: str, start: int, end: int) -> Iterator[re.Match[str]]:
    return dropwhile(lambda word: word[0].lower() in _FILLERS, _WORD.finditer(line, start, end))


def _verb_of(word: re.Match[str] | None) -> str:
    return word[0].lower().removesuffix(":") if word else ""


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for stop in _SENTENCE_END.finditer(text):
        yield start, stop.start()
        start = stop.end()
    yield start, len(text)


def _names(words: Iterator[str]) -> tuple[str, ...]:
    """Without politeness and emoji. People copy names from reports, where they are code, and code is always a name."""
    asked = takewhile(lambda word: word.lower() not in _THANKS, words)
    named = (word for word in asked if word.lower() not in _FILLERS and not _SHORTCODE.fullmatch(word))
    return tuple(word.strip("`") for word in named if re.search(r"\w", word))


def _waivers(text: str) -> list[tuple[str, ...]]:
    """Each leading key, followed by the reason."""
    keys: list[str] = []
    end = 0
    for word in _WORD.finditer(text):
        key = word[0].rstrip(":.").strip("`")
        if keys and key == "and":
            continue
        # A label waives much, and a reason may start with its name, so it is a further key only in a list.
        listed_label = key in WAIVER_LABELS and text[end : word.start()].strip()
        if keys and not (_KEY.fullmatch(key) or listed_label):
            break
        keys.append(key)
        end = word.end()
    reason = text[end:].lstrip(" ,;").split()
    return [(key, *reason) for key in list(dict.fromkeys(keys))[:MAX_COMMANDS]] or [()]


def _reason(text: str) -> list[tuple[str, ...]]:
    return [tuple(text.split())]


_WITH_REASON = {"waive": _waivers, "accept": _reason}  # these take the rest of their line


def _own_lines(body: str) -> Iterator[tuple[str, str]]:
    """Each line of the author's own words, and the same with what it quotes masked."""
    quoting = 0
    tokens = _parser().parse(body)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "html_block":
            quoting = _quoting_after(token.content, quoting)
        elif token.type == "inline" and before and before.type == "paragraph_open" and before.level == 0:
            hidden = _QUOTED.sub(lambda found: re.sub(".", "_", found[0]), token.content)
            for line, masked in zip(token.content.split("\n"), hidden.split("\n"), strict=True):
                if not quoting:
                    yield line, _QUOTING_TAG.split(masked, maxsplit=1)[0].ljust(len(masked), "_")
                quoting = _quoting_after(line, quoting)


def _quoting_after(text: str, depth: int) -> int:
    return max(0, depth + sum(-1 if closing else 1 for closing in _QUOTING_TAG.findall(text)))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Only the block structure matters, and inline parsing is what slows down on hostile text.
    return MarkdownIt("commonmark").disable("inline")
