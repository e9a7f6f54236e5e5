"""The files that the release wrote for its users still open whole."""

import json
import os
import platform
import re
from pathlib import Path

import pytest
import yaml

from tests.admin.projects import host_pawl
from tests.fake_github.routes.settings import Runner
from tests.released.stored import V1, files_in, json_in

ROOT = Path(__file__).parents[2]
BASELINE = "pawl-baseline.txt"
INSTALLATIONS = ["gate", "serverless", "serverless-unpinned", "server"]
_FOR_FINDINGS = ["sarif", "github"]
EXTRA_FORMATS = {"gate": _FOR_FINDINGS, "baseline": _FOR_FINDINGS, "review": _FOR_FINDINGS, "bench": ["html"]}


def lost(old, new, place=""):
    """The places where `new` lacks or changes a value of `old`. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in old for each in lost(old[key], new.get(key, ...), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [each for n in range(len(old)) for each in lost(old[n], new[n], f"{place}[{n}]")]
    return [] if old == new else [f"{place}: {old!r} became {new!r}"]


def entries(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


@pytest.mark.parametrize("path", sorted((V1 / "results").iterdir()), ids=lambda path: path.stem)
def test_a_result_opens_in_every_format_and_loses_nothing(repo, path):
    stored = json.loads(path.read_text())
    status = {"fail": 1, "error": 2}.get(stored["verdict"], 0)
    assert lost(stored, repo.pawl("report", path, "--format", "json").json) == []
    for output_format in ("text", "markdown", *EXTRA_FORMATS.get(stored["kind"], [])):
        outcome = repo.pawl("report", path, "--format", output_format)
        assert (outcome.status, outcome.stderr) == (status, ""), output_format
        assert outcome.stdout or (output_format == "github" and not stored["findings"]), output_format


def test_the_baseline_still_describes_its_project(repo):
    files = files_in("baseline")
    repo.commit(files)
    checked = repo.pawl("baseline", "check")
    assert checked.status == 0, checked.stdout + checked.stderr
    assert lost(json_in("results/baseline-show.json"), repo.pawl("baseline", "show", "--format", "json").json) == []
    assert repo.pawl("baseline", "update").status == 0
    assert entries((repo.path / BASELINE).read_text()) == entries(files[BASELINE])


def test_a_merge_of_baselines_keeps_every_entry(repo):
    stored = files_in("baseline")[BASELINE]
    retired, *kept = entries(stored)
    repo.write({"base": stored, "ours": stored, "theirs": stored.replace(f"{retired}\n", "")})
    assert repo.pawl("baseline", "resolve", *(repo.path / name for name in ("base", "ours", "theirs"))).status == 0
    assert entries((repo.path / "ours").read_text()) == kept


def this_processor():
    """As the release would have named it. A ledger's rows hold only on the device that they were measured on."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"(?m)^model name\s*:(.*)", info.read_text() if info.exists() else "")
    return f"{os.cpu_count()} × {model[1].strip() if model else platform.machine()}"


def test_the_ledger_is_shown(repo):
    shown = repo.pawl("ledger", "show", V1 / "ledger.jsonl", "--format", "json").json
    stored = json.dumps(json_in("results/ledger-view.json")).replace(
        "/home/user/ledger.jsonl", str(V1 / "ledger.jsonl")
    )
    assert lost(json.loads(stored), shown) == []


def test_a_round_resumes_from_the_ledger_without_measuring(repo, tmp_path):
    files = files_in("explore")
    # The release tries a crashed variant again, so that one would be measured.
    repo.commit(files | {"pawl.toml": re.sub(r".*--crash.*\n", "", files["pawl.toml"])})
    rows = (
        (V1 / "ledger.jsonl").read_text().replace(json.dumps("8 × Example CPU")[1:], json.dumps(this_processor())[1:])
    )
    ledger = tmp_path / "ledger.jsonl"
    ledger.write_text(rows)
    result = repo.pawl("explore", "tune", "--ledger", ledger, "--format", "json").json
    assert (result["runs"], result["kept"]) == (0, ["fast", "boost"])
    assert ledger.read_text().startswith(rows)


@pytest.mark.parametrize("installation", INSTALLATIONS)
def test_the_actions_still_take_what_the_workflows_give_them(installation):
    workflows = [text for path, text in files_in(f"init/{installation}").items() if path.endswith(".yml")]
    jobs = [job for text in workflows for job in yaml.safe_load(text)["jobs"].values()]
    calls = [
        (job, step, ours[1])
        for job in jobs
        for step in job["steps"]
        if (ours := re.match(r"(?:acme/pawl|\./\.pawl)/([\w/]+)", step.get("uses", "")))
    ]
    assert calls
    for job, step, folder in calls:
        action = yaml.safe_load((ROOT / folder / "action.yml").read_text())
        inputs = action.get("inputs", {})
        required = {name for name, declared in inputs.items() if declared.get("required") and "default" not in declared}
        assert required <= set(step.get("with", {})) <= set(inputs), folder
        assert set(re.findall(rf"steps\.{step.get('id')}\.outputs\.([\w-]+)", str(job))) <= set(
            action.get("outputs", {})
        )


@pytest.mark.parametrize("installation", INSTALLATIONS)
def test_doctor_accepts_what_init_wrote(github, repo, tmp_path, installation):
    files = files_in(f"init/{installation}") | {BASELINE: "# pawl baseline, format 1\n"}
    repo.commit(files)
    repo.git("remote", "add", "origin", "git@github.example:acme/project.git")
    project, commit = github.create_repository("acme/project", files), host_pawl(github).commit
    project.runners, project.forks_need_approval = [Runner("gpu-1")], True
    github.repositories["acme/pawl"].branches["a" * 40] = commit  # the id that the stored workflows pin
    project.variables |= {"PAWL_REPOSITORY": "acme/pawl", "PAWL_COMMIT": "a" * 40}
    labels = ("baseline-raise", "size-exception", "run-bench", "run-explore", "run-difftest")
    project.labels = {name: {"color": "ededed", "description": None} for name in labels}
    env = {"PAWL_GITHUB_API_URL": github.api_url, "GH_TOKEN": github.user_token()}
    outcome = repo.pawl("doctor", env=env | (github.server_environment(tmp_path) if installation == "server" else {}))
    assert outcome.status == 0, outcome.stdout + outcome.stderr
