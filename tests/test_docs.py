"""The manual is checked against the code."""

import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest
from jsonschema.validators import validator_for
from markdown_it import MarkdownIt

from pawlbot.cli.main import pawl
from pawlbot.config.loading import parse_config
from pawlbot.config.rules import GATE_RULES, REVIEW_RULES
from pawlbot.config.validation import config_schema

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs/getting-started.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(*languages, pages=PAGES):
    return [
        pytest.param(token.content, id=f"{page.name}:{token.map[0]}")
        for page in pages
        for token in MarkdownIt().parse(page.read_text())
        if token.type == "fence" and token.info in languages
    ]


def commands_in(example):
    return [line.strip() for line in re.findall(r"(?m)^(?:\$ )?pawl ([^#|>&\n]*)", example.replace("\\\n", " "))]


COMMAND_EXAMPLES = {
    line
    for example in examples("sh", "bash", "console", pages=[page for page in PAGES if page != TUTORIAL])
    for line in commands_in(example.values[0])
}
# The others run in the tests of those commands.
NEEDS_MORE = ("bench", "bisect", "explore", "setup", "doctor", "serve")
OFFLINE_EXAMPLES = {line for line in COMMAND_EXAMPLES if not line.startswith(NEEDS_MORE)}


def test_the_reference_is_current():
    generated = runpy.run_path(str(ROOT / "scripts/reference.py"))["reference"]()
    assert (ROOT / "docs/reference.md").read_text() == generated, "Run: python scripts/reference.py > docs/reference.md"


@pytest.fixture(scope="module")
def validator():
    schema = config_schema()
    validator_for(schema).check_schema(schema)
    return validator_for(schema)(schema)


@pytest.mark.parametrize("example", examples("toml"))
def test_a_configuration_example_loads_and_fits_the_schema(example, validator):
    parse_config(example.encode())
    validator.validate(tomllib.loads(example))


@pytest.mark.parametrize("line", sorted(COMMAND_EXAMPLES - OFFLINE_EXAMPLES))
def test_a_command_example_names_real_commands_and_options(line):
    name, *words = shlex.split(line)
    pawl.get_command(click.Context(pawl), name).make_context(name, words)


@pytest.mark.parametrize("line", sorted(OFFLINE_EXAMPLES))
def test_an_example_that_needs_no_github_or_benchmark_runs(repo, line):
    project = {"app.py": "def f():\n    return 1\n", "test_app.py": "import app\ndef test_f():\n    assert app.f()\n"}
    repo.change(project, {"app.py": "def f():\n    return 2\n"})
    repo.git("branch", "feature")
    repo.git("branch", "topic")
    repo.write(dict.fromkeys(("pr.md", "description.md"), "Changes `f`.\n"))
    repo.write({"before.json": '[{"id": 1, "updated_at": 1}]', "after.json": '[{"id": 1, "updated_at": 2}]'})
    if "--difftest" in line:
        (repo.path / "difftest.json").write_text(repo.pawl("difftest", "--format", "json").stdout)
        (repo.path / ".git/info").mkdir(exist_ok=True)
        (repo.path / ".git/info/exclude").write_text("difftest.json")
    outcome = repo.pawl(*shlex.split(line))
    assert outcome.status == 0, outcome.stdout + outcome.stderr


def test_the_tutorial_prints_what_it_shows_up_to_github(repo):
    steps = re.search(r"(?s)## 2\..*## 4\.", TUTORIAL.read_text())[0]
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", steps)).replace("OWNER/REPO@COMMIT", "acme/pawl@" + "a" * 40)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], cwd=repo.path, env=env, capture_output=True, text=True, check=False)
    shown = "".join(re.findall(r"(?s)```text\n(.*?)```", steps)).replace(" …", "").splitlines()
    assert len(shown) > 10
    assert [line for line in shown if line not in done.stdout] == [], done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", page.read_text())
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_each_rule_has_one_heading_for_findings_to_link_to():
    headings = re.findall(r"(?m)^### (.*)", (ROOT / "docs/rules.md").read_text())
    assert sorted(headings) == sorted(GATE_RULES + REVIEW_RULES)
