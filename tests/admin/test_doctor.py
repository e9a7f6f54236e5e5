import re
from pathlib import Path

import pytest

from pawlbot.admin.setup import LABELS
from pawlbot.admin.workflows import ActionSource, workflow_files
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.gate.baseline.file import format_baseline
from tests.admin.projects import host_pawl
from tests.fake_github.routes.settings import Runner, RunnerGroup

RELEASED = Path(__file__).parents[1] / "released/v1/init"
RUN_WORKFLOW = "acme/project/.github/workflows/pawl-run.yml@refs/heads/main"


@pytest.fixture
def doctor(github, repo):
    repo.commit({"pawl.toml": '[bench.decode]\ncommand = "true"', BASELINE_FILE: format_baseline({})})
    repo.git("remote", "add", "origin", "git@github.example:acme/project.git")

    def doctor(user="admin", **env):
        token = {"GH_TOKEN": github.user_token(user)} if user else {}
        return repo.pawl("doctor", "--format", "json", env={"PAWL_GITHUB_API_URL": github.api_url} | token | env)

    return doctor


def healthy(github, mode="serverless", source=host_pawl, **options):
    source = source(github) if callable(source) else source
    project = github.create_repository("acme/project", files=workflow_files(mode, source), **options)
    project.labels = {name.upper(): {"color": "ededed", "description": None} for name in LABELS}
    project.runners = [Runner("gpu-1")]
    project.forks_need_approval = True
    project.secrets["PAWL_RECORD_KEY"] = "key"
    return project


def listed(outcome, status="fault"):
    checks = outcome.json["checks"]
    return "\n".join(f"{c['topic']}: {c['finding']} {c['fix']}" for c in checks if c["status"] == status)


@pytest.mark.parametrize("private", [False, True])
def test_a_healthy_installation_passes_until_forks_can_reach_its_runners(github, doctor, private):
    project = healthy(github, private=private)
    outcome = doctor()
    assert (outcome.status, len(outcome.json["checks"])) == (0, 6), outcome.stdout
    project.forks_need_approval = False
    outcome = doctor()
    assert outcome.status == 1
    assert listed(outcome).startswith("forks: A fork's own workflow can run on `gpu-1`")


def test_each_fault_comes_with_its_fix(github, doctor, repo):
    project = healthy(github, source=None)
    bot = ".github/workflows/pawl-bot.yml"
    project.push("main", {bot: project.read(bot).replace("checks: write", ""), ".github/workflows/pawl-wake.yml": None})
    project.disabled_workflows.add("pawl-bot.yml")
    project.variables["PAWL_COMMIT"] = "main"
    project.actions_enabled = project.actions_may_open_pulls = False
    project.runners = [Runner("gpu-1", status="offline"), Runner("cpu-1", labels=("self-hosted",))]
    del project.labels["RUN-BENCH"]
    repo.write({BASELINE_FILE: "<<<<<<< ours\n"})
    faults = listed(doctor())
    for expected in (
        f"configuration: {BASELINE_FILE}",
        "lacks `.github/workflows/pawl-wake.yml`. Run `pawl init --mode serverless`",
        "Run `gh workflow enable pawl-bot.yml`",
        "`PAWL_REPOSITORY` is not set",
        "`PAWL_COMMIT` is `main`",
        "Actions is off",
        "Actions may not open pull requests",
        "lacks the permission `checks: write`",
        "Missing: `run-bench`. Run `pawl setup`",
        "is offline. Start `gpu-1`",
    ):
        assert expected in faults


def test_runner_groups_decide_who_reaches_an_organizations_runners(github, doctor):
    project = healthy(github)
    project.runners, project.forks_need_approval = [], False
    group = RunnerGroup([Runner("shared-gpu")], workflows=[RUN_WORKFLOW])
    github.runner_groups["acme"] = [group]
    assert doctor().status == 0
    group.workflows = ["acme/other/.github/workflows/ci.yml@refs/heads/main"]
    assert f"Allow `{RUN_WORKFLOW}`" in listed(doctor())
    group.workflows = []
    assert "can run on `shared-gpu`" in listed(doctor())
    group.public = False
    assert listed(doctor(), "unchecked").startswith("runners: No listed runner has the labels `self-hosted, gpu`")


def test_with_no_runner_listed_it_cannot_tell_whether_forks_reach_one(github, doctor, repo):
    project = healthy(github)
    project.runners, project.forks_need_approval = [], False
    outcome = doctor()
    assert outcome.status == 2 and "forks: Could not tell" in listed(outcome, "unchecked")
    repo.write({"pawl.toml": ""})
    outcome = doctor()
    assert outcome.status == 0 and "forks: Could not tell" in listed(outcome, "advice")


@pytest.mark.parametrize(
    ("pawl", "access", "private", "by_variables", "fault"),
    [
        ("acme/pawl", "organization", True, False, ""),
        ("acme/pawl", "none", True, False, "does not share its Actions"),
        ("other/pawl", "organization", True, False, "only with its owner's repositories"),
        ("acme/pawl", "organization", False, False, "A public repository cannot use"),
        ("acme/pawl", "organization", True, True, "token cannot check out"),
    ],
)
def test_a_private_pawl_must_be_within_reach(github, doctor, pawl, access, private, by_variables, fault):
    source = host_pawl(github, pawl, private=True)
    github.repositories[pawl].actions_access = access
    project = healthy(github, source=None if by_variables else source, private=private)
    project.variables = {"PAWL_REPOSITORY": pawl, "PAWL_COMMIT": source.commit}
    outcome = doctor()
    assert (outcome.status, listed(outcome).count("workflows: ")) == ((1, 1) if fault else (0, 0)), outcome.stdout
    assert fault in listed(outcome)


def test_pawl_must_be_there_and_allowed(github, doctor):
    project = healthy(github, source=ActionSource("other/pawl", "0" * 40))
    assert "`other/pawl` does not exist" in listed(doctor())
    source = host_pawl(github, "other/pawl")
    assert "does not hold Pawl at `0000" in listed(doctor())
    project.push("main", workflow_files("serverless", source))
    project.allowed_actions = {"github_owned_allowed": False, "patterns_allowed": ["Other/pawl/*", "actions/upload*"]}
    assert "Allow `actions/setup-python@*` under" in listed(doctor())
    project.allowed_actions["github_owned_allowed"] = True
    assert doctor().status == 0
    project.allowed_actions["patterns_allowed"] = ["*", "!other/pawl/bot/run@*"]
    assert "Allow `other/pawl/bot/run@*` under" in listed(doctor())


@pytest.mark.parametrize(
    ("mode", "misses"),
    [("gate", ["`concurrency`"]), ("serverless", ["`statuses: write`", "in a review", "`@pawl`", "PAWL_RECORD_KEY"])],
)
def test_the_first_releases_workflows_pass_and_are_told_what_they_miss(github, doctor, mode, misses):
    source = host_pawl(github)
    project = healthy(github, mode, source)
    project.secrets.clear()
    for path in (RELEASED / mode).glob(".github/workflows/*.txt"):
        pinned = re.sub(r"(acme/pawl/\S+@)\w+", rf"\g<1>{source.commit}", path.read_text())
        project.push("main", {f".github/workflows/{path.stem}": pinned})
    outcome = doctor()
    assert outcome.status == 0, outcome.stdout
    assert [miss for miss in misses if miss not in listed(outcome, "advice")] == []


def test_the_app_is_checked_in_server_mode(github, doctor, tmp_path):
    project = healthy(github, "server")
    assert "PAWL_APP_ID" in listed(doctor(), "unchecked")
    app = github.server_environment(tmp_path)
    assert doctor(**app).status == 0
    assert "are of one App" in listed(doctor(**app | {"PAWL_APP_ID": "9"}))
    github.app.events = [event for event in github.app.events if "review" not in event]
    outcome = doctor(**app)
    assert outcome.status == 0 and "waits for the next sweep" in listed(outcome, "advice")
    github.app.permissions = github.app.permissions | {"checks": "read"}
    github.app.events = [event for event in github.app.events if event != "push"]
    faults = listed(doctor(**app))
    assert "`checks: write`" in faults
    assert "does not subscribe to `push`" in faults
    github.uninstall(project)
    assert "not installed" in listed(doctor(**app))


def test_every_page_of_a_listing_is_read(github, doctor):
    project = healthy(github)
    project.runners = []
    idle = [Runner(f"cpu-{n}", labels=("self-hosted",)) for n in range(2)]
    github.runner_groups["acme"] = [RunnerGroup(idle), RunnerGroup(idle), RunnerGroup([*idle, Runner("last-gpu")])]
    github.max_page_size = 2
    outcome = doctor()
    assert outcome.status == 0 and "can run on `last-gpu`" in listed(outcome, "ok"), outcome.stdout


def test_the_api_may_call_itself_by_another_name(github, doctor):
    healthy(github, source=None).variables = {"PAWL_REPOSITORY": "acme/pawl", "PAWL_COMMIT": host_pawl(github).commit}
    assert doctor(PAWL_GITHUB_API_URL=github.api_url.replace("127.0.0.1", "localhost")).status == 0


def test_what_could_not_be_checked_never_passes(github, doctor):
    healthy(github)
    assert (doctor(user=None).status, github.calls) == (2, [])
    outcome = doctor(user="developer")
    assert outcome.status == 2
    assert "forks: GitHub answered 403" in listed(outcome, "unchecked")


def test_broken_settings_are_named(github, doctor, repo):
    healthy(github)
    repo.write({"pawl.toml": "[gaet]"})
    assert "Did you mean `gate`?" in listed(doctor())


def test_each_of_a_benchmarks_own_runners_is_checked(github, doctor, repo):
    healthy(github)
    repo.commit({"pawl.toml": '[bench.b]\ncommand = "true"\nrunners = [["self-hosted", "gpu"], ["mi300"]]\n'})
    outcome = doctor()
    assert "`bench.b` can run on `gpu-1`" in listed(outcome, "ok")
    assert "the labels `mi300`" in listed(outcome, "unchecked")


def test_only_the_history_needs_to_write_issues(github, doctor, repo, tmp_path):
    project = healthy(github)
    bot = ".github/workflows/pawl-bot.yml"
    earlier = project.read(bot).replace("issues: write", "issues: read").replace("issue.body", "comment.body")
    project.push("main", {bot: earlier})
    project.has_issues = False
    outcome = doctor()
    assert (outcome.status, listed(outcome, "advice")) == (0, "")
    repo.commit({"pawl.toml": '[bench.b]\ncommand = "true"\n[bot]\nhistory = { every = "24h" }\n'})
    outcome = doctor()
    assert "`.github/workflows/pawl-bot.yml` lacks the permission `issues: write`" in listed(outcome)
    assert "Issues are off" in listed(outcome, "advice") and "on a regression's issue" in listed(outcome, "advice")
    assert "too old" not in listed(outcome)
    older = github.repositories["acme/pawl"].push("main", {"bot/run/action.yml": "name: Pawl run\n"})
    project.push("main", {bot: None, ".github/workflows/pawl-wake.yml": None})
    project.push("main", workflow_files("server", ActionSource("acme/pawl", older)))
    github.app.permissions = github.app.permissions | {"issues": "read"}
    faults = listed(doctor(**github.server_environment(tmp_path)))
    assert "The App lacks the permission `issues: write`" in faults and "too old for `bot.history`" in faults
