"""One line of a report as Markdown or HTML in which text stays text: no markup, mention, reference or link."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from pawlbot.report.document import Code, CommandLine, Line, Link, RuleLabel, SourcePlace, Span, Strong, one_row, spans

_Markup = Code | Strong | Link

MAX_SPAN_CHARACTERS = 1000
_MAX_COMMAND_CHARACTERS = 10_000  # room for over a hundred waivers

# GitHub finds these after parsing, so a backslash does not stop them. Only code does.
_ACTIVE = re.compile(r"@\S|#\d|GH-\d|://|www\.|:[\w+-]+:|\$|mailto:|xmpp:", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]<>&~#|]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_OPENER = re.compile(r"^(\d*)([-+=.)])(?=[-=\s]|$)")


def inline_markdown(line: Line, *, in_table: bool = False, repository_url: str = "") -> str:
    pieces = [""]
    for span in _inert_spans(line):
        piece = _span_markdown(span, in_table)
        if repository_url and isinstance(span, SourcePlace) and span.commit:
            piece = f"[{piece}]({_address_of(span, repository_url)})"
        would_combine = pieces[-1][-1:] + piece[:1] in ("``", "![")  # into one run of backticks, or an image
        pieces.append(f" {piece}" if would_combine else piece)
    text = "".join(pieces).strip()
    return text if in_table else _BLOCK_OPENER.sub(r"\1\\\2", text)


def inline_html(line: Line) -> str:
    return "".join(_span_html(span) for span in _inert_spans(line))


def fence_for(text: str, shortest: int) -> str:
    """A run of backticks that nothing in `text` can close."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _inert_spans(line: Line) -> Iterator[str | _Markup]:
    """The line on one row, with every word that GitHub would act on turned into code."""
    for is_plain, run in groupby(map(_unlinked, spans(line)), key=lambda span: isinstance(span, str)):
        if is_plain:
            yield from _split_active("".join(_clipped_row(str(span)) for span in run))
        else:
            yield from (_inert_markup(span) for span in run if not isinstance(span, str))


def _unlinked(span: Span) -> str | _Markup:
    if isinstance(span, RuleLabel):
        return Strong(span.text) if span.strong else span.text
    return span


def _inert_markup(span: _Markup) -> str | _Markup:
    text = _clipped_row(span.text, _MAX_COMMAND_CHARACTERS if isinstance(span, CommandLine) else MAX_SPAN_CHARACTERS)
    if not text.strip():
        return text
    if isinstance(span, Link | SourcePlace):
        return replace(span, text=text)
    return Code(text) if isinstance(span, Code) or _ACTIVE.search(text) else Strong(text.strip())


def _split_active(text: str) -> Iterator[str | _Markup]:
    if not _ACTIVE.search(text):
        yield text
        return
    for word in re.split("( )", text):
        if _ACTIVE.search(word):
            opened = word.lstrip("(“")
            bare = opened.rstrip(")”.,;")
            yield from filter(None, (word.removesuffix(opened), Code(bare), opened.removeprefix(bare)))
        else:
            yield word


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _clipped_row(text: str, most: int = MAX_SPAN_CHARACTERS) -> str:
    return one_row(clipped(text, most))


def _span_markdown(span: str | _Markup, in_table: bool) -> str:
    match span:
        case Code(text):
            fence = fence_for(text, 1)
            padding = " " if text[0] in "` " or text[-1] in "` " else ""
            return fence + padding + (text.replace("|", r"\|") if in_table else text) + padding + fence
        case Strong(text):
            return f"**{_escape(text)}**"
        case Link(text, url, strong):
            label = f"**{_escape(text)}**" if strong else _escape(text)
            return f"[{label}]({_safe_url(url)})"
    return _escape(span)


def _span_html(span: str | _Markup) -> str:
    match span:
        case Code(text):
            return f"<code>{html.escape(text)}</code>"
        case Strong(text):
            return f"<b>{html.escape(text)}</b>"
        case Link(text, url):
            return f'<a href="{html.escape(_safe_url(url))}">{html.escape(text)}</a>'
    return html.escape(span)


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _address_of(place: SourcePlace, repository_url: str) -> str:
    from urllib.parse import quote

    path = quote(place.path, errors="surrogateescape")
    line = f"?plain=1#L{place.line}" if place.line else ""  # a rendered page, such as Markdown, has no lines
    return f"{_safe_url(repository_url.rstrip('/'))}/blob/{quote(place.commit or '')}/{path}{line}"


def _safe_url(url: str) -> str:
    from urllib.parse import quote

    return quote(url, safe=":/#?=&%")
