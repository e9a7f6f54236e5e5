import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.runner.environment import inherited_environment
from pawlbot.runner.redaction import StreamRedactor, excerpt_of, known_secrets, redact
from tests.support.benchmarks import config
from tests.support.processes import lines_of, wait_until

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
    [
        "Time per output token: 12.51 ms",
        "max_tokens=4096 api_key=None",
        "KeyError: 'model'",
        "http://localhost:1/v1",
        "thrust::reduce_by_key::Agent",
    ],
)
def test_ordinary_output_is_left_alone(line):
    assert redact(line) == line


@given(st.text(), st.text())
def test_a_known_secret_never_survives(before, after):
    assert HIDDEN not in redact(before + HIDDEN + after, {"SERVICE_PASSWORD": HIDDEN})


KEY = f"-----BEGIN RSA PRIVATE KEY-----\n{'k9Zp' * 16}\n{'k9Zp' * 16}\n-----END RSA PRIVATE KEY-----"
PIECES = ["plain é\n", "50%\r", "." * 40_000, f" {HIDDEN} ", f"\nusing ghs_{'k9Zp' * 9}\n", f"\n{KEY}\n", "\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=6), st.sampled_from([29, 61, 4096]))
def test_output_loses_its_secrets_and_nothing_else_wherever_it_is_cut(pieces, size):
    output, env = "".join(pieces).encode(), {"SERVICE_PASSWORD": HIDDEN}
    redactor = StreamRedactor(known_secrets(env))
    written = b"".join(redactor.feed(output[at : at + size]) for at in range(0, len(output), size)) + redactor.finish()
    assert written.decode() == redact(output.decode(), env)


@pytest.mark.parametrize("printed", ['echo "$SERVICE_PASSWORD"', 'printf %.20s "$SERVICE_PASSWORD"'])
def test_a_secret_is_not_in_the_log_when_pawl_is_killed(repo, tmp_path, printed):
    command = f"echo begun; {printed}; echo $$ > {tmp_path}/pid; exec sleep 300"
    repo.change({"pawl.toml": config('pass-env = ["SERVICE_PASSWORD"]', command=command)}, {"a": "1"})
    arguments = [sys.executable, "-m", "pawlbot", "bench", "--logs", tmp_path / "logs"]
    with subprocess.Popen(arguments, cwd=repo.path, env=os.environ | {"SERVICE_PASSWORD": HIDDEN}) as pawl:
        wait_until(lambda: lines_of(tmp_path / "pid"))
        pawl.kill()
    [log] = (tmp_path / "logs").iterdir()
    wait_until(lambda: log.read_text().split() == ["begun", "***"])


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
