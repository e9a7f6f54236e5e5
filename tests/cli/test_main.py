import subprocess
import sys

import pytest

from pawlbot.cli.main import COMMANDS
from tests.support.repo import invoke_pawl, run_pawl

HEAVY = {"aiohttp", "github", "gidgethub", "numpy", "psutil", "pydantic", "rich", "scipy"}


def imported_by(*arguments, cwd):
    command = [sys.executable, "-X", "importtime", "-m", "pawlbot", *arguments]
    log = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


@pytest.mark.parametrize("command", ["--help", "gate", "review"])
def test_a_command_imports_only_what_it_uses(repo, command):
    repo.change({"a.py": "print(1)\n"}, {"a.py": "print(2)\n"})
    imported = imported_by(command, cwd=repo.path)
    assert "click" in imported
    assert not imported & HEAVY


def test_the_gate_action_reads_its_event_without_pydantic():
    code = "import sys, pawlbot.cli.job, pawlbot.job.check; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(tmp_path, name):
    assert invoke_pawl(name, "--help", cwd=tmp_path).stdout.startswith(f"Usage: pawl {name}")


def test_a_mistyped_command_gets_a_suggestion(tmp_path):
    outcome = invoke_pawl("bnech", cwd=tmp_path)
    assert outcome.status == 2
    assert "Did you mean `bench`?" in outcome.stderr


def test_a_mistyped_waiver_is_pointed_out_and_other_labels_are_not(repo):
    repo.change({"a.py": "print(1)\n"}, {"a.py": "import os\nprint(2)\n"})
    outcome = repo.pawl("gate", "--label", "baseline_raise", "--label", "bug")
    assert outcome.status == 1
    assert outcome.stderr == "pawl: The label 'baseline_raise' waives nothing. Did you mean `baseline-raise`?\n"
    assert repo.pawl("gate", "--label", "baseline-raise").stderr == ""


def test_an_error_is_one_message_and_comes_in_the_chosen_format(tmp_path):
    outcome = run_pawl("gate", "--format", "json", cwd=tmp_path)
    assert (outcome.status, outcome.json["schema"], outcome.json["verdict"]) == (2, 1, "error")
    assert outcome.stderr == f"pawl: {outcome.json['error']}\n"


def test_a_crash_never_reads_as_a_failed_change(repo, monkeypatch):
    monkeypatch.setattr("pawlbot.cli.common.compare", lambda *_, **__: 1 / 0)
    outcome = repo.pawl("gate")
    assert outcome.status == 2
    assert "Internal error" in outcome.stderr


def test_shell_completion(tmp_path):
    def complete(line):
        words = {"_PAWL_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return run_pawl(cwd=tmp_path, env=words).stdout.replace("plain,", "").split()

    assert complete("pawl b") == ["baseline", "bench", "bisect"]
    assert complete("pawl gate --sta") == ["--staged"]


@pytest.mark.parametrize("command", ["gate", "review"])
def test_a_saved_result_renders_as_the_command_did(repo, tmp_path, command):
    repo.change({"a.py": "print(1)\n"}, {"a.py": "import os\nprint(2)\n"})
    direct = repo.pawl(command, "--format", "markdown")
    (tmp_path / "saved.json").write_text(repo.pawl(command, "--format", "json").stdout, "utf-8-sig", newline="\r\n")
    assert repo.pawl("report", tmp_path / "saved.json", "--format", "markdown") == direct


def test_a_saved_result_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "weights.json").open("wb") as file:
        file.truncate(2**30)  # sparse
    outcome = invoke_pawl("report", "weights.json", cwd=tmp_path)
    assert outcome.status == 2
    assert "over the limit of 256 MB" in outcome.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is not JSON"),
        ("[]", "is not a Pawl result"),
        ('{"kind": "gate", "schema": 2}', "Upgrade Pawl"),
        ('{"kind": "gate", "schema": 1, "verdict": "great"}', "`verdict`"),
    ],
)
def test_a_bad_saved_result_is_refused(tmp_path, content, cause):
    outcome = invoke_pawl("report", "-", cwd=tmp_path, stdin=content)
    assert outcome.status == 2
    assert cause in outcome.stderr
