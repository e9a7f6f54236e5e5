"""`pawl history show --format html`, and the debt that every format has."""

import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

from pawlbot.git.remote import web_address
from pawlbot.git.repository import open_repository
from pawlbot.history import debt
from pawlbot.report.history.course import course_of
from pawlbot.results.history import MetricFigure, Point
from tests.support.history import Watched

FILE = "pawl-baseline.txt"
RELEASED = (Path(__file__).parents[1] / "released/v1/baseline/pawl-baseline.txt.txt").read_bytes()
MARKUP = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses |= {value for name, value in attrs if name in ("href", "src") and not value.startswith("#")}

    def handle_data(self, data):
        self.text += data


def show(repo, output_format):
    outcome = repo.pawl("history", "show", "--format", output_format)
    assert outcome.status == 0, outcome.stderr
    return outcome.stdout


def trends(found):
    return {trend["name"]: trend["entries"] for trend in found}


def test_the_page_opens_with_the_regression_and_links_its_cause(repo, tmp_path):
    watched = Watched(repo)
    repo.git("remote", "add", "origin", "https://me:secret@example.com/team/engine.git")
    watched.record()
    repo.write({"result.json": '{"time": 120}'})
    culprit = repo.commit(message=f"{MARKUP} (#7)")
    watched.record()
    html = show(repo, "html")
    page = Page(html)
    assert page.text.index("is worse than its mark") < page.text.index("+20.0%") < page.text.index("Benchmarks")
    assert {f"https://example.com/team/engine/{path}" for path in (f"commit/{culprit}", "pull/7")} <= page.addresses
    assert all(address.startswith("https://example.com/team/engine") for address in page.addresses)
    assert MARKUP in page.text
    assert "script" not in page.tags
    assert "secret" not in html
    (saved := tmp_path / "view.json").write_text(json.dumps(watched.show() | {"url": "javascript:alert(1)"}))
    again = Page(repo.pawl("report", saved, "--format", "html").stdout)
    assert ("svg" in again.tags, again.addresses) == (True, set())


def test_debt_is_read_from_every_format_with_no_records(repo):
    repo.commit({FILE: RELEASED})
    repo.commit({FILE: b"<<<<<<< ours\n"})
    repo.commit({FILE: None})
    lines = f"# pawl baseline, format 2\r\ndead-code shop/a.py::f 1\r\ndead-code {MARKUP}/b.py::g 1\r\n"
    last = repo.commit({FILE: lines.encode("utf-8-sig")})
    repo.commit({"other.py": ""})
    found = json.loads(show(repo, "json"))["debt"]
    assert [(each["entries"], each["format"]) for each in found["versions"]] == [(19, 1), (2, 2)]
    assert (found["versions"][-1]["commit"], found["unreadable"]) == (last, 1)
    assert trends(found["metrics"])["dead-code"] == [2, 2]
    assert trends(found["folders"]) == {"shop": [17, 1], "old scripts": [2, 0], MARKUP.partition("/")[0]: [0, 1]}
    assert show(repo, "text").count("2 entries, down from 19") == 1
    assert "More counts as debt since" in Page(show(repo, "html")).text


def test_a_long_history_keeps_its_first_and_last_version(repo, monkeypatch):
    monkeypatch.setattr(debt, "MOST_VERSIONS", 3)
    for count in range(5):
        repo.commit({FILE: "".join(f"dead-code a.py::f{index} 1\n" for index in range(count))})
    found = json.loads(show(repo, "json"))["debt"]
    assert (trends(found["metrics"]), found["edits"]) == ({"dead-code": [0, 2, 4]}, 5)


@pytest.mark.parametrize("files", [{}, {FILE: "# pawl baseline, format 2\n"}])
def test_a_page_with_nothing_to_plot(repo, files):
    repo.commit(files)
    assert "svg" not in Page(show(repo, "html")).tags


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("git@example.com:team/engine.git", "https://example.com/team/engine"),
        ("ssh://git@ssh.example.com:443/team/engine", "https://example.com/team/engine"),
        ("https://x:token@example.com:8443/team/engine.git/", "https://example.com:8443/team/engine"),
        ("git@work:team/engine.git", None),
        ("../engine.git/copy", None),
        ("file:///srv/team.git/engine", None),
    ],
)
def test_the_web_address_of_a_remote(repo, remote, address):
    repo.git("remote", "add", "origin", remote)
    with open_repository(repo.path) as repository:
        assert web_address(repository) == address


def test_a_plot_keeps_one_scale_when_the_mark_moves():
    def point(event, head, against, change=None, mark=None, ratio=1):
        metrics = () if change is None else (MetricFigure("ms", "same", change, ratio=ratio),)
        return Point(
            time=0, event=event, head=head, definition="", outcome=None, against=against, mark=mark, metrics=metrics
        )

    points = [
        point("started", "a", None, mark="a"),
        point("checked", "b", "a", -0.5, mark="b"),
        point("checked", "c", "b", 0.2),
        point("accepted", "c", "b", mark="c"),
        point("checked", "d", "c", 0.0, ratio=1.5),
        point("started", "e", "c", mark="e"),
    ]
    stops = course_of(points, "ms")
    assert [stop.level for stop in stops if stop.metric] == pytest.approx([-0.5, -0.4, -0.1])
    assert [stop.held_after for stop in stops] == pytest.approx([0, -0.5, -0.5, -0.4, -0.1, 0])
    assert [stop.is_break for stop in stops] == [False] * 5 + [True]
