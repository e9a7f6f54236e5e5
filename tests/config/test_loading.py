import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from pawlbot.config.loading import ConfigError, parse_config
from pawlbot.config.model import Config
from pawlbot.config.values import parse_duration

SETTINGS = """\
[gate.limits]
arguments = 3

[bench."décode"]
command = '''
echo one
echo two'''
margin = "5%"
timeout = "1h30m"
"""


def test_pyproject_holds_the_same_keys():
    config = parse_config(SETTINGS.encode())
    assert (config.bench["décode"].margin, config.bench["décode"].timeout) == (0.05, 5400)
    assert parse_config(SETTINGS.replace("[", "[tool.pawl.").encode(), "pyproject.toml") == config


def test_a_file_saved_on_windows_gives_the_same_settings():
    assert parse_config(SETTINGS.replace("\n", "\r\n").encode("utf-8-sig")) == parse_config(SETTINGS.encode())


def test_another_tools_broken_pyproject_is_left_alone():
    assert parse_config(b"[project", "pyproject.toml") == Config()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[gaet]", "`gaet` is not a known key. Did you mean `gate`?"),
        (
            "[gate.limits]\nfunction_lines = 3",
            "`gate.limits.function_lines` is not a known key. Did you mean `function-lines`?",
        ),
        ('[gate.limits]\narguments = "3"', "`gate.limits.arguments` should be"),
        ("[gate.limits]\narguments = true", "`gate.limits.arguments` should be"),
        ('[gate]\nexclude = "vendor"', "`gate.exclude` should be a list"),
        ('[rules]\ndeadcode = "off"', "`rules.deadcode` is not a rule. Did you mean `dead-code`?"),
        ('[rules]\nsize = "warn"', "`rules.size` should be 'block', 'note' or 'off'"),
        ('[bench.a]\ncomand = "x"', "`bench.a.comand` is not a known key. Did you mean `command`?"),
        ('[bench.a]\ncommand = "x"\nmargin = 3', "`bench.a.margin` should be a percentage"),
        ('[bench.a]\ncommand = "x"\ntimeout = nan', "`bench.a.timeout` should be a positive duration"),
        ('[bench.a]\ncommand = "x"\nmetrics.m = { beter = "lower" }', "Did you mean `better`?"),
        ("[gate", "is not valid TOML"),
        ("#" * 2**21, "over the limit of 1 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_the_file_the_key_and_the_fix(content, message):
    with pytest.raises(ConfigError, match=r"^pawl\.toml") as raised:
        parse_config(content.encode())
    assert message in str(raised.value)


def test_a_pattern_may_start_with_a_dot_folder():
    config = parse_config(b'gate.exclude = ["./vendor/**"]\nbench.a = { command = "x", paths = ["./vendor/**"] }')
    assert config.gate.exclude == config.bench["a"].paths == ("/vendor/**",)


def test_utf_16_is_named():
    with pytest.raises(ConfigError, match="Save it as UTF-8"):
        parse_config(SETTINGS.encode("utf-16"))


@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 99))
def test_durations_add_up(hours, minutes, seconds):
    assert parse_duration(f"{hours}h {minutes}m{seconds}s") == hours * 3600 + minutes * 60 + seconds


def test_the_schema_agrees_with_the_loader(repo):
    validator = Draft202012Validator(repo.pawl("schema").json)
    validator.check_schema(validator.schema)
    assert validator.is_valid(tomllib.loads(SETTINGS))
    assert not validator.is_valid(tomllib.loads(SETTINGS.replace("margin", "margins")))
    assert validator.schema["$defs"]["Benchmark"]["properties"]["margin"]["default"] == "3%"
