"""A report's content, apart from its format. Each feature builds one; `markdown` and `terminal` render it.

A plain string is always just text, whoever wrote it. Only the renderers produce markup.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pawlbot.results.common import Commits, Skipped, Terms
from pawlbot.results.labels import WAIVER_LABELS


@dataclass(frozen=True)
class Code:
    text: str


class CommandLine(Code):
    """A command to copy, which may be longer than other code before it is cut short."""


@dataclass(frozen=True)
class SourcePlace(Code):
    """A file or a line of one. It becomes a link when its commit and the repository's web address are known."""

    path: str
    line: int | None
    commit: str | None


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Link:
    """Only for addresses that Pawl built itself."""

    text: str
    url: str
    strong: bool = False


@dataclass(frozen=True)
class RuleLabel:
    """A rule's name in a finding. Markdown links it to the manual, if that has a known address."""

    text: str
    strong: bool = True


Span = str | Code | Strong | Link | RuleLabel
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


def location(path: str, line: int | None, commit: str | None = None) -> SourcePlace:
    """Give `commit` only if the file has that line there."""
    return SourcePlace(f"{path}:{line}" if line else path, path, line, commit)


def committed_head(commits: Commits) -> str | None:
    """The head, unless what was judged differs from that commit."""
    return None if commits.uncommitted else commits.head


def commits_line(commits: Commits) -> str:
    return f"{commits.base[:7]} → {commits.head[:7]}{' + uncommitted changes' if commits.uncommitted else ''}"


def reproduce_command(command: str, commits: Commits, terms: Terms | None = None) -> CommandLine:
    """The command that gives the same report in a clone."""
    words = ["--base", _short(commits.base_tip or commits.base)]
    if not commits.uncommitted:
        words += ["--head", _short(commits.head)]
    if commits.staged:
        words.append("--staged")
    if commits.exact:
        words.append("--exact")
    if commits.policy:
        words += ["--policy", _short(commits.policy)]
    if terms:
        words += _options_for(terms)
    return CommandLine(f"pawl {command} {shlex.join(words)}")


def _options_for(terms: Terms) -> Iterator[str]:
    # An earlier commit keeps its full id: after a force push, only that can fetch it.
    for waiver in terms.waivers:
        if waiver.name not in WAIVER_LABELS:
            yield from ("--waive", f"{waiver.name}@{waiver.commit}" if waiver.commit else waiver.name)
            continue
        yield from ("--label", waiver.name)
        if waiver.size is not None:
            yield from ("--waived-size", str(waiver.size))
        elif waiver.commit:
            yield from ("--waived-at", f"{waiver.base}..{waiver.commit}" if waiver.base else waiver.commit)
    if terms.default_tip:
        yield from ("--default-branch", _short(terms.default_tip))
    for tip in terms.long_lived:
        yield from ("--long-lived", _short(tip))


def _short(commit: str) -> str:
    return commit[:12]


def skipped_block(skipped: Sequence[Skipped]) -> Folded:
    return Folded(f"{len(skipped):,} skipped", [Bullets([(Code(s.name), ": ", *prose(s.reason)) for s in skipped])])


def one_row(text: str) -> str:
    """Printable text with no line break or tab."""
    return printable(re.sub(r"[\t\r\n]+", " ", text))


def printable(text: str) -> str:
    """Text with control characters, direction overrides and undecodable bytes spelled out, so none can act."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
