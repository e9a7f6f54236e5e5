import html
import os
import re
import subprocess

import pytest
import requests
from dotenv import dotenv_values

from pawlbot.admin.setup import LABELS
from pawlbot.admin.workflows import ActionSource, workflow_files
from tests.support.repo import PAWL, invoke_pawl


def environment(github, user="admin"):
    return {"PAWL_GITHUB_API_URL": github.api_url, "GH_TOKEN": github.user_token(user)}


def test_labels_are_created_once_and_existing_ones_kept(github, project, repo):
    repo.git("remote", "add", "origin", project.clone_url)
    project.labels = {"Run-Bench": {"color": "000000", "description": None}}
    assert repo.pawl("setup", env=environment(github)).status == 0
    assert {name.lower() for name in project.labels} == set(LABELS)
    assert project.labels["Run-Bench"]["color"] == "000000"
    github.calls.clear()
    assert "already there" in repo.pawl("setup", env=environment(github)).stdout
    assert not github.writes


@pytest.mark.parametrize(
    ("arguments", "user", "cause"),
    [
        ([], "admin", "--repo OWNER/REPO"),
        (["--repo", "acme/.."], "admin", "Write it as OWNER/REPO"),
        (["--repo", "acme/absent"], "admin", "404"),
        (["--repo", "acme/project"], "reader", "403"),
        (["--repo", "acme/project", "--webhook-url", "example"], "admin", "https://HOST/webhook"),
        (["--repo", "acme/project", "--webhook-url", "https://bot.example:port"], "admin", "https://HOST/webhook"),
    ],
)
def test_bad_input(github, project, repo, arguments, user, cause):
    outcome = repo.pawl("setup", *arguments, env=environment(github, user))
    assert outcome.status == 2
    assert cause in outcome.stderr


def test_a_mistyped_api_address_is_named(github, repo):
    outcome = repo.pawl("setup", "--repo=acme/project", env=environment(github) | {"PAWL_GITHUB_API_URL": "127.0.0.1"})
    assert (outcome.status, "PAWL_GITHUB_API_URL should be like" in outcome.stderr) == (2, True)


def test_a_port_in_use_is_named(github, project, repo, tmp_path):
    options = ["--webhook-url=https://bot.example", f"--credentials={tmp_path}", f"--port={github.url.split(':')[2]}"]
    outcome = repo.pawl("setup", "--repo=acme/project", *options, env=environment(github))
    assert (outcome.status, "Change --port" in outcome.stderr) == (2, True)


def test_the_app_is_created_through_a_browser(enterprise_github, tmp_path):
    github, folder = enterprise_github, tmp_path / "my secrets"
    github.create_repository("acme/project")
    github.create_repository("acme/pawl")
    github.runner_groups["acme"] = []
    (tmp_path / ".github/workflows").mkdir(parents=True)
    for path, text in workflow_files("server", ActionSource("acme/pawl", "a" * 40)).items():
        (tmp_path / path).write_text(text)
    arguments = ["setup", "--repo=acme/project", "--webhook-url=https://bot.example", f"--credentials={folder}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
    with subprocess.Popen([*PAWL, *arguments, "--no-push"], env=os.environ | environment(github), **pipes) as setup:
        try:
            start = setup.stderr.readline().split()[-1]
            action, manifest = map(html.unescape, re.findall(r'(?:action|value)="([^"]*)"', requests.get(start).text))
            assert action.startswith(f"{github.url}/organizations/acme/settings/apps/new?state=")
            assert '"https://bot.example/webhook"' in manifest
            assert requests.get(f"{start.rpartition('/')[0]}/created?code=x&state=guess").status_code == 400
            assert requests.post(action, data={"manifest": manifest}).ok
            printed = "".join(setup.communicate(timeout=60))
        finally:
            setup.kill()

    assert setup.returncode == 0
    assert github.app.permissions["contents"] == "read"
    stored = dotenv_values(folder / "pawl.env")
    assert (stored["PAWL_APP_ID"], stored["PAWL_WEBHOOK_SECRET"]) == (str(github.app.id), github.app.webhook_secret)
    assert len(stored["PAWL_RECORD_KEY"]) == 64 and stored["PAWL_RECORD_KEY"] not in printed
    assert stored["PAWL_DOCS_URL"] == f"{github.url}/acme/pawl/blob/HEAD/docs"
    assert "PRIVATE KEY" in (folder / "app.pem").read_text()
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
    assert github.app.webhook_secret not in printed
    assert "already holds" in invoke_pawl(*arguments, cwd=tmp_path, env=environment(github)).stderr
