"""The steps that run in Actions, each with its fetch from the fake GitHub, and the commands that set them up.

A bare runner has Python and pip, and no cache or bytecode. Its packages come from the index that this machine uses.
"""

import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.fake_github import smart_http
from tests.job.projects import MEASURED, dispatch
from timing.hosting import Hosted, fake_github, require_verdict
from timing.measuring import PAWL, in_sequence, measure, measure_cold
from timing.table import Row, Target

ROOT = Path(__file__).resolve().parents[3]
BARE_RUNNER_SECONDS = 5


def rows(plan):
    for project in plan.projects():
        with fake_github(plan) as github:
            hosted = Hosted(github, project, "serverless", MEASURED)
            pull = hosted.repo.open_pull(hosted.change(), body="Adds a function to five modules.")
            yield from _check(hosted)
            if project.size != "tenfold" or plan.full:
                yield from _run(hosted, pull)
            yield from _administer(hosted)
            yield from _reconcile(hosted, pull)
            pull = hosted.repo.open_pull(hosted.change(), body="Adds a function to five modules.")
            yield from _from_a_bare_runner(hosted, "gate", "job", "check")
            yield from _from_a_bare_runner(hosted, "bot/reconcile", "reconcile")
            require_verdict(pull)


def _from_a_bare_runner(hosted, action, *command):
    github = hosted.repo.github
    opened = [event for event in github.hooks.events if event.name == "pull_request"]
    event = (opened if action == "gate" else hosted.repo.bot_triggers())[-1]
    temp = Path(tempfile.mkdtemp(dir=github.folder))
    for part in ("bot", "gate", "src"):
        shutil.copytree(ROOT / part, temp / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "constraints.txt", temp)
    env = hosted.repo.actions_environment(event.name, event.payload)
    env |= {name: temp / name for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "PAWL_CACHE_DIR")}
    env |= {"RUNNER_TEMP": temp, "PYTHON": Path(sys.executable).resolve(), "PIP_NO_CACHE_DIR": "1"}
    installing = measure([temp / "bot/install-pawl", temp / action / "packages.txt"], temp, env=env, statuses=(0,))
    with _bytes_fetched() as sizes:
        judging = measure([temp / "pawl-python", "-P", "-m", "pawlbot", *command], temp, env=env)
    total = in_sequence([installing, judging])
    targets = (Target(total.wall, "≤", BARE_RUNNER_SECONDS, " s"),) if hosted.project.size == "large" else ()
    note = f"installing: {installing.wall:.1f} s, {installing.cpu:.1f} CPU s; "
    note += f"git: {sum(sizes) / 1e6:.1f} MB in {len(sizes)} requests"
    yield Row(f"`{' '.join(command)}`, from a bare runner", hosted.project, total, note, targets)


@contextmanager
def _bytes_fetched():
    """The size of each answer that git gets."""
    sizes, backend = [], smart_http._backend

    def counting(*arguments):
        response = backend(*arguments)
        sizes.append(len(response.body))
        return response

    with patch.object(smart_http, "_backend", counting):
        yield sizes


def _check(hosted):
    github = hosted.repo.github
    event = next(event for event in github.hooks.events if event.name == "pull_request")
    env = hosted.repo.actions_environment(event.name, event.payload) | {"PAWL_CACHE_DIR": github.folder / "cache"}
    env |= {name: github.folder / name for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
    for state in ("empty", "warm"):
        cost = measure([PAWL, "job", "check"], github.folder, env=env)
        yield Row(f"`job check`, {state} cache", hosted.project, cost)


def _reconcile(hosted, pull):
    github, event = hosted.repo.github, hosted.repo.bot_triggers()[-1]
    env = hosted.repo.actions_environment(event.name, event.payload)
    cost = measure_cold([PAWL, "reconcile"], github.folder, env=env, statuses=(0,))
    require_verdict(pull)
    yield Row("`reconcile`, a new pull request, empty cache", hosted.project, cost)


def _run(hosted, pull):
    run, folder = dispatch(pull), hosted.repo.github.folder
    env = hosted.repo.actions_environment("workflow_dispatch", run_id=run.id)
    fetching = env | {"PAWL_REQUEST": run.inputs["request"]}
    yield Row("`job fetch`", hosted.project, measure([PAWL, "job", "fetch", "job"], folder, env=fetching))
    del env["GITHUB_TOKEN"]
    cost = measure([PAWL, "job", "measure", "job"], folder, env=env)
    yield Row("`job measure`, an instant benchmark", hosted.project, cost)
    hosted.repo.runs.remove(run)


def _administer(hosted):
    github = hosted.repo.github
    env = {"PAWL_GITHUB_API_URL": github.api_url, "GH_TOKEN": github.user_token()}
    for command in ("setup", "doctor"):
        cost = measure([PAWL, command, "--repo", hosted.repo.full_name], hosted.project.folder, env=env)
        yield Row(f"`{command}`", hosted.project, cost)
