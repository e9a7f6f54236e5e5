"""Every key, setting and variable says what it means."""

import re
import subprocess
import sys
from pathlib import Path

import pawlbot
from pawlbot.bot.server.settings import ServerSettings
from pawlbot.config.validation import config_schema
from pawlbot.config.variables import GIVEN_TO_COMMANDS, READ_BY_PAWL, READ_IN_WORKFLOWS, SERVER_SETTINGS

ROOT = Path(__file__).parents[2]
# Pawl sets these for its own processes, and no user does.
INTERNAL = {"PAWL_CALLS_PLAN", "PAWL_COVERAGE_PLAN", "PAWL_PYTEST_PLAN", "PAWL_GIT_HEADER", "PAWL_INTERPRETER"}


def test_every_key_has_one_or_two_sentences():
    schema = config_schema()
    for section in (schema, *schema["$defs"].values()):
        for name, key in section["properties"].items():
            text = key.get("description", "")
            assert text.endswith("."), f"Describe {section['title']}'s `{name}` in a string under its declaration"
            assert text.count(". ") <= 1, f"{section['title']}'s `{name}`"


def test_every_server_setting_is_described():
    assert set(SERVER_SETTINGS) == {f"PAWL_{name.upper()}" for name in ServerSettings.model_fields}


def test_the_variables_that_are_described_are_those_in_use():
    source = Path(pawlbot.__file__).parent
    files = [*source.rglob("*.py"), *source.rglob("*.yml"), *ROOT.glob("gate/*.yml"), *ROOT.glob("bot/*/*.yml")]
    texts = (file.read_text() for file in files if file != source / "config/variables.py")
    used = {name for text in texts for name in re.findall(r"\bPAWL_[A-Z_]+", text)}
    described = {*READ_BY_PAWL, *READ_IN_WORKFLOWS, *GIVEN_TO_COMMANDS}
    assert described <= used
    assert used - described - set(SERVER_SETTINGS) - INTERNAL == set()


def test_loading_a_configuration_reads_no_description():
    program = "import sys, pawlbot.config.loading as it; it.parse_config(b'gate.ruff = []'); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "pawlbot.config.validation" in imported
    assert "pawlbot.config.descriptions" not in imported
