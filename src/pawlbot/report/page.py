"""The frame of every HTML page, which has no scripts and nothing to fetch, and the text and tables in it."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from pawlbot.report.document import Document, Line, joined, printable
from pawlbot.report.escaping import inline_html

# Tags and entities, which stay as they are; flags, which must not wrap; and the places where a long name may.
_WRAPPING = re.compile(
    r"(?P<markup><[^>]*>|&[^;]*;)|(?P<flag>(?<!\S)--\w+)|(?:[_/:=\])]|[.,](?!\d))(?=[^\W_])|\w(?=[\[(])"
)


def html_page(report: Document, body: Iterable[str]) -> str:
    """The report's title and footer, above a body that is already HTML."""
    title = inline_html(report.title)
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
            f"<title>{re.sub('<[^>]*>', '', title)}</title>",
            f"<style>{files(__package__).joinpath('page.css').read_text()}</style>",
            f'</head><body><h1>{wrappable(title)}</h1><p class="legend">{html_line(joined(report.footer, " · "))}</p>',
            *body,
            "</body></html>\n",
        ]
    )


def html_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Each cell has its heading too, which a narrow screen shows in place of the table's first row."""
    head = "".join(f'<th data-heading="{heading}">{heading}' for heading in headings)
    body = "\n".join(
        "<tr>" + "".join(f'<td data-heading="{heading}">{cell}' for heading, cell in zip(headings, row, strict=True))
        for row in rows
    )
    return f"<table><tr>{head}\n{body}</table>" if rows else ""


def html_name(name: str) -> str:
    return wrappable(html_text(name))


def html_line(line: Line) -> str:
    return wrappable(inline_html(line))


def wrappable(html: str) -> str:
    def marked(match: re.Match[str]) -> str:
        return match["markup"] or (f'<span class="flag">{match[0]}</span>' if match["flag"] else f"{match[0]}<wbr>")

    return _WRAPPING.sub(marked, html)


def html_text(text: str) -> str:
    return escape(printable(text))
