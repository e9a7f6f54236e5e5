"""The manual is checked against the code."""

import re
import runpy
import shlex
import tomllib
from pathlib import Path

import click
import pytest
from jsonschema import validate
from markdown_it import MarkdownIt

from pawlbot.cli.main import pawl
from pawlbot.config.loading import parse_config
from pawlbot.config.schema import config_schema

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(*languages):
    return [
        pytest.param(token.content, id=f"{page.name}:{token.map[0]}")
        for page in PAGES
        for token in MarkdownIt().parse(page.read_text())
        if token.type == "fence" and token.info in languages
    ]


def test_the_reference_is_current():
    generated = runpy.run_path(str(ROOT / "scripts/reference.py"))["reference"]()
    assert (ROOT / "docs/reference.md").read_text() == generated, "Run: python scripts/reference.py > docs/reference.md"


@pytest.mark.parametrize("example", examples("toml"))
def test_a_configuration_example_loads_and_fits_the_schema(example):
    parse_config(example.encode())
    validate(tomllib.loads(example), config_schema())


@pytest.mark.parametrize("example", [e for e in examples("sh", "bash", "console") if "pawl " in e.values[0]])
def test_a_command_example_names_real_commands_and_options(example):
    for line in re.findall(r"(?m)^(?:\$ )?pawl ([^#|>&\n]*)", example.replace("\\\n", " ")):
        command, words = pawl, shlex.split(line)
        while True:
            context = click.Context(command)
            _, words, _ = command.make_parser(context).parse_args(words)
            if not isinstance(command, click.Group) or not words:
                break
            _, command, words = command.resolve_command(context, words)
        assert not words, line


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
