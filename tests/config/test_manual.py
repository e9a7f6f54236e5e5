"""Findings link to their rule's section of the manual, where its address is known."""

import json
import re
from pathlib import Path

import pytest

from pawlbot.config.manual import installed_from, rule_url
from pawlbot.config.rules import GATE_RULES, REVIEW_RULES

DOCS = "https://github.example/tools/pawl/blob/abc/docs"
CONFIG = 'gate = { ruff = ["B006"], limits.arguments = 1 }\nrules.ruff = "note"\n'
CODE = """\
def f(a, b):
    return a, b, missing

def g(a, b):
    return f(a, b)

def h(c=[]):
    return c

print(g(1, 2), h())
"""


@pytest.fixture
def failing(repo, monkeypatch):
    monkeypatch.setenv("PAWL_DOCS_URL", f"{DOCS}/")
    repo.change({"pawl.toml": CONFIG, "app.py": ""}, {"app.py": CODE})
    return repo


def test_every_rule_has_one_heading_to_link_to():
    headings = re.findall(r"(?m)^#+ (.*)", (Path(__file__).parents[2] / "docs/rules.md").read_text())
    anchors = [heading.strip("`").lower().replace(" ", "-") for heading in headings]
    assert [rule for rule in GATE_RULES + REVIEW_RULES if anchors.count(rule) != 1] == []


def test_a_rule_links_where_it_is_first_named_and_nothing_else_changes(failing, monkeypatch):
    linked = failing.pawl("gate", "--format", "markdown").stdout
    links = {
        f"[**arguments**]({DOCS}/rules.md#arguments)": "**arguments**",
        f"[ruff:B006]({DOCS}/rules.md#ruff):": "`ruff:B006:`",
    }
    assert linked.count("**arguments**") == 2
    for link, name in links.items():
        assert linked.count(link) == 1
        linked = linked.replace(link, name)
    assert f"[**undefined-name**]({DOCS}/rules.md#undefined-name)" in failing.pawl("review", "--format=markdown").stdout
    assert DOCS not in failing.pawl("gate").stdout
    monkeypatch.delenv("PAWL_DOCS_URL")
    assert failing.pawl("gate", "--format", "markdown").stdout == linked


def test_sarif_has_help_only_with_an_address(failing, monkeypatch):
    def addresses():
        [run] = failing.pawl("gate", "--format", "sarif").json["runs"]
        return [rule.get("helpUri") for rule in run["tool"]["driver"]["rules"]]

    assert addresses() == [f"{DOCS}/rules.md#arguments", f"{DOCS}/rules.md#ruff"]
    monkeypatch.delenv("PAWL_DOCS_URL")
    assert addresses() == [None, None]


@pytest.mark.parametrize("address", ["docs", "https://me:hunter2@github.example/docs", f"{DOCS}#top"])
def test_a_bad_address_is_named_and_not_repeated(failing, monkeypatch, address):
    monkeypatch.setenv("PAWL_DOCS_URL", address)
    outcome = failing.pawl("gate", "--format", "markdown")
    assert outcome.status == 2
    assert "should be the address of Pawl's" in outcome.stdout + outcome.stderr
    assert "hunter2" not in outcome.stdout + outcome.stderr


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://token@github.com/tools/pawl.git", "https://github.com/tools/pawl/blob/abc/docs/rules.md#size"),
        ("file:///clones/pawl", None),
    ],
)
def test_pip_knows_where_it_got_pawl(tmp_path, monkeypatch, request, url, expected):
    record = tmp_path / "pawlbot-1.dist-info/direct_url.json"
    record.parent.mkdir()
    record.write_text(json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}}))
    monkeypatch.syspath_prepend(tmp_path)
    installed_from.cache_clear()
    request.addfinalizer(installed_from.cache_clear)
    assert rule_url("size") == expected
    assert rule_url("no-such-rule") is None
