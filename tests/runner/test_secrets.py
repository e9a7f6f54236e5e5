import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.runner.environment import inherited_environment
from pawlbot.runner.redaction import excerpt_of, redact

HIDDEN = "x7Qm" * 10


@pytest.mark.parametrize(
    "line",
    [
        f"Authorization: Bearer {HIDDEN}",
        f"AUTHORIZATION: basic {HIDDEN}",
        f"ServerArgs(api_key='{HIDDEN}', port=1)",
        f'{{"admin_api_key": "{HIDDEN}"}}',
        f"serve --api-key {HIDDEN} --port 1",
        f"HF_TOKEN={HIDDEN}",
        f"fetching https://x-access-token:{HIDDEN}@example.com/repo",
        f"using ghs_{HIDDEN}",
        f"using hf_{HIDDEN}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{HIDDEN}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_credentials_are_hidden(line):
    assert "x7Qm" not in redact(line)


@pytest.mark.parametrize(
    "line",
    ["Time per output token: 12.51 ms", "max_tokens=4096 api_key=None", "KeyError: 'model'", "http://localhost:1/v1"],
)
def test_ordinary_output_is_left_alone(line):
    assert redact(line) == line


@given(st.text(), st.text())
def test_a_known_secret_never_survives(before, after):
    assert HIDDEN not in redact(before + HIDDEN + after, {"SERVICE_PASSWORD": HIDDEN})


def test_an_excerpt_is_the_end_as_a_terminal_showed_it(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b"early\n" * 100 + b"10%\r50%\r100%\r\n\x1b[31mError\x1b[0m \xff\n\n")
    assert excerpt_of(log).splitlines()[-3:] == ["early", "100%", "Error \ufffd"]
    assert len(excerpt_of(log).splitlines()) == 20


def test_measured_code_gets_settings_but_no_secrets_or_command_files(monkeypatch):
    settings = {"TOKENIZERS_PARALLELISM": "false", "MAX_TOKEN_COUNT": "512", "NCCL_DEBUG": "INFO", "HF_HOME": "/models"}
    secrets = ["HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "PAWL_WEBHOOK_SECRET", "ACTIONS_RUNTIME_TOKEN", "GITHUB_TOKEN"]
    withheld = dict.fromkeys([*secrets, "GITHUB_ENV", "GITHUB_OUTPUT", "GIT_DIR", "INPUT_REQUEST"], HIDDEN)
    withheld["DATABASE_URL"] = f"postgres://user:{HIDDEN}@localhost/db"
    for name, value in (settings | withheld).items():
        monkeypatch.setenv(name, value)
    assert settings.items() <= inherited_environment().items()
    assert withheld.keys() & inherited_environment() == set()
    assert withheld.keys() & inherited_environment(["HF_TOKEN", "GITHUB_TOKEN", "GITHUB_ENV"]) == {"HF_TOKEN"}
