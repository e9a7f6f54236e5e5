"""`pawl job check`, the gate Action's step, on the events that the fake GitHub sends."""

from dataclasses import dataclass

import pytest
import stamina

from pawlbot.admin.workflows import workflow_files
from pawlbot.git.repository import open_repository
from pawlbot.job import clone
from pawlbot.job.check import run_check
from pawlbot.job.workflow import Origin
from tests.job.projects import tangled
from tests.support.repo import Repo, invoke_pawl

READ_ONLY = {"contents": "read", "pull_requests": "read", "actions": "read"}
DEBT = {"debt.py": tangled("route", 22)}
LENIENT = {"pawl.toml": "[gate.limits]\ncyclomatic-complexity = 90\n"}


@dataclass
class Step:
    status: int
    log: str
    summary: str
    verdict: str


@pytest.fixture
def project(github):
    return github.create_repository(files={"app.py": "print(1)\n", **workflow_files("gate")}, private=True)


@pytest.fixture
def check(github, project, tmp_path):
    def run(name="pull_request", permissions=READ_ONLY, **env):
        event = [event for event in github.hooks.events if event.name == name][-1]
        files = {variable: tmp_path / variable for variable in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
        for file in files.values():
            file.write_text("")
        job = project.actions_environment(name, event.payload, permissions=permissions)
        outcome = invoke_pawl("job", "check", cwd=tmp_path, env=job | {k: str(v) for k, v in files.items()} | env)
        summary, output = (file.read_text() for file in files.values())
        return Step(outcome.status, outcome.stdout + outcome.stderr, summary, output.strip().removeprefix("verdict="))

    return run


def test_a_forks_debt_and_false_claim_fail_with_a_read_only_token(github, project, check):
    project.open_pull(DEBT, fork=True, body="Adds `helpers/missing.py`. The diff is +500/-3 lines.")
    step = check(permissions={"contents": "read"})
    assert (step.status, step.verdict) == (1, "fail"), step.log
    assert "::error file=debt.py,line=1" in step.log
    assert "`route`" in step.summary
    assert "+500" in step.summary
    assert github.calls == []


def test_debt_that_reached_the_base_since_is_not_the_pull_requests(project, check):
    pull = project.open_pull({"app.py": "print(2)\n"})
    project.push("main", DEBT)
    pull.merge_base_branch()
    project.push("main", {"more.py": tangled("other", 30)})
    step = check()
    assert (step.status, step.verdict) == (0, "pass"), step.log


def test_history_is_deepened_past_a_false_merge_base(project, check, monkeypatch):
    """The real merge base is far behind the tip, while an old side branch makes an earlier ancestor look near."""
    monkeypatch.setattr(clone, "_FIRST_DEPTH", 4)
    monkeypatch.setattr(clone, "COMMITS_SEARCHED", 1)
    side = project.push("side", {"side.txt": "x"})
    project.push("main", DEBT)
    project.open_pull({"app.py": "print(2)\n"})
    for number in range(6):
        project.push("main", {"notes": str(number)})
    project.set_branch("main", project.store.merge(project.head, side, "Merge side"))
    assert check().verdict == "pass"


def test_a_later_fetch_never_cuts_history_off(github, project, tmp_path, monkeypatch):
    monkeypatch.setattr(clone, "_FIRST_DEPTH", 2)
    monkeypatch.setattr(clone, "COMMITS_SEARCHED", 1)
    old = project.head
    commits = [project.push("main", {"notes": str(number)}) for number in range(6)]
    origin, folder = Origin(project.full_name, github.url, github.api_url, project.actions_token()), tmp_path / "clone"
    clone.fetch_history(folder, origin, commits[-1], old)
    clone.fetch_history(folder, origin, commits[-1], commits[-1])
    with open_repository(folder) as repository:
        assert repository.find_merge_base(clone.BASE, old) == old


def test_history_is_deepened_to_find_a_release_that_was_merged_in(project, check, monkeypatch):
    monkeypatch.setattr(clone, "_FIRST_DEPTH", 4)
    monkeypatch.setattr(clone, "COMMITS_SEARCHED", 1)
    project.push("main", {"pawl.toml": '[bot]\nlong-lived = ["release/*"]\n'})
    project.set_branch("upwards", project.push("release/1", DEBT))
    for number in range(6):
        project.push("release/1", {"notes": str(number)})
    project.open_pull({"app.py": "print(2)\n"}, branch="upwards")
    step = check()
    assert (step.verdict, "already merged" in step.summary) == ("pass", True), step.log
    assert check("push", GITHUB_SHA=project.branches["release/1"]).verdict == "fail"


@pytest.mark.parametrize(("long_lived", "verdict"), [("release/*", "pass"), ("other", "fail")])
def test_only_a_long_lived_base_brings_its_own_policy(project, check, long_lived, verdict):
    project.push("main", {"pawl.toml": f'[bot]\nlong-lived = ["{long_lived}"]\n'})
    project.push("release/1", LENIENT)
    project.open_pull(DEBT, base="release/1")
    step = check()
    assert step.verdict == verdict, step.log


def test_a_waiver_needs_write_access(project, check):
    pull = project.open_pull(DEBT)
    pull.label("baseline-raise", user="triager")
    at_once = check()
    pull.edit(body="Later")
    for step in (at_once, check()):
        assert (step.verdict, "has no write access" in step.summary) == ("fail", True)


def test_a_waiver_covers_what_was_there_when_it_was_given(project, check):
    pull = project.open_pull(DEBT, fork=True)
    pull.label("baseline-raise")
    assert check().verdict == "waived"
    pull.push({"notes": "x", **DEBT}, start=pull.base)
    assert check().verdict == "waived"
    lacking = check(permissions={"contents": "read", "pull_requests": "read"})
    assert (lacking.verdict, "actions: read" in lacking.summary) == ("fail", True)
    pull.enqueue()
    assert check("merge_group").verdict == "waived"
    pull.push({"later.py": tangled("later", 25)})
    assert check().verdict == "fail"


def test_a_size_exception_holds_until_the_size_grows_by_a_quarter(project, check):
    def lines(name, count):
        return {f"{name}.c": "".join(f"int {name}{number};\n" for number in range(count))}

    pull = project.open_pull(lines("a", 1100))
    assert check().verdict == "fail"
    pull.label("Size-Exception")  # GitHub ignores the case of labels
    pull.push(lines("b", 100))
    assert check().verdict == "waived"
    pull.push(lines("c", 300))
    assert check().verdict == "fail"


def test_a_push_is_compared_with_the_default_branch(project, check):
    assert check("push", GITHUB_SHA=project.push("work", DEBT)).verdict == "fail"


def test_what_cannot_be_judged_is_an_error_in_the_summary(project, check):
    project.push("main", {"pawl.toml": "[gate]\nexclud = []\n"})
    project.open_pull({"app.py": "print(2)\n"})
    step = check()
    assert (step.status, step.verdict, "exclude" in step.summary) == (2, "error", True)
    assert "contents: read" in check(permissions={}).summary


def test_an_outage_is_not_blamed_on_permissions(github, project, check):
    project.open_pull(DEBT)
    github.faults.git_failures = 1
    with stamina.set_testing(True, attempts=2):
        step = check()
    assert (step.status, "502" in step.summary, "contents: read" in step.summary) == (2, True, False)


def test_outside_a_workflow(tmp_path):
    outcome = invoke_pawl("job", "check", cwd=tmp_path)
    assert (outcome.status, "GITHUB_REPOSITORY is not set" in outcome.stdout) == (2, True)


def test_only_what_is_read_is_fetched_and_git_is_told_nothing_that_lasts(github, project, tmp_path, monkeypatch):
    old = project.push("main", {"app.py": "print(0)\n", "weights.bin": "0" * 99})
    project.push("main", {"app.py": "print(2)\n"})
    project.open_pull(DEBT)
    event = [event for event in github.hooks.events if event.name == "pull_request"][-1]
    for name, value in project.actions_environment(event.name, event.payload, permissions=READ_ONLY).items():
        monkeypatch.setenv(name, value)
    folder = tmp_path / "clone.git"
    assert run_check(folder)[0].verdict == "fail"
    lacking = Repo(folder).git("rev-list", "--objects", "--all", "--missing=print")
    assert all(f"?{Repo(folder).git('rev-parse', f'{old}:{path}')}" in lacking for path in ("app.py", "weights.bin"))
    assert len(list(folder.glob("objects/pack/*.pack"))) == 2  # the history, and one batch of blobs
    assert Repo(folder).git("config", "--get-regexp", "^(remote|http|extensions)").split()[::2] == ["remote.origin.url"]


def test_a_merge_gets_the_blobs_that_it_reads(project, check):
    lines = [f"print({number})\n" for number in range(9)]
    project.push("main", {"app.py": "".join(lines), "table.csv": "a\nb\n"})
    project.open_pull({"app.py": "".join(["pass\n", *lines[1:]]), "table.csv": "a\nc\n"})
    project.push("main", {"app.py": "".join([*lines[:-1], "pass\n"]), "table.csv": "a\nd\n"})
    step = check()
    assert step.verdict != "error" and "table.csv" in step.summary and "conflict" in step.summary, step.log


def test_blobs_that_cannot_be_fetched_are_an_error(project, check, monkeypatch):
    monkeypatch.setattr(clone, "as_lines", lambda _: b"1" * 40)  # which the server refuses
    project.open_pull({"app.py": "print(2)\n"})
    step = check()
    assert (step.status, step.verdict, "could not fetch the files" in step.summary) == (2, "error", True), step.log
