import re

import pytest

from pawlbot.admin.workflows import ActionSource, workflow_files
from pawlbot.config.loading import parse_config
from pawlbot.config.model import Config


def tangled(name, branches=25):
    return f"def {name}(x):\n" + "".join(f"    if x == {n}:\n        return '{name}{n}'\n" for n in range(branches))


@pytest.fixture
def project(repo):
    repo.commit({"app.py": tangled("old") + "old(1)\n"})
    return repo


@pytest.mark.parametrize("mode", ["gate", "serverless", "server"])
def test_what_it_writes_passes_the_gate(project, mode):
    outcome = project.pawl("init", "--mode", mode, "--format", "json")
    assert set(outcome.json["written"]) == {"pawl.toml", "pawl-baseline.txt", *workflow_files(mode)}
    assert "cyclomatic-complexity app.py::old 26" in (project.path / "pawl-baseline.txt").read_text()
    assert project.pawl("gate").status == 0
    assert project.pawl("baseline", "check").status == 0


def test_the_commented_settings_are_the_defaults(project):
    project.pawl("init")
    config = parse_config(re.sub(rb"(?m)^# (?=\[|[\w.-]+ = )", b"", (project.path / "pawl.toml").read_bytes()))
    assert (config.gate, list(config.bench)) == (Config().gate, ["decode"])


def test_nothing_is_overwritten_or_shadowed(project):
    settings = "[tool.pawl.gate.limits]\ncyclomatic-complexity = 30\n"
    project.write({"pyproject.toml": settings, ".github/workflows/pawl-bot.yml": "mine"})
    first = project.pawl("init", "--format", "json").json
    assert first["kept"] == [".github/workflows/pawl-bot.yml"]
    assert not (project.path / "pawl.toml").exists()
    assert "cyclomatic" not in (project.path / "pawl-baseline.txt").read_text()
    assert (project.path / ".github/workflows/pawl-bot.yml").read_text() == "mine"
    assert project.pawl("init", "--format", "json").json["written"] == []


def test_a_second_run_asks_for_nothing_to_be_committed(project):
    written = project.pawl("init", "--format", "json").json["written"]
    assert project.pawl("init", "--format", "json").json["kept"] == written
    report = project.pawl("init").stdout
    assert report.startswith("Nothing to write")
    assert "Commit" not in report and "Delete" not in report


def test_a_change_of_mode_names_the_workflows_to_delete(project):
    project.pawl("init", "--mode", "gate")
    steps = project.pawl("init", "--format", "json").json["next_steps"]
    assert steps[0] == "Delete `.github/workflows/pawl-gate.yml`, which `serverless` mode does not use."
    assert (project.path / ".github/workflows/pawl-gate.yml").exists()


def test_files_that_git_would_leave_out_of_the_commit_are_named(project):
    project.commit({".gitignore": "*.txt\n"})
    steps = project.pawl("init", "--format", "json").json["next_steps"]
    assert "`git add --force pawl-baseline.txt`" in steps[0]


def test_it_counts_the_merges_that_each_rule_would_have_blocked(project):
    project.commit({"README.md": "Hello"})
    project.branch("feature")
    project.commit({"new.py": tangled("new")})
    project.commit({"use.py": "from new import new\nnew(1)\n"})
    project.switch("main")
    project.git("merge", "--no-ff", "--no-edit", "feature")
    history = project.pawl("init", "--strict", "--format", "json").json["history"]
    assert history.pop("latest") == {"cyclomatic-complexity": project.git("rev-parse", "HEAD").strip()}
    assert history == {"judged": 2, "not_judged": 0, "blocked": 1, "blocked_by": {"cyclomatic-complexity": 1}}
    assert "would have blocked 1 of the last 2 merges" in project.pawl("init").stdout


def test_softening_a_rule_goes_as_the_report_says(project):
    project.commit({"new.py": f"{tangled('new')}new(1)\n"})
    assert "baseline-raise" in project.pawl("init", "--strict").stdout
    project.write({"pawl.toml": '[rules]\ncyclomatic-complexity = "note"\n'})
    assert project.pawl("init", "--format", "json").json["history"]["blocked"] == 0
    assert (project.pawl("gate").status, project.pawl("gate", "--label", "baseline-raise").status) == (1, 0)


def test_a_history_long_enough_to_share_among_workers_is_counted_once(project):
    for number in range(7):
        name = f"new{number}"
        project.commit({f"{name}.py": f"{tangled(name)}\n{name}(1)\n"} if number in (0, 6) else {"README.md": name})
    history = project.pawl("init", "--strict", "--format", "json").json["history"]
    assert (history["judged"], history["not_judged"], history["blocked_by"]["cyclomatic-complexity"]) == (7, 0, 2)
    assert history["latest"]["cyclomatic-complexity"] == project.git("rev-parse", "HEAD").strip()


def test_the_workflows_get_the_source_and_the_default_branch(project):
    project.git("branch", "--move", "stable")
    project.git("branch", "other")
    assert "PAWL_COMMIT" not in project.pawl("init", "--source", f"acme/pawl@{'a' * 40}").stdout
    for path, text in workflow_files(
        "serverless", ActionSource("acme/pawl", "a" * 40), default_branch="stable"
    ).items():
        assert (project.path / path).read_text() == text


def test_bad_input_writes_nothing(repo):
    assert "no commits yet" in repo.pawl("init").stderr
    repo.commit()
    assert "full commit id" in repo.pawl("init", "--source", "acme/pawl@main").stderr
    assert "`acme/pawl@COMMIT`" in repo.pawl("init", "--source", "acme/pawl").stderr
    assert repo.git("status", "--short") == ""
