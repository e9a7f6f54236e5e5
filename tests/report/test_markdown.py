import re
from html.parser import HTMLParser

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st

from pawlbot.report.document import Bullets, Code, Document, Folded, Listing, Paragraph, Strong, Table
from pawlbot.report.markdown import to_markdown
from pawlbot.report.terminal import to_text

FRAGMENTS = [
    *"`|\\*_~[]()<>&#!-+=:.$ \n\r\ta1é",
    *("```", "@team", "#12", "GH-3", "https://a.example", "www.a.example", "a@b.example", ":tada:", "<img src=x>"),
    *("</details>", "<!--", "-->", "&amp;", "[a](b)", "1. ", "- ", "---", "    ", "::error::", "##[error]", "\x1b[2J"),
]
hostile = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join)


class Page(HTMLParser):
    """What GitHub's parser makes of Markdown: its tags, and the text that GitHub would scan for mentions."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text, self.text_outside_code, self.in_code = [], "", "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.in_code = tag == "code"
        if tag != "code":
            self.tags.append(tag)

    def handle_endtag(self, tag):
        self.in_code = False

    def handle_data(self, data):
        self.text += data
        self.text_outside_code += " " if self.in_code else data


def everywhere(text):
    line = (text, "x", Code(text), text)
    table = Table([text, "b"], [[line, Code(text)]])
    return Document(line, [Paragraph(line), Bullets([line]), table, Folded(line, [Listing(text), table])], [line])


@settings(max_examples=600)
@given(hostile)
def test_text_stays_text_in_markdown(text):
    page = Page(to_markdown(everywhere(text)))
    assert page.tags == Page(to_markdown(everywhere("plain"))).tags
    assert not re.search(r"@\w|#\d|GH-\d|://|:tada:|\$", page.text_outside_code)


@settings(max_examples=300)
@given(hostile.filter(lambda text: "\x1b" not in text))
def test_no_character_is_lost(text):
    for block in (Paragraph(text), Table(["a"], [[Code(text)]])):
        assert "".join(text.split()) in "".join(Page(to_markdown(Document("", [block]))).text.split())


@given(hostile)
def test_text_is_no_workflow_command_or_terminal_escape(text):
    assert not re.search(r"^\s*::|##\[|\x1b", to_text(everywhere(text)), re.MULTILINE)


def test_the_punctuation_around_an_inert_word_stays_text():
    assert to_markdown(Document("From “Fix it (#962)”.")) == "### From “Fix it (`#962`)”.\n"


def test_a_mention_in_bold_is_inert():
    assert "@" not in Page(to_markdown(Document(Strong("@team")))).text_outside_code


@pytest.mark.parametrize("limit", [600, 65_000])
def test_an_oversized_report_drops_whole_rows_folded_ones_first_and_says_so(limit):
    rows = [[f"é{number}", "значение"] for number in range(5000)]
    first = Document("First", [Folded("More", [Bullets(["folded"])]), Table(["a", "b"], rows)], ["footer"])
    markdown = to_markdown(first, Document("Second", [Paragraph("blocking")]), limit=limit)
    shown = Page(markdown).tags.count("tr") - 1
    assert limit - 40 < len(markdown.encode()) <= limit
    assert f"{5001 - shown:,} less important rows left out" in markdown
    assert all(kept in markdown for kept in ("é0", "footer", "blocking"))
    assert "folded" not in markdown
