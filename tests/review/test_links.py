"""Each place in a comment links to a commit that has it."""

import os

import pytest

from pawlbot.report.document import Document, Paragraph, location
from pawlbot.report.markdown import to_markdown
from pawlbot.report.render import document_for
from tests.report.test_markdown import Page
from tests.support.review import land_on_main

SITE = "https://github.example/shop/cart"


@pytest.mark.parametrize(
    ("path", "line", "address"),
    [
        ("src/app.py", 3, "src/app.py?plain=1#L3"),
        ("a b/[x](y)#1?%é|`.py", None, "a%20b/%5Bx%5D%28y%29%231%3F%25%C3%A9%7C%60.py"),
        (os.fsdecode(b"\xff.py"), None, "%FF.py"),
    ],
)
def test_a_path_stays_one_link(path, line, address):
    document = Document("Title", [Paragraph(("!", location(path, line, "abc")))])
    text = to_markdown(document, repository_url=SITE)
    assert f"]({SITE}/blob/abc/{address})" in text
    assert Page(text).tags == ["h3", "p", "a"]
    assert "blob" not in to_markdown(document)


def test_a_deleted_file_links_to_the_base(repo, review_as_bot):
    repo.change({"tests/test_a.py": "def test_a():\n    assert f()\n"}, {"tests/test_a.py": None})
    text = to_markdown(document_for(review_as_bot()), repository_url=SITE)
    assert f"{SITE}/blob/{repo.git('rev-parse', 'main')}/tests/test_a.py)" in text


def test_a_file_that_only_the_moved_base_has_links_there(repo, review_as_bot):
    repo.change({"lib.py": "def old():\n    pass\n"}, {"lib.py": ""})
    tip = land_on_main(repo, {"user.py": "from lib import old\n"})
    assert f"{SITE}/blob/{tip}/user.py?plain=1#L1" in to_markdown(document_for(review_as_bot()), repository_url=SITE)
