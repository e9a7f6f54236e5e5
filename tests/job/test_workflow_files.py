"""The workflows that users get, and the Actions that they call, as text."""

import subprocess
from itertools import permutations
from pathlib import Path
from typing import get_args

import pytest
import yaml

from pawlbot.admin.workflows import ActionSource, Mode, workflow_files
from pawlbot.errors import PawlError
from pawlbot.results.runs import ARTIFACT_NAME
from tests.job.act import SOURCE, copy_pawl
from tests.support.extras import need_program

ROOT = Path(__file__).parents[2]


@pytest.fixture
def every_workflow(repo):
    for mode in get_args(Mode):
        for source in (None, SOURCE):
            prefix = f"/{mode}-{'pinned' if source else 'variables'}-"
            files = workflow_files(mode, source, default_branch="c++/trünk")
            repo.write({path.replace("/pawl-", prefix): text for path, text in files.items()})
    return repo.path


def lint(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_actionlint_passes(every_workflow):
    copy_pawl(every_workflow / ".pawl")  # so that it also checks the Actions, and the inputs that they are given
    lint(every_workflow, need_program("actionlint"), "-shellcheck", need_program("shellcheck"))


def test_zizmor_passes(every_workflow):
    lint(every_workflow, need_program("zizmor"), "--offline", "--strict-collection", ".", ROOT / "gate", ROOT / "bot")


@pytest.mark.parametrize("mode", ["server", "serverless"])
def test_the_job_that_runs_pull_request_code_can_only_read(mode):
    workflow = yaml.safe_load(workflow_files(mode)[".github/workflows/pawl-run.yml"])
    job = workflow["jobs"]["measure"]
    assert set(job["permissions"].values()) == {"read"}
    assert "secrets" not in str(job)
    assert "env" not in workflow


@pytest.mark.parametrize("path", [None, ".github/workflows/pawl.yml"], ids=["template", "own"])
def test_a_pull_request_opened_with_several_labels_gets_its_gate_check_in_any_order(github, path):
    files = {".github/workflows/pawl-gate.yml": (ROOT / path).read_text()} if path else workflow_files("gate")
    repo = github.create_repository(files=files)
    for order in permutations(range(3)):
        with repo.at_once(lambda runs, order=order: [runs[index] for index in order]):
            pull = repo.open_pull({"a.py": ""})
            pull.label("bug")
            pull.label("docs")
        assert pull.required("Gate and review") == "success"


def test_no_action_of_the_bot_restores_a_cache():
    texts = [path.read_text() for path in (ROOT / "bot").glob("*/action.yml")]
    assert len(texts) == 3
    assert not any("actions/cache" in text or "cache:" in text for text in texts)
    assert any(f"name: {ARTIFACT_NAME}\n" in text for text in texts)


@pytest.mark.parametrize(
    ("repository", "commit"), [("pawl", "a" * 40), ("a/b\n  run: x", "a" * 40), ("a/b", "main"), ("a/b", "a" * 7)]
)
def test_only_a_repository_and_a_full_commit_id_are_a_source(repository, commit):
    with pytest.raises(PawlError):
        ActionSource(repository, commit)
