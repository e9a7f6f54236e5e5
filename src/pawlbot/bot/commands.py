"""Finding `/pawl` commands in a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.git.process import is_commit_id

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

STARTING_VERBS = (*RUN_KINDS, "retry")
VERBS = (*STARTING_VERBS, "review", "waive", "cancel", "help")
MAX_COMMANDS = 20

_COMMAND = re.compile(r"/pawl(?:\s+(.*))?", re.IGNORECASE)
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Command:
    verb: str  # not always one of VERBS
    words: tuple[str, ...] = ()

    @property
    def commit(self) -> str | None:
        return next((word.lower() for word in self.names_and_commits if is_commit_id(word.lower())), None)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted({word for word in self.names_and_commits if not is_commit_id(word.lower())}))

    @property
    def names_and_commits(self) -> list[str]:
        # People copy names and keys from reports, where they are code.
        return [bare for word in self.words if (bare := word.strip("`,"))]


def parse_commands(body: str) -> list[Command]:
    """Commands start a line of an ordinary paragraph: one in a quotation, a list or code is only talk."""
    if "/pawl" not in body.lower():
        return []
    found = (_COMMAND.fullmatch(line.strip()) for line in _own_lines(body.removeprefix("\ufeff")))
    words = [(match[1] or "help").split() for match in found if match]
    return [Command(verb.lower(), tuple(rest)) for verb, *rest in words[:MAX_COMMANDS]]


def _own_lines(body: str) -> Iterator[str]:
    quoting = 0
    tokens = _parser().parse(body)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "html_block":
            quoting = _quoting_after(token.content, quoting)
        elif token.type == "inline" and before and before.type == "paragraph_open" and before.level == 0:
            in_code = False
            for line in token.content.split("\n"):
                if not quoting and not in_code:
                    yield line
                quoting = _quoting_after(line, quoting)
                in_code ^= len(re.findall("`+", line)) % 2 == 1


def _quoting_after(text: str, depth: int) -> int:
    return max(0, depth + sum(-1 if closing else 1 for closing in _QUOTING_TAG.findall(text)))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Only the block structure matters, and inline parsing is what slows down on hostile text.
    return MarkdownIt("commonmark").disable("inline")
