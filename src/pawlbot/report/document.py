"""A report's content, apart from its format. Each feature builds one; `markdown` and `terminal` render it.

A plain string is always just text, whoever wrote it. Only the renderers produce markup.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pawlbot.results.common import Commits, Skipped


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Link:
    """Only for addresses that Pawl built itself."""

    text: str
    url: str


Span = str | Code | Strong | Link
Line = Span | tuple[Span, ...]


@dataclass(frozen=True)
class Paragraph:
    line: Line


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Line]  # most important first


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Line]]  # most important first
    align: str = ""  # a letter a column: "r" for right, anything else for left


@dataclass(frozen=True)
class Listing:
    """Preformatted text, such as a log excerpt or a command to paste."""

    text: str


@dataclass(frozen=True)
class Folded:
    summary: Line
    blocks: Sequence[Paragraph | Bullets | Table | Listing]


Block = Paragraph | Bullets | Table | Listing | Folded


@dataclass(frozen=True)
class Document:
    """The title alone says whether to act. Blocks run from most to least important, and empty ones are left out."""

    title: Line
    blocks: Sequence[Block] = ()
    footer: Sequence[Line] = ()


def spans(line: Line) -> tuple[Span, ...]:
    return line if isinstance(line, tuple) else (line,)


def prose(message: str) -> tuple[Span, ...]:
    """One of Pawl's own messages, with its `backticked` words as code."""
    return tuple(
        Code(part) if index % 2 else part for index, part in enumerate(re.split(r"`([^`]+)`", message)) if part
    )


def joined(lines: Iterable[Line], separator: str) -> tuple[Span, ...]:
    return tuple(span for line in lines for span in (separator, *spans(line)))[1:]


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def location(path: str, line: int | None) -> Code:
    return Code(f"{path}:{line}" if line else path)


def commits_line(commits: Commits) -> str:
    return f"{commits.base[:7]} → {commits.head[:7]}{' + uncommitted changes' if commits.uncommitted else ''}"


def reproduce_command(command: str, commits: Commits) -> Code:
    head = "" if commits.uncommitted else f" --head {commits.head[:12]}"
    return Code(f"pawl {command} --base {commits.base[:12]}{head}")


def skipped_block(skipped: Sequence[Skipped]) -> Folded:
    return Folded(f"{len(skipped):,} skipped", [Bullets([(Code(s.name), ": ", *prose(s.reason)) for s in skipped])])


def one_row(text: str) -> str:
    """Printable text with no line break or tab."""
    return printable(re.sub(r"[\t\r\n]+", " ", text))


def printable(text: str) -> str:
    """Text with control characters, direction overrides and undecodable bytes spelled out, so none can act."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
