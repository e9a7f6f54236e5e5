"""What stops `pawl serve` from starting."""

import socket
from pathlib import Path

import pytest
import yaml

from pawlbot.bot.server.settings import ServerSettings
from tests.support.repo import invoke_pawl, run_pawl


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("PAWL_WEBHOOK_SECRET", None, "PAWL_WEBHOOK_SECRET is not set"),
        ("PAWL_WEBHOOK_SECRET", "", "PAWL_WEBHOOK_SECRET is not set"),
        ("PAWL_WEBHOOK_SECRET", " \n", "PAWL_WEBHOOK_SECRET is not set"),
        ("PAWL_APP_ID", None, "PAWL_APP_ID is not set"),
        ("PAWL_PRIVATE_KEY_FILE", "absent.pem", "Cannot read PAWL_PRIVATE_KEY_FILE"),
        ("PAWL_PRIVATE_KEY_FILE", __file__, "not an unencrypted RSA key"),
        ("PAWL_PRIVATE_KEY_FILE", "-----BEGIN RSA PRIVATE KEY-----\nhunter2", "Set it to the path"),
        ("PAWL_GITHUB_API_URL", "127.0.0.1", "PAWL_GITHUB_API_URL should be like"),
        ("PAWL_DATA_DIR", __file__, "Cannot use PAWL_DATA_DIR"),
        ("PAWL_WORKERS", "0", "PAWL_WORKERS should be greater than 0"),
        ("PATH", "/nonexistent", "Pawl needs git"),
    ],
)
def test_a_bad_setting_is_named(github, tmp_path, name, value, message):
    outcome = invoke_pawl("serve", "--port=0", cwd=tmp_path, env=github.server_environment(tmp_path) | {name: value})
    assert outcome.status == 2 and message in outcome.stderr
    assert "hunter2" not in outcome.stderr and "Traceback" not in outcome.stderr


def test_a_port_in_use_is_named(github, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = run_pawl("serve", "--port", port, cwd=tmp_path, env=github.server_environment(tmp_path))
    assert outcome.status == 2 and f"Cannot listen on 127.0.0.1:{port}" in outcome.stderr


def test_the_compose_file_passes_every_setting():
    compose = yaml.safe_load((Path(__file__).parents[3] / "bot/compose.yaml").read_text())
    settings = {"PAWL_DOCS_URL", *(f"PAWL_{name.upper()}" for name in ServerSettings.model_fields)}
    assert compose["services"]["pawl"]["environment"].keys() == settings - {"PAWL_DATA_DIR"}  # the image sets that


def test_a_key_saved_on_windows_is_the_same_key(github, tmp_path):
    (tmp_path / "key").write_text(f"\n{github.app.private_key}\n", encoding="utf-8-sig", newline="\r\n")
    settings = ServerSettings(webhook_secret="secret", app_id="1", private_key_file=tmp_path / "key")
    assert settings.private_key() == github.app.private_key.strip().encode()
