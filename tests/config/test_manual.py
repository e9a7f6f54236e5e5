"""Findings link to their rule's section of the manual, where its address is known."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pawlbot.admin.workflows import workflow_files
from pawlbot.config.manual import installed_from, rule_url
from pawlbot.config.rules import GATE_RULES, REVIEW_RULES
from tests.bot.samples import DEBT, PROJECT
from tests.support.repo import invoke_pawl

ROOT = Path(__file__).parents[2]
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
    headings = re.findall(r"(?m)^#+ (.*)", (ROOT / "docs/rules.md").read_text())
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


def test_a_bad_address_stops_the_server_from_starting(github, tmp_path):
    env = github.server_environment(tmp_path) | {"PAWL_DOCS_URL": "docs"}
    outcome = invoke_pawl("serve", "--port=0", cwd=tmp_path, env=env)
    assert outcome.status == 2 and "PAWL_DOCS_URL should be" in outcome.stderr


def test_the_address_reaches_the_worker_that_writes_the_report(github, tmp_path):
    repo = github.create_repository(files=workflow_files("serverless") | PROJECT, installed=False)
    pull = repo.open_pull(DEBT)
    event = repo.bot_triggers()[-1]
    env = repo.actions_environment(event.name, event.payload) | {"PAWL_DOCS_URL": DOCS, "PAWL_CACHE_DIR": str(tmp_path)}
    assert invoke_pawl("reconcile", cwd=tmp_path, env=env).status == 0
    assert f"]({DOCS}/rules.md#" in "".join(comment.body for comment in pull.comments)


def address_of_action(root, server):
    (root / "bot").mkdir(parents=True)
    script, output = shutil.copy(ROOT / "bot/install-pawl", root / "bot"), root / "output"
    env = {"PAWL_PYTHON": "python", "GITHUB_SERVER_URL": server, "GITHUB_OUTPUT": str(output)}
    subprocess.run([script], env=os.environ | env, check=True)
    return dict(line.split("=", 1) for line in output.read_text().splitlines())["docs"]


@pytest.mark.parametrize(
    ("folder", "server", "expected"),
    [
        ("_actions/tools/pawl/release/v1", "https://github.com", "https://github.com/tools/pawl/blob/release/v1/docs"),
        ("_actions/tools/pawl/abc", "https://github.example", ""),
        ("vendor/pawl", "https://github.com", ""),
    ],
)
def test_an_action_knows_where_the_runner_got_it(tmp_path, folder, server, expected):
    assert address_of_action(tmp_path / folder, server) == expected


def test_an_action_that_was_checked_out_knows_its_origin(repo):
    repo.change({"a": ""}, {"b": ""})
    repo.git("config", "remote.origin.url", "https://github.example/tools/pawl")
    assert address_of_action(repo.path, "https://github.example") == DOCS.replace("abc", repo.git("rev-parse", "HEAD"))
